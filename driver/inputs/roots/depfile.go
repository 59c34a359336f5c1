package roots

import (
	"cmp"
	"path/filepath"
	"strings"
)

// A build tool knows a file by its spelling. If a depfile spells a generated header
// otherwise than the compiler would, the object no longer waits for that header's rule.

// Spellings are the paths by which a call leads to its sources and headers.
type Spellings struct {
	Files   []string            // that it names
	Folders []string            // in which it looks for headers
	Escape  func(string) string // quotes a path for make
}

// Prerequisites returns the text of a depfile, after its target, with each file
// spelled as the call leads to it. A header to which both an absolute and a relative
// folder lead is named both ways, with an empty rule: only one name may have a real one.
func (r *Roots) Prerequisites(text string, call Spellings) string {
	files, absolute, relative := map[string]string{}, map[string]string{}, map[string]string{}
	for _, file := range call.Files {
		if given := r.ForTool(file); given != file {
			files[call.Escape(trimFolder(given))] = call.Escape(file)
		} else {
			files[call.Escape(trimFolder(file))] = ""
		}
	}
	for _, folder := range call.Folders {
		folder = trimFolder(folder)
		if given := r.ForTool(folder); given != folder {
			absolute[call.Escape(trimFolder(given))] = call.Escape(folder)
		} else if !filepath.IsAbs(folder) {
			relative[call.Escape(folder)] = ""
		}
	}
	var local, rules strings.Builder
	for text != "" {
		var word string
		word, text = cutWord(text)
		path, isRule := strings.CutSuffix(word, ":")
		file, isNamed := files[trimFolder(path)]
		folder, rest, isAbsolute := cutFolder(path, absolute)
		_, _, isRelative := cutFolder(path, relative)
		switch {
		case isNamed && path != "":
			word = cmp.Or(file, path) + word[len(path):]
		case !isAbsolute, isRelative && strings.HasPrefix(rest, "../"):
		case isRelative:
			word = path + " " + folder + "/" + rest + word[len(path):]
			if !isRule {
				rules.WriteString("\n" + word + ":\n")
			}
		default:
			word = folder + "/" + rest + word[len(path):]
		}
		local.WriteString(word)
	}
	return r.ActualEscaped(local.String()+rules.String(), call.Escape)
}

// cutFolder finds the longest of folders at the start of path, and returns what it maps to.
func cutFolder(path string, folders map[string]string) (folder, rest string, ok bool) {
	if path == "" || isBlank(path[0]) || path == "\\\n" {
		return "", "", false
	}
	path = trimFolder(path)
	for end := strings.LastIndexByte(path, '/'); end > 0; end = strings.LastIndexByte(path[:end], '/') {
		if folder, ok := folders[path[:end]]; ok {
			return folder, path[end+1:], true
		}
	}
	folder, ok = folders["."]
	return folder, path, ok && !filepath.IsAbs(path)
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
