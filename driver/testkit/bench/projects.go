package main

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// project builds enough files to keep every core busy, where running steps
// side by side gains nothing and warpcc's own costs show.
func (b *bench) project() {
	j := b.copies("plain", b.sources)
	j.Case = fmt.Sprintf("cold, make -j%d", b.jobs)
	for rep := range b.reps {
		b.race(&j, rep, b.make(b.jobs), b.withWarpcc(b.make(b.jobs)))
	}
}

// tight builds in a cgroup that holds one and a half of the files, where the bare compiler can have only one job.
func (b *bench) tight() {
	j := b.copies(b.firstCUDA(), 4)
	j.Case = "cold, in little memory: make -j1 and -j32"
	one := b.command(b.make(1), j.dir, j.args[0])
	check(one.Run())
	check(os.Remove(filepath.Join(j.dir, j.args[0])))
	group := must(toolbox.NewGroup(one.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10 * 3 / 2))
	defer func() { check(group.Remove()) }()
	for rep := range b.reps {
		bare, warpcc := b.make(1), b.withWarpcc(b.make(32))
		bare.argv, warpcc.argv = append(group.Enter(), bare.argv...), append(group.Enter(), warpcc.argv...)
		b.race(&j, rep, bare, warpcc)
	}
	b.record(row{j.Section, "kills by the kernel", j.Subject, count}, "warpcc", float64(must(group.Kills())))
}

// copies returns the job that makes so many variants of a corpus file. No two have a step in common.
func (b *bench) copies(stem string, n int) job {
	j := job{row: row{Section: "Projects", Subject: fmt.Sprintf("%d of %s.cu", n, stem), Unit: seconds}, dir: b.folder()}
	for i := range n {
		factor := b.freshFactor()
		source := strings.NewReplacer("1 /*KERNEL-EDIT", factor+" /*", "1 /*HOST-EDIT", factor+" /*").Replace(readFile("testdata", "corpus", stem+".cu"))
		writeFile(filepath.Join(j.dir, fmt.Sprintf("f%d.cu", i)), source)
		j.outputs = append(j.outputs, fmt.Sprintf("f%d.o", i), fmt.Sprintf("f%d.d", i))
		j.args = append(j.args, fmt.Sprintf("f%d.o", i))
	}
	writeFile(filepath.Join(j.dir, "Makefile"),
		"%.o: %.cu\n\t$${LAUNCHER:+\"$$LAUNCHER\"} \"$$NVCC\" "+strings.Join(slices.Concat(nvccFlags, sourceNamed(stem).flags), " ")+" -MD -MF $*.d -c $< -o $@\n")
	settle()
	return j
}

func (b *bench) make(jobs int) tool {
	return tool{name: "nvcc", argv: []string{peer("make"), "-j" + strconv.Itoa(jobs)}, env: []string{"NVCC=" + b.nvccPath}}
}

func (b *bench) withWarpcc(build tool) tool {
	return build.named("warpcc").with(b.newWarpcc(tool{}).env...).with("LAUNCHER=" + b.warpcc)
}

// deviceLTO rebuilds the sample project after a clean. Only as the compiler
// itself does a wrapper see CMake's device links, and ccache cannot be that.
func (b *bench) deviceLTO() {
	source := b.folder()
	check(os.CopyFS(source, os.DirFS(filepath.Join("testdata", "projects", "sample"))))
	j := job{row: row{"Projects", "warm rebuild, device LTO", "CMake sample", seconds}, dir: filepath.Join(source, "build")}
	ninja := tool{argv: []string{peer("ninja"), "-j" + strconv.Itoa(b.jobs)}}
	withNvcc := "-DCMAKE_CUDA_COMPILER=" + b.nvccPath

	// LTO IR depends on the working directory, so every build happens in one
	// place, and its folder is put aside in between.
	aside := b.folder()
	rebuild := func(t tool) (seconds float64, outputs string) {
		check(os.Rename(filepath.Join(aside, t.name), j.dir))
		b.output(j.dir, t.env, peer("ninja"), "-t", "clean")
		seconds = b.time(t, j.dir)
		j.outputs = slices.DeleteFunc(filesIn(j.dir), func(name string) bool {
			return !strings.HasSuffix(name, ".cu.o") && filepath.Base(name) != "cmake_device_link.o"
		})
		outputs = b.collect(j)
		check(os.Rename(j.dir, filepath.Join(aside, t.name)))
		return seconds, outputs
	}
	prepare := func(t tool, settings ...string) (outputs string) {
		b.output(source, t.env, slices.Concat([]string{peer("cmake"), "-GNinja", "-B", j.dir, "-DCMAKE_BUILD_TYPE=Release", "-DDEVICE_LTO=ON"}, settings)...)
		check(os.Rename(j.dir, filepath.Join(aside, t.name)))
		_, outputs = rebuild(t)
		return outputs
	}

	warpcc := ninja.named("warpcc").with(b.newWarpcc(tool{}).env...).with("WARPCC_COMPILER=" + b.nvccPath)
	ccache := ninja.named("ccache").with(b.newCcache(tool{}).env...)
	j.oracle = prepare(ninja.named("nvcc"), withNvcc)
	b.verify(j, warpcc, prepare(warpcc, "-DCMAKE_CUDA_COMPILER="+b.warpcc))
	b.verify(j, ccache, prepare(ccache, withNvcc, "-DCMAKE_CUDA_COMPILER_LAUNCHER="+peer("ccache")))
	settle()
	for range max(b.reps, 3) {
		for _, t := range []tool{warpcc, ccache} {
			seconds, outputs := rebuild(t)
			b.verify(j, t, outputs)
			b.record(j.row, t.name, seconds)
		}
	}
}
