package flags

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
)

// Limits on the option files of one call. A link of 5,000 objects needs about half a megabyte.
const (
	maxNesting     = 15 // nvcc's own limit
	maxOptionFiles = 1000
	maxOptionBytes = 16 << 20
	maxOptionItems = 200_000 // each takes some hundred bytes, however short it is
)

var errLimit = errors.New("over the limit")

// optionFiles reads the option files of one call, within the limits.
type optionFiles struct {
	paths []string
	reads int
	bytes int64
	items int
}

// A fileFormat splits the text of an option file into words.
type fileFormat func(text string) ([]string, error)

// read returns the words of a file that is named from within depth other files.
func (f *optionFiles) read(split fileFormat, path string, depth int) ([]string, error) {
	text, err := f.load(path, depth)
	var words []string
	if err == nil {
		words, err = split(text)
	}
	if err != nil {
		return nil, fmt.Errorf("option file %s: %w", path, err)
	}
	if !slices.Contains(f.paths, path) {
		f.paths = append(f.paths, path)
	}
	return words, nil
}

func (f *optionFiles) load(path string, depth int) (string, error) {
	if depth >= maxNesting {
		return "", fmt.Errorf("%w of %d nested files; see whether one includes itself", errLimit, maxNesting)
	}
	if f.reads++; f.reads > maxOptionFiles {
		return "", fmt.Errorf("%w of %d option files in one call", errLimit, maxOptionFiles)
	}
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() {
		// What is read from a pipe would be lost to the real compiler.
		return "", errors.New("not a regular file")
	}
	if f.bytes += info.Size(); f.bytes > maxOptionBytes {
		return "", fmt.Errorf("%w of %d MiB of option files in one call", errLimit, maxOptionBytes>>20)
	}
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, info.Size()+1))
	if err == nil && int64(len(data)) != info.Size() {
		err = errors.New("its size changed while it was read")
	}
	if err != nil {
		return "", err
	}
	return string(data), f.count(data)
}

// count adds the words and the items of lists, before any room is spent on them.
// It heeds no quotes, since a quoted value may be split later.
func (f *optionFiles) count(text []byte) error {
	for range bytes.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || strings.ContainsRune(blanks, r) }) {
		if f.items++; f.items > maxOptionItems {
			return fmt.Errorf("%w of %d words in the option files of one call", errLimit, maxOptionItems)
		}
	}
	return nil
}

// expand appends words to a command line, with each @file replaced by its words.
func (f *optionFiles) expand(line, words []string, depth int) ([]string, error) {
	for _, word := range words {
		path, isFile := strings.CutPrefix(word, "@")
		if !isFile {
			line = append(line, word)
			continue
		}
		inner, err := f.read(splitClangFile, path, depth)
		if err == nil {
			line, err = f.expand(line, inner, depth+1)
		}
		if err != nil {
			return nil, err
		}
	}
	return line, nil
}
