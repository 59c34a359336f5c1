// Package worker is warpcc on a worker of a cluster. It runs a tool as if on the machine that sent it.
//
// The files of an order are laid out under a folder, and the tool is traced, so that each
// absolute path that it uses leads there. That takes no privilege, no namespace and no file of the worker's own.
// The tool sees its true paths, its own loader and libraries, and the times of the user's files.
//
// Nothing here judges whether the files were enough. The report lists every path that the tool
// looked for in vain, and the sender holds that against its own file system.
package worker

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/coder"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/remote/order"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// Main carries out the order of an action, or starts its tool, and exits. In any other process it returns at once.
func Main() {
	if filepath.Base(os.Args[0]) != order.Program {
		return
	}
	if len(os.Args) > 1 {
		fmt.Fprintln(os.Stderr, become(os.Args[1], os.Args[2:]))
		os.Exit(1)
	}
	succeeded, err := work()
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
	}
	if err != nil || !succeeded { // which keeps it out of the cluster's cache
		os.Exit(1)
	}
	os.Exit(0)
}

func work() (succeeded bool, _ error) {
	var o order.Order
	if err := order.Unpack(order.OrderFile, func(r io.Reader) error { return coder.Receive(r, &o) }); err != nil {
		return false, err
	}
	t, err := layOut(&o, process.Current().PhysicalDir+"/root")
	if err != nil {
		return false, err
	}
	report, err := run(&o, t)
	if err == nil && report.Succeeded() {
		report.Written, err = t.written(o.Unwanted)
	}
	if err != nil {
		return false, err
	}
	return report.Succeeded(), order.Pack(order.ReportFile, func(w io.Writer) error {
		err := coder.Send(w, report)
		for _, f := range report.Written {
			err = cmp.Or(err, scratch.CopyTo(w, t.inside(f.Path)))
		}
		return err
	})
}

// run fails only if this worker cannot run any order.
func run(o *order.Order, t *tree) (*order.Report, error) {
	stdin, errIn := os.Open(os.DevNull)
	stdout, finishOut, errOut := capture(false, 0)
	stderr, finishErr, errErr := capture(o.Terminal, o.Columns)
	if err := cmp.Or(errIn, errOut, errErr); err != nil {
		return nil, err
	}
	tr := newTracer(t, o.Rehearsal)
	report, err := tr.run(o.Path, o.Argv, &syscall.ProcAttr{Dir: t.inside(o.Dir), Env: o.Env, Files: []uintptr{stdin.Fd(), stdout.Fd(), stderr.Fd()}})
	if report.Stdout, report.Stderr = finishOut(), finishErr(); !tr.hasTraced {
		return nil, fmt.Errorf("the worker cannot trace a tool: %w", cmp.Or(err, errors.New(string(report.Stderr))))
	} else if err != nil {
		report.Unfinished = err.Error()
	}
	return report, stdin.Close()
}

// capture returns a pipe or a terminal, and a function that ends it and returns what was written.
func capture(isTerminal bool, columns int) (_ *os.File, finish func() []byte, _ error) {
	open := os.Pipe
	if isTerminal {
		open = func() (ours, theirs *os.File, _ error) {
			return process.OpenTerminal(&unix.Winsize{Col: uint16(columns)})
		}
	}
	ours, theirs, err := open()
	if err != nil {
		return nil, nil, err
	}
	read := make(chan []byte)
	go func() {
		text, _ := io.ReadAll(ours) // a terminal always ends in an error
		read <- text
	}()
	return theirs, func() []byte {
		_ = theirs.Close()
		return <-read
	}, nil
}
