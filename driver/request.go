package driver

import (
	"context"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// The environment that matters, by the start of each name. A name that ends in
// "=" is whole.
var (
	// toolVariables can change what any tool makes of its command line.
	toolVariables = []string{
		"CPATH=", "C_INCLUDE_PATH=", "CPLUS_INCLUDE_PATH=", "OBJC_INCLUDE_PATH=", "OBJCPLUS_INCLUDE_PATH=",
		"COMPILER_PATH=", "GCC_EXEC_PREFIX=", "GCC_COMPARE_DEBUG=", "GCC_EXTRA_DIAGNOSTIC_OUTPUT=", "SOURCE_DATE_EPOCH=",
		"LANG=", "LANGUAGE=", "LC_ALL=", "LC_CTYPE=", "LC_MESSAGES=", "LD_PRELOAD=", "POSIXLY_CORRECT=",
		"EDG_", "LIBNVVM_", "NVVM_IR_", "NV_NVVM_", "NVVMCCWIZ=", "CUDA_DEVCODE_", "OFFLOAD_BUNDLER_", "COMPRESSED_BUNDLE_",
	}
	// planVariables can change only a compiler's plan, and so are in no step's key.
	planVariables = [...][]string{
		flags.NVCC: {
			"LD_LIBRARY_PATH=", "CCC_", "CLANG_", "NVCC_", "CUDAFE_FLAGS=", "NVVM_FLAGS=", "PTXAS_FLAGS=", "NVLINK_FLAGS=",
			"OCG_FLAGS=", "NVASM_FLAGS=", "INCLUDES=", "SYSTEM_INCLUDES=", "LIBRARIES=", "CICC_PATH=", "NVVMIR_LIBRARY_DIR=",
		},
		flags.Clang: {
			"LD_LIBRARY_PATH=", "CCC_", "CLANG_", "CUDA_PATH=", "ROCM_", "HSA_PATH=", "DEVICE_LIB_PATH=", "HCC_", "HIPCC_", "HIP_PATH=",
			"HIP_PLATFORM=", "HIP_COMPILE", "HIP_RUNTIME=", "HIP_CLANG_", "HIP_ROCCLR_", "HIP_LIB_PATH=", "HIP_DEVICE_LIB_PATH=", "HIP_USE_",
		},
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
	return cache.NewHasher("result").Digest("request", r.facts.Digest()).Key()
}

func (c *compile) request(world *facts.Observer) request {
	inv := c.cmd.inv
	words := inv.Words()
	if inv.Style == flags.NVCC {
		words = flags.WithoutThreads(words)
	}
	arguments := c.roots.Portable(strings.Join(words, facts.Separator))
	set := facts.Set{
		{Kind: facts.Call, Name: facts.Compiler, Value: c.roots.Portable(c.cmd.path)},
		{Kind: facts.Call, Name: facts.Arguments, Value: arguments},
		world.Observe(facts.Call, facts.Directory),
	}
	if c.cmd.own != none {
		toolkit, _ := toolchain.FindToolkit(c.cmd.toolkit)
		set = append(set, facts.Fact{Kind: facts.Call, Name: facts.Toolkit, Value: c.roots.Portable(toolkit.Bin + " " + c.LinkerWrapper)})
	}
	history := cache.NewHasher("history").Digest("command", set.Digest()).Key()

	set = append(set, variables(world, toolVariables, planVariables[inv.Style])...)
	if slices.ContainsFunc(set, func(f facts.Fact) bool { return strings.Contains(f.Value, "=native") }) {
		set = append(set, world.Observe(facts.Call, facts.Processor))
	}
	for _, source := range c.sources() {
		set = append(set, world.Observe(facts.File, source))
		if !c.roots.InUse() {
			set = append(set, world.Observe(facts.Physical, source)) // it reaches the module id
		}
	}
	for _, file := range inv.OptionFiles {
		set = append(set, c.optionFile(world, file))
	}
	return request{set, history}
}

// optionFile states an option file's content, less the location of the roots.
func (c *compile) optionFile(world *facts.Observer, path string) facts.Fact {
	f := world.Observe(facts.File, path)
	if c.roots.InUse() {
		if text, err := os.ReadFile(path); err == nil {
			digest := cache.Sum([]byte(c.roots.Portable(string(text))))
			f.Value = string(digest[:])
		}
	}
	return f
}

// restore publishes the call's result if it is known. It starts no process.
func (c *compile) restore() bool {
	if c.links() {
		return false
	}
	world := facts.NewObserver(c.memo.Local, c.roots, c.targets)
	asked := c.request(world)
	c.event.Request = asked.facts.Digest().String()
	entry, ok := c.memo.Find(context.Background(), asked.key(), world, len(c.targets), func(e memo.Entry) error {
		return c.publish(func(i int, w io.Writer) error { return c.memo.Local.CopyBlob(w, e.Outputs[i]) })
	})
	if !ok {
		return false
	}
	if entry.Shared {
		_, _ = c.memo.Local.PutBytes(asked.facts.Encode()) // only explain reads it
	}
	c.result, c.event.Outcome, c.event.Facts, c.event.Shared = entry, journal.Hit, entry.FactsID.String(), entry.Shared
	return true
}

// publish writes each of the call's targets, whole or not at all. Depfiles come
// first, so that no finished object lacks its own.
func (c *compile) publish(content func(target int, w io.Writer) error) error {
	for i, target := range slices.Backward(c.targets) {
		if c.links() && !c.isDepfile(target) {
			continue
		}
		err := cache.WriteFile(target, 0o666, func(w io.Writer) error {
			if !c.roots.InUse() || !c.isDepfile(target) {
				return content(i, w)
			}
			var text strings.Builder
			if err := content(i, &text); err != nil {
				return err
			}
			_, err := io.WriteString(w, c.localDepfile(text.String()))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (c *compile) isDepfile(target string) bool { return slices.Contains(c.cmd.inv.DepFiles(), target) }
