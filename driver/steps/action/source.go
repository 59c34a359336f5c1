package action

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/flags"
)

// A Source is the action of a step that follows includes, or that assembles. Its
// tools are asked for the files that they read, and the result depends on those.
type Source struct {
	*Tool
	// ReadList reads the preprocessor's list of files.
	ReadList func(list string) []string
}

// NewSource returns the action of a step whose preprocessor lists its files as a depfile.
func NewSource(c *Common, s *plan.Step) *Source { return &Source{New(c, s), headers.ReadDepfile} }

// PrivateTo returns a path for a file of a step that is none of its outputs.
func PrivateTo(s *plan.Step, suffix string) string {
	if len(s.Outputs) == 0 {
		return Private(s.Source, suffix)
	}
	return Private(s.Outputs[0], suffix)
}

// AskForHeaders gives a step of a compiler's driver the options and the helpers by which a [Source] learns its headers.
func AskForHeaders(s *plan.Step) {
	if s.Source == "" || s.Wrapped || !headers.Preprocesses(s) {
		return
	}
	s.Name(plan.Headers, PrivateTo(s, ".read"))
	s.Listing = headers.ListOptions(s.Named[plan.Headers])
	AskForSearchPath(s)
	if s.Kind == plan.Preprocess {
		s.Name(plan.Text, s.Outputs[0])
	} else if preprocess := headers.Preprocessing(s, PrivateTo(s, ".text")); preprocess != nil {
		s.Name(plan.Text, preprocess.Outputs[0])
		s.AddHelper(plan.ForText, preprocess)
	}
}

// AskForSearchPath gives a step the helper that prints where it looks for headers.
func AskForSearchPath(s *plan.Step) {
	s.AddHelper(plan.ForSearchPath, &plan.Step{Kind: plan.Preprocess, Tool: s.Tool, Args: dryrun.SearchArgs(s)})
}

// assembler returns the arguments of the step's assembler, if that may be asked what it reads. Only GNU's
// takes the option, and the driver must neither record it nor keep it for the assembler of a later link.
func (s *Source) assembler() []string {
	words := headers.Assembler(s.Step)
	if words == nil || s.Common.Plan.Prefix != nil || s.Effects.May(flags.CommandLine|flags.LaterLink|flags.Offload) && s.Kind != plan.Assemble {
		return nil
	}
	name := words[0]
	if i := slices.IndexFunc(s.Programs, flags.IsAssembler); i >= 0 { // as a wrapper's PATH leads to it
		name = s.Programs[i]
	}
	isGNU, _ := s.Common.assemblers.get(name, func() (bool, error) {
		program, err := s.Common.program(name)
		return err == nil && program.IsGNUAssembler(), nil
	})
	if !isGNU {
		return nil
	}
	return words[1:]
}

// askingAssembler returns the step with the options that make its assembler list what it reads, where it may have them.
func (s *Source) askingAssembler() *plan.Step {
	step, list := s.Clone(), PrivateTo(s.Step, ".assembled")
	switch {
	case s.assembler() == nil:
	case s.Kind == plan.Assemble:
		step.Args = append(step.Args, "--MD", list)
	default:
		step.Args = append(step.Args, "-Xassembler", "--MD", "-Xassembler", list)
	}
	return step
}

func (s *Source) pass() headers.Pass {
	pass := headers.PassOf(s.Step)
	pass.Text, pass.AssemblesUnseen = s.Named[plan.Text], pass.AssemblesUnseen && s.assembler() == nil
	if len(s.Placed) > 0 {
		pass.Output = s.Placed[0].To
	}
	return pass
}

// Run runs the step with the options that make it list the files it reads.
func (s *Source) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	if s.Wrapped {
		return s.runWrapped(ctx, j)
	}
	return s.Execute(ctx, j, s.askingAssembler())
}

// runWrapped names all files by their true paths, since a wrapper may close descriptors, as Python does.
func (s *Source) runWrapped(ctx context.Context, j *steps.Job) (steps.Result, error) {
	folder, err := os.Readlink(plan.Scratch)
	if err != nil {
		return steps.Result{}, err
	}
	step := s.Clone()
	for i, arg := range step.Args {
		step.Args[i] = strings.ReplaceAll(s.Common.World.Roots.Actual(arg), plan.Scratch+"/", folder+"/")
	}
	return s.Execute(ctx, j, step)
}

// Discover states the files that were read, and those that were looked for in vain.
func (s *Source) Discover(ctx context.Context, j *steps.Job, r steps.Result) steps.Findings {
	if s.Wrapped {
		return s.Tool.Discover(ctx, j, r)
	}
	included, err := s.included(ctx, j)
	assembled, errAssembled := s.assembled()
	return s.Findings(r, slices.Concat(included, assembled, s.Quoted(r.Stderr)), errors.Join(err, errAssembled))
}

// assembled states what the step's assembler read, if it has one that tells.
func (s *Source) assembled() (facts.Set, error) {
	args, source := s.assembler(), s.Source
	if args == nil && s.Kind == plan.Assemble {
		return nil, errors.New(s.Step.Tool + " is not the GNU assembler, and does not list what it reads")
	} else if args == nil {
		return nil, nil
	}
	if source == "" { // the assembly was made from the file that it is named after
		source = strings.TrimSuffix(s.Inputs[0], ".s")
	}
	list, err := os.ReadFile(PrivateTo(s.Step, ".assembled"))
	if err != nil {
		return nil, err
	}
	read := headers.ReadDepfile(string(list))
	return s.Common.Tracker.TrackAssembly(headers.Assembly{Source: source, Args: args, Read: read})
}

