package main

import (
	"fmt"
	"path/filepath"
	"strings"
)

const commonHeader = "common.h"

// stream is commits to a header that every file includes, of the kinds that real projects have. As there, few change device code.
var stream = []struct{ name, old, new string }{
	{"a new declaration", "void record(", "void reset(Context& context);\nvoid record("},
	{"a new enumerator", "add, multiply", "add, subtract, multiply"},
	{"a comment above __LINE__", "inline int count(", "// Counts start at one.\ninline int count("},
	{"a new member of a host type", "  int device;", "  int device;\n  std::map<int, void*> workspaces;"},
	{"an unused device function", "__global__", "__device__ inline float square(float x) { return x * x; }\n\n__global__"},
	{"an edit of a device function", "x < 0 ? 0", "x < 0 ? 0.01f * x"},
	{"an edit of a host function", `"launch"`, `"launches"`},
	{"an unused kernel template", "enum class", "template <class T> __global__ void zero(T* p) { p[threadIdx.x] = 0; }\n\nenum class"},
}

// commits replays the stream on a file whose time goes to generating code.
func (b *bench) commits() {
	for rep := range b.reps {
		j, nvcc := b.corpusJob("Commits", "tiles", "-O3", "-arch=sm_80", "-include", commonHeader), b.bareNvcc()
		header, tools, total := filepath.Join(j.dir, commonHeader), b.chosen(nvcc, b.newWarpcc(nvcc), b.newCcache(nvcc)), map[string]float64{}
		writeFile(header, readFile("testdata", "corpus", commonHeader))
		j.Case = "cold"
		b.race(&j, rep, tools...)
		for _, c := range stream {
			if !strings.Contains(readFile(header), c.old) {
				check(fmt.Errorf("%s has no %q", commonHeader, c.old))
			}
			writeFile(header, strings.Replace(readFile(header), c.old, c.new, 1))
			j.Case = c.name
			for name, seconds := range b.race(&j, rep, tools...) {
				total[name] += seconds
			}
		}
		for _, t := range tools {
			b.record(row{j.Section + ", processor time", "all commits", j.Subject, seconds}, t.name, total[t.name])
		}
	}
}
