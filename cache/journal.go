package cache

import (
	"bytes"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"iter"
	"strconv"

	"golang.org/x/sys/unix"
)

// The journal is two files. When the newer is full, it replaces the older.
const (
	journalFile    = "journal"
	oldJournalFile = "journal.old"
	maxJournalFile = 16 << 20
	maxJournalLine = 1 << 20
)

// journalLimit is the size at which a journal file is full.
func (c *Cache) journalLimit() int64 {
	if c.options.MaxSize == 0 {
		return maxJournalFile
	}
	return min(c.options.MaxSize/40, maxJournalFile)
}

// Log appends a line, which may hold any bytes, to the journal. One of more than
// 1 MiB is dropped. A failure loses the line and nothing else.
func (c *Cache) Log(line []byte) {
	if len(line) > maxJournalLine {
		return
	}
	f, err := c.create(journalFile, unix.O_WRONLY|unix.O_APPEND)
	if err != nil {
		return
	}
	defer f.close()
	if _, err := f.Write(appendFrame(nil, line)); err != nil {
		return
	}
	if size, _ := unix.Seek(f.fd, 0, io.SeekCurrent); size <= c.journalLimit() {
		return
	}
	// Of the processes that see the file full, only one may move it.
	if _, release, err := c.hold(journalFile, 0); err == nil {
		defer release()
		if f.stillLinked() {
			_ = unix.Rename(f.path, c.path(oldJournalFile))
		}
	}
}

// Journal yields the lines that are still kept and whole, oldest first.
func (c *Cache) Journal() iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		for _, name := range [...]string{oldJournalFile, journalFile} {
			lines, _, _ := c.readJournal(name)
			for _, line := range lines {
				if !yield(line) {
					return
				}
			}
		}
	}
}

// readJournal returns the whole lines of one file, and whether it held nothing else.
func (c *Cache) readJournal(name string) (lines [][]byte, whole bool, err error) {
	f, err := openRegular(c.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return nil, true, nil
	}
	if err != nil {
		return nil, false, err
	}
	defer f.close()
	if f.stat.Size > 4*maxJournalFile {
		return nil, false, nil
	}
	data, err := f.readAll()
	lines, whole = decodeFrames(data)
	return lines, whole, err
}

// appendFrame frames a line as "\nCHECKSUM LENGTH LINE". The newline leads, so
// that a frame is found even after one that was cut short.
func appendFrame(b, line []byte) []byte {
	sum := checksumOf(line)
	b = append(hex.AppendEncode(append(b, '\n'), sum[:]), ' ')
	b = append(strconv.AppendInt(b, int64(len(line)), 10), ' ')
	return append(b, line...)
}

func decodeFrames(data []byte) (lines [][]byte, whole bool) {
	whole = true
	for len(data) > 0 {
		line, rest, ok := cutFrame(data)
		if ok {
			lines, data = append(lines, line), rest
			continue
		}
		whole = false
		next := bytes.IndexByte(data[1:], '\n')
		if next < 0 {
			break
		}
		data = data[1+next:]
	}
	return lines, whole
}

func cutFrame(data []byte) (line, rest []byte, ok bool) {
	const lengthAt, maxDigits = 1 + 2*checksumSize + 1, 7
	if len(data) < lengthAt || data[0] != '\n' || data[lengthAt-1] != ' ' {
		return nil, nil, false
	}
	var sum checksum
	if _, err := hex.Decode(sum[:], data[1:lengthAt-1]); err != nil {
		return nil, nil, false
	}
	data = data[lengthAt:]
	digits, _, found := bytes.Cut(data[:min(len(data), maxDigits+1)], []byte(" "))
	length, err := strconv.Atoi(string(digits))
	if !found || err != nil {
		return nil, nil, false
	}
	data = data[len(digits)+1:]
	if length < 0 || length > min(len(data), maxJournalLine) || checksumOf(data[:length]) != sum {
		return nil, nil, false
	}
	return data[:length:length], data[length:], true
}
