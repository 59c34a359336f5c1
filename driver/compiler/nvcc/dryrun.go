package nvcc

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

const (
	nvccPrefix     = "tmpxft_00000000_00000000-"
	nvccFilterLine = "-- Filter Dependencies --"
	// printed is the intermediate file that stands for nvcc's standard output.
	printed = plan.Scratch + "/" + nvccPrefix + "1_stdout"
)

// An nvccTool says how to read the command line of one of nvcc's tools.
type nvccTool struct {
	name       string
	kind       plan.Kind
	arch       string   // the option that names the architecture
	outputs    []string // options that name a file which later steps may need
	byproducts []string // options that name a file which none does
}

var nvccTools = []nvccTool{
	{name: "cudafe++", kind: plan.Cudafe, outputs: []string{"--gen_c_file_name"}},
	{
		name: "cicc", kind: plan.Cicc, arch: "-arch",
		outputs:    []string{"-o", "-olto", "--stub_file_name"},
		byproducts: []string{"--gen_c_file_name", "--gen_device_file_name"},
	},
	{name: "ptxas", kind: plan.Ptxas, arch: "-arch", outputs: []string{"-o"}},
	{name: "fatbinary", kind: plan.Fatbinary, outputs: []string{"--create", "--embedded-fatbin"}},
	{name: "nvlink", kind: plan.Nvlink, arch: "--arch", outputs: []string{"-o", "--register-link-binaries"}},
}

var (
	nvccTemporary = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`tmpxft_[0-9a-f]{8}_[0-9a-f]{8}-[0-9]+_`)
	})
	nvccArchPart = sync.OnceValue(func() *regexp.Regexp {
		return regexp.MustCompile(`\.(compute|sm|lto)_[0-9]+[a-z]?`)
	})
)

// DryRun asks nvcc what it would do with args. links says that the command
// ends in a host link or an archive.
func DryRun(run dryrun.Func, user process.Env, nvcc string, args []string, links bool) (*plan.Plan, error) {
	env, command := []string{"TMPDIR=" + plan.Scratch}, append([]string{nvcc, "--dryrun"}, args...)
	if host, err := toolchain.Identify(user, hostCompiler(user, args)); err == nil && host.MayStartServer() {
		run = inTempDir(run, user.Abs(user.TempDir())) // even a dry run starts the host compiler
	}
	text, err := run(env, nvcc, command[1:]...)
	if err == nil {
		text, err = spellOutLongLinks(run, env, command, text)
	}
	if err != nil {
		return nil, err
	}
	p, err := ReadDryRun(text, user.Vars, links)
	if err != nil {
		return nil, err
	}
	here := process.Env{Vars: p.Env}.Get("_HERE_")
	profile := here + "/nvcc.profile"
	p.Basis.Files = append(p.Basis.Files, here+"/nvcc", profile)
	if data, err := os.ReadFile(profile); err == nil {
		p.Basis.Variables = append(p.Basis.Variables, profileVariables(string(data))...)
	}
	return p, nil
}

// FlagVariables are those whose words nvcc puts before and after its arguments.
var FlagVariables = [2]string{"NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS"}

// WithVariables returns all the arguments that nvcc acts on.
func WithVariables(env process.Env, args []string) []string {
	return slices.Concat(flags.SplitVariable(env.Get(FlagVariables[0])), args, flags.SplitVariable(env.Get(FlagVariables[1])))
}

// hostCompiler returns the host compiler that nvcc will look for.
func hostCompiler(env process.Env, args []string) string {
	host := cmp.Or(env.Get("NVCC_CCBIN"), "gcc")
	if inv, err := flags.Parse(flags.NVCC, WithVariables(env, args)); err == nil && inv.Has("compiler-bindir") {
		host, _ = inv.Last("compiler-bindir")
	}
	if toolchain.IsRunnable(host + "/gcc") {
		return host + "/gcc"
	}
	return host
}

// inTempDir makes dry runs keep the user's TMPDIR, and answer as if it were the scratch folder.
func inTempDir(run dryrun.Func, dir string) dryrun.Func {
	return func(env []string, tool string, args ...string) (string, error) {
		text, err := run(append(slices.Clip(env), "TMPDIR="+dir), tool, args...)
		return strings.ReplaceAll(text, dir+"/tmpxft_", plan.Scratch+"/tmpxft_"), err
	}
}

// profileVariables names every variable through which the environment can reach
// nvcc.profile. The search paths are left out: what is found on them is tracked.
func profileVariables(profile string) []string {
	words := strings.FieldsFunc(profile, func(r rune) bool { return r != '_' && !unicode.IsUpper(r) && !unicode.IsDigit(r) })
	return slices.DeleteFunc(words, func(name string) bool {
		return len(name) < 2 || name == "PATH" || name == "LD_LIBRARY_PATH"
	})
}

