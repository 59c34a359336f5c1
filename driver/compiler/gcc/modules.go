package gcc

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/modules"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// A module's file is an output of the compile that exports it, and an input of each that imports it, also through another.
// Header units and clang's own kind of modules change the preprocessed text, and are not cached.

var errHeaderUnit = errors.New("it imports a header unit, or a module whose name is not ASCII")

// isModuleOption reports whether an option of a driver or a compiler proper is one for named modules.
func isModuleOption(word string) bool {
	option, value, _ := strings.Cut(word, "=")
	return option == "-fmodule-file" && strings.Contains(value, "=") || slices.Contains([]string{
		"-fmodules", "-fmodules-ts", "-fmodule-mapper", "-fdeps-format", "-fdeps-file", "-fdeps-target",
		"-fmodule-output", "-fprebuilt-module-path", "-fmodules-reduced-bmi", "-fmodules-embed-all-files", "-emit-module-interface", "-emit-reduced-module-interface",
	}, option)
}

// checkModules returns an error unless the compiler proper was told of modules only what the command line shows.
func checkModules(cmd command.Command, s *plan.Step) error {
	if cmd.Scans {
		return checkScan(cmd, s)
	}
	for _, words := range s.Expansion {
		proper := plan.Step{Args: words}
		written := slices.Concat(proper.Values("-fmodule-output"), proper.Values("-fdeps-file"))
		if proper.Has("-emit-module-interface", "-emit-reduced-module-interface") && !plan.InScratch(proper.Value("-o")) {
			written = append(written, proper.Value("-o"))
		}
		for _, file := range written {
			if !slices.ContainsFunc(cmd.Targets(), func(target string) bool { return cmd.Env.Abs(target) == cmd.Env.Abs(file) }) {
				return errors.New("the compiler writes " + file)
			}
		}
		if mapper, _ := cmd.Inv.Last("fmodule-mapper"); proper.Has("-fmodules", "-fmodules-ts") && (isClang(s) || !cmd.UsesMapper() || proper.Value("-fmodule-mapper") != mapper) {
			return errors.New("-fmodules")
		}
	}
	if i := slices.IndexFunc(s.Expansion[0], isModuleOption); i >= 0 && !headers.Preprocesses(s) && !compilesModule(s) {
		return errors.New(s.Expansion[0][i] + " with a source that is not preprocessed")
	}
	if cmd.UsesMapper() {
		_, err := cmd.Mapper()
		return err
	}
	return nil
}

// followModules tells the action of a compile how to learn its modules, if it may have any.
func followModules(cmd command.Command, c *action.Compile) {
	switch {
	case !slices.ContainsFunc(slices.Concat(c.Expansion...), isModuleOption):
	case isClang(c.Step):
		c.Modules = func(ctx context.Context, j *steps.Job, pass headers.Pass) (action.Modules, error) {
			text, err := os.ReadFile(pass.Text)
			if err != nil || cmd.OnlyPreprocesses() {
				return action.Modules{}, err
			}
			unit := modules.Scan(text, true)
			if unit.Unnamed && (&plan.Step{Args: pass.Args}).Value("-fprebuilt-module-path") != "" {
				return action.Modules{}, errHeaderUnit
			}
			found, err := clangModules(ctx, j, c.Tool, nil, unit.Imports)
			found.Exports = cmd.ModuleFile != "" || cmd.Inv.Has("precompile") || unit.Exports != ""
			return found, err
		}
	case cmd.UsesMapper():
		c.Modules = func(_ context.Context, _ *steps.Job, pass headers.Pass) (action.Modules, error) {
			return gccModules(cmd, c.Common.World, pass)
		}
	}
}

func gccModules(cmd command.Command, world *facts.Observer, pass headers.Pass) (found action.Modules, _ error) {
	mapper, errMapper := cmd.Mapper()
	text, errText := os.ReadFile(pass.Text)
	unit := modules.Scan(text, false)
	if err := errors.Join(errMapper, errText); err != nil {
		return found, err
	} else if unit.Unnamed {
		return found, errHeaderUnit
	}
	for _, header := range pass.Read {
		lack, ok := firstMissing(world, mapper.HeaderUnit(header))
		if !ok {
			return found, errHeaderUnit
		}
		found.Facts = append(found.Facts, lack)
	}
	if cmd.OnlyPreprocesses() {
		return found, nil
	}

	var written string
	if found.Exports = unit.Exports != ""; found.Exports {
		written = mapper.File(unit.Exports)
		found.Facts = append(found.Facts, world.Observe(facts.Variable, headers.TimeVariable)) // the file holds a date
	}
	if written != cmd.ModuleFile || written != "" && !slices.Contains(cmd.Targets(), written) {
		return found, errors.New("its module is not the one that the source seems to declare")
	}
	for _, module := range unit.Imports {
		found.Files = append(found.Files, mapper.File(module))
	}
	for i := 0; i < len(found.Files); i++ {
		path := found.Files[i]
		if found.Facts = append(found.Facts, world.Observe(facts.File, path)); i >= len(unit.Imports) && world.Stat(path).What == facts.None {
			continue // gcc takes one of the two places
		}
		further, err := mapper.ImportsOf(path)
		if err != nil {
			return found, err
		}
		found.Files = withNew(found.Files, further...)
	}
	return found, nil
}

