package grammar

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// The headers that hold declarations and macros, in the order in which they are read. The source comes last.
const (
	precompiledHeader = "pch/pre.h"
	systemHeader      = "system/library.h"
	ownHeader         = "own/common.h"
)

// A draft is a state while it is derived.
type draft struct {
	*derivation
	source  string
	places  []string // for declarations and macros
	texts   map[string]string
	calls   string // by which a kernel reaches each construct
	options []string
	env     []string
}

func (p *Project) derive(edited map[string]int) *State {
	d := &draft{
		derivation: &derivation{seed: p.seed, traits: slices.Clone(p.compiler.Traits), edited: edited},
		texts:      map[string]string{},
	}
	d.chooseLanguage()
	d.places = []string{systemHeader, ownHeader, d.source}
	chosen := d.chooseConstructs(p.focus)
	if slices.ContainsFunc(chosen, func(c construct) bool { return c.precompiled }) {
		d.places = slices.Insert(d.places, 0, precompiledHeader)
		d.texts[precompiledHeader] = "typedef int precompiled;\n"
	}
	d.texts[systemHeader], d.texts[ownHeader] = "#pragma once\n", "#ifndef COMMON_H\n#define COMMON_H\n"
	d.texts[d.source] = "#include <library.h>\n#include \"common.h\"\n"
	state := &State{edited: edited}
	for i, c := range chosen {
		name, _ := d.allowed(c.name)
		state.Constructs = append(state.Constructs, name)
		d.add(c, name, strconv.Itoa(i))
	}
	d.texts[ownHeader] += "#endif\n"
	if d.is("gpu") {
		d.texts[d.source] = p.compiler.Prelude + d.texts[d.source] + scope{derivation: d.derivation}.code("kernel", kernel+d.calls+"}")
	}
	d.addOptions(scope{derivation: d.derivation}, "option", pick(d.derivation, "options", 3, options, func(o string) string { return o }))
	state.Argv, state.Precompile = d.commands(p.compiler)
	state.Checkout = d.choose("checkout", Move, checkouts...)
	state.Env, state.Files = append(strings.Fields(d.choose("user", Move, users...)), d.env...), d.files()
	state.choices = d.choices
	return state
}

func (d *draft) chooseLanguage() {
	switch {
	case d.is("gpu"):
		d.source, d.traits = "a.cu", append(d.traits, "c++")
	case d.random("language").IntN(2) == 0:
		d.source, d.traits = "a.cc", append(d.traits, "c++")
	default:
		d.source = "a.c"
	}
}

func (d *draft) chooseConstructs(focus string) []construct {
	for _, c := range constructs {
		if name, ok := d.allowed(c.name); ok && name == focus {
			return []construct{c}
		}
	}
	return pick(d.derivation, "constructs", 1+d.random("size").IntN(3), constructs, func(c construct) string { return c.name })
}

// pick returns n of the rows whose conditions hold. No edit changes which.
func pick[Row any](d *derivation, path string, n int, rows []Row, conditional func(Row) string) (picked []Row) {
	for _, i := range d.random(path).Perm(len(rows)) {
		if _, ok := d.allowed(conditional(rows[i])); ok && len(picked) < n {
			picked = append(picked, rows[i])
		}
	}
	return picked
}

// code expands a template of source lines.
func (s scope) code(path, template string) string {
	if template == "" {
		return ""
	}
	return s.layOut(path, s.expand(path, Code, template))
}

func (d *draft) add(c construct, name, id string) {
	s := scope{d.derivation, id, c.rules}
	place := d.choose(name+"/place", Shape, d.places...)
	macroPlace := d.choose(name+"/macro place", Shape, d.places[:slices.Index(d.places, place)+1]...)
	if c.precompiled {
		macroPlace = precompiledHeader
	}
	d.texts[macroPlace] += s.code(name+"/macro", "‹macro›")
	d.texts[place] += s.code(name+"/declarations", c.declarations)
	function := "int f¤(int* p) {\n" + c.body + "\n  return *p;\n}"
	if d.is("gpu") && !c.hostOnly {
		function = "‹callable›" + function
		d.calls += "  p[" + id + "] = f" + id + "(p);\n"
	}
	d.texts[d.source] += s.code(name+"/source", strings.TrimPrefix(c.before+"\n"+function+"\n"+c.after, "\n"))

	for _, file := range slices.Sorted(maps.Keys(c.files)) {
		path, optional := strings.CutSuffix(file, "?")
		if !optional || d.choose(name+"/"+path, Presence, "absent", "present") == "present" {
			d.texts[path] = s.expand(name+"/"+path, Code, c.files[file]) + "\n"
		}
	}
	d.addOptions(s, name+"/option", c.options)
	d.options = append(d.options, strings.Fields(s.expand(name+"/define", Define, "«||-DM¤=‹value›|-UM¤»"))...)
}

// addOptions expands rows of options. A word such as NAME=value sets a variable.
func (d *draft) addOptions(s scope, path string, rows []string) {
	for i, row := range rows {
		template, ok := d.allowed(row)
		if !ok {
			continue
		}
		kind := Option
		if variable.MatchString(template) {
			kind = Variable
		}
		for word := range strings.FieldsSeq(s.expand(fmt.Sprint(path, i), kind, template)) {
			if variable.MatchString(word) {
				d.env = append(d.env, word)
			} else {
				d.options = append(d.options, word)
			}
		}
	}
}

// commands returns the compile, and the command that makes its precompiled header if it has one.
func (d *draft) commands(c Compiler) (compile, precompile []string) {
	s := scope{derivation: d.derivation, rules: map[string]rule{
		"archs": oneOf(Option, append(slices.Repeat(c.Archs[:1], 5), c.Archs[1], c.Archs[1], c.Archs[0]+" "+c.Archs[1])...),
	}}
	words := func(path, template string) []string { return strings.Fields(s.expand(path, Option, template)) }
	start := c.Lean
	if d.is("gpu") && d.random("toolkit").IntN(50) == 0 { // it takes several times as long
		start = c.Full
	}
	top := Top + "/" // most projects are spelled as by CMake
	if d.random("paths").IntN(4) == 0 {
		top = ""
	}
	shared := slices.Concat(start, words("shared", strings.ReplaceAll(sharedOptions, Top+"/", top)), d.options)
	compile = slices.Concat(shared, words("compile", compileOptions), []string{top + d.source})
	if d.places[0] != precompiledHeader {
		return compile, nil
	}
	return append(compile, words("use", usePrecompiled)...), append(shared, words("make", makePrecompiled)...)
}

func (d *draft) files() map[string]File {
	// With mtimes that no write changes, only its ctime and its content tell that a file was edited.
	times := []string{"now", "2020-05-01 10:00:00", "2020-05-01 10:00:01", "2021-01-01 00:00:00"}
	if d.random("times").IntN(2) == 0 {
		times[0], times[1] = times[1], times[0]
	}
	files := map[string]File{}
	for _, name := range slices.Sorted(maps.Keys(d.texts)) {
		files[name] = File{d.texts[name], d.choose(name+" mtime", Time, times...), d.choose(name+" inode", Inode, "first", "second", "third")}
	}
	return files
}
