package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/testdata/toolbox"
)

const corpusSection = "Corpus"

var nvccFlags = []string{"-O3", "-gencode=arch=compute_80,code=sm_80", "-gencode=arch=compute_90,code=sm_90"}

// Each edit is made on top of the one before, so it changes one side only.
var edits = []struct {
	name, mark  string
	insertsLine bool
}{
	{"host edit", "HOST-EDIT", false},
	{"kernel edit", "KERNEL-EDIT", false},
	{"host edit, new line", "HOST-EDIT", true},
	{"kernel edit, new line", "KERNEL-EDIT", true},
}

// corpusJob puts a corpus file in a folder of its own.
func (b *bench) corpusJob(section, stem string, flags ...string) job {
	j := job{row: row{Section: section, Subject: stem + ".cu", Unit: seconds}, dir: b.folder(), outputs: []string{stem + ".o", stem + ".d"}}
	j.args = slices.Concat(flags, []string{"-MD", "-MF", stem + ".d", "-c", j.Subject, "-o", stem + ".o"})
	writeFile(filepath.Join(j.dir, j.Subject), readFile("testdata", "corpus", j.Subject))
	return j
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
			b.editLoop(stem, rep)
		}
	}
}

// editLoop takes one set of caches from empty through every edit.
func (b *bench) editLoop(stem string, rep int) {
	serial, threaded := b.bareNvcc(), b.threadedNvcc()
	warpcc, ccache := b.newWarpcc(serial), b.newCcache(threaded)
	sccache, stop := b.newSccache(threaded)
	defer stop()
	j := b.corpusJob(corpusSection, stem, nvccFlags...)
	settle()

	j.Case = "cold"
	b.keepPrograms(j, b.race(&j, rep, threaded, warpcc, serial, ccache, sccache))
	for _, t := range []tool{warpcc, ccache, sccache} {
		b.record(row{"Cache size", "after a cold compile", j.Subject, bytes}, t.name, bytesIn(t.cache))
	}
	if rep == 0 {
		j.Case = "no change"
		b.raceHits(j, warpcc, ccache, sccache)
	}
	if !b.edits {
		return
	}
	for _, e := range edits {
		factor := b.freshFactor()
		if e.insertsLine {
			factor += "\n    * 1"
		}
		j.edit(e.mark, factor)
		// An edit costs serial nvcc what a cold compile does, and ccache what it costs nvcc.
		tools := []tool{threaded, warpcc, sccache}
		if b.allPeers || !e.insertsLine {
			tools = append(tools, ccache)
		}
		if b.allPeers {
			tools = append(tools, serial)
		}
		j.Case = e.name
		b.keepPrograms(j, b.race(&j, rep, tools...))
	}
}

// keepPrograms leaves the source, and warpcc's and nvcc's objects as programs
// that must print the same.
func (b *bench) keepPrograms(j job, outputs map[string]string) {
	if b.keep == "" {
		return
	}
	check(os.MkdirAll(b.keep, 0o755))
	name := strings.NewReplacer(".cu", "", ", ", "-", " ", "-").Replace(j.Subject + " " + j.Case)
	path := must(filepath.Abs(filepath.Join(b.keep, name)))
	writeFile(path+".cu", readFile(j.dir, j.Subject))
	for suffix, dir := range map[string]string{".warpcc": outputs["warpcc"], ".nvcc": outputs[b.threadedNvcc().name]} {
		b.output(dir, nil, slices.Concat([]string{b.nvccPath, j.outputs[0], "-o", path + suffix}, nvccFlags)...)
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
	j := b.corpusJob("Clang", b.files[0], slices.Concat(c.Flags, c.Archs[:], []string{"-O3", "-std=c++17", "-cuid=bench"})...)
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
