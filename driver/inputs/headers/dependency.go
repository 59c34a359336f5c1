package headers

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A dependency is what may be a `#pragma GCC dependency`, which fails if a file
// is missing and warns if it is newer. It leaves no trace in any list or text.
// So its outcome is stated as a fact, which does no harm where it is switched off.
type dependency struct {
	include        // without a name if a macro gives it
	macro   string // the word that stands in the place of "dependency", if another does
	direct  bool   // a directive, which acts in its own file
}

// findDependencies searches all of a text, since _Pragma may make a pragma of strings and of arguments.
func findDependencies(text []byte) []dependency {
	var found []dependency
	for before, after := range lex.Occurrences(text, "dependency", len("dependenc"), bytes.IndexByte) {
		line := bytes.Fields(before[bytes.LastIndexByte(before, '\n')+1:])
		d := dependency{direct: len(line) == 2 && string(line[0]) == "#pragma"}
		operand := lex.SkipBlank(after)
		word, rest := lex.CutWord(operand)
		namespace := string(lex.LastWord(bytes.TrimRight(before, " \t\n")))
		computed := len(word) > 0 && (namespace == "GCC" || namespace == "clang") && bytes.IndexAny(rest, "()") == 0
		var named bool
		if d.include, named = pragmaOperand(operand); named || computed {
			found = append(found, d)
		}
	}
	for _, namespace := range []struct {
		word string
		rare int
	}{{"GCC", 0}, {"clang", 4}} {
		for _, after := range lex.Occurrences(text, namespace.word, namespace.rare, bytes.IndexByte) {
			word, rest := lex.CutWord(after[lex.SkipSpace(after, 0):])
			if lex.HasAt(rest, 0, "(") {
				rest = rest[lex.IndexOrEnd(rest, 0, ")", 1):]
			}
			if inc, named := pragmaOperand(rest[lex.SkipSpace(rest, 0):]); named && len(word) > 0 {
				found = append(found, dependency{include: inc, macro: string(word)})
			}
		}
	}
	return found
}

// pragmaOperand reads a header's name, whose quotes may be escaped.
func pragmaOperand(text []byte) (include, bool) {
	if len(text) == 0 || strings.IndexByte(`"<\`, text[0]) < 0 {
		return include{}, false
	}
	line := text[:lex.IndexOrEnd(text, 0, "\n", 0)]
	return headerName(string(bytes.ReplaceAll(line, []byte(`\"`), []byte(`"`))))
}

func (r *replay) replayDependencies() error {
	for _, file := range r.files {
		for _, d := range file.dependencies {
			switch {
			case d.macro != "" && len(r.macros.named(d.macro)) == 0:
			case d.name == "":
				return fmt.Errorf("%s: the operand of #pragma dependency cannot be worked out", file.path)
			case d.direct:
				r.depend(file.path, d.include)
			default:
				for _, user := range r.files[1:] {
					r.depend(user.path, d.include)
				}
			}
		}
	}
	return nil
}

func (r *replay) depend(user string, inc include) {
	q := request{include: inc, from: folderOf(user)}
	r.probe(q)
	for _, dir := range slices.Concat(r.searchOrder(q)...) {
		if r.has(dir, inc.name) {
			r.state(facts.Newer, dir+"/"+inc.name+facts.Separator+user)
		}
	}
}
