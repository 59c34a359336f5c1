package inside

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/report/changes"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/flags"
)

// placing names the options that say where outputs and rules for make go.
var placing = []string{
	"o", "MD", "MMD", "MF", "MT", "MQ", "MP", "serialize-diagnostics", "fmodule-output",
	"output-file", "output-directory", "generate-dependencies-with-compile", "generate-nonsystem-dependencies-with-compile",
	"dependency-output", "dependency-target-name", "generate-dependency-targets",
}

// commandOf returns that of a call, with its outputs in folder. Only of a call that was cached are all outputs known.
func commandOf(store *cache.Cache, e journal.Event, env process.Env, folder string) (cmd command.Command, _ error) {
	switch {
	case e.Outcome == journal.Passthrough:
		return cmd, fmt.Errorf("its last call passed through (%s), and may write files that warpcc does not know; %s", e.Reason, journal.Fix(e.Reason))
	case e.Links || e.Request == "":
		return cmd, errors.New("it is a link; name one of its objects")
	}
	build, err := changes.Load(store, journal.Event{Request: e.Request})
	if err != nil {
		return cmd, errors.New("the cache has lost its command; build it once more")
	}
	// The arguments include those of nvcc's variables. The compiler is not to be caught, nor to leave files behind.
	cmd = command.Command{Plain: e.Host, Style: flags.Clang, Env: env.With("NVCC_PREPEND_FLAGS", "NVCC_APPEND_FLAGS", "WARPCC_DISABLE=1", "TMPDIR="+folder, "PWD="+e.Dir)}
	cmd.Env.Dir, cmd.Env.PhysicalDir = e.Dir, e.Dir
	cmd.Env = cmd.Env.With(cmd.Env.Names(toolchain.SideFileVariables...)...)
	var words []string
	for _, f := range build.Asked {
		value, whole := roots.From(e.Dir, f.Value)
		switch {
		case f.Kind == facts.Variable && !strings.HasSuffix(f.Name, "PEND_FLAGS"):
			cmd.Env = cmd.Env.With(f.Name + value)
		case f.Kind != facts.Call:
		case !whole && (f.Name == facts.Compiler || f.Name == facts.Arguments):
			return cmd, errors.New("its command names a temporary folder or a further base directory; build it once without base_dir, or under `warpcc run --keep-paths`")
		case f.Name == facts.Compiler:
			cmd.Path = cmd.Env.Abs(value)
		case f.Name == facts.Arguments:
			words = strings.Split(value, facts.Separator)
		}
	}
	if toolchain.DriverOf(cmd.Path) == toolchain.NVCC {
		cmd.Style = flags.NVCC
	}
	inv, err := flags.Parse(cmd.Style, words)
	if err != nil || len(inv.Inputs) != 1 {
		return cmd, errors.New("its command is not that of one source; name an object")
	}
	cmd.Args = []string{"-o", folder + "/output" + filepath.Ext(e.Output())}
	for _, arg := range inv.Args {
		if !slices.Contains(placing, arg.Name) && !command.PassesRules(arg) {
			cmd.Args = append(cmd.Args, arg.Words...)
		}
	}
	if cmd.Inv, err = flags.Parse(cmd.Style, cmd.Args); err != nil {
		return cmd, err
	}
	if cmd.Plain {
		cmd = cmd.WithModuleFile()
	}
	for _, target := range cmd.Targets() {
		if !strings.HasPrefix(target, folder+"/") {
			return cmd, fmt.Errorf("that would write %q, a file of the build; name another output", target)
		}
	}
	if cmd.UsesProfiles() { // gcc looks for one beside the object, and will say so if that is missing
		_ = scratch.Copy(folder+"/output.gcda", strings.TrimSuffix(e.Output(), filepath.Ext(e.Output()))+".gcda")
	}
	return cmd, nil
}

// projectOf returns the folder, with its slash, of the checkout that a command's source is in, or else the source's own.
func projectOf(cmd command.Command) string {
	own := filepath.Dir(cmd.Env.Abs(cmd.Inv.Inputs[0].Path))
	for folder := own; folder != "/"; folder = filepath.Dir(folder) {
		if _, err := os.Stat(folder + "/.git"); err == nil {
			return folder + "/"
		}
	}
	return own + "/"
}
