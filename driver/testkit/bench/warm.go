package main

import (
	"path/filepath"
	"slices"
	"time"
)

// warm compares edits with the setting warm and without it, from the second edit on.
func (b *bench) warm() {
	for _, stem := range b.files {
		if hostCompilerOf(stem) == "" {
			b.warmLoop(b.corpusJob("Warm front ends", stem, nvccFlags[:2]...))
		}
	}
}

func (b *bench) warmLoop(j job) {
	nvcc := b.bareNvcc()
	warm, off := b.newWarpcc(nvcc).with("WARPCC_WARM=8G"), b.newWarpcc(nvcc).named("warpcc, not warm")
	defer func() { b.output(j.dir, warm.env, b.warpcc, "stop") }()
	b.compile(j, warm)
	j.edit("HOST-EDIT", b.freshFactor())
	processorTime(b.executor, func() { b.compile(j, warm) }) // which adopts the waiting processes, so that their time counts later
	b.compile(j, off)
	for len(must(filepath.Glob(warm.cache+"/warm-*/building/*"))) > 0 { // as while a person thinks
		time.Sleep(100 * time.Millisecond)
	}
	for rep := range b.reps {
		for _, c := range changes {
			if slices.Contains(b.rows, c.key) && (c.key == "host-edit" || c.key == "kernel-edit") {
				j.Case = c.name
				c.make(j, b.freshFactor())
				b.race(&j, rep, nvcc, warm, off)
			}
		}
	}
}
