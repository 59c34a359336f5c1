package roots

import (
	"strings"

	"golang.org/x/sys/unix"
)

// Rename gives a folder another name in each path of word.
func Rename(word, dir, name string) string {
	return replace(word, dir, func(rest string) string { return name + rest })
}

// replace rewrites each path in word that starts with dir. with is given the
// rest of the word, and returns what stands for dir and that rest.
func replace(word, dir string, with func(rest string) string) string {
	for end := len(word); ; {
		i := strings.LastIndex(word[:end], dir)
		if i < 0 {
			return word
		}
		if rest := word[i+len(dir):]; startsPath(word[:i]) && endsPath(rest) && !namesSibling(dir, rest) {
			word = word[:i] + with(rest)
		}
		end = i
	}
}

// separators stand between the paths and options in a word.
const separators = "=,:\"@ \n\x00"

// startsPath reports whether a path can start after before: at a separator, or
// joined to an option as in -I/path.
func startsPath(before string) bool {
	last := before[strings.LastIndexAny(before, separators)+1:]
	return last == "" || last[0] == '-' && !strings.Contains(last, "/")
}

// endsPath reports whether rest starts at the end of a folder's name.
func endsPath(rest string) bool { return rest == "" || strings.ContainsAny(rest[:1], "/=,:\"\n\x00") }

// namesSibling reports whether a separator after dir is part of a name beside it, as in "/src:2/a.h".
func namesSibling(dir, rest string) bool {
	name := rest[:strings.IndexAny(rest+"/", "/\n\x00")]
	for end := 1; end <= len(name); end++ {
		if endsPath(name[end:]) && unix.Lstat(dir+name[:end], &unix.Stat_t{}) == nil {
			return true
		}
	}
	return false
}
