package driver

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// publish writes each of some targets, whole or not at all. Depfiles come first, so that no finished object lacks its own.
func (c *call) publish(targets []string, content func(target int, w io.Writer) error) error {
	depfiles := c.Cmd.Depfiles()
	for i, target := range slices.Backward(targets) {
		write := func(w io.Writer) error { return content(i, w) }
		switch isDepfile := slices.Contains(depfiles, target); {
		case c.Cmd.Links() && !isDepfile: // the linker has written it
			continue
		case i > 0 || isDepfile || c.Cmd.Plain && len(c.Cmd.Outputs()) != 1: // a file that the compiler need not have written
			var stored strings.Builder
			if err := write(&stored); err != nil {
				return err
			}
			text := stored.String()
			if text == command.Unwritten {
				continue
			} else if isDepfile && c.Move.InUse() {
				text = c.Move.Depfile(text, c.Compiler.DepfileEscapes)
			}
			write = func(w io.Writer) error {
				_, err := io.WriteString(w, text)
				return err
			}
		}
		if target == c.Cmd.ModuleFile && c.Cmd.UsesMapper() {
			_ = os.MkdirAll(filepath.Dir(target), 0o777) // as gcc does; the write tells of a failure
		}
		if err := cache.WriteFile(target, 0o666, write); err != nil {
			return err
		}
	}
	return nil
}

// publishFiles publishes the intermediate file behind each target.
func (c *call) publishFiles(targets, files []string) error {
	return c.publish(targets, func(i int, to io.Writer) error { return scratch.CopyTo(to, files[i]) })
}

// show replays the compiler's diagnostics.
func (c *call) show(stdout, stderr []byte) {
	for i, to := range [...]*os.File{os.Stderr, os.Stdout} {
		if text := [...][]byte{stderr, stdout}[i]; len(text) > 0 {
			signal.Ignore(unix.SIGPIPE) // the outputs are whole, whoever listens
			fmt.Fprint(to, c.Move.Actual(string(text)))
		}
	}
}
