package headers

import (
	"bytes"
	"os"
	"path/filepath"
	"slices"
)

// Unmentioned returns the definitions, each NAME or NAME=BODY, whose name is in none of some files, of the
// headers that these include from dirs, or of the other definitions. It is a guess, for what only needs to be stable.
func Unmentioned(defines, files, dirs []string) []string {
	left, queue, seen := slices.Clone(defines), slices.Clone(files), map[string]bool{}
	read := func(text []byte) {
		left = slices.DeleteFunc(left, func(define string) bool {
			name, _ := cutWord(define)
			return bytes.Contains(text, []byte(name))
		})
	}
	for _, define := range defines {
		_, body := cutWord(define)
		read([]byte(body))
	}
	for ; len(queue) > 0 && len(left) > 0; queue = queue[1:] {
		path, err := filepath.EvalSymlinks(queue[0])
		if err != nil || seen[path] {
			continue
		}
		seen[path] = true
		text, _ := os.ReadFile(path) // a folder mentions nothing
		read(text)
		for _, inc := range summarize(text).includes {
			for _, dir := range append([]string{folderOf(queue[0])}, dirs...) {
				if next := dir + "/" + inc.name; !seen["named "+next] {
					seen["named "+next], queue = true, append(queue, next)
				}
			}
		}
	}
	return left
}