func (s *Source) included(ctx context.Context, j *steps.Job) (facts.Set, error) {
	if s.Source == "" {
		return nil, nil
	}
	pass := s.pass()
	if !headers.Preprocesses(s.Step) {
		return nil, s.Common.Tracker.CheckUnpreprocessed(pass)
	}
	var err error
	if pass.Search, err = s.searchPath(ctx, j); err != nil {
		return nil, err
	}
	if preprocess := s.Helper(plan.ForText); preprocess != nil {
		if _, err := s.Add(ctx, j, string(plan.Preprocess), preprocess).Wait(); err != nil {
			return nil, err
		}
	}
	return s.track(&pass, s.Named[plan.Headers])
}

// Reachable returns the files that a preprocessor's step, which has run, might read with other macros.
func (s *Source) Reachable(ctx context.Context, j *steps.Job) (_ []string, err error) {
	pass := s.pass()
	if pass.Search, err = s.searchPath(ctx, j); err != nil {
		return nil, err
	}
	if pass.Read, err = s.headersIn(s.Named[plan.Headers], pass.Forced); err != nil {
		return nil, err
	}
	return slices.Concat(s.Common.Tracker.Reachable(pass), pass.Search.Quoted, pass.Search.Angled), nil
}

// track completes a pass by the preprocessor's list of files, and states what it depends on.
func (s *Source) track(pass *headers.Pass, list string) (_ facts.Set, err error) {
	if pass.Read, err = s.headersIn(list, pass.Forced); err != nil {
		return nil, err
	}
	return s.Common.Tracker.Track(*pass)
}

// Included is what the directives of a generated source bring in.
type Included struct {
	Text  *preprocessed.Text
	Read  []string
	Facts facts.Set
}

// Include preprocesses the directives of the step's source without its code, which need not be there yet. The step's helper [plan.ForIncludes] does that.
func (s *Source) Include(ctx context.Context, j *steps.Job, directives []byte, edit func([]byte) []byte) (in Included, err error) {
	helper := s.Helper(plan.ForIncludes)
	pass := s.pass()
	pass.Source, pass.Text, pass.AssemblesUnseen = helper.Source, "", false
	if err := os.WriteFile(helper.Source, directives, 0o600); err != nil {
		return in, err
	}
	if pass.Search, err = s.searchPath(ctx, j); err != nil {
		return in, err
	}
	// It is too quick for a slot, and the step must not give up its turn for one.
	if _, err := j.Add(ctx, string(plan.Preprocess), func(ctx context.Context, _ *steps.Job) (steps.Result, error) {
		start := time.Now()
		r, err := inEnglish(ctx, s.Tool, helper)
		return steps.Result{Result: r, Start: start, Took: time.Since(start)}, err
	}).Wait(); err != nil {
		return in, err
	}
	text, errText := os.ReadFile(helper.Outputs[0])
	in.Facts, err = s.track(&pass, helper.Value("-MF"))
	in.Text, in.Read = preprocessed.Parse(edit(text), preprocessed.KeepSwitchedOff), slices.DeleteFunc(pass.Read, plan.InScratch)
	return in, cmp.Or(errText, err)
}

// HasRead reports whether the step, which has run, has read just some files besides intermediate ones.
func (s *Source) HasRead(files []string) bool {
	read, err := s.headersIn(s.Named[plan.Headers], nil)
	return err == nil && slices.Equal(slices.DeleteFunc(read, plan.InScratch), files)
}

// headersIn reads a list of files, less those that are in the key: clang lists its ignore lists too.
func (s *Source) headersIn(listPath string, forced []string) ([]string, error) {
	list, err := os.ReadFile(listPath)
	named := s.Keys.NamedFiles()
	return slices.DeleteFunc(s.ReadList(string(list)), func(path string) bool {
		return slices.Contains(named, path) && !slices.Contains(forced, path) || headers.IsPrecompiled(path)
	}), err
}

// searchPath asks the tool where it looks for headers, once for all steps that ask alike.
func (s *Source) searchPath(ctx context.Context, j *steps.Job) (dryrun.SearchPath, error) {
	question := s.Helper(plan.ForSearchPath)
	return s.Common.paths.get(strings.Join(append([]string{question.Tool}, question.Args...), facts.Separator), func() (dryrun.SearchPath, error) {
		ctx := context.WithoutCancel(ctx) // the answer is also for steps that are not cancelled
		r, err := j.Add(ctx, "search path", func(_ context.Context, j *steps.Job) (steps.Result, error) {
			return j.Unlimited(ctx, func(ctx context.Context) (process.Result, error) { return inEnglish(ctx, s.Tool, question) })
		}).Wait()
		if err != nil {
			return dryrun.SearchPath{}, err
		}
		return dryrun.ReadSearchPath(string(r.Stderr))
	})
}

// Quoted states the files that diagnostics name: the host compiler quotes lines from the user's
// source, though it compiles generated text, and from a file that #line names, if that is there.
func (s *Source) Quoted(diagnostics []byte) (found facts.Set) {
	for line := range strings.Lines(places.WithoutColour(string(diagnostics))) {
		path, rest, _ := strings.Cut(line, ":")
		isPlace := rest != "" && '0' <= rest[0] && rest[0] <= '9' && !strings.HasPrefix(path, " ")
		if s.Kind == plan.Host && !plan.InScratch(path) && (isPlace || s.Common.World.Stat(path).What == facts.Present) {
			found = append(found, s.Common.World.Observe(facts.File, path))
		}
	}
	return found
}
