package cache

import (
	"bufio"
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
	maxJournalFile = 60 << 20 // two hold 100,000 usual calls, and 15da164 reads none over 64 MiB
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
		more := true
		for _, name := range [...]string{oldJournalFile, journalFile} {
			if more {
				_, _ = c.readJournal(name, func(line []byte) bool { more = yield(line); return more })
			}
		}
	}
}

// readJournal yields the whole lines of one file, and reports whether it held nothing else.
func (c *Cache) readJournal(name string, yield func([]byte) bool) (whole bool, err error) {
	f, err := openRegular(c.path(name))
	if errors.Is(err, fs.ErrNotExist) {
		return true, nil
	}
	if err != nil {
		return false, err
	}
	defer f.close()
	if f.stat.Size > 4*maxJournalFile {
		return false, nil
	}
	return readFrames(f.reader(), yield)
}

// appendFrame frames a line as "\nCHECKSUM LENGTH LINE". The newline leads, so
// that a frame is found even after one that was cut short.
func appendFrame(b, line []byte) []byte {
	sum := checksumOf(line)
	b = append(hex.AppendEncode(append(b, '\n'), sum[:]), ' ')
	b = append(strconv.AppendInt(b, int64(len(line)), 10), ' ')
	return append(b, line...)
}

func readFrames(r io.Reader, yield func([]byte) bool) (whole bool, err error) {
	const longestFrame = maxJournalLine + 64
	whole = true
	frames := bufio.NewScanner(r)
	frames.Buffer(make([]byte, 64<<10), 2*longestFrame)
	frames.Split(func(data []byte, atEnd bool) (advance int, line []byte, _ error) {
		for rest := data; len(rest) > 0; whole = false {
			if line, after, ok := cutFrame(rest); ok {
				return len(data) - len(after), line, nil
			} else if len(rest) < longestFrame && !atEnd {
				return len(data) - len(rest), nil, nil
			}
			_, after, found := bytes.Cut(rest[1:], []byte("\n"))
			if rest = rest[len(rest)-len(after)-1:]; !found {
				rest = nil
			}
		}
		return len(data), nil, nil
	})
	for frames.Scan() {
		if !yield(bytes.Clone(frames.Bytes())) {
			break
		}
	}
	return whole, frames.Err()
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
