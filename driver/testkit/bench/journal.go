package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// journal measures the readers of a long history. That repeats three real calls: two compiles around an edit of a header, and a hit.
func (b *bench) journal() {
	const calls, files, rebuiltEach = 100_000, 2000, 4
	j, warpcc := b.corpusJob("Report", "thrust", append(slices.Clip(nvccFlags), "-include", "edited.h")...), b.newWarpcc(b.bareNvcc())
	for _, text := range []string{"int one();\n", "int two();\n", "int two();\n"} {
		writeFile(filepath.Join(j.dir, "edited.h"), text)
		b.time(warpcc, j.dir, j.args...)
	}
	store := cache.Open(warpcc.cache, cache.Options{})
	samples, notes := slices.Collect(journal.Read(store)), must(os.Create(filepath.Join(j.dir, "notes")))
	start := time.Now().Add(-calls * time.Second)
	copyOf := func(e journal.Event, n int) journal.Event {
		shift := start.Add(time.Duration(n)*time.Second).UnixNano() - e.Start
		e.Start, e.Outputs, e.Steps = e.Start+shift, []string{fmt.Sprintf("CMakeFiles/app.dir/src/%d.cu.o", n%files)}, slices.Clone(e.Steps)
		for i := range e.Steps {
			e.Steps[i].Start += shift
		}
		return e
	}
	for n := range calls {
		e, build := samples[2], n/files
		if build%rebuiltEach == 1 {
			e = samples[build/rebuiltEach%2]
		} else if build > 1 && (build-1)/rebuiltEach%2 == 0 {
			e.Facts = samples[0].Facts
		}
		journal.Write(store, copyOf(e, n), nil)
		check(json.NewEncoder(notes).Encode(copyOf(samples[1], n)))
	}
	check(notes.Close())
	if kept := len(slices.Collect(store.Journal())); kept < calls {
		check(fmt.Errorf("the journal has kept only %d calls", kept))
	}
	warpcc.argv = warpcc.argv[:1]
	for name, args := range map[string][]string{
		"report":               {"report"},
		"its page of all":      {"report", "--since=30h", "--html=page.html"},
		"explain":              {"explain", "7.cu.o"},
		"summary, with no hit": {"run", "--", "sh", "-c", `cat notes >>"$WARPCC_NOTES"`},
	} {
		for range b.reps {
			j.args, start = args, time.Now()
			peak, _ := b.ownUse(j, warpcc)
			b.record(row{j.Section, name, "100,000 calls", seconds}, warpcc.name, time.Since(start).Seconds())
			b.record(row{j.Section, name + ", memory", "100,000 calls", bytes}, warpcc.name, peak)
		}
	}
}
