package features

import (
	"cmp"
	"slices"

	"github.com/warpcc/warpcc/archs"
	"github.com/warpcc/warpcc/flags"
	"github.com/warpcc/warpcc/flags/features/internal/engine"
)

// Request is what the user wants changed in a command.
type Request struct {
	Backend flags.Style
	Archs   archs.List // nil keeps the command's; aliases are already resolved
	Options
}

// Command is a call of a back end.
type Command struct {
	Style flags.Style
	Tool  string   // the program, if the toolchain file places one
	Args  []string // with option files expanded
	Env   []string // KEY=value, on top of the call's own environment
	Log   bool     // the call asks, by --cuda_log, that this command be printed
}

// Rewrite returns the command that carries out a call on the requested back end.
//
// In the back end's own style only what was asked for changes. A call in the other style is
// translated, and an argument with no equivalent is an error that names it. Clang has no device link
// of its own, so that stays in nvcc's style, with the architectures that clang compiled for.
func Rewrite(inv *flags.Invocation, r Request) (Command, error) {
	forClang := r.Backend == flags.Clang
	if inv.Goal() == flags.DeviceLink && forClang {
		return deviceLinkForClang(inv, r)
	}
	set, err := Select(r.Backend.String(), r.Options)
	if err != nil {
		return Command{}, err
	}
	if inv.Style != r.Backend || speaksTensorFlow(inv) {
		return set.translate(inv, r)
	}
	return set.amend(inv, r.Archs)
}

func deviceLinkForClang(inv *flags.Invocation, r Request) (Command, error) {
	r.Backend = flags.NVCC
	r.Features = slices.DeleteFunc(slices.Clone(r.Features), func(name string) bool { return Backend([]string{name}) == Clang })
	set, err := Select(r.Backend.String(), r.Options)
	if err != nil {
		return Command{}, err
	}
	list, err := set.archsFor(inv, r.Archs)
	if err != nil {
		return Command{}, err
	}
	return set.amend(inv, machineCode(set.orNVCCDefault(list)))
}

// job is the actions that make up a call. One that compiles and links has both.
type job struct{ compile, link string }

func jobOf(inv *flags.Invocation) job {
	goal := inv.Goal()
	switch {
	case goal == flags.Other && inv.Has("run"):
		goal = flags.Link
	case goal == flags.Other && (inv.Has("optix-ir") || inv.Has("S") && inv.Has("cuda-device-only")):
		goal = flags.PTX
	}
	j := [...]job{
		flags.Probe:      {},
		flags.Preprocess: {actionPreprocess, ""},
		flags.Compile:    {actionCompile, ""},
		flags.PTX:        {actionPTX, ""},
		flags.Cubin:      {actionCubin, ""},
		flags.Fatbin:     {actionCompile, ""},
		flags.DeviceLink: {actionCompile, actionDeviceLink},
		flags.Library:    {actionCompile, actionLibrary},
		flags.Link:       {actionCompile, actionLink},
		flags.Other:      {actionCompile, ""},
	}[goal]
	if j.link != "" && !hasInput(inv, flags.Language.IsSource) {
		j.compile = ""
	}
	return j
}

func (j job) actions() []string {
	return slices.DeleteFunc([]string{j.compile, j.link}, func(action string) bool { return action == "" })
}

// parts renders each action of the job, and leaves out what two of them share.
func (j job) parts(render func(action string) (engine.Parts, error)) (engine.Parts, error) {
	var all engine.Parts
	for _, action := range j.actions() {
		parts, err := render(action)
		if err != nil {
			return nil, err
		}
		for _, part := range parts {
			if !slices.ContainsFunc(all, func(p engine.Part) bool { return p.Name == part.Name && slices.Equal(p.Flags, part.Flags) }) {
				all = append(all, part)
			}
		}
	}
	return all, nil
}

// finish makes the Command of a job from its parts and the arguments that they gave.
func (s *Set) finish(style flags.Style, j job, parts engine.Parts, args []string) (Command, error) {
	if style == flags.NVCC && len(parts.Flags()) > 0 {
		args = withoutOverridden(args)
	}
	tool, err := s.tool(cmp.Or(j.link, j.compile))
	return Command{Style: style, Tool: tool, Args: args, Env: slices.Compact(parts.Env())}, err
}

// amend changes a command in its own style.
func (s *Set) amend(inv *flags.Invocation, list archs.List) (Command, error) {
	j := jobOf(inv)
	own, list, err := s.withArchs(inv, j, list)
	if err != nil {
		return Command{}, err
	}
	vars := fileVariables(inv)
	vars["use_arch_native"] = engine.Bool(len(list) == 0 && !slices.ContainsFunc(inv.Args, isArchOption))
	parts, err := j.parts(func(action string) (engine.Parts, error) { return s.added(action, vars) })
	if err != nil {
		return Command{}, err
	}

	// The command's own arguments stand where the toolchain has its compile_flags.
	names := s.config.Names()
	var before, after []string
	for _, part := range parts {
		if hasInput(inv, func(l flags.Language) bool { return !l.IsGPU() && l != flags.CXX }) {
			part.Flags = withoutLanguage(part.Flags)
		}
		if slices.Index(names, part.Name) < slices.Index(names, "compile_flags") {
			before = append(before, part.Flags...)
		} else {
			after = append(after, part.Flags...)
		}
	}
	end := len(own)
	if inv.Has("--") {
		end = slices.Index(own, "--")
	}
	return s.finish(inv.Style, j, parts, slices.Concat(before, own[:end], after, own[end:]))
}

// withoutLanguage drops a mode's -x, which would make a source of an object or CUDA of C.
func withoutLanguage(args []string) []string {
	if i := slices.Index(args, "-x"); i >= 0 && i+1 < len(args) {
		return slices.Concat(args[:i], args[i+2:])
	}
	return slices.DeleteFunc(slices.Clone(args), func(arg string) bool { return arg == "-xcuda" || arg == "-xhip" })
}

// singleValued are the options that features and translation add, and of which nvcc warns when they come twice.
var singleValued = []string{
	"optimize", "x", "std", "compiler-bindir", "cudart", "dopt", "frandom-seed", "gpu-architecture", "ftz", "fmad",
}

// withoutOverridden keeps the last of each single-valued option of nvcc, which is the one that counts.
func withoutOverridden(args []string) []string {
	inv, err := flags.Parse(flags.NVCC, args)
	if err != nil {
		return args // nvcc will name the fault
	}
	var kept []string
	for i, arg := range inv.Args {
		overridden := slices.Contains(singleValued, arg.Name) &&
			slices.ContainsFunc(inv.Args[i+1:], func(later flags.Arg) bool { return later.Name == arg.Name })
		if !overridden {
			kept = append(kept, arg.Words...)
		}
	}
	return kept
}

func hasInput(inv *flags.Invocation, is func(flags.Language) bool) bool {
	return slices.ContainsFunc(inv.Inputs, func(in flags.Input) bool { return is(in.Language) })
}
