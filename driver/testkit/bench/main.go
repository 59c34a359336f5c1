// Bench measures warpcc beside the bare compilers, ccache and sccache.
//
// The tools take turns, in an order that rotates, and each figure is a median.
// Commands are started directly, with no shell. Every object is checked against
// the bare compiler's: a difference ends the run if it is warpcc's, and is
// noted in the report if it is a peer's. Run it from the module's root.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"os/signal"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

type options struct {
	sections, files     []string
	rows, tools         []string
	reps, hits, jobs    int
	entries, sources    int
	prime, add          bool
	nvcc, clang, warpcc string
	out, chart          string
	commands            string
}

type section struct {
	name string
	run  func(*bench)
}

var sections = []section{
	{"corpus", (*bench).corpus},
	{"commits", (*bench).commits},
	{"host", (*bench).host},
	{"warm", (*bench).warm},
	{"project", (*bench).project},
	{"tight", (*bench).tight},
	{"memory", (*bench).memory},
	{"scale", (*bench).scale},
	{"report", (*bench).journal},
	{"crowded", (*bench).crowded},
	{"lto", (*bench).deviceLTO},
	{"clang", (*bench).clangRows},
	{"remote", (*bench).remote},
	{"cluster", (*bench).cluster},
}

func names[T any](rows []T, name func(T) string) (all []string) {
	for _, row := range rows {
		all = append(all, name(row))
	}
	return all
}

// choose defines an option that picks from known, and by default picks all.
func choose(chosen *[]string, name, usage string, known []string) {
	*chosen = known
	flag.Func(name, fmt.Sprintf("%s (a `list` from %s; default all)", usage, strings.Join(known, ",")), func(list string) error {
		*chosen = strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
		for _, item := range *chosen {
			if !slices.Contains(known, item) {
				return fmt.Errorf("there is no %q; choose from %s", item, strings.Join(known, ", "))
			}
		}
		return nil
	})
}

func parseOptions() options {
	var o options
	choose(&o.sections, "sections", "what to measure", names(sections, func(s section) string { return s.name }))
	choose(&o.files, "files", "corpus files; the clang, crowded and remote sections take the first that is CUDA", names(sources, source.stem))
	choose(&o.rows, "rows", "rows of the corpus section; the host section has the first two",
		append([]string{"cold", "no-change"}, names(changes, func(c change) string { return c.key })...))
	choose(&o.tools, "tools", "what runs beside warpcc and the bare compiler in the corpus and host sections; threads is nvcc --threads",
		[]string{"threads", "ccache", "sccache"})
	flag.IntVar(&o.reps, "reps", 3, "runs of each compile that is not a hit, of which the median counts")
	flag.IntVar(&o.hits, "hits", 100, "most repetitions of each hit")
	flag.IntVar(&o.jobs, "jobs", runtime.NumCPU(), "the value of --threads, -j and WARPCC_JOBS")
	flag.IntVar(&o.entries, "entries", 200_000, "entries in the crowded cache")
	flag.IntVar(&o.sources, "sources", 30, "files in the cold project")
	flag.BoolVar(&o.prime, "prime", false, "compile a one-line source before a cold compile, as in a build of many files")
	flag.BoolVar(&o.add, "add", false, "add to the results in the -out folder, to make one report of several runs")
	flag.StringVar(&o.nvcc, "nvcc", "nvcc12", "nvcc12 or nvcc13")
	flag.StringVar(&o.clang, "clang", "clang19", "clang19 or clang22")
	flag.StringVar(&o.warpcc, "warpcc", "", "the `program` to measure (default: a fresh build)")
	flag.StringVar(&o.out, "out", ".build/bench", "`folder` for results.json and results.md")
	flag.StringVar(&o.chart, "chart", "", "`file` for the chart of the corpus section, as docs/performance.svg is made")
	flag.StringVar(&o.commands, "commands", "", "a compile_commands.json `file`, whose compiles the cluster section takes in place of the corpus")
	flag.Parse()
	if min(o.reps, o.hits, o.jobs, o.sources) < 1 {
		log.Fatal("-reps, -hits, -jobs and -sources must be at least 1")
	}
	return o
}

// A failure unwinds a section through its deferred calls, which stop its servers.
type failure struct{ error }

func check(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func try(f func()) (err error) {
	defer func() {
		switch p := recover().(type) {
		case nil:
		case failure:
			err = p.error
		default:
			panic(p)
		}
	}()
	f()
	return nil
}

func main() {
	log.SetFlags(log.Ltime)
	o := parseOptions()
	if err := try(func() { run(o) }); err != nil {
		log.Fatal(err)
	}
}

func run(o options) {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	b := &bench{options: o, ctx: ctx, root: must(os.MkdirTemp("", "warpcc-bench")), agreed: map[digestPair]bool{}}
	defer os.RemoveAll(b.root)
	b.nvccPath = must(toolbox.Find(o.nvcc)).Program
	if o.warpcc == "" {
		bin := b.folder()
		check(toolbox.Build(bin))
		b.warpcc = filepath.Join(bin, "warpcc")
	}
	b.warpcc = must(filepath.Abs(b.warpcc))
	if o.add {
		b.readReport()
	}
	b.report.Machine, b.report.Versions = machine(o.jobs), b.versions()

	// One section's failure does not cost the others their results.
	var failed []string
	for _, s := range sections {
		if !slices.Contains(o.sections, s.name) {
			continue
		}
		if err := try(func() { s.run(b) }); err != nil {
			b.note(fmt.Sprintf("The %s section failed: %v", s.name, err))
			failed = append(failed, s.name)
		}
	}
	b.writeReport()
	if failed != nil {
		check(fmt.Errorf("failed: %s", strings.Join(failed, ", ")))
	}
}