// firstMissing states the first part of a path that is not there, if there is one. Most headers share theirs.
func firstMissing(world *facts.Observer, path string) (lack facts.Fact, ok bool) {
	for end := 1; end <= len(path); end++ {
		if (end == len(path) || path[end] == '/') && world.Stat(path[:end]).What == facts.None && filepath.Base(path[:end]) != "gcm.cache" {
			return world.Observe(facts.Entry, path[:end]), true
		}
	}
	return lack, false
}

func withNew(paths []string, more ...string) []string {
	for _, path := range more {
		if path != "" && !slices.Contains(paths, path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// clangModules follows some module files, all that the options name, and those of some modules in the prebuilt folders.
// clang reads a module's sources again, for lines and messages.
func clangModules(ctx context.Context, j *steps.Job, t *action.Tool, files, imports []string) (found action.Modules, _ error) {
	world, proper := t.Common.World, plan.Step{Args: t.Expansion[0]}
	prebuilt := func(modules []string) (paths []string) {
		for _, folder := range proper.Values("-fprebuilt-module-path") {
			for _, module := range modules {
				paths = append(paths, folder+"/"+strings.ReplaceAll(module, ":", "-")+".pcm")
			}
		}
		return paths
	}
	for _, pair := range proper.Values("-fmodule-file") {
		_, path, _ := strings.Cut(pair, "=")
		files = withNew(files, path)
	}
	found.Files = withNew(files, prebuilt(imports)...)
	for i := 0; i < len(found.Files); i++ {
		file := world.Observe(facts.File, found.Files[i])
		if found.Facts = append(found.Facts, file); file.Value == facts.None {
			continue
		}
		info, err := describe(ctx, j, t, file)
		if err != nil {
			return found, err
		}
		for _, source := range info.Sources {
			found.Facts = append(found.Facts, world.Observe(facts.File, source))
		}
		found.Files = withNew(found.Files, slices.Concat(info.Files, prebuilt(info.Imports))...)
	}
	return found, nil
}

// A moduleInfo is what clang tells of a module file.
type moduleInfo struct {
	Sources []string `json:"sources"`
	Imports []string `json:"imports"`
	Files   []string `json:"files"` // of those, where it has recorded any
}

// describe asks clang about a module file, once for each content.
func describe(ctx context.Context, j *steps.Job, t *action.Tool, file facts.Fact) (info moduleInfo, _ error) {
	key := cache.NewHasher("module file").String("content", file.Value).Key()
	if record, ok := t.Common.Memo.Get(ctx, key); ok && json.Unmarshal(record.Data, &info) == nil {
		return info, nil
	}
	question := preprocessor{Step: t.Step}.about(file.Name)
	r, err := t.Ask(ctx, j, "module info", question)
	if err != nil {
		return info, fmt.Errorf("clang cannot describe %s: %w", file.Name, err)
	}
	for line := range strings.Lines(string(r.Stdout)) {
		line = strings.TrimSuffix(line, "\n")
		if path, ok := strings.CutPrefix(line, "  Input file: "); ok {
			info.Sources = append(info.Sources, strings.TrimSuffix(path, " [System]"))
		} else if rest, ok := strings.CutPrefix(line, "  Imports module '"); ok {
			module, path, _ := strings.Cut(rest, "': ")
			info.Imports, info.Files = append(info.Imports, module), withNew(info.Files, path)
		}
	}
	if len(info.Sources) == 0 {
		return info, errors.New("clang names no source of " + file.Name)
	}
	for _, source := range info.Sources {
		if text, err := os.ReadFile(source); err != nil || slices.ContainsFunc(headers.AssemblerSigns, func(sign string) bool { return bytes.Contains(text, []byte(sign)) }) {
			return info, fmt.Errorf("the module's source %s is gone, or may make the assembler read a file", source)
		}
	}
	data, err := json.Marshal(info)
	if err == nil && t.Common.World.Again(file) == file {
		t.Common.Memo.Put(key, cache.Record{Data: data})
	}
	return info, err
}

// about returns the command that describes a module file, which clang must load as the compile does.
func (p preprocessor) about(file string) *plan.Step {
	s := p.without(func(arg flags.Arg) bool { return arg.Name == "" || arg.Name == "x" || arg.Name == "include" })
	s.Args = append(s.Args, "-module-file-info", "-x", "pcm", file)
	return s
}

func compilesModule(s *plan.Step) bool {
	return (&plan.Step{Args: s.Expansion[0]}).Value("-x") == "pcm"
}

// A moduleCompile makes an object of a module file.
type moduleCompile struct{ *action.Source }

func (m moduleCompile) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	found, err := clangModules(ctx, j, m.Tool, []string{m.Step.Source}, nil)
	return m.Findings(r, found.Facts, err)
}
