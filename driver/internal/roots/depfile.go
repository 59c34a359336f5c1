package roots

import (
	"path/filepath"
	"strings"
)

// A build tool knows a file by its spelling. If a depfile spells a generated header
// otherwise than the compiler would, the object no longer waits for that header's rule.

// Prerequisites returns the text of a depfile, after its target, with each file
// spelled as the call's own arguments lead to it. folders are those in which the
// call looks for headers, as it spells them, and escape quotes a path for make.
// A file to which both an absolute and a relative folder lead is named both ways.
func (r *Roots) Prerequisites(text string, folders []string, escape func(string) string) string {
	s := spellings{absolute: map[string]string{}, relative: map[string]string{}}
	for _, folder := range folders {
		folder = trimFolder(folder)
		if given := r.ForTool(folder); given != folder {
			s.absolute[escape(given)] = escape(folder)
		} else if !filepath.IsAbs(folder) {
			s.relative[escape(folder)] = escape(folder)
		}
	}
	var local strings.Builder
	for text != "" {
		var word string
		word, text = cutWord(text)
		path, isRule := strings.CutSuffix(word, ":")
		local.WriteString(s.of(path))
		if isRule {
			local.WriteByte(':')
		}
	}
	return r.actual(local.String(), escape)
}

// spellings maps folders, as tools are given them, to the call's own spelling.
type spellings struct{ absolute, relative map[string]string }

func (s spellings) of(path string) string {
	own, ok := respell(path, s.absolute)
	if !ok {
		return path
	}
	if _, also := respell(path, s.relative); also {
		return path + " " + own
	}
	return own
}

// respell replaces the longest folder at the start of path.
func respell(path string, folders map[string]string) (string, bool) {
	if path == "" || isBlank(path[0]) || path == "\\\n" {
		return "", false
	}
	path = trimFolder(path)
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if folder, ok := folders[path[:end]]; ok {
			return folder + path[end:], true
		}
	}
	folder, ok := folders["."]
	return folder + "/" + path, ok && !filepath.IsAbs(path)
}

// trimFolder drops what compilers may drop of a path.
func trimFolder(path string) string {
	for len(path) > len("./") && strings.HasPrefix(path, "./") {
		path = path[len("./"):]
	}
	return path[:max(len(strings.TrimRight(path, "/")), min(len(path), 1))]
}

func isBlank(c byte) bool { return c == ' ' || c == '\n' }

// cutWord takes a path, a blank or a line's continuation off the front of a depfile.
func cutWord(text string) (word, rest string) {
	n := 0
	for n < len(text) && !isBlank(text[n]) {
		if text[n] == '\\' {
			n++
		}
		n++
	}
	n = min(max(n, 1), len(text))
	return text[:n], text[n:]
}
