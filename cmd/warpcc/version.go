package main

import (
	"fmt"
	"runtime/debug"
)

// version is set by the linker in a release: -ldflags "-X main.version=v1.2.3".
var version string

// versionLine returns "warpcc VERSION", without a newline. Build systems search
// a compiler's answer for the words "version" and "release", so it has neither.
func versionLine() string {
	if version != "" {
		return "warpcc " + version
	}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" {
		return "warpcc " + info.Main.Version
	}
	return "warpcc (devel)"
}

type versionCommand struct{}

func (versionCommand) Run(c *console) error {
	_, err := fmt.Fprintln(c.stdout, versionLine())
	return err
}
