// Package remote runs steps on the executor. A worker needs only Linux, since the tool goes along with all that it reads.
//
// Its rules:
//
//   - The tool gets its command as it is, in a copy of part of this machine's file system: see package worker.
//   - A run counts only if each path that the tool missed there is missing here too, and each folder
//     that it listed holds the same names. Otherwise it runs again with more, or here.
//   - A worker can ask for no file but installed software, and can write none but the step's own.
//   - A step that fails there runs here, so that the error is this machine's own.
package remote

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/coder"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/remote/order"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/flags"
)

const (
	// shortStep is the cost below which a step is not worth sending.
	shortStep = 100 * time.Millisecond
	// mostRuns bounds those of one step, while its kit is learned.
	mostRuns = 16
)

// A Runner hands work to warpcc-remote.
type Runner struct {
	Client *wire.Client
	Store  *cache.Cache // for the kits
	Count  func(counter string)
}

// Place implements [runner.Runner].
func (Runner) Place(w runner.Work) runner.Place {
	if w.Portable == nil || w.Past < shortStep && (w.Past > 0 || w.Portable.Quick) {
		return runner.Nowhere
	}
	return runner.Elsewhere
}

// Run implements [runner.Runner].
func (r Runner) Run(ctx context.Context, w runner.Work) (runner.Result, error) {
	t, err := r.newTrip(ctx, w)
	for run := 1; err == nil; run++ {
		var report *order.Report
		if report, err = t.send(ctx); err != nil {
			if ctx.Err() == nil {
				r.Count("remote/errors")
			}
			break
		}
		var again bool
		switch again, err = t.learn(report); {
		case err != nil:
		case again && run == mostRuns:
			err = errors.New("it goes on looking for more files")
		case !again:
			return t.result(report)
		}
	}
	return runner.Result{}, runner.DeclinedError{Cause: err}
}

// A trip is one step's way to a worker.
type trip struct {
	Runner
	runner.Work
	*view
	kit       kit
	rehearses bool
	places    []string // of the outputs outside the scratch folder, with links resolved
}

func (r Runner) newTrip(ctx context.Context, w runner.Work) (*trip, error) {
	folder, err := os.Readlink(plan.Scratch)
	if err == nil { // warpcc-remote has neither this process's descriptors nor its working directory
		folder, err = os.MkdirTemp(folder+strings.TrimPrefix(scratch.Private, plan.Scratch), "parcel")
	}
	if err != nil {
		return nil, err
	}
	t, p := &trip{Runner: r, Work: w, view: newView(w.Env.PhysicalDir, folder)}, w.Portable
	for _, path := range slices.Concat([]string{w.Env.Dir, scratch.Private}, p.Folders, w.Outputs) {
		t.reach(path)
	}
	for _, path := range p.Placed {
		folder, name := filepath.Split(path)
		folder, _ = t.reach(folder)
		if e := t.look(folder + "/" + name); e.Mode != 0 && !e.is(unix.S_IFREG) {
			return nil, fmt.Errorf("its output %s is no plain file", path)
		}
		t.places = append(t.places, folder+"/"+name)
	}
	var isTried bool
	t.kit, isTried = kitOf(ctx, r.Store, w)
	t.rehearses = !isTried
	err = errors.Join(t.add(order.Dated, slices.Concat(w.Inputs, p.Files)...), t.add(order.Software, slices.Concat(p.Programs, p.Data)...))
	if !isTried { // the loader has named these, and no worker
		return t, errors.Join(err, t.add(order.Software, t.kit.paths...))
	}
	_ = t.kit.pack(t.view, t.kit.paths...) // what is refused may not be needed
	return t, err
}

