package compile

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/command"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/guard"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/reason"
	"github.com/warpcc/warpcc/driver/internal/resolve"
	"github.com/warpcc/warpcc/driver/internal/wrapper"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags"
)

// A wrapper in the compiler's place runs on every call, as a dry run. While a compiler
// behind it waits to give its answer, that compiler's command is carried out here, like
// any other and in its environment. So the wrapper does all that it does before and after
// a compile, to the real outputs, and no key needs to know of it.

// errWrapped says that a command's program is not the compiler itself.
var errWrapped = reason.Bypass("wrapper", "the program is not the compiler itself")

// errLeadsBack says that a wrapper's nvcc is warpcc again, which will cache the call without a dry run.
var errLeadsBack = errors.New("the wrapper leads back to warpcc")

// leadsBack names the note that this was seen of a wrapper, as of Kokkos's under warpcc run. nvcc's
// dry run takes several times as long as a hit. A note that is out of date costs a hit, and no more.
func leadsBack(t task, m means) cache.Key {
	return cache.NewHasher("leads back").String("wrapper", m.observer(t).Observe(facts.File, t.cmd.Path).Value).
		String("path", t.cmd.Path).String("PATH", os.Getenv("PATH")).Key()
}

// unwrap carries out the command of a wrapper. On any fault, the wrapper gets it as it was.
func unwrap(s *settings.Settings, t task, m means, start time.Time) (status int, err error) {
	var answer wrapper.Answer
	err = guard.Call(func() (err error) {
		note := leadsBack(t, m)
		if _, err := m.memo.Local.Get(note); err == nil {
			return errLeadsBack
		}
		since, depth := start, os.Getenv(resolve.DepthVariable)
		answer, err = behind(s, t.cmd, func(cmd command.Command) (wrapper.Outcome, error) {
			if since.Equal(start) && cmd.Style == flags.NVCC && os.Getenv(resolve.DepthVariable) > depth {
				_ = m.memo.Local.Put(note, cache.Record{}) // without it, the wrapper is asked again
				return wrapper.Outcome{}, errLeadsBack
			}
			defer func() { since = time.Now() }()
			return carryOutBehind(s, cmd, since)
		})
		return err
	})
	if stopped, ok := errors.AsType[process.SignalError](err); ok {
		return process.Die(stopped.Signal), nil
	}
	switch {
	case err == nil:
		show(t.roots, answer.Stdout, answer.Stderr)
		return answer.Status, nil
	case errors.As(err, &RefusalError{}):
		return 1, err
	case errors.Is(err, errLeadsBack):
		return process.Become(t.cmd.Path, t.cmd.Args, slices.DeleteFunc(os.Environ(), func(pair string) bool { return pair == resolve.Inside }))
	}
	record(m.memo, s.Log, eventOf(t, result{}, start, err), 0)
	return process.Become(t.cmd.Path, t.cmd.Args, os.Environ())
}

// behind calls work with each command that a wrapper gives to a compiler, in the environment of that command.
func behind(s *settings.Settings, outer command.Command, work func(command.Command) (wrapper.Outcome, error)) (answer wrapper.Answer, err error) {
	var errWork error
	for _, args := range wrapper.Questions(outer.Path, outer.Args) {
		answer, err = wrapper.Ask(context.Background(), process.Command{Path: outer.Path, Args: args}, func(call wrapper.Call) (outcome wrapper.Outcome, _ error) {
			defer useEnvironment(os.Environ())
			useEnvironment(call.Env)
			errWork = guard.Call(func() (err error) {
				outcome, err = work(resolve.Behind(s, call.Driver, call.Path, call.Args))
				return err
			})
			return outcome, errWork
		})
		if err == nil || len(answer.Calls) > 0 {
			break // it has taken this option
		}
	}
	var fault string
	switch calls := answer.Calls; {
	case errWork != nil:
		return answer, errWork
	case len(calls) == 0:
		fault = "no gcc, clang or nvcc answers its dry run from this folder"
	case err != nil && (!calls[len(calls)-1].Last || !errors.As(err, new(*exec.ExitError))): // nvcc's own dry run can fail under --threads
		fault = "its dry run fails: " + err.Error()
	case !answer.SpeaksAsUsual():
		fault = "it prints its command, or a compiler's answer"
	default:
		return answer, nil
	}
	return answer, reason.Bypass("wrapper", fmt.Sprintf("%s is no compiler itself, and %s", outer.Path, fault))
}

func useEnvironment(env []string) {
	os.Clearenv()
	for _, pair := range env {
		name, value, _ := strings.Cut(pair, "=")
		_ = os.Setenv(name, value) // fails only for an empty name, which no tool can read
	}
}

// carryOutBehind is Run for a wrapper that is waiting: this process stays, and shows nothing yet.
func carryOutBehind(s *settings.Settings, cmd command.Command, start time.Time) (wrapper.Outcome, error) {
	if cmd.Compiler != "" {
		t, m, asked := taskOf(s, cmd), meansOf(s), dryRunSince(start)
		r, err := carryOut(t, m, s.Verify, time.Now()) // what the wrapper wrote beforehand is no change during the compile
		if errors.As(err, &process.SignalError{}) {
			return wrapper.Outcome{}, err
		}
		r.event.Steps = append(r.event.Steps, asked)
		record(m.memo, s.Log, eventOf(t, r, start, err), r.Took)
		actual := func(text []byte) []byte { return []byte(t.roots.Actual(string(text))) }
		if rejected, ok := errors.AsType[rejection](err); ok {
			return wrapper.Outcome{Stdout: actual(rejected.Stdout), Stderr: actual(rejected.Stderr), Status: rejected.status}, nil
		} else if err == nil || errors.As(err, &RefusalError{}) {
			return wrapper.Outcome{Stdout: actual(r.Stdout), Stderr: actual(r.Stderr)}, err
		}
	}
	ctx, stop := process.Interruptible()
	defer stop()
	r, err := process.Run(ctx, process.Command{Path: cmd.Path, Args: cmd.Args, Terminal: true})
	outcome := wrapper.Outcome{Stdout: r.Stdout, Stderr: r.Stderr}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() {
		outcome.Status, err = exit.ExitCode(), nil
	}
	return outcome, cmp.Or(context.Cause(ctx), err)
}

// planBehind returns the plan of the first command that a wrapper gives to a compiler.
func planBehind(s *settings.Settings, outer command.Command) (p *plan.Plan, err error) {
	enough := errors.New("planned")
	_, err = behind(s, outer, func(cmd command.Command) (none wrapper.Outcome, err error) {
		if cmd.Compiler == "" {
			return none, reason.Bypass("wrapper", "it runs "+cmd.Path+", which has nothing to cache")
		}
		p, err = Plan(s, cmd)
		return none, cmp.Or(err, enough)
	})
	if errors.Is(err, enough) {
		return p, nil
	}
	return nil, err
}