// An nvccReader turns the lines of a dry run into steps.
type nvccReader struct {
	*plan.Plan
	*dryrun.Namer
	environ []string
	// passes are the preprocessed files that the next dependency filter reads.
	passes []*plan.Step
}

// ReadDryRun is DryRun for a dry run that is already made, in the environment environ.
func ReadDryRun(text string, environ []string, links bool) (*plan.Plan, error) {
	r := nvccReader{Plan: &plan.Plan{}, Namer: dryrun.NewNamer(nvccPrefix), environ: environ}
	var commands []string
	for line := range strings.Lines(text) {
		command, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), "#$ ")
		name, _, assigns := strings.Cut(command, "=")
		switch {
		case !ok:
			r.Notices += line
		case assigns && !strings.ContainsAny(name, ` "`):
			r.Env = append(r.Env, command)
		case !strings.HasPrefix(command, "rm "+plan.Scratch):
			commands = append(commands, command)
		}
	}
	var link *plan.Step
	if links && len(commands) > 0 {
		commands, link = cutLink(commands)
	}
	for _, command := range commands {
		if err := r.command(command); err != nil {
			return nil, err
		}
	}
	if link != nil {
		r.Steps = append(r.Steps, link)
	}
	if len(r.Steps) == 0 {
		return nil, dryrun.Unrecognized("no steps")
	}
	r.nameFiles()
	r.Apply(r.Plan)
	return r.Plan, r.connect()
}

// cutLink takes the host link or the archiver off the end of a dry run. Nothing
// of it is cached, so its line can stay shell text.
func cutLink(commands []string) (rest []string, link *plan.Step) {
	last := len(commands) - 1
	link = &plan.Step{Kind: plan.Link, Tool: "/bin/sh", Args: []string{"-c", commands[last]}}
	if archive, ok := strings.CutPrefix(commands[max(last-1, 0)], "rm "); ok && last > 0 {
		// nvcc itself removes an archive that is there already, and prints its name unquoted.
		link.Args = []string{"-c", `rm -f -- "$0"; ` + commands[last], archive}
		last--
	}
	return commands[:last], link
}

func (r *nvccReader) command(line string) error {
	if depfile, ok := strings.CutPrefix(line, nvccFilterLine); ok {
		return r.filter(strings.TrimPrefix(depfile, " > "))
	}
	words, variables, err := shellWords(line, slices.Concat(r.environ, r.Env))
	if err != nil {
		return err
	}
	r.Basis.Variables = append(r.Basis.Variables, variables...)
	s := &plan.Step{Tool: words[0], Args: words[1:]}
	tool, err := r.classify(s)
	if err != nil {
		return err
	}
	for _, product := range r.Products { // from 13.0 on, ptxas checks the PTX that the call is for
		if i := slices.Index(s.Args, product.To); i >= 0 && s.Kind == plan.Ptxas {
			s.Args[i] = product.From
		}
	}
	outputs := tool.outputs
	if s.Has("--gen_module_id_file") {
		outputs = append(slices.Clone(outputs), "--module_id_file_name")
	}
	for _, option := range outputs {
		switch file := s.Value(option); {
		case plan.InScratch(file):
			s.Outputs = append(s.Outputs, file)
		case file != "":
			r.Publish(r.Plan, s, option, file, "."+string(s.Kind))
		}
	}
	r.Steps = append(r.Steps, s)
	return nil
}

// classify gives a step its kind, and what follows from it.
func (r *nvccReader) classify(s *plan.Step) (nvccTool, error) {
	if i := slices.IndexFunc(nvccTools, func(t nvccTool) bool { return t.name == filepath.Base(s.Tool) }); i >= 0 {
		tool := nvccTools[i]
		s.Kind = tool.kind
		if tool.arch != "" {
			s.Arch = s.Value(tool.arch)
		}
		if dir, ok := (process.Env{Vars: r.Env}).Lookup("NVVMIR_LIBRARY_DIR"); ok && s.Kind == plan.Cicc {
			s.Files = []string{dir + "/libdevice.10.bc"}
		}
		if nvvm := s.Value("-nvvmpath"); nvvm != "" {
			s.Files = []string{nvvm + "/lib64/libnvvm.so", nvvm + "/libdevice/libdevice.10.bc"}
		}
		return tool, nil
	}
	// The host compiler may have any name, but nvcc always ends its line alike.
	if s.Has("-E") && !s.Has("-o") {
		s.Args = append(s.Args, "-o", printed)
	}
	n := len(s.Args)
	if n < 3 || s.Args[n-2] != "-o" || !s.Has("-x") || s.Has("-E") == s.Has("-c") {
		return nvccTool{}, dryrun.Unrecognized("unknown tool %s", s.Tool)
	}
	s.Kind, s.Source = plan.Host, s.Args[n-3]
	if s.Has("-E") {
		s.Kind = plan.Preprocess
		r.passes = append(r.passes, s)
	}
	if major := s.Value("-D__CUDACC_VER_MAJOR__"); major != "" {
		r.Version = major + "." + s.Value("-D__CUDACC_VER_MINOR__")
	}
	return nvccTool{outputs: []string{"-o"}}, nil
}