// send has a worker run the step once.
func (t *trip) send(ctx context.Context) (*order.Report, error) {
	o := order.Order{
		Path: t.Path, Argv: slices.Concat([]string{cmp.Or(t.Name, t.Path)}, t.Args), Env: t.Portable.Vars, Dir: t.dir,
		Held: t.held, Rehearsal: t.rehearses, Nodes: t.nodes, Unwanted: t.Portable.Unwanted,
	}
	o.Columns, o.Terminal = process.Columns()
	self, err := os.Executable()
	if err == nil {
		err = order.Pack(t.parcel+"/"+order.OrderFile, func(w io.Writer) error { return coder.Send(w, &o) })
	}
	if err != nil {
		return nil, err
	}
	err = t.Client.Execute(ctx, wire.Action{
		Args: []string{"./" + order.Program},
		Inputs: append([]wire.Input{
			{Name: order.Program, Path: self, Executable: true}, {Name: order.OrderFile, Path: t.parcel + "/" + order.OrderFile, Fleeting: true},
		}, t.inputs...),
		Output: wire.Output{Name: order.ReportFile, Path: t.parcel + "/" + order.ReportFile},
		Fresh:  t.Portable.Fresh,
	}, t.Delayed)
	if err != nil {
		return nil, err
	}
	report := new(order.Report)
	return report, order.Unpack(t.parcel+"/"+order.ReportFile, func(r io.Reader) error { return coder.Receive(r, report) })
}

// learn holds a report against this machine, and says whether the step must run again.
func (t *trip) learn(report *order.Report) (again bool, err error) {
	var lacked []string
	for _, path := range report.Missed {
		if t.isHere(path) {
			lacked = append(lacked, strings.TrimRight(path, "/"))
		}
	}
	for _, folder := range report.Listed {
		if t.lacksNames(folder) {
			lacked = append(lacked, folder+"/")
		}
	}
	before := slices.Clone(t.nodes)
	if err = t.kit.pack(t.view, lacked...); err == nil && lacked != nil && slices.Equal(before, t.nodes) {
		err = fmt.Errorf("it needs %s, which cannot be sent", lacked[0])
	}
	again = lacked != nil || t.rehearses && report.Unfinished != ""
	t.kit.paths = append(t.kit.paths, slices.DeleteFunc(lacked, plan.InScratch)...)
	if t.rehearses && lacked == nil || !t.rehearses && lacked != nil {
		t.kit.save(t.Store)
		t.rehearses = false
	}
	return again, err
}

// isHere reports whether the tool would have found a path on this machine. An earlier version of an output does not count.
func (t *trip) isHere(path string) bool {
	var st unix.Stat_t
	switch {
	case strings.HasPrefix(path, order.Withheld):
		return true
	case flags.HasAnyPrefix(path, []string{"/proc/", "/sys/"}) && !flags.HasAnyPrefix(path, []string{"/proc/self/fd/", "/proc/self/cwd/"}):
		return false // these tell of the machine that runs it
	case unix.Stat(path, &st) != nil:
		return false
	case st.Mode&unix.S_IFMT != unix.S_IFREG:
		return true
	}
	physical, _ := filepath.EvalSymlinks(path)
	return !plan.InScratch(path) && !slices.Contains(t.places, physical)
}

// result returns that of a run which has seen what it would have here.
func (t *trip) result(report *order.Report) (r runner.Result, err error) {
	stray := slices.IndexFunc(report.Written, func(f order.File) bool {
		return !slices.Contains(t.places, f.Path) && (!plan.InScratch(f.Path) || filepath.Clean(f.Path) != f.Path)
	})
	switch {
	case report.Unfinished != "":
		err = errors.New(report.Unfinished)
	case report.Status != 0:
		err = fmt.Errorf("it failed there: %.300q", report.Stderr)
	case stray >= 0:
		err = fmt.Errorf("it writes %s", report.Written[stray].Path)
	}
	if err != nil {
		return r, runner.DeclinedError{Cause: err}
	}
	r.Result = process.Result{Stdout: report.Stdout, Stderr: report.Stderr, CPU: report.CPU, Memory: report.Memory}
	r.Deliver = func() error {
		t.Count("remote/executed")
		defer os.RemoveAll(t.parcel)
		return order.Unpack(t.parcel+"/"+order.ReportFile, func(r io.Reader) error {
			err := coder.Receive(r, new(order.Report))
			for _, f := range report.Written {
				err = cmp.Or(err, cache.WriteFile(f.Path, 0o666, func(w io.Writer) error {
					_, err := io.CopyN(w, r, f.Size)
					return err
				}))
			}
			return err
		})
	}
	return r, nil
}
