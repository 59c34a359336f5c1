package action

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// heavy are the kinds of step that are worth another machine's time. So is any that knows what it needs there.
var heavy = []plan.Kind{plan.Cudafe, plan.Cicc, plan.Ptxas, plan.Host, plan.Nvlink, plan.Cc1, plan.Lld}

// surroundings are the variables that a tool gets on another machine, besides its compiler's own.
// The rest of the environment may hold secrets, and is in no key either.
var surroundings = []string{
	"PATH=", "LD_LIBRARY_PATH=", "LIBRARY_PATH=", "PWD=", "TZ=", "SOURCE_DATE_EPOCH=", "LOCPATH=",
	"TERM=", "COLUMNS=", "COLORTERM=", "GCC_COLORS=", "GCC_URLS=", "TERM_URLS=", "NO_COLOR=", "NOCOLOR=",
}

// portable lists what s needs on another machine. It returns nil for a step that must stay, and says why if that is a loss.
func (t *Tool) portable(s *plan.Step, env process.Env) *runner.Portable {
	if !slices.Contains(heavy, s.Kind) && t.Needs == nil || !t.Common.HasExecutor() {
		return nil
	}
	p := &runner.Portable{Files: t.Keys.NamedFiles(), Data: s.Files, Fresh: t.Common.Memo.NoReuse}
	if err := t.equip(p, s, env); err != nil {
		t.Common.Blame(t.String()+journal.RanHere, err.Error())
		return nil
	}
	return p
}

func (t *Tool) equip(p *runner.Portable, s *plan.Step, env process.Env) error {
	switch {
	case env.Get("LD_PRELOAD") != "":
		return errors.New("LD_PRELOAD is set")
	case s.Kind == plan.Host && (t.Common.Native || mayBeNative(s)):
		return errors.New("it asks for this machine's processor")
	}
	for _, name := range append([]string{s.Tool}, s.Programs...) {
		program, err := t.Common.program(name)
		if err != nil {
			return err
		} else if program.Opaque || s.Wrapped {
			return fmt.Errorf("%s is a wrapper", program.Path)
		}
		p.Programs = append(p.Programs, program.Path)
	}
	own := slices.Concat(toolchain.Inherited, surroundings, t.Common.Variables)
	for _, pair := range t.Common.Plan.Env {
		name, _, _ := strings.Cut(pair, "=")
		own = append(own, name+"=")
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(env.Names(own...)))) {
		p.Vars = append(p.Vars, name+"="+env.Get(name))
	}
	p.Vars = append(p.Vars, "TMPDIR="+scratch.Private)
	for _, file := range t.Placed {
		p.Placed = append(p.Placed, file.To)
	}
	if t.Needs == nil && s.Source != "" {
		return errors.New("its headers are not known beforehand")
	} else if t.Needs == nil {
		return nil
	}
	return t.Needs(p)
}

// mayBeNative reports whether a compiler's driver may look at the processor that it runs on. clang's dry run does not say
// so for an option from a configuration file or a variable, but it then lists that processor's features one by one.
func mayBeNative(s *plan.Step) bool {
	const usualFeatures = 12
	return slices.ContainsFunc(s.Args, func(arg string) bool { return strings.Contains(arg, "=native") }) ||
		strings.Count(strings.Join(slices.Concat(s.Expansion...), " "), " -target-feature ") > usualFeatures
}

// AddHeaders adds the files and folders that the facts of a preprocessor's pass tell of.
func AddHeaders(p *runner.Portable, found facts.Set) {
	for _, f := range found {
		switch names := strings.Split(f.Name, facts.Separator); f.Kind {
		case facts.File, facts.Entry, facts.Alike, facts.Coeval, facts.Twin, facts.Newer, facts.Modified:
			p.Files = append(p.Files, names...)
		case facts.Absent:
			p.Folders = append(p.Folders, names...)
		case facts.Call:
			p.Fresh = p.Fresh || f.Name == facts.Date
		}
	}
}
