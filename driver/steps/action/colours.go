package action

import (
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// A plain compile is asked for rich messages, with colours and links, and those are stored. Each call
// takes out what its own compiler would not have printed, so one result serves a terminal, a pipe and a log.

// A look is what messages have besides their words.
type look struct{ colours, links bool }

// choosesLook reports whether an option does nothing else. gcc records the one for links in its debug information.
func choosesLook(word string, effects flags.Effects) bool {
	return flags.HasAnyPrefix(word, []string{"-fdiagnostics-color", "-fno-diagnostics-color", "-fcolor-diagnostics", "-fno-color-diagnostics"}) ||
		strings.HasPrefix(word, "-fdiagnostics-urls=") && !effects.May(flags.DebugFolder)
}

type escapes struct{ gccColour, clangColour, link, column *regexp.Regexp }

var escapesOf = sync.OnceValue(func() escapes {
	// gcc prints the escape sequences of a source as they are, and ends only its own like this.
	return escapes{
		regexp.MustCompile(`\x1b\[[0-9;]*m\x1b\[K`), regexp.MustCompile(`\x1b\[[0-9;]*m`),
		regexp.MustCompile(`\x1b\]8;;[^\a\x1b]*(\a|\x1b\\)`), regexp.MustCompile(`:\d+:(\d+):`),
	}
})

// sharesMessages reports whether rich messages lead to the compiler's own for this call.
func (c *Compile) sharesMessages() bool {
	env := c.Common.World.Env
	if !c.IsWholeCall || c.text == nil || c.Precompiles || c.Effects.May(flags.CommandLine|flags.LaterLink) || headers.WrapsMessages(c.Step) {
		return false
	}
	return c.pass.ByClang() || c.GCC >= 5 && env.Names("GCC_URLS=", "TERM_URLS=") == nil && env.Get("GCC_COLORS") == "" && !slices.Contains(c.pass.Args, "-fno-show-column")
}

// executeRich is Execute, and keeps the rich messages if they can serve other calls.
func (c *Compile) executeRich(ctx context.Context, j *steps.Job, s *plan.Step) (steps.Result, error) {
	if _, hasNone := c.Common.World.Env.Lookup("GCC_COLORS"); !c.sharesMessages() || hasNone && !c.pass.ByClang() {
		return c.Execute(ctx, j, s)
	}
	const links = "-fdiagnostics-urls=always"
	asksForLinks := c.GCC >= 10 && choosesLook(links, c.Effects)
	if s.Args = append(s.Args, "-fdiagnostics-color=always"); asksForLinks {
		s.Args = append(s.Args, links)
	}
	r, err := c.Execute(ctx, j, s)
	if len(r.Stderr) == 0 {
		return r, err
	}
	own, errLook := c.ownLook(ctx)
	if errLook != nil {
		return r, errLook
	}
	if c.fitsTerminal(r.Stderr) {
		c.rich, c.hasLinks = r.Stderr, asksForLinks || own.links
	}
	r.Stderr = c.inLook(r.Stderr, own)
	if failure, ok := errors.AsType[*steps.ToolError](err); ok {
		failure.Stderr, failure.Own = r.Stderr, r.Stderr
	}
	return r, err
}

// richRecord returns that of a result with rich messages. found is what they depend on.
func (c *Compile) richRecord(ctx context.Context, hasLinks bool, found facts.Set) steps.Record {
	return c.recordWithMessages([]string{"rich", strconv.FormatBool(hasLinks)}, steps.Record{
		Facts: found,
		Start: func(e *memo.Entry) error {
			e.Stderr = c.rich
			return nil
		},
		Finish: func(e *memo.Entry) error {
			own, err := c.ownLook(ctx)
			if own.links && !hasLinks || !c.fitsTerminal(e.Stderr) {
				return errors.New("the messages would have links here, or be cut to the width of the terminal")
			}
			e.Stderr = c.inLook(e.Stderr, own)
			return err
		},
	})
}

// fitsTerminal reports whether gcc quotes the lines of some messages here as it does in a pipe.
func (c *Compile) fitsTerminal(messages []byte) bool {
	const margins = 24 // for the line's number, and after the caret
	width := c.Common.World.Env.Width()
	return c.pass.ByClang() || !slices.ContainsFunc(escapesOf().column.FindAllSubmatch(messages, -1), func(m [][]byte) bool {
		column, _ := strconv.Atoi(string(m[1]))
		return column+margins > width
	})
}

// ownLook returns that of the compiler's messages for this call. The compiler is asked for a warning, unless clang's dry run tells.
// From clang 23 on, that leaves a terminal to the compiler proper.
func (c *Compile) ownLook(ctx context.Context) (look, error) {
	proper := c.Expansion[0]
	colour := escapesOf().gccColour
	if c.pass.ByClang() {
		_, isTerminal := process.Columns()
		if forced := slices.Contains(proper, "-fcolor-diagnostics"); forced || !isTerminal {
			return look{colours: forced}, nil
		}
		proper, colour = c.Args, escapesOf().clangColour
	}
	sample := PrivateTo(c.Step, ".sample.c")
	if err := os.WriteFile(sample, []byte("#warning\n"), 0o600); err != nil {
		return look{}, err
	}
	options := slices.DeleteFunc(slices.Clone(proper), func(word string) bool { return !choosesLook(word, nil) && word != "-fdiagnostics-plain-output" })
	question := c.Program.Command(append(options, "-E", sample, "-o", os.DevNull), scratch.Private)
	question.Terminal = true
	answer, err := process.Run(ctx, question)
	if err != nil {
		return look{}, errors.New(err.Error()) // no failure of the source
	}
	return look{colour.Match(answer.Stderr), escapesOf().link.Match(answer.Stderr)}, nil
}

func (c *Compile) inLook(rich []byte, own look) []byte {
	colour := escapesOf().gccColour
	if c.pass.ByClang() {
		colour = escapesOf().clangColour
	}
	if !own.links {
		rich = escapesOf().link.ReplaceAll(rich, nil)
	}
	if !own.colours {
		rich = colour.ReplaceAll(rich, nil)
	}
	return rich
}
