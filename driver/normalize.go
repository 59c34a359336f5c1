package driver

import (
	"github.com/warpcc/warpcc/driver/settings"
)

// normalize applies the settings that change a command, and finds its compiler.
func normalize(s *settings.Settings, _ Role, cmd *command) (*command, error) {
	var err error
	if cmd.path == "" {
		cmd.path, err = findCompiler(s, cmd.style)
	}
	return cmd, err
}
