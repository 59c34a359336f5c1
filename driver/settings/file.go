package settings

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"
)

const maxFileSize = 256 << 10

func (s *Settings) readFile(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer func() { _ = f.Close() }()
	data, err := io.ReadAll(io.LimitReader(f, maxFileSize+1))
	if err != nil {
		return err
	}
	return s.parseFile(path, data)
}

func (s *Settings) parseFile(path string, data []byte) error {
	if len(data) > maxFileSize {
		return fmt.Errorf("%s: a settings file is at most %d KiB: check that this is the right file", path, maxFileSize>>10)
	}
	if !utf8.Valid(data) || bytes.Contains(data, []byte{0}) {
		return fmt.Errorf("%s: the file is not UTF-8 text: save it as UTF-8", path)
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	var document map[string]any
	if err := toml.Unmarshal(data, &document); err != nil {
		return syntaxError(path, data, err)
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

// syntaxError never quotes the line, which may hold a password.
func syntaxError(path string, data []byte, err error) error {
	mend := `settings are TOML: write each once, as key = "value"`
	if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
		number, _ := syntax.Position()
		path += ":" + strconv.Itoa(number)
		lines := strings.Split(string(data), "\n")
		line := strings.TrimSuffix(lines[min(max(number, 1), len(lines))-1], "\r")
		for _, lookalike := range [...]struct{ characters, mend string }{
			{"\u00a0\u202f", "the line has a no-break space: write a plain one"},
			{"“”‘’", "the line has curly quotes: write straight ones"},
			{"\r", "a line ends in a bare CR: save the file with LF or CRLF"},
		} {
			if strings.ContainsAny(line, lookalike.characters) {
				mend = lookalike.mend
			}
		}
	}
	return fmt.Errorf("%s: %s (%s)", path, strings.TrimPrefix(err.Error(), "toml: "), mend)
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
	const longest = 64
	unknown = strings.TrimPrefix(strings.ToLower(unknown[:min(len(unknown), longest)]), "warpcc_")
	name, inTools := strings.CutPrefix(unknown, toolsTable+".")
	nearness := func(row setting) int {
		return min(distance(unknown, row.key), distance(name, strings.TrimPrefix(row.key, toolsTable+".")))
	}
	nearest := slices.MinFunc(table, func(a, b setting) int { return nearness(a) - nearness(b) }).key
	if inTools && !strings.HasPrefix(nearest, toolsTable+".") {
		return fmt.Sprintf("the nearest is %q, which goes above [%s]", nearest, toolsTable)
	}
	return fmt.Sprintf("the nearest is %q", nearest)
}

// distance counts the letters to add, drop or change to get from a to b.
func distance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0]++
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
