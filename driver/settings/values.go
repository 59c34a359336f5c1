package settings

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// An input is a setting as it was written.
type input struct {
	text   string
	items  []string // in place of text, if isList
	isList bool
	dir    string // what relative paths start from; "" is the working directory
}

// A value parses an input into a field, and shows the field as TOML.
type value interface {
	set(input) error
	fmt.Stringer
}

// A reading checks one word and gives it its final form.
type reading func(dir, word string) (string, error)

func asWritten(_, word string) (string, error) { return word, nil }

func asPath(dir, word string) (string, error) { return resolve(dir, word) }

// asProgram leaves a bare name to be looked up on PATH.
func asProgram(dir, word string) (string, error) {
	if !strings.Contains(word, "/") {
		return word, nil
	}
	return resolve(dir, word)
}

func asFlagOrPath(dir, word string) (string, error) {
	if strings.HasPrefix(word, "-") {
		return word, nil
	}
	return resolve(dir, word)
}

func asRoot(dir, word string) (string, error) {
	if filepath.Clean(word) == "." {
		return ".", nil
	}
	return resolve(dir, word)
}

func asBackend(_, word string) (string, error) {
	if name := strings.ToLower(word); name == "nvcc" || name == "clang" {
		return name, nil
	}
	return "", fmt.Errorf("%q is not a back end: write nvcc or clang", Redact(word))
}

func asProperty(_, word string) (string, error) {
	if strings.Index(word, "=") < 1 {
		return "", fmt.Errorf("%q is not a property: write name=value", Redact(word))
	}
	return word, nil
}

func asLog(dir, word string) (string, error) {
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
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", fmt.Errorf("%q needs HOME, which is not set: write the full path", path)
		}
		return filepath.Abs(home + path[1:])
	}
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
	read  reading
}

func (t text) set(in input) (err error) {
	if *t.field = ""; in.text != "" {
		*t.field, err = t.read(in.dir, in.text)
	}
	return err
}

func (t text) String() string { return quote(*t.field) }

type tool struct {
	settings *Settings
	name     string
}

func (t tool) set(in input) error {
	path, err := asProgram(in.dir, in.text)
	t.settings.setTool(t.name, path)
	return err
}

func (t tool) String() string { return quote(t.settings.Tools[t.name]) }

// A spec is a comma-separated text that may also be written as an array.
type spec struct{ field *string }

func (s spec) set(in input) error {
	if *s.field = in.text; in.isList {
		*s.field = strings.Join(in.items, ",")
	}
	return nil
}

func (s spec) String() string { return quote(*s.field) }

type list struct {
	field     *[]string
	separator string
	read      reading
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
		word, err := l.read(in.dir, word)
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
		quoted[i] = quote(word)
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

type size struct{ field *int64 }

// unitLetters holds the units of size, each a thousand (or 1024) times the last.
const unitLetters = "KMGT"

func (s size) set(in input) (err error) {
	*s.field, err = parseSize(in.text)
	return err
}

// String uses the largest unit that loses nothing.
func (s size) String() string {
	for _, system := range [...]struct {
		base   int64
		suffix string
	}{{1000, ""}, {1024, "i"}} {
		n, power := *s.field, 0
		for ; n != 0 && n%system.base == 0 && power < len(unitLetters); power++ {
			n /= system.base
		}
		if power > 0 {
			return fmt.Sprintf(`"%d%c%s"`, n, unitLetters[power-1], system.suffix)
		}
	}
	return fmt.Sprintf(`"%dB"`, *s.field)
}

func parseSize(word string) (int64, error) {
	unit := strings.TrimLeft(word, "0123456789.")
	n, err := strconv.ParseFloat(word[:len(word)-len(unit)], 64)
	unit = strings.ToUpper(strings.TrimSpace(unit))
	if err == nil && unit == "" && n > 0 && n < 4096 {
		return 0, fmt.Errorf("%q would be that many bytes: add a unit, as in %sG", word, word)
	}
	letter, binary := strings.CutSuffix(strings.TrimSuffix(unit, "B"), "I")
	base, power := 1000.0, 0
	if binary {
		base = 1024
	}
	if len(letter) == 1 {
		power = 1 + strings.Index(unitLetters, letter)
	}
	for range power {
		n *= base
	}
	if err != nil || power == 0 && (letter != "" || binary) || n > 1<<53 || n > 0 && n < 1 {
		return 0, fmt.Errorf("%q is not a size: write one like 500M, 1.5G or 20GiB, or 0 for no limit", Redact(word))
	}
	return int64(n + 0.5), nil
}

type address struct {
	field   *string
	schemes string // separated by spaces
}

func (a address) set(in input) error {
	if *a.field = in.text; in.text == "" {
		return nil
	}
	schemes := strings.Fields(a.schemes)
	scheme, rest, _ := strings.Cut(in.text, "://")
	if rest == "" || !slices.Contains(schemes, strings.ToLower(scheme)) {
		return fmt.Errorf("%q is not an address that warpcc knows: start it with one of %s://",
			Redact(in.text), strings.Join(schemes, "://, "))
	}
	if _, err := url.Parse(in.text); err != nil {
		// The parser's own message quotes the password.
		return errors.New(strconv.Quote(Redact(in.text)) +
			" is not a valid URL: check the port, and percent-encode special characters in a password")
	}
	return nil
}

func (a address) String() string { return quote(Redact(*a.field)) }

// Redact hides what may be credentials in a URL: the user, the password and the
// values of the query. It works on malformed URLs too.
func Redact(address string) string {
	const hidden = "***"
	scheme, rest := "", address
	if before, after, ok := strings.Cut(address, "://"); ok && !strings.ContainsAny(before, ":@?") {
		scheme, rest = before+"://", after
	}
	if at := strings.LastIndex(rest, "@"); at >= 0 && scheme != "file://" {
		if strings.Contains(rest[:at], "?") {
			return scheme + hidden // the @ may end a password or be part of a query's value
		}
		rest = hidden + rest[at:]
	}
	place, query, ok := strings.Cut(rest, "?")
	if !ok {
		return scheme + place
	}
	parameters := strings.Split(query, "&")
	for i, parameter := range parameters {
		parameters[i] = parameter[:strings.Index(parameter, "=")+1] + hidden
	}
	return scheme + place + "?" + strings.Join(parameters, "&")
}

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
