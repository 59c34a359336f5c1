package settings

import (
	"fmt"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/flags/tomlfile"
)

// An input is a setting as it was written.
type input struct {
	text   string
	items  []string // in place of text, if isList
	isList bool
	dir    string // the file's folder, where relative paths start; "" for a variable
}

// A value parses an input into a field, and shows the field as TOML.
type value interface {
	set(input) error
	fmt.Stringer
}

// A reading says what the words of a setting are.
type reading struct {
	final  func(dir, word string) (string, error) // checks a word and gives it its final form
	isPath func(word string) bool                 // only a path may hold variables
}

var (
	asWritten    = reading{func(_, word string) (string, error) { return word, nil }, never}
	asBackend    = reading{backend, never}
	asProperty   = reading{property, never}
	asPath       = reading{resolve, always}
	asProgram    = reading{program, always}
	asRoot       = reading{root, always}
	asLog        = reading{logFile, always}
	asFlagOrPath = reading{flagOrPath, isNoFlag}
)

func never(string) bool         { return false }
func always(string) bool        { return true }
func isNoFlag(word string) bool { return !strings.HasPrefix(word, "-") }

func (r reading) read(in input, word string) (_ string, err error) {
	// A URL in a path's place is refused later, by a message that hides its password.
	if r.isPath(word) && !strings.Contains(word, "://") {
		if word, err = in.expand(word); err != nil {
			return "", err
		}
	}
	return r.final(in.dir, word)
}

// spell returns the TOML string that reads as word.
func (r reading) spell(word string) string {
	if r.isPath(word) {
		word = tomlfile.Escape(word)
	}
	return quote(word)
}

// expand leaves the dollar signs inside a variable's path alone: a shell has had its turn.
func (in input) expand(path string) (string, error) {
	if in.dir != "" || strings.HasPrefix(path, "$") {
		return tomlfile.Expand(in.dir, path)
	}
	home, rest, err := tomlfile.CutHome(path)
	return home + rest, err
}

// program leaves a bare name to be looked up on PATH.
func program(dir, word string) (string, error) {
	if !strings.Contains(word, "/") {
		return word, nil
	}
	return resolve(dir, word)
}

func flagOrPath(dir, word string) (string, error) {
	if isNoFlag(word) {
		return resolve(dir, word)
	}
	return word, nil
}

func root(dir, word string) (string, error) {
	if filepath.Clean(word) == "." {
		return ".", nil
	}
	if strings.HasPrefix(word, "**/") { // a pattern for any depth
		dir = "/"
	}
	return resolve(dir, word)
}

func backend(_, word string) (string, error) {
	if name := strings.ToLower(word); name == "nvcc" || name == "clang" {
		return name, nil
	}
	return "", fmt.Errorf("%q is not a back end: write nvcc or clang", Redact(word))
}

func property(_, word string) (string, error) {
	if strings.Index(word, "=") < 1 {
		return "", fmt.Errorf("%q is not a property: write name=value", Redact(word))
	}
	return word, nil
}

func logFile(dir, word string) (string, error) {
	on, err := parseToggle(word)
	switch {
	case on || word == "stderr":
		return "stderr", nil
	case err == nil:
		return "", nil
	}
	return resolve(dir, word)
}

// resolve makes a path absolute, as the steps of a compile run in other folders.
func resolve(dir, path string) (string, error) {
	if strings.Contains(path, "://") {
		return "", fmt.Errorf("%q is a URL: write a path", Redact(path))
	}
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	return filepath.Abs(path)
}

type text struct {
	field *string
	reading
}

func (t text) set(in input) (err error) {
	if *t.field = ""; in.text != "" {
		*t.field, err = t.read(in, in.text)
	}
	return err
}

func (t text) String() string { return t.spell(*t.field) }

// A spec names architectures. As an array, each item is a pass of its own.
type spec struct{ field *string }

func (s spec) set(in input) error {
	if *s.field = in.text; in.isList {
		*s.field = strings.Join(in.items, ";")
	}
	return nil
}

func (s spec) String() string { return quote(*s.field) }

type list struct {
	field     *[]string
	separator string
	reading
}

func (l list) set(in input) error {
	words := in.items
	if !in.isList {
		words = strings.Split(in.text, l.separator)
	}
	*l.field = nil
	for _, word := range words {
		if word = strings.TrimSpace(word); word == "" {
			continue
		}
		word, err := l.read(in, word)
		if err != nil {
			return err
		}
		*l.field = append(*l.field, word)
	}
	return nil
}

func (l list) String() string {
	quoted := make([]string, len(*l.field))
	for i, word := range *l.field {
		quoted[i] = l.spell(word)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

func takesList(v value) bool {
	switch v.(type) {
	case list, spec:
		return true
	}
	return false
}

type toggle struct{ field *bool }

func (t toggle) set(in input) (err error) {
	*t.field, err = parseToggle(in.text)
	return err
}

func (t toggle) String() string { return strconv.FormatBool(*t.field) }

func parseToggle(word string) (bool, error) {
	switch strings.ToLower(word) {
	case "1", "true", "yes", "on":
		return true, nil
	case "0", "false", "no", "off":
		return false, nil
	}
	return false, fmt.Errorf("%q is neither on nor off: write true or false, or 1 or 0", Redact(word))
}

type count struct{ field *int }

func (c count) set(in input) (err error) {
	const most = 4096
	if *c.field, err = strconv.Atoi(in.text); err != nil || *c.field < 1 || *c.field > most {
		return fmt.Errorf("%q is not a count: write a whole number from 1 to %d", Redact(in.text), most)
	}
	return nil
}

func (c count) String() string { return strconv.Itoa(*c.field) }

// quote writes a TOML string.
func quote(s string) string {
	var b strings.Builder
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b.WriteString(`\` + string(r))
		case r < ' ' || r == 0x7f:
			fmt.Fprintf(&b, `\u%04X`, r)
		default:
			b.WriteRune(r)
		}
	}
	return `"` + b.String() + `"`
}
