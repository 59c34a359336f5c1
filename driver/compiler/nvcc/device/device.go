// Package device tells what of a source is device code, by the text that cicc writes of it: its .gpu file.
//
// That text is C, so a name has one meaning, and what the kernels and variables reach can be told by names.
// It leaves some things out, and is only one part of a fingerprint; the tests here say which part shows what.
package device

import (
	"bytes"
	"slices"
	"strconv"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

// Code is the device code of a source.
type Code struct {
	// Digest is the same wherever the code stands, unless the input has line tables, and whatever else is declared.
	Digest    cache.Digest
	Functions []Function
	// Files are those that it stands in.
	Files []string
	// Shown is the digest of the device text alone. Texts holds that, and with line tables the source of each function.
	Shown cache.Digest
	Texts [][]byte
	// ShowsConstants says that the text holds each constant of the code. It lacks the payload of a NaN, and the operands of some attributes.
	ShowsConstants bool
}

// Read returns the code in the device text that cicc wrote of an input.
func Read(text []byte, in *Input) Code {
	declarations := reached(declarationsOf(text))
	var (
		canonical = make([]byte, 0, len(text))
		numbers   = numbering{}
	)
	for _, d := range declarations {
		text, forced := cutInlining(d.text)
		canonical = numbers.append(strconv.AppendBool(append(canonical, d.pack...), forced), text)
	}
	code := Code{Shown: cache.Sum(canonical), Texts: [][]byte{canonical}, ShowsConstants: !bytes.Contains(canonical, []byte("__builtin_nan")) && !in.hasUnshownOperands()}
	for _, d := range declarations {
		code.addFile(d.head.file)
		for _, m := range preprocessed.Markers(d.text) {
			code.addFile(m.File())
		}
	}
	functions, unshown := in.functions(&code, slices.DeleteFunc(declarations, func(d *declaration) bool { return d.head.file == "" }))
	code.Digest, code.Functions = cache.Digest(cache.NewHasher("device code").Digest("text", code.Shown).Digest("source", unshown).Key()), functions
	return code
}

// addFile returns the number of one among the code's files.
func (c *Code) addFile(file string) int {
	if i := slices.Index(c.Files, file); i >= 0 {
		return i
	}
	c.Files = append(c.Files, file)
	return len(c.Files) - 1
}

// reached returns the declarations that count. Types come in the order of their first use, which host code has no say in.
func reached(all []*declaration) []*declaration {
	var (
		byName = map[string][]*declaration{}
		counts = map[*declaration]bool{}
		live   = map[string]bool{} // the functions and variables that count
		types  []*declaration
		visit  func(*declaration)
	)
	for _, d := range all {
		for _, name := range d.names {
			byName[name] = append(byName[name], d)
		}
	}
	visit = func(d *declaration) {
		if counts[d] {
			return
		}
		if counts[d] = true; d.kind == aType {
			types = append(types, d)
		}
		for token := range lex.Tokens(d.text) {
			if named := byName[string(token)]; named != nil {
				byName[string(token)] = nil
				live[string(token)] = named[0].kind != aType
				for _, other := range named {
					visit(other)
				}
			}
		}
	}
	for _, d := range all {
		if d.kind == root {
			visit(d)
		}
	}
	// A function that nothing calls may yet be seen by the optimizer, as one more user of what it names.
	for before := -1; before != len(counts); {
		before = len(counts)
		for _, d := range all {
			if d.kind == function && !counts[d] && namesAny(d.text, live) {
				visit(d)
			}
		}
	}
	return append(slices.DeleteFunc(all, func(d *declaration) bool { return !counts[d] || d.kind == aType }), types...)
}

func namesAny(text []byte, names map[string]bool) bool {
	for token := range lex.Tokens(text) {
		if names[string(token)] {
			return true
		}
	}
	return false
}

// A numbering replaces the front end's own numbers in names by the order in which they first appear.
type numbering map[string]int

// The front end numbers temporaries and unnamed types through the whole source, and names a local by its line and column.
var numbered = []string{"__T", "__C", "__cuda_local_var_"}

// append adds text without its layout.
func (n numbering) append(to, text []byte) []byte {
	for token := range lex.Tokens(text) {
		if _, isMarker := preprocessed.ReadMarker(token); isMarker {
			continue
		}
		for _, prefix := range numbered {
			if len(token) > len(prefix) && token[0] == '_' && string(token[:len(prefix)]) == prefix && lex.IsDigit(token[len(prefix)]) {
				name := bytes.TrimLeft(token[len(prefix):], "0123456789_")
				if n[string(token)] == 0 {
					n[string(token)] = len(n) + 1
				}
				to, token = strconv.AppendInt(append(to, '@'), int64(n[string(token)]), 10), name
				break
			}
		}
		// Tokens yields "++" in two parts, so it matters whether they touch.
		if to = append(to, token...); !isOneOf(token[:min(2, cap(token))], "++", "--", "&&") {
			to = append(to, ' ')
		}
	}
	return append(to, '\n')
}
