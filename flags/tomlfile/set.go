package tomlfile

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"
)

// Set returns a file's content with a literal as the value of a dotted key. Its comments and line ends stay.
// keys are the spellings of that one, of which the first is used where the file has none.
func Set(path string, content []byte, keys []string, literal string) ([]byte, error) {
	if _, err := Parse(path, content); err != nil {
		return nil, err
	}
	text := bytes.TrimPrefix(content, []byte("\uFEFF"))
	end := "\n"
	if bytes.Contains(text, []byte("\r\n")) {
		end = "\r\n"
	}
	// A new key goes first in its table, or else before all tables.
	from, to, line := 0, 0, keys[0]+" = "+literal+end
	var parser unstable.Parser
	parser.Reset(text)
	for table := ""; parser.NextExpression(); {
		e := parser.Expression()
		key, last := dotted(e.Key())
		if e.Kind != unstable.KeyValue {
			table = key + "."
			if name, ok := strings.CutPrefix(keys[0], table); ok && from == to {
				header, _, _ := bytes.Cut(text[last:], []byte(end))
				from, to, line = last+len(header), last+len(header), end+name+" = "+literal
			}
		} else if slices.Contains(keys, table+key) {
			from, to, line = last, int(e.Raw.Offset+e.Raw.Length), " = "+literal
		}
	}
	changed := slices.Concat(content[:len(content)-len(text)], text[:from], []byte(line), text[to:])
	if _, err := Parse(path, changed); err != nil {
		return nil, fmt.Errorf("%s has no place for %s as it is written: set it there by hand", path, keys[0])
	}
	return changed, nil
}

// dotted returns a key, and the offset at which it ends.
func dotted(parts unstable.Iterator) (key string, end int) {
	var names []string
	for parts.Next() {
		part := parts.Node()
		names, end = append(names, string(part.Data)), int(part.Raw.Offset+part.Raw.Length)
	}
	return strings.Join(names, "."), end
}
