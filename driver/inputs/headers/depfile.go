package headers

import "strings"

// ReadDepfile returns the prerequisites of the first rule in a depfile of gcc, clang or the GNU assembler.
func ReadDepfile(text string) []string {
	_, text, _ = strings.Cut(text, ": ")
	var files []string
	var name []byte
	for i := 0; i < len(text); i++ {
		c, next := text[i], text[min(i+1, len(text)-1)]
		switch {
		case c == '\\' && (next == ' ' || next == '\t' || next == '#'), c == '$' && next == '$':
			name = append(name, next)
			i++
		case c == '\n' && (i == 0 || text[i-1] != '\\'):
			i = len(text)
		case c == ' ', c == '\n', c == '\\' && next == '\n':
			if len(name) > 0 {
				files, name = append(files, string(name)), name[:0]
			}
		default:
			name = append(name, c)
		}
	}
	if len(name) > 0 {
		files = append(files, string(name))
	}
	return files
}

// ReadGraph returns the files in the include graph that clang writes for
// -dependency-dot. Unlike a depfile, it does not depend on the user's -MMD.
func ReadGraph(text string) []string {
	var files []string
	unescape := strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\{`, "{", `\}`, "}", `\<`, "<", `\>`, ">", `\|`, "|")
	for line := range strings.Lines(text) {
		if _, label, ok := strings.Cut(line, `label="`); ok {
			files = append(files, unescape.Replace(strings.TrimSuffix(strings.TrimSpace(label), `"];`)))
		}
	}
	return files
}
