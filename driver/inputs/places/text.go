package places

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

// Text returns generated C++, gcc's assembly or PTX as it would be in the new place.
// Line markers, .file directives and the strings of gcc's debug records get the new names.
func (m Move) Text(text []byte) ([]byte, error) {
	if !m.Renames() {
		return text, nil
	}
	if hasMoved(m.debug) && (bytes.Contains(text, []byte("\n.LELT0:")) || bytes.Contains(text, []byte(".debug_info\n\t{"))) {
		return nil, errors.New("its debug records spell names in parts")
	}
	if len(m.ids) > 0 && bytes.Contains(text, []byte("\t.base64\t")) {
		return nil, errors.New("it may spell an id in Base64")
	}
	moved, kept, at := make([]byte, 0, len(text)+len(text)/16), 0, 0
	var previous []byte
	for line := range bytes.Lines(text) {
		var rename func(string) (string, error)
		switch {
		case line[0] == '#' && len(line) > 2 && lex.IsDigit(line[2]):
			rename = m.marked
		case isFileDirective(line):
			rename = m.listed
		case bytes.HasPrefix(previous, []byte(".LASF")) && bytes.HasPrefix(line, []byte("\t.string\t")):
			rename = m.described
		}
		if previous, at = line, at+len(line); rename == nil {
			continue
		}
		between := text[kept : at-len(line)]
		line, err := renameQuoted(line, rename)
		if err = errors.Join(err, m.refuseInCode(between)); err != nil {
			return nil, err
		}
		moved, kept = append(append(moved, between...), line...), at
	}
	return m.spelledSymbols(append(moved, text[kept:]...)), m.refuseInCode(text[kept:])
}

// refuseInCode also finds a folder among the bytes of a string in PTX.
func (m Move) refuseInCode(text []byte) error {
	_, err := m.Unchanged(text)
	if err != nil || !bytes.Contains(text, []byte(" = {")) {
		return err
	}
	if i := slices.IndexFunc(m.left, func(folder string) bool { return Lists(text, folder) }); i >= 0 {
		return fmt.Errorf("its code holds %s", m.left[i])
	}
	return nil
}

// Lists reports whether PTX has a path in a folder among the bytes of its strings.
func Lists(ptx []byte, folder string) bool {
	return !bytes.Equal(replaceListed(ptx, folder+"/", strings.Repeat("Q", len(folder)+1), "%d"), ptx)
}

func isFileDirective(line []byte) bool { return bytes.HasPrefix(line, []byte("\t.file")) }

// marked renames a file in a line marker.
func (m Move) marked(name string) (string, error) {
	if now, known := m.files[name]; known {
		return now, nil
	}
	return m.described(name)
}

// listed renames a file or a folder in a line table. One that is not known may be a piece of an old name.
func (m Move) listed(name string) (string, error) {
	if now, known := m.debug[name]; known {
		return now, nil
	} else if strings.Contains(name, "/") && hasMoved(m.debug) {
		return "", fmt.Errorf("its line table has the unknown name %s", name)
	}
	return name, nil
}

// described renames what one string of debug records holds: a whole name, or clang's "(lambda at NAME:1:2)".
func (m Move) described(text string) (moved string, _ error) {
	if now, known := m.debug[text]; known {
		return now, nil
	}
	for part := range strings.SplitAfterSeq(text, " at ") {
		name, _, _ := strings.Cut(part, ":")
		if now, known := m.debug[name]; known && moved != "" {
			moved, part = moved+now, part[len(name):]
		}
		if _, err := m.Unchanged([]byte(part)); err != nil {
			return "", err
		}
		moved += part
	}
	return moved, nil
}

// renameQuoted renames each string of a line. One that stays the same keeps its spelling.
func renameQuoted(line []byte, rename func(string) (string, error)) (renamed []byte, _ error) {
	for {
		start := bytes.IndexByte(line, '"')
		if start < 0 {
			return append(renamed, line...), nil
		}
		end := start + lex.QuotedLength(line[start:])
		old := preprocessed.Unescape(line[start+1 : max(start+1, end-1)])
		now, err := rename(old)
		switch {
		case err != nil:
			return nil, err
		case now == old:
			renamed = append(renamed, line[:end]...)
		default:
			renamed = fmt.Appendf(renamed, `%s"%s"`, line[:start], escape(now))
		}
		line = line[end:]
	}
}

// escape spells a name as compilers do between quotes.
func escape(name string) string {
	var escaped []byte
	for _, c := range []byte(name) {
		switch {
		case c == '"', c == '\\':
			escaped = append(escaped, '\\', c)
		case c < ' ' || c > '~':
			escaped = fmt.Appendf(escaped, `\%03o`, c)
		default:
			escaped = append(escaped, c)
		}
	}
	return string(escaped)
}

var fileDirective = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\.file\t\d+ "(/[^"\n]*)"\n`) })

// OfPTX returns the place that some PTX tells ptxas of by its .file directives, and the digest of all else in it.
func OfPTX(ptx []byte, ids []string) (Place, cache.Digest) {
	p, h := Place{IDs: ids, asSpelled: true}, cache.NewHasher("PTX")
	ptx, kept := WithoutIDs(ptx, ids), 0
	for at := lex.IndexOrEnd(ptx, 0, ".file", 0); at < len(ptx); at = lex.IndexOrEnd(ptx, at+1, ".file", 0) {
		m := fileDirective().FindSubmatchIndex(ptx[at:lex.IndexOrEnd(ptx, at, "\n", 1)])
		if m == nil { // as clang's, which gives a folder of its own
			p.Fixed = true
			continue
		}
		h.Digest("text", cache.Sum(ptx[kept:at+m[2]]))
		p.Debug, kept = append(p.Debug, string(ptx[at+m[2]:at+m[3]])), at+m[3]
		at = kept
	}
	return p, cache.Digest(h.Digest("text", cache.Sum(ptx[kept:])).Key())
}
