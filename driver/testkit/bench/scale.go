package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// An input is a kind of job that can be generated in any size.
type input struct {
	name     string
	usual    int
	generate func(b *bench, j *job, size int)
}

var inputs = []input{
	{"headers", 1000, func(_ *bench, j *job, n int) { j.includeHeaders(n, 1) }},
	{"include folders of 1000 headers", 100, func(_ *bench, j *job, n int) { j.includeHeaders(1000, n) }},
	{"objects in a device link", 500, (*bench).linkObjects},
}

// scale shows how warpcc's own time and memory grow, from a usual size of input to ten times that.
func (b *bench) scale() {
	for _, in := range inputs {
		for _, size := range []int{in.usual, 10 * in.usual} {
			j := job{row: row{Section: "Scale", Subject: fmt.Sprintf("%d %s", size, in.name)}, dir: b.folder()}
			in.generate(b, &j, size)
			settle()
			b.footprint(j)
		}
	}
}

// includeHeaders makes j a compile of so many headers, spread over so many folders.
func (j *job) includeHeaders(headers, folders int) {
	j.args, j.outputs = []string{"-arch=sm_80", "-MD", "-c", "a.cu"}, []string{"a.o", "a.d"}
	for i := range folders {
		check(os.Mkdir(filepath.Join(j.dir, fmt.Sprint("include", i)), 0o755))
		j.args = append(j.args, fmt.Sprint("-Iinclude", i))
	}
	var source strings.Builder
	for i := range headers {
		writeFile(fmt.Sprintf("%s/include%d/h%d.h", j.dir, i%folders, i), fmt.Sprintf("int f%d();\n", i))
		fmt.Fprintf(&source, "#include <h%d.h>\n", i)
	}
	writeFile(filepath.Join(j.dir, "a.cu"), source.String()+"__global__ void k(int* p) { *p = 1; }\n")
}

// linkObjects makes j a device link. Only one of its objects has device code, as
// the others would take hours to compile.
func (b *bench) linkObjects(j *job, objects int) {
	writeFile(filepath.Join(j.dir, "a.cu"), "__global__ void k(int* p) { *p = 1; }\n")
	writeFile(filepath.Join(j.dir, "host.c"), "static int unused;\n")
	b.output(j.dir, nil, b.nvccPath, "-arch=sm_80", "-dc", "a.cu", "host.c")
	j.args, j.outputs = []string{"-arch=sm_80", "-dlink", "a.o"}, []string{"a_dlink.o"}
	host := readFile(j.dir, "host.o")
	for i := 1; i < objects; i++ {
		j.args = append(j.args, fmt.Sprintf("%d.o", i))
		writeFile(filepath.Join(j.dir, j.args[len(j.args)-1]), host)
	}
}