// filter adds the step that nvcc does itself: a depfile from the passes before it.
func (r *nvccReader) filter(depfile string) error {
	if len(r.passes) == 0 {
		return dryrun.Unrecognized("dependencies of no pass")
	}
	s := &plan.Step{Kind: plan.Depfile, Source: r.passes[0].Source}
	for _, pass := range r.passes {
		s.Inputs = append(s.Inputs, pass.Outputs...)
	}
	r.passes = nil
	if depfile == "" {
		s.Outputs = []string{printed}
	} else {
		r.Publish(r.Plan, s, "", depfile, ".d")
	}
	r.Steps = append(r.Steps, s)
	return nil
}

// nameFiles chooses the stable name of each temporary file. nvcc's own names
// hold its process id, and hold the architecture only when there are several.
func (r *nvccReader) nameFiles() {
	for i, s := range r.Steps {
		if s.Kind == plan.Preprocess && len(s.Outputs) == 1 {
			if j := slices.IndexFunc(r.Steps, func(t *plan.Step) bool { return t.Kind == plan.Cicc && t.Has(s.Outputs[0]) }); j > i {
				s.Arch = r.Steps[j].Arch
			}
		}
		files := slices.Clone(s.Outputs)
		for _, tool := range nvccTools {
			for _, option := range tool.byproducts {
				if tool.kind == s.Kind && s.Value(option) != "" {
					files = append(files, s.Value(option))
				}
			}
		}
		for _, file := range files {
			if strings.HasPrefix(filepath.Base(file), nvccPrefix) {
				continue
			}
			name := nvccArchPart().ReplaceAllString(nvccTemporary().ReplaceAllString(filepath.Base(file), ""), "")
			if stem, rest, _ := strings.Cut(name, "."); s.Arch != "" && !strings.HasSuffix(name, ".module_id") {
				name = stem + "." + s.Arch + "." + rest
			}
			if slices.ContainsFunc(r.Steps[i+1:], func(t *plan.Step) bool { return slices.Contains(t.Outputs, file) }) {
				// Every nvlink writes the one registration file, and the last one's counts.
				own := r.Fresh(name)
				s.Set("--register-link-binaries", own)
				s.Outputs[slices.Index(s.Outputs, file)] = own
				continue
			}
			r.Renamed[file] = r.Fresh(name)
		}
	}
}

// connect adds the inputs that no command line shows, and makes sure that no
// temporary file was overlooked.
func (r *nvccReader) connect() error {
	for _, s := range r.Steps {
		for _, arg := range s.Args {
			for _, temporary := range nvccTemporary().FindAllString(arg, -1) {
				// cicc names a fatbin for its stub also when no step makes one.
				if !strings.HasPrefix(temporary, nvccPrefix) && arg != s.Value("--include_file_name") {
					return dryrun.Unrecognized("no step writes %s", arg)
				}
			}
		}
		if fatbin := s.Value("--include_file_name"); s.Kind == plan.Cicc && !strings.HasPrefix(fatbin, nvccPrefix) {
			s.Set("--include_file_name", nvccTemporary().ReplaceAllString(fatbin, nvccPrefix+"1_"))
		}
		// cudafe++'s output includes one architecture's stub, and that the fatbin.
		if cudafe := r.Producer(s.Source); s.Kind == plan.Host && cudafe != nil {
			stub := plan.Scratch + "/" + cudafe.Value("--stub_file_name")
			cicc := r.Producer(stub)
			if cicc == nil {
				return dryrun.Unrecognized("no step writes %s", stub)
			}
			fatbin := plan.Scratch + "/" + cicc.Value("--include_file_name")
			if r.Producer(fatbin) == nil {
				return dryrun.Unrecognized("no step writes %s", fatbin)
			}
			s.Inputs, s.Named = append(s.Inputs, stub, fatbin), plan.Files{plan.Stub: stub, plan.FatbinText: fatbin}
		}
	}
	return dryrun.CheckOrder(r.Plan)
}
