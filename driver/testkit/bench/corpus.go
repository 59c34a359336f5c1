package main

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

const corpusSection = "Corpus"

var nvccFlags = []string{"-O3", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"}

// A source is a file of the corpus.
type source struct {
	file  string
	flags []string // besides those of its section
}

var sources = []source{
	{file: "plain.cu"},
	{file: "thrust.cu"},
	{file: "tiles.cu"},
	{file: "instances.cu"},
	{"torch.cu", []string{"-std=c++20", "-I" + toolbox.Path("torch/include"), "-I" + toolbox.Path("torch/include/torch/csrc/api/include")}},
	{file: "table.c"},
	{file: "words.cpp"},
}

func (s source) stem() string { return strings.TrimSuffix(s.file, filepath.Ext(s.file)) }

// hostCompilers gives the compiler of each source that is not CUDA, by its extension.
var hostCompilers = map[string]string{".c": "gcc", ".cpp": "g++"}

// ownHeader is included by each source of the edit loop, to take a comment.
const ownHeader = "own.h"

// A change is a row of the edit loop. It is made on top of the one before, so it changes one side only.
type change struct {
	key, name string
	make      func(j job, fresh string) // fresh is a number that no cache has seen
	fails     bool                      // and is then undone
}

var changes = []change{
	{"error", "compile error", func(j job, n string) { j.edit("KERNEL-EDIT", "undeclared"+n) }, true},
	{"comment", "comment in a header", func(j job, n string) { j.prepend(ownHeader, "// Comment "+n+".\n") }, false},
	{"host-edit", "host edit", func(j job, n string) { j.edit("HOST-EDIT", n) }, false},
	{"kernel-edit", "kernel edit", func(j job, n string) { j.edit("KERNEL-EDIT", n) }, false},
	{"host-line", "host edit, new line", func(j job, n string) { j.edit("HOST-EDIT", n+"\n    * 1") }, false},
	{"kernel-line", "kernel edit, new line", func(j job, n string) { j.edit("KERNEL-EDIT", n+"\n    * 1") }, false},
}

// corpusJob puts a corpus file in a folder of its own.
func (b *bench) corpusJob(section, stem string, flags ...string) job {
	s := sourceNamed(stem)
	j := job{row: row{Section: section, Subject: s.file, Unit: seconds}, dir: b.folder(), outputs: []string{stem + ".o", stem + ".d"}}
	j.args = slices.Concat(flags, s.flags, []string{"-MD", "-MF", stem + ".d", "-c", j.Subject, "-o", stem + ".o"})
	writeFile(filepath.Join(j.dir, j.Subject), readFile("testdata", "corpus", j.Subject))
	return j
}

func sourceNamed(stem string) source {
	return sources[slices.IndexFunc(sources, func(s source) bool { return s.stem() == stem })]
}

func hostCompilerOf(stem string) string { return hostCompilers[filepath.Ext(sourceNamed(stem).file)] }

// firstCUDA returns the file of the sections that take only one.
func (b *bench) firstCUDA() string {
	i := slices.IndexFunc(b.files, func(stem string) bool { return hostCompilerOf(stem) == "" })
	if i < 0 {
		check(errors.New("-files names no CUDA source"))
	}
	return b.files[i]
}

func (j job) prepend(name, text string) {
	writeFile(filepath.Join(j.dir, name), text+readFile(j.dir, name))
}

// edit replaces the factor at a mark.
func (j job) edit(mark, factor string) {
	source := readFile(j.dir, j.Subject)
	atMark := regexp.MustCompile(`\w+ /\*` + mark)
	if !atMark.MatchString(source) {
		check(fmt.Errorf("%s has no %s mark", j.Subject, mark))
	}
	writeFile(filepath.Join(j.dir, j.Subject), atMark.ReplaceAllLiteralString(source, factor+" /*"+mark))
}

// freshFactor returns a value that no cache has seen.
func (b *bench) freshFactor() string {
	b.lastEdit++
	return fmt.Sprint(1 + b.lastEdit)
}

func (b *bench) corpus() {
	for rep := range b.reps {
		for _, stem := range b.files {
			if hostCompilerOf(stem) == "" {
				b.editLoop(b.corpusJob(corpusSection, stem, nvccFlags...), rep)
			}
		}
	}
}

// host measures plain C and C++.
func (b *bench) host() {
	for rep := range b.reps {
		for _, stem := range b.files {
			if name := hostCompilerOf(stem); name != "" {
				gcc := tool{name: "gcc", argv: []string{must(exec.LookPath(name))}}
				j := b.corpusJob("C and C++", stem, "-O2")
				b.coldAndWarm(&j, rep, b.chosen(gcc, b.newWarpcc(gcc), b.newCcache(gcc)))
			}
		}
	}
}

// chosen drops the peers that -tools leaves out. The first tool stays, as the oracle.
func (b *bench) chosen(tools ...tool) []tool {
	oracle := tools[0].name
	return slices.DeleteFunc(tools, func(t tool) bool {
		return t.name != oracle && !t.isWarpcc() && !slices.Contains(b.tools, strings.TrimPrefix(t.name, "nvcc --"))
	})
}

func caches(tools []tool) []tool {
	return slices.DeleteFunc(slices.Clone(tools), func(t tool) bool { return t.cache == "" })
}

// editLoop takes one set of caches from empty through every chosen change.
func (b *bench) editLoop(j job, rep int) {
	serial, threaded := b.bareNvcc(), b.threadedNvcc()
	tools := b.chosen(serial, b.newWarpcc(serial), threaded, b.newCcache(threaded))
	if slices.Contains(b.tools, "sccache") {
		sccache, stop := b.newSccache(threaded)
		defer stop()
		tools = append(tools, sccache)
	}
	writeFile(filepath.Join(j.dir, ownHeader), "__host__ __device__ inline int blocksFor(int n) { return (n + 255) / 256; }\n")
	j.prepend(j.Subject, "#include \""+ownHeader+"\"\n")
	b.coldAndWarm(&j, rep, tools)

	for _, c := range changes {
		if !slices.Contains(b.rows, c.key) {
			continue
		}
		before := readFile(j.dir, j.Subject)
		c.make(j, b.freshFactor())
		if j.Case = c.name; c.fails {
			b.raceToError(j, rep, tools...)
			writeFile(filepath.Join(j.dir, j.Subject), before)
		} else {
			b.raceAndWeigh(&j, rep, tools)
		}
	}
}

// coldAndWarm fills the caches, and then measures hits.
func (b *bench) coldAndWarm(j *job, rep int, tools []tool) {
	if b.prime {
		// Another source, so that the caches have met the compiler and its own headers.
		other := "other" + filepath.Ext(j.Subject)
		writeFile(filepath.Join(j.dir, other), "int other;\n")
		for _, t := range caches(tools) {
			b.time(t, j.dir, "-c", other)
		}
	}
	settle()
	if j.Case = "cold"; slices.Contains(b.rows, "cold") {
		b.raceAndWeigh(j, rep, tools)
	} else {
		for _, t := range caches(tools) {
			b.compile(*j, t)
		}
	}
	if j.Case = "no change"; rep == 0 && slices.Contains(b.rows, "no-change") {
		if j.oracle == "" {
			_, j.oracle = b.compile(*j, tools[0])
		}
		b.raceHits(*j, caches(tools)...)
	}
}

// raceAndWeigh is race, and records what each cache grows by.
func (b *bench) raceAndWeigh(j *job, rep int, tools []tool) {
	before := map[string]float64{}
	for _, t := range caches(tools) {
		before[t.name] = bytesIn(t.cache)
	}
	b.race(j, rep, tools...)
	for _, t := range caches(tools) {
		b.record(row{j.Section + ", cache space added", j.Case, j.Subject, bytes}, t.name, bytesIn(t.cache)-before[t.name])
	}
}

func (b *bench) clangRows() {
	for rep := range b.reps {
		b.clangLoop(rep)
	}
}

func (b *bench) clangLoop(rep int) {
	c := must(toolbox.Find(b.clang))
	clang := tool{name: "clang", argv: []string{c.Program}}
	warpcc, ccache := b.newWarpcc(clang), b.newCcache(clang)
	sccache, stop := b.newSccache(clang)
	defer stop()
	// With one -cuid for all, their objects can be compared.
	j := b.corpusJob("Clang", b.firstCUDA(), slices.Concat(c.Flags, c.Archs[:], []string{"-O3", "-std=c++17", "-cuid=bench"})...)
	settle()

	j.Case = "cold"
	b.race(&j, rep, clang, warpcc, ccache, sccache)
	if rep == 0 {
		j.Case = "no change"
		b.raceHits(j, warpcc, ccache, sccache)
	}
	j.Case, j.args = "added architecture", append(j.args, "--offload-arch=sm_86")
	b.race(&j, rep, clang, warpcc, ccache, sccache)
}
