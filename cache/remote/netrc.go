package remote

import (
	"cmp"
	"os"
	"path/filepath"
	"strings"
)

// readNetrc returns the content of the user's netrc file, if there is one.
func readNetrc() string {
	data, _ := os.ReadFile(cmp.Or(os.Getenv("NETRC"), filepath.Join(os.Getenv("HOME"), ".netrc")))
	return strings.TrimPrefix(string(data), "\ufeff")
}

type netrcEntry struct {
	machine, login, password string
	isDefault                bool
}

// netrcLogin returns the first login that text has for host, or the first of
// user if that is not empty. A default entry counts where it stands.
func netrcLogin(text, host, user string) (login, password string) {
	for _, e := range parseNetrc(text) {
		ours := e.isDefault || strings.EqualFold(e.machine, host)
		if ours && e.login+e.password != "" && (user == "" || e.login == "" || e.login == user) {
			return cmp.Or(user, e.login), e.password
		}
	}
	return user, ""
}

// parseNetrc follows curl, and so passes over words that it does not know. The
// format has no standard, and Go's libraries refuse files that curl reads.
func parseNetrc(text string) []*netrcEntry {
	const space = " \t\r\n\v\f"
	var entries []*netrcEntry
	e := new(netrcEntry)
	var value *string // where the next word goes, if it follows a keyword
	inMacro := false
	for line := range strings.Lines(text) {
		if inMacro {
			inMacro = strings.TrimSpace(line) != ""
			continue
		}
		for !inMacro {
			// A password may begin with #.
			if line = strings.TrimLeft(line, space); line == "" || line[0] == '#' && value == nil {
				break
			}
			end := strings.IndexAny(line+" ", space)
			word, rest := line[:end], line[end:]
			if line[0] == '"' {
				word, rest = cutQuoted(line[1:])
			}
			if line = rest; value != nil {
				*value, value = word, nil
				continue
			}
			switch strings.ToLower(word) {
			case "machine":
				e = new(netrcEntry)
				entries, value = append(entries, e), &e.machine
			case "default":
				e = &netrcEntry{isDefault: true}
				entries = append(entries, e)
			case "login":
				value = &e.login
			case "password":
				value = &e.password
			case "account":
				value = new(string)
			case "macdef":
				inMacro = true
			}
		}
	}
	return entries
}

// cutQuoted splits text at the quote that closes it, and resolves the escapes before that.
// Without such a quote, the text is no word.
func cutQuoted(text string) (word, rest string) {
	var b strings.Builder
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '"' {
			return b.String(), text[i+1:]
		}
		if c == '\\' && i+1 < len(text) {
			i++
			c = text[i]
			if n := strings.IndexByte("nrt", c); n >= 0 {
				c = "\n\r\t"[n]
			}
		}
		b.WriteByte(c)
	}
	return "", ""
}
