package settings

import (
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
	root, err := tomlfile.Read(path)
	if err != nil {
		return err
	}
	return s.assign("", root)
}

// assign applies the keys of a table, whose name with a dot is prefix.
func (s *Settings) assign(prefix string, keys *tomlfile.Node) error {
	table := s.table()
	for _, n := range keys.Children {
		key := prefix + n.Key
		switch {
		case key == toolsTable && n.Kind == unstable.Table:
			if err := s.assign(key+".", n); err != nil {
				return err
			}
			continue
		case key == toolsTable+"."+hostCompilerKey:
			key = hostCompilerKey
		}
		i := slices.IndexFunc(table, func(row setting) bool { return row.key == key })
		if i < 0 {
			return fmt.Errorf("%s: unknown setting %q: %s", n.Origin(), key, suggest(key, table))
		}
		in, err := inputOf(n, takesList(table[i].value))
		if err == nil {
			in.dir = filepath.Dir(n.File())
			err = s.apply(table[i], in, n.Origin())
		}
		if err != nil {
			return fmt.Errorf("%s: %s: %w", n.Origin(), key, err)
		}
	}
	return nil
}

// inputOf gives a TOML value the form that a variable would have.
func inputOf(n *tomlfile.Node, listAllowed bool) (input, error) {
	switch n.Kind {
	case unstable.String, unstable.Bool:
		return input{text: strings.TrimSpace(n.Text)}, nil
	case unstable.Integer:
		number, err := strconv.ParseInt(n.Text, 0, 64)
		return input{text: fmt.Sprint(number)}, err
	case unstable.Float:
		number, err := strconv.ParseFloat(strings.ReplaceAll(n.Text, "_", ""), 64)
		return input{text: fmt.Sprint(number)}, err
	case unstable.Array:
		if !listAllowed {
			return input{}, errors.New("an array is too much: write one value")
		}
		in := input{isList: true}
		for _, item := range n.Children {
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
