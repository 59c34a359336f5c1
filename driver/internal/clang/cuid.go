package clang

import (
	"fmt"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/command"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/frontend"
	"github.com/warpcc/warpcc/driver/internal/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/flags"
)

// stabilizeCUIDs replaces the ids that clang derives from the whole command line
// by ones that do not depend on the architectures, on base directories or on macros that no source names. Another
// architecture then leaves the others alone, and one source still links with itself.
func stabilizeCUIDs(cmd command.Command, with frontend.Means, p *plan.Plan) {
	if !choosesCUID(cmd) {
		return
	}
	var given []string
	for _, s := range p.Steps {
		if cuid := s.Value("-cuid"); s.Kind == plan.Cc1 && cuid != "" {
			if !slices.Contains(given, cuid) {
				given = append(given, cuid)
			}
			s.Set("-cuid", cuidOf(cmd, with, slices.Index(given, cuid)))
		}
	}
}

// choosesCUID reports whether the ids are warpcc's to choose. In a link of
// relocatable code they are not, for clang has by then derived names from them.
func choosesCUID(cmd command.Command) bool {
	inv := cmd.Inv
	return inv.Style == flags.Clang && len(cmd.Sources()) > 0 && !inv.Has("cuid") && !inv.Has("fuse-cuid") && (!cmd.Links() || !inv.Has("fgpu-rdc"))
}

// cuidOf returns the id of the call's nth GPU source.
func cuidOf(cmd command.Command, with frontend.Means, n int) string {
	h := cache.NewHasher("cuid").String("index", fmt.Sprint(n))
	unused := headers.Unmentioned(cmd.Values("D", "U"), slices.Concat(cmd.Sources(), cmd.ForcedHeaders()), cmd.Values("I", "iquote", "isystem"))
	for _, arg := range cmd.Inv.Args {
		if (arg.Name == "D" || arg.Name == "U") && slices.Contains(unused, arg.Value) {
			continue
		}
		if !slices.Contains(archOptions, arg.Name) && !strings.HasSuffix(arg.Name, "cuda-include-ptx") {
			h.String("argument", with.Roots.Portable(arg.String()))
		}
	}
	for _, source := range cmd.Sources() {
		if with.Roots.Moves() { // the files of two projects can then have the same names
			h.String("source", with.Roots.Locate(source)).String("text", with.World.Observe(facts.File, source).Value)
		} else { // as clang does
			h.String("source", with.World.Observe(facts.Physical, source).Value)
		}
	}
	return h.Key().String()[:16]
}

// reference gives clang the id that warpcc chose. No command line gives it one for each of several sources.
func reference(cmd command.Command, with frontend.Means) (args []string, ok bool) {
	if !choosesCUID(cmd) {
		return cmd.Args, true
	}
	return append(slices.Clip(cmd.Args), "-cuid="+cuidOf(cmd, with, 0)), len(cmd.Sources()) == 1
}
