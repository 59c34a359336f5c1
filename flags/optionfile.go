package flags

import (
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
)

var errLimit = errors.New("over the limit")

// optionFiles reads the option files of one call, within the limits.
type optionFiles struct {
	paths []string
	reads int
	bytes int64
}

// read returns the words of a file that is named from within depth other files.
func (f *optionFiles) read(format Style, path string, depth int) ([]string, error) {
	text, err := f.load(path, depth)
	var words []string
	switch {
	case err != nil:
	case format == NVCC:
		words, err = splitNVCCFile(text)
	default:
		words, err = splitClangFile(text)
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
	return string(data), err
}

// expand appends words to a command line, with each @file replaced by its words.
func (f *optionFiles) expand(line, words []string, depth int) ([]string, error) {
	for _, word := range words {
		path, isFile := strings.CutPrefix(word, "@")
		if !isFile {
			line = append(line, word)
			continue
		}
		inner, err := f.read(Clang, path, depth)
		if err == nil {
			line, err = f.expand(line, inner, depth+1)
		}
		if err != nil {
			return nil, err
		}
	}
	return line, nil
}
