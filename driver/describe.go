package driver

import (
	"cmp"
	"time"

	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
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

const asWrapper = "the program is no compiler itself: it runs as it is, and each compiler that it starts is a call of its own"

// Describe asks the compiler for its plan of a call. It runs no step, and counts nothing.
func Describe(s *settings.Settings, given resolve.Call) (*Description, error) {
	cmd, err := commandOf(s, given)
	if err != nil {
		return nil, err
	}
	d := &Description{Command: append([]string{cmd.Path}, cmd.Args...)}
	switch {
	case cmd.Unknown:
		d.Passthrough, d.Detail = "wrapper", asWrapper
	case cmd.Compiler == "":
		d.Passthrough, d.Detail = "no-device-code", "there is no GPU code to compile or link, and no plain source to cache"
	case s.Disable:
		d.Passthrough, d.Detail = "disabled", "warpcc is switched off by "+s.Source("disable")
	default:
		c := newCall(s, cmd, time.Now())
		o := c.heed(c.Admit())
		if o.end == undecided {
			o = c.plan()
		}
		switch signal := c.close(); {
		case signal != nil, o.end == rejected:
			return nil, cmp.Or(signal, o.cause)
		case o.end == wrapped:
			d.Passthrough, d.Detail = "wrapper", asWrapper
		case o.end == passedThrough:
			d.Passthrough, d.Detail = journal.ReasonOf(o.cause), cmp.Or(o.cause.Error(), "no arguments")
		default:
			d.Plan = c.Graph(*c.planned)
		}
	}
	return d, nil
}
