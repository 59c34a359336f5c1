package clang

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/toolchain"
)

const wrapperName = "clang-linker-wrapper"

// A wrapper is the action of clang-linker-wrapper on HIP code. That program takes the device code out
// of its inputs, has lld generate code for one architecture after another, and bundles or links the results.
//
// Only it knows which code that is. So it runs three times, each of them short: to name its
// programs, to leave each link with a stand-in for lld, and to finish with the results. In between, those links are steps.
type wrapper struct {
	*action.Tool
	found facts.Set
	doubt error
}

// linksHIP reports whether a step is such a wrapper. One from before clang 21, which is told of no architecture, generates code itself.
func linksHIP(s *plan.Step) bool {
	return strings.HasPrefix(filepath.Base(s.Tool), wrapperName) && slices.ContainsFunc(s.Values("--should-extract"), func(arch string) bool { return strings.HasPrefix(arch, "gfx") })
}

func (w *wrapper) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	home := action.PrivateTo(w.Step, ".links")
	if err := cmp.Or(os.RemoveAll(home), os.Mkdir(home, 0o700)); err != nil {
		return steps.Result{}, err
	}
	var links []*plan.Step
	if links, w.doubt = w.survey(ctx, j, home); w.doubt != nil {
		w.Common.Forgo("linking each architecture apart", w.doubt.Error())
	}
	if len(links) == 0 {
		return w.Tool.Run(ctx, j)
	}
	var started []*steps.Added
	for _, s := range links {
		started = append(started, j.Include(ctx, deviceLink{action.New(w.Common, s)}))
	}
	var linked steps.Result
	for i, link := range started {
		r, err := link.Wait()
		folder, found := filepath.Dir(links[i].Outputs[0]), link.Findings()
		if err := cmp.Or(err, os.WriteFile(folder+stdoutFile, r.Stdout, 0o600), os.WriteFile(folder+stderrFile, r.Stderr, 0o600)); err != nil {
			return steps.Result{}, err
		}
		w.found, w.doubt, linked.CPU = slices.Concat(w.found, found.Declared, found.Discovered), cmp.Or(w.doubt, found.Doubt), linked.CPU+r.CPU
	}
	if err := os.WriteFile(home+linkedFile, nil, 0o600); err != nil {
		return steps.Result{}, err
	}
	r, err := w.Execute(ctx, j, withOptions(w.Step, "--device-compiler=-B"+home))
	r.CPU += linked.CPU
	return r, err
}

func (w *wrapper) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	return w.Findings(r, w.found, w.doubt)
}

func withOptions(s *plan.Step, options ...string) *plan.Step {
	s = s.Clone()
	s.Args = append(options, s.Args...)
	return s
}

// survey returns the links that the wrapper would run.
func (w *wrapper) survey(ctx context.Context, j *steps.Job, home string) (links []*plan.Step, _ error) {
	trial := withOptions(w.Step, "--emit-fatbin-only")
	trial.Set("-o", home+"/unused")
	lld, count, err := w.programs(ctx, j, trial)
	// The only link of a compile is as good as the wrapper's own step, unless it can run elsewhere.
	if err != nil || count == 0 || count == 1 && w.Kept && !w.Common.HasExecutor() {
		return nil, err
	}
	self, err := os.Executable()
	if err := cmp.Or(err, os.Symlink(self, home+"/"+standInName)); err != nil {
		return nil, err
	}
	if _, err := w.Ask(ctx, j, "extract", withOptions(trial, "--device-compiler=-B"+home)); err != nil {
		return nil, fmt.Errorf("a trial of %s (%w)", wrapperName, err)
	}
	notes, _ := filepath.Glob(home + "/*" + argumentsFile) // the pattern is well formed
	if len(notes) != count {
		return nil, errors.New("a linker of your own")
	}
	for _, note := range notes {
		text, err := os.ReadFile(note)
		if err != nil {
			return nil, err
		}
		s := &plan.Step{Kind: plan.Lld, Tool: lld, Args: strings.Split(string(text), facts.Separator)}
		s.Arch, s.Outputs = s.Value(lldArch), s.Values("-o")
		s.Inputs = slices.DeleteFunc(slices.Clone(s.Args), func(arg string) bool { return !plan.InScratch(arg) || arg == s.Outputs[0] })
		links = append(links, s)
	}
	slices.SortStableFunc(links, func(a, b *plan.Step) int { return strings.Compare(a.Arch, b.Arch) })
	return links, nil
}

// programs states those that the wrapper starts, and returns its lld with the number of links.
func (w *wrapper) programs(ctx context.Context, j *steps.Job, trial *plan.Step) (lld string, count int, _ error) {
	r, err := w.Ask(ctx, j, "dry run", withOptions(trial, "--wrapper-verbose", "--device-compiler=-###"))
	out, errRead := dryrun.ReadDriver(string(r.Stderr))
	if err := cmp.Or(err, errRead); err != nil {
		return "", 0, fmt.Errorf("a dry run of %s (%w)", wrapperName, err)
	}
	world := w.Common.World
	for _, words := range out.Commands {
		name := filepath.Base(words[0])
		switch option := slices.IndexFunc(words, mayNameFiles); {
		case name == standInName && option >= 0:
			return "", 0, errors.New("lld's " + words[option])
		case name == standInName:
			for _, file := range action.New(w.Common, &plan.Step{Args: words[1:]}).Keys.NamedFiles() {
				w.found = append(w.found, world.Observe(facts.File, file))
			}
			lld, count = words[0], count+1
		case !strings.HasPrefix(name, "clang") || slices.Contains(words, "-cc1"):
			return "", 0, errors.New("the program " + name)
		}
		tool, err := toolchain.Identify(world.Env, words[0])
		if err != nil || tool.Opaque {
			return "", 0, cmp.Or(err, errors.New("the wrapper "+name))
		}
		basis := foundAt(w.Program.Path, words[0])
		basis.Add(plan.Basis{Files: tool.Parts})
		basis.Add(tool.Basis)
		w.found = append(w.found, world.ObserveAll(basis)...)
	}
	return lld, count, nil
}

// mayNameFiles is also true where lld splits debug records off, which the wrapper has it put beside the user's output.
func mayNameFiles(option string) bool {
	return isUsersLldOption(option) || strings.HasPrefix(option, "-plugin-opt=dwo_dir")
}

// A deviceLink is a step that the wrapper has asked for. Its files are none of the graph's, and their names stand for their content.
type deviceLink struct{ *action.Tool }

func (d deviceLink) Node() steps.Node {
	node := d.Tool.Node()
	node.Inputs, node.Outputs = nil, nil
	return node
}

func (d deviceLink) Lookup(context.Context, *steps.Job) (steps.Findings, error) {
	found := d.Keys.Under(d.Keys.Hasher("device link").Key())
	for i := range found.Records {
		found.Records[i].Outputs = d.Outputs
	}
	return found, nil
}
