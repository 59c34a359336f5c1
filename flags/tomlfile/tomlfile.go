// Package tomlfile reads the TOML files that people write for warpcc: settings
// and toolchains.
//
// A file with CRLF or a byte-order mark reads as a clean one does. Any other
// fault is an error that names the file, the line and the remedy, and that never
// quotes the line, which may hold a password.
package tomlfile

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
)

const maxSize = 256 << 10

// Read parses a file. Of one that is too large, it reads only enough to refuse it.
func Read(path string) (*Node, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	content, err := io.ReadAll(io.LimitReader(f, maxSize+1))
	if err != nil {
		return nil, err
	}
	return Parse(path, content)
}

// Parse is Read for content that is at hand.
func Parse(path string, content []byte) (*Node, error) {
	if len(content) > maxSize {
		return nil, fmt.Errorf("%s: the file may be at most %d KiB: check that it is the right one", path, maxSize>>10)
	}
	if !utf8.Valid(content) || bytes.Contains(content, []byte{0}) {
		return nil, fmt.Errorf("%s: the file is not UTF-8 text: save it as UTF-8", path)
	}
	text := bytes.TrimPrefix(content, []byte("\uFEFF"))
	if err := toml.Unmarshal(text, new(map[string]any)); err != nil {
		return nil, syntaxError(path, text, err)
	}
	return treeOf(path, text), nil
}

// lookalikes are what editors put in the place of TOML's own characters.
var lookalikes = [...]struct{ characters, remedy string }{
	{"\u00a0\u202f", "the line has a no-break space: write a plain one"},
	{"“”‘’", "the line has curly quotes: write straight ones"},
	{"\r", "a line ends in a bare CR: save the file with LF or CRLF"},
}

func syntaxError(path string, text []byte, err error) error {
	remedy := `the file is TOML: write each key once, as key = "value"`
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		number, _ := syntax.Position()
		path += ":" + strconv.Itoa(number)
		lines := strings.Split(string(text), "\n")
		line := strings.TrimSuffix(lines[min(max(number, 1), len(lines))-1], "\r")
		for _, lookalike := range lookalikes {
			if strings.ContainsAny(line, lookalike.characters) {
				remedy = lookalike.remedy
			}
		}
	}
	return fmt.Errorf("%s: %s (%s)", path, strings.TrimPrefix(err.Error(), "toml: "), remedy)
}

// Nearest returns the known name that a wrong one most likely stands for, or "" if none is known.
func Nearest(wrong string, known []string) string {
	const longest = 100 // of a name worth comparing
	wrong = strings.ToLower(wrong[:min(len(wrong), longest)])
	nearest, least := "", 0
	for _, name := range known {
		d := 2 * Distance(wrong, name)
		if len(wrong) > 3 && strings.Contains(name, wrong) {
			d = min(d, 3) // a dropped prefix, as in extended_lambda, is likelier than two typos
		}
		if nearest == "" || d < least {
			nearest, least = name, d
		}
	}
	return nearest
}

// Distance counts the insertions, deletions, replacements and swaps that turn a into b.
func Distance(a, b string) int {
	d := make([][]int, len(a)+1)
	for i := range d {
		d[i] = make([]int, len(b)+1)
		for j := range d[i] {
			switch {
			case i == 0 || j == 0:
				d[i][j] = i + j
			case a[i-1] == b[j-1]:
				d[i][j] = d[i-1][j-1]
			case i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1]:
				d[i][j] = 1 + min(d[i-2][j-2], d[i-1][j], d[i][j-1])
			default:
				d[i][j] = 1 + min(d[i-1][j-1], d[i-1][j], d[i][j-1])
			}
		}
	}
	return d[len(a)][len(b)]
}
