package inside

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/report/sheet"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A tracing is one compile, with what it has shown so far.
type tracing struct {
	command.Command
	folder, project string
	wall            sheet.Seconds
	note            string
	costs           map[subject]map[string]*Cost
}

// run returns what a program has printed, and how long it took.
func (t *tracing) run(ctx context.Context, program string, args ...string) (string, sheet.Seconds, error) {
	start := time.Now()
	r, err := process.Run(ctx, process.Command{Path: program, Args: args, Env: t.Env})
	if err != nil {
		err = fmt.Errorf("%s: %w\n%s", program, err, strings.TrimSpace(string(r.Stderr)))
	}
	took := sheet.In(time.Since(start))
	t.wall += took
	return string(r.Stderr), took, err
}

// with returns the arguments with an option, which goes first since "--" may end the others.
func (t *tracing) with(option string) []string { return append([]string{option}, t.Args...) }

func (t *tracing) nvcc(ctx context.Context) error {
	said, _, err := t.run(ctx, t.Path, t.with("--fdevice-time-trace="+t.folder+"/trace")...)
	if err != nil && strings.Contains(said, "fdevice-time-trace") {
		return errors.New("this nvcc has no time trace; build with CUDA 12.8 or later")
	} else if err != nil {
		return err
	}
	t.note = "nvcc traces headers and templates in the passes for the GPU only."
	return t.read(t.folder + "/trace.json")
}

// clang runs the driver's commands one by one, since that would trace only the host's pass.
func (t *tracing) clang(ctx context.Context) error {
	said, _, err := t.run(ctx, t.Path, t.with("-###")...)
	if err != nil {
		return err
	}
	driver, err := dryrun.ReadDriver(said)
	if t.wall = 0; err != nil {
		return err
	}
	for i, words := range driver.Commands {
		s, name, trace := plan.Step{Args: words[1:]}, filepath.Base(words[0]), ""
		if slices.Contains(s.Args, "-cc1") {
			name, trace = "cc1 for the host", fmt.Sprintf("%s/%d.json", t.folder, i)
			if s.Args = append(s.Args, "-ftime-trace="+trace, "-ftime-trace-granularity=100"); s.Has("-fcuda-is-device") {
				name = "cc1 " + s.Value("-target-cpu")
			}
		}
		_, took, err := t.run(ctx, words[0], s.Args...)
		if err == nil && trace != "" {
			err = t.read(trace)
		}
		if err != nil {
			return err
		}
		t.add(step, name, took, took)
	}
	return nil
}

// gcc reads the table of passes, whose last time in a row is the wall time.
func (t *tracing) gcc(ctx context.Context) error {
	said, _, err := t.run(ctx, t.Path, t.with("-ftime-report")...)
	for _, row := range regexp.MustCompile(`(?m)^ \|?(\S.*?) +:.* ([0-9]+\.[0-9]+) +\( *[0-9]+%\)`).FindAllStringSubmatch(said, -1) {
		took, _ := strconv.ParseFloat(row[2], 64) // it has the form of a number
		t.add(step, row[1], sheet.Seconds(took), sheet.Seconds(took))
	}
	t.note = "gcc times only its passes, each of which is a part of a phase. With clang, this report has headers, templates and functions."
	return err
}
