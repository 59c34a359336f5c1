package driver

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// The environment that matters, by the start of each name. A name that ends in
// "=" is whole.
var (
	// toolVariables can change what any tool makes of its command line.
	toolVariables = []string{
		"CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=", "OBJC_INCLUDE_PATH=", "OBJCPLUS_INCLUDE_PATH=",
		"COMPILER_PATH=", "GCC_EXEC_PREFIX=", "GCC_COMPARE_DEBUG=", "GCC_EXTRA_DIAGNOSTIC_OUTPUT=",
		"LANG=", "LANGUAGE=", "LC_ALL=", "LC_CTYPE=", "LC_MESSAGES=", "LD_PRELOAD=", "POSIXLY_CORRECT=",
		"EDG_", "LIBNVVM_", "NVVM_IR_", "NV_NVVM_", "NVVMCCWIZ=", "CUDA_DEVCODE_", "OFFLOAD_BUNDLER_", "COMPRESSED_BUNDLE_",
		"GCC_ROOT=", "G++_ROOT=", "BINUTILS_ROOT=", // they move gcc's own headers and programs
		"LLVM_OVERRIDE_PRODUCER=", "LLD_VERSION=", // they are written into bitcode and into AMD code objects
	}
	// sideFileVariables make a host compiler write a file or a report.
	sideFileVariables = []string{"DEPENDENCIES_OUTPUT=", "SUNPRO_DEPENDENCIES=", "CC_PRINT_", "CC_LOG_DIAGNOSTICS"}
)

// variableNames returns the names of the variables that start with one of prefixes.
func variableNames(prefixes []string) []string {
	var names []string
	for _, pair := range os.Environ() {
		if slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(pair, prefix) }) {
			name, _, _ := strings.Cut(pair, "=")
			names = append(names, name)
		}
	}
	return names
}

func variables(world *facts.Observer, prefixes ...[]string) facts.Set {
	var set facts.Set
	for _, name := range variableNames(slices.Concat(prefixes...)) {
		set = append(set, world.Observe(facts.Variable, name))
	}
	return set.Normal()
}

// A request is what is known of a call before anything runs.
type request struct {
	// facts are those of the key. They are kept as a set so that explain can compare two.
	facts facts.Set
	// history is the same for every build of this command, whatever the files hold.
	history cache.Key
}

func (r request) key() cache.Key {
	return memo.AddRevision(cache.NewHasher("result"), memo.ResultRecord).Digest("request", r.facts.Digest()).Key()
}

func requestOf(t task, world *facts.Observer) request {
	inv := t.cmd.Inv
	words, _ := t.serial(inv.Words())
	arguments := t.roots.ForKey(strings.Join(words, facts.Separator))
	set := facts.Set{
		{Kind: facts.Call, Name: facts.Compiler, Value: t.roots.Portable(t.cmd.Path)},
		{Kind: facts.Call, Name: facts.Arguments, Value: arguments},
	}
	if t.roots.Moves() {
		set = append(set, placeOf(t, world)...)
	}
	if t.cmd.Own != command.None {
		toolkit, _ := toolchain.FindToolkit(t.cmd.Toolkit)
		set = append(set, facts.Fact{Kind: facts.Call, Name: facts.Toolkit, Value: t.roots.Portable(toolkit.Bin + " " + t.cmd.LinkerWrapper)})
	}
	history := cache.NewHasher("history").Digest("command", set.Digest()).Key()

	set = append(set, variables(world, toolVariables, t.front.Variables)...)
	if _, valid := headers.SourceDate(); !valid { // clang refuses it. A valid one counts only where it is used.
		set = append(set, variables(world, []string{headers.TimeVariable + "="})...)
	}
	if slices.ContainsFunc(set, func(f facts.Fact) bool { return strings.Contains(f.Value, "=native") }) {
		set = append(set, world.Observe(facts.Call, facts.Processor))
	}
	for _, source := range t.cmd.Sources() {
		if t.roots.KeepsName(source) {
			source = t.roots.ForTool(source)
		}
		set = append(set, world.Observe(facts.File, source))
		if !t.roots.Moves() {
			set = append(set, world.Observe(facts.Physical, source)) // it reaches the module id
		}
	}
	for _, file := range inv.OptionFiles {
		set = append(set, optionFile(t.roots, world, file))
	}
	return request{set, history}
}

// optionFile states an option file's content, less the location of the roots.
func optionFile(r *roots.Roots, world *facts.Observer, path string) facts.Fact {
	f := world.Observe(facts.File, path)
	if r.InUse() {
		if text, err := os.ReadFile(path); err == nil {
			digest := cache.Sum([]byte(r.Portable(string(text))))
			f.Value = string(digest[:])
		}
	}
	return f
}

// restore publishes the task's result if it is known. It starts no process.
func restore(t task, m means) (r result) {
	if t.cmd.Links() {
		return r
	}
	world := m.observer(t)
	return restoreUnder(requestOf(t, world), t, m, world)
}

func restoreUnder(asked request, t task, m means, world *facts.Observer) (r result) {
	r.event.Request = asked.facts.Digest().String()
	entry, ok := m.memo.Find(context.Background(), asked.key(), world, len(t.targets), func(e memo.Entry) error {
		return t.publish(func(i int, w io.Writer) error { return m.memo.Local.CopyBlob(w, e.Outputs[i]) })
	})
	if !ok {
		return r
	}
	if entry.Shared {
		_, _ = m.memo.Local.PutBytes(asked.facts.Encode()) // only explain reads it
	}
	r.Entry, r.event.Outcome, r.event.Facts, r.event.Shared = entry, journal.Hit, entry.FactsID.String(), entry.Shared
	return r
}
