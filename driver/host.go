package driver

import (
	"os/exec"

	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// hostCommand returns the host compiler's command for a call of warpcc-cc or
// warpcc-c++ that has no GPU source.
func hostCommand(s *settings.Settings, call Call, _ *flags.Invocation) (*command, error) {
	cmd := &command{args: call.Args, foreign: true}
	var err error
	switch {
	case s.HostCompiler != "":
		cmd.path, err = exec.LookPath(s.HostCompiler)
	case call.Role == CC:
		cmd.path, err = toolchain.Next("cc")
	default:
		cmd.path, err = toolchain.Next("c++")
	}
	return cmd, err
}
