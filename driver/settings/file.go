package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/warpcc/warpcc/flags/tomlfile"
)

func (s *Settings) readFile(path string) error {
	content, err := tomlfile.Read(path)
	if err != nil {
		return err
	}
	return s.parseFile(path, content)
}

func (s *Settings) parseFile(path string, content []byte) error {
	data, document, err := tomlfile.Parse(path, content)
	if err != nil {
		return err
	}
	table := s.table()
	for _, a := range assignments(document, keyLines(data)) {
		source := path + ":" + strconv.Itoa(a.line)
		if a.key == toolsTable+"."+hostCompilerKey {
			a.key = hostCompilerKey
		}
		i := slices.IndexFunc(table, func(row setting) bool { return row.key == a.key })
		if i < 0 {
			return fmt.Errorf("%s: unknown setting %q: %s", source, a.key, suggest(a.key, table))
		}
		in, err := inputOf(a.value, takesList(table[i].value))
		if err == nil {
			in.dir = filepath.Dir(path)
			err = s.apply(table[i], in, source)
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", source, a.key, err)
		}
	}
	return nil
}

// An assignment is a key of a file, with its table's name in front.
type assignment struct {
	key   string
	value any
	line  int
}

// assignments lists the keys of a document in the order of their lines.
func assignments(document map[string]any, lines map[string]int) []assignment {
	var all []assignment
	for key, value := range document {
		tools, ok := value.(map[string]any)
		if key != toolsTable || !ok {
			all = append(all, assignment{key, value, lines[key]})
			continue
		}
		for name, value := range tools {
			name = key + "." + name
			all = append(all, assignment{name, value, cmp.Or(lines[name], lines[key])})
		}
	}
	slices.SortFunc(all, func(a, b assignment) int { return cmp.Or(a.line-b.line, cmp.Compare(a.key, b.key)) })
	return all
}

// keyLines finds the line on which each dotted key of a valid document first appears.
func keyLines(data []byte) map[string]int {
	lines := map[string]int{}
	var parser unstable.Parser
	parser.Reset(data)
	table, line, counted := "", 1, uint32(0)
	for parser.NextExpression() {
		expression, name := parser.Expression(), ""
		if expression.Kind == unstable.KeyValue {
			name = table
		}
		for parts := expression.Key(); parts.Next() && strings.Count(name, ".") < 2; name += "." {
			part := parts.Node()
			line += bytes.Count(data[counted:part.Raw.Offset], []byte("\n"))
			counted = part.Raw.Offset
			name += string(part.Data)
			lines[name] = cmp.Or(lines[name], line)
		}
		if expression.Kind != unstable.KeyValue {
			table = name
		}
	}
	return lines
}

// inputOf gives a TOML value the form that a variable would have.
func inputOf(value any, listAllowed bool) (input, error) {
	switch value := value.(type) {
	case string, bool, int64, float64:
		return input{text: strings.TrimSpace(fmt.Sprint(value))}, nil
	case []any:
		if !listAllowed {
			return input{}, errors.New("an array is too much: write one value")
		}
		in := input{isList: true}
		for _, item := range value {
			one, err := inputOf(item, false)
			if err != nil {
				return input{}, err
			}
			in.items = append(in.items, one.text)
		}
		return in, nil
	}
	return input{}, errors.New(`a table or a date is of no use here: write key = "value"`)
}

// suggest names the known key that is nearest to an unknown one.
func suggest(unknown string, table []setting) string {
	name, inTools := strings.CutPrefix(strings.TrimPrefix(strings.ToLower(unknown), "warpcc_"), toolsTable+".")
	var spellings []string // two for each row: with its table's name, and without
	for _, row := range table {
		spellings = append(spellings, row.key, strings.TrimPrefix(row.key, toolsTable+"."))
	}
	nearest := table[slices.Index(spellings, tomlfile.Nearest(name, spellings))/2].key
	if inTools && !strings.HasPrefix(nearest, toolsTable+".") {
		return fmt.Sprintf("the nearest is %q, which goes above [%s]", nearest, toolsTable)
	}
	return fmt.Sprintf("the nearest is %q", nearest)
}
