package driver

import (
	"cmp"
	"errors"
	"time"

	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/settings"
)

// A Description is what Run would do with a call.
type Description struct {
	// Command is the real program and its arguments, after the settings.
	Command []string `json:"command"`
	// Plan holds the steps, unless the command is run as it is.
	*plan.Plan
	// Passthrough is the reason for running the command as it is, and Detail its cause.
	Passthrough string `json:"passthrough,omitempty"`
	Detail      string `json:"detail,omitempty"`
}

// Describe asks the compiler for its plan of a call. It runs no step, and counts nothing.
func Describe(s *settings.Settings, call Call) (*Description, error) {
	cmd, err := resolve(s, call)
	if err != nil {
		return nil, err
	}
	d := &Description{Command: append([]string{cmd.path}, cmd.args...)}
	switch {
	case cmd.foreign:
		d.Passthrough, d.Detail = "no-device-code", "there is no GPU code to compile or link"
		return d, nil
	case s.Disable:
		d.Passthrough, d.Detail = "disabled", "warpcc is switched off by "+s.Source("disable")
		return d, nil
	}
	c := newCompile(s, cmd, time.Now())
	if err = c.admit(); err == nil {
		err = c.withScratch(func(w *workshop) error {
			p, err := w.plan()
			if err == nil {
				d.Plan = withShortcuts(p)
			}
			return err
		})
	}
	if errors.As(err, &process.SignalError{}) || errors.As(err, &refusal{}) {
		return nil, err
	}
	if err != nil {
		d.Passthrough, d.Detail = reasonOf(err), cmp.Or(err.Error(), "no arguments")
	}
	return d, nil
}
