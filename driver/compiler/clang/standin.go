package clang

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// warpcc stands in for lld below the linker wrapper. Each link that it is asked for has a folder
// beside the stand-in, named after the arguments and the content of the inputs.
const (
	standInName = "ld.lld"
	// The files of such a folder, besides the inputs.
	argumentsFile, imageFile, stdoutFile, stderrFile = "/arguments", "/image.out", "/stdout", "/stderr"
	// linkedFile is beside the stand-in once all links have run.
	linkedFile = "/linked"
)

// Main does not return in a process that was started as the stand-in.
func Main() {
	if !plan.InScratch(os.Args[0]) || filepath.Base(os.Args[0]) != standInName {
		return
	}
	if err := standIn(filepath.Dir(os.Args[0]), os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "warpcc:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// standIn notes a link, or gives its result if that is there.
func standIn(home string, args []string) error {
	link, name := plan.Step{Args: args}, cache.NewHasher("device link")
	output := link.Value("-o")
	link.Set("-o", imageFile)
	var inputs []int
	for i, arg := range args {
		if !plan.InScratch(arg) {
			name.String("argument", arg)
			continue
		}
		digest, err := cache.SumFile(arg)
		if err != nil {
			return err
		}
		name.Digest("input", digest)
		inputs = append(inputs, i)
	}
	folder := home + "/" + name.Key().String()
	if _, err := os.Stat(home + linkedFile); err == nil {
		return cmp.Or(scratch.Copy(output, folder+imageFile), scratch.CopyTo(os.Stdout, folder+stdoutFile), scratch.CopyTo(os.Stderr, folder+stderrFile))
	}

	err := os.Mkdir(folder, 0o700)
	link.Set("-o", folder+imageFile)
	for n, i := range inputs {
		kept := fmt.Sprintf("%s/%d.o", folder, n)
		err, args[i] = cmp.Or(err, os.Link(args[i], kept)), kept
	}
	return cmp.Or(err, os.WriteFile(folder+argumentsFile, []byte(strings.Join(args, facts.Separator)), 0o600))
}
