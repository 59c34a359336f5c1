package steps

import (
	"bufio"
	"bytes"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"github.com/warpcc/warpcc/cache"
)

// lineOptions start the options of gcc with which line numbers reach the object.
var lineOptions = []string{"-g", "--g", "-fsanitize", "-fprofile", "-fcontracts", "-fplugin", "-fopt-info"}

// lineBuiltins bring a line number into the program itself.
var lineBuiltins = []string{"__builtin_LINE", "__builtin_COLUMN", "__builtin_source_location", "__LINE__"}

// hostKeys returns the keys of a host compile whose fatbin is embedded later.
// They leave out the device code that cudafe++ switched off. The first, where
// lines cannot matter, also leaves out line numbers.
func (j *job) hostKeys() ([]cache.Key, error) {
	exact, loose := j.hasher("host"), j.hasher("host without lines")
	linesMatter := slices.ContainsFunc(slices.Concat(j.Expansion...), func(arg string) bool {
		return arg != "-g0" && slices.ContainsFunc(lineOptions, func(option string) bool { return strings.HasPrefix(arg, option) })
	})
	for _, path := range j.Inputs {
		text, err := hashGenerated(path, dropSwitchedOff)
		if err != nil {
			return nil, err
		}
		exact.Digest("input", text.exact)
		loose.Digest("input", text.loose)
		linesMatter = linesMatter || text.usesLines
	}
	if linesMatter {
		return []cache.Key{exact.Key()}, nil
	}
	return []cache.Key{loose.Key(), exact.Key()}, nil
}

// generatedText is the digests of C++ that nvcc's front end wrote, in which
// every directive starts a line and no token spans lines.
type generatedText struct {
	exact     cache.Digest // without what "#if 0" switches off
	loose     cache.Digest // also without line numbers and blank lines
	usesLines bool
}

// The choices of what becomes of text under "#if 0".
const (
	dropSwitchedOff = true
	keepSwitchedOff = false
)

func hashGenerated(path string, drop bool) (generatedText, error) {
	f, err := os.Open(path)
	if err != nil {
		return generatedText{}, err
	}
	defer f.Close()
	return readGenerated(f, drop)
}

func readGenerated(r io.Reader, drop bool) (generatedText, error) {
	exactHash, looseHash := blake3.New(), blake3.New()
	exact, loose := bufio.NewWriterSize(exactHash, 64<<10), bufio.NewWriterSize(looseHash, 64<<10)
	var (
		text    generatedText
		depth   int    // of conditions, inside an "#if 0"
		skipped int    // lines left out since the last one kept
		place   []byte // the file and flags of the last line marker
		raw     bool   // a raw string was seen, in which anything may look like a directive
	)
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 64<<10), 1<<30)
	lines.Split(scanWholeLines)
	for lines.Scan() {
		line := lines.Bytes()
		raw = raw || opensRawString(line)
		directive := len(line) > 1 && line[0] == '#' && !raw
		switch {
		case depth > 0 && !raw && (depth > 1 || !bytes.HasPrefix(line, []byte("#el"))):
			if bytes.HasPrefix(line, []byte("#if")) {
				depth++
			} else if bytes.HasPrefix(line, []byte("#endif")) {
				depth--
			}
			skipped++
			continue
		case drop && directive && string(line) == "#if 0\n":
			depth, skipped = 1, skipped+1
			continue
		}
		if depth > 0 {
			// The block has another branch, so it must stay one in the hashes.
			depth, line = 0, append([]byte("#if 0\n"), line...)
		}
		file, isMarker := cutMarker(line)
		isMarker = isMarker && directive
		if !isMarker {
			// No marker has set the line number since, so the skipped lines count.
			_, _ = exact.Write(bytes.Repeat([]byte{'\n'}, skipped))
		}
		skipped = 0
		_, _ = exact.Write(line)
		switch {
		case isMarker && len(file) > 0 && !bytes.Equal(file, place):
			place = append(place[:0], file...)
			_, _ = loose.Write(append([]byte("#"), file...))
		case !isMarker && (raw || len(line) > 1):
			_, _ = loose.Write(line)
			text.usesLines = text.usesLines || bytes.Contains(line, []byte("__")) &&
				slices.ContainsFunc(lineBuiltins, func(word string) bool { return bytes.Contains(line, []byte(word)) })
		}
	}
	_, _ = exact.Flush(), loose.Flush() // a hash takes all that it is given
	copy(text.exact[:], exactHash.Sum(nil))
	copy(text.loose[:], looseHash.Sum(nil))
	return text, lines.Err()
}

// cutMarker returns what follows the number of a line marker, if it names a file.
func cutMarker(line []byte) (file []byte, ok bool) {
	rest, ok := bytes.CutPrefix(line, []byte("# "))
	file = bytes.TrimLeft(rest, "0123456789")
	if !ok || len(file) == len(rest) {
		return nil, false
	}
	if len(bytes.TrimSpace(file)) == 0 {
		return nil, true
	}
	return file, true
}

func opensRawString(line []byte) bool {
	before, after, found := bytes.Cut(line, []byte(`R"`))
	if !found {
		return false
	}
	before = bytes.TrimRight(before, "LuU8")
	inWord := len(before) > 0 && ('A' <= before[len(before)-1] && before[len(before)-1] <= 'z')
	return !inWord && bytes.IndexByte(after[:min(len(after), 17)], '(') >= 0 || opensRawString(after)
}

// scanWholeLines is bufio.ScanLines, but keeps each line's end.
func scanWholeLines(data []byte, atEOF bool) (advance int, line []byte, err error) {
	if i := bytes.IndexByte(data, '\n'); i >= 0 {
		return i + 1, data[:i+1], nil
	}
	if atEOF && len(data) > 0 {
		return len(data), data, nil
	}
	return 0, nil, nil
}
