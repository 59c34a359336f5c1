package clang

import (
	"crypto/md5"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/flags"
)

// clang derives a source's id from its path and the whole command line, so any new option would compile every pass again.
// Two objects must differ in it where a linker sees it:
//
//   - In relocatable code all passes share it, and it is made of all that clang makes it of.
//   - Other device code is linked with nothing, and gets one made of the source's name. HIP's host pass, which embeds
//     that code, defines a symbol after its id. It makes one of its arguments, the paths of the source and the outputs,
//     and all that its object is made of.

const cuidOption = "-cuid"

// stabilizeCUIDs gives each pass an id that does not depend on the dry run or on base directories.
func stabilizeCUIDs(cmd command.Command, ask dryrun.Func, world *facts.Observer, p *plan.Plan) {
	if !choosesCUID(cmd) {
		return
	}
	var given, chosen []string
	for _, s := range p.Steps {
		if cuid := s.Value(cuidOption); s.Kind == plan.Cc1 && cuid != "" {
			if !slices.Contains(given, cuid) {
				given, chosen = append(given, cuid), append(chosen, cuidOf(cmd, ask, world, p, len(given)))
			}
			n := slices.Index(given, cuid)
			if s.Set(cuidOption, chosen[n]); showsCUID(s) { // its own arguments tell neither of these
				h := cache.NewHasher("host").String("source", locate(world, s.Source)).String("outputs", world.Observe(facts.Call, facts.Outputs).Value)
				s.Set(cuidOption, h.String("id", chosen[n]).Key().String()[:16])
			}
		}
	}
}

// choosesCUID reports whether the ids are warpcc's to choose. In a link of
// relocatable code they are not, for clang has by then derived names from them.
func choosesCUID(cmd command.Command) bool {
	inv := cmd.Inv
	return inv.Style == flags.Clang && len(cmd.Sources()) > 0 && !inv.Has("cuid") && !inv.Has("fuse-cuid") && (!cmd.Links() || !inv.Has("fgpu-rdc"))
}

// embedsDeviceCode reports whether a step is a host pass whose object holds finished device code.
func embedsDeviceCode(s *plan.Step) bool {
	return s.Kind == plan.Cc1 && s.Has("-fcuda-include-gpubinary") && !s.Has("-fgpu-rdc")
}

// showsCUID reports whether a step is such a pass of HIP.
func showsCUID(s *plan.Step) bool { return embedsDeviceCode(s) && s.Value("-x") == "hip" }

// locate returns the true path of a source, as clang hashes it, or that below its base directory.
func locate(world *facts.Observer, source string) string {
	if world.Roots.Moves() {
		return world.Roots.Locate(source)
	}
	return world.Observe(facts.Physical, source).Value
}

// cuidOf returns the id of the call's nth GPU source.
func cuidOf(cmd command.Command, ask dryrun.Func, world *facts.Observer, p *plan.Plan, n int) string {
	h := cache.NewHasher("cuid").String("index", fmt.Sprint(n))
	isShared := !slices.ContainsFunc(p.Steps, embedsDeviceCode)
	for _, arg := range cmd.Inv.Args {
		if isShared {
			h.String("argument", world.Roots.Within(arg.String()))
		}
	}
	for _, s := range p.Steps {
		if isShared && s.Kind == plan.Cc1 { // a variable or a configuration file may have added options
			words := slices.DeleteFunc(action.WithoutDirectory(s.Args, cmd.Env.Dir), func(word string) bool { return strings.HasPrefix(word, cuidOption+"=") })
			h.String("pass", world.Roots.Within(strings.Join(words, facts.Separator)))
		}
	}
	for _, source := range cmd.Sources() {
		switch {
		case !isShared:
			h.String("source", filepath.Base(source))
		case !world.Roots.Moves():
			h.String("source", locate(world, source))
		default: // the files of two projects can then have the same names
			h.String("source", locate(world, source)).Digest("code", codeOf(ask, world, p))
		}
	}
	return h.Key().String()[:16]
}

// hashOfCUID returns what clang puts into symbols for an id.
func hashOfCUID(cuid string) string {
	sum := md5.Sum([]byte(cuid))
	return strconv.FormatUint(binary.LittleEndian.Uint64(sum[:]), 16)
}

// hostCUID returns an id for HIP's host pass. The hash of each has the same length, so that an object can be given another.
func hostCUID(key cache.Key) string {
	const length = 16
	for len(hashOfCUID(key.String()[:length])) < length {
		key = cache.Key(cache.Sum(key[:]))
	}
	return key.String()[:length]
}

// codeOf digests the preprocessed text of each pass. One that fails will fail again, and say why.
func codeOf(ask dryrun.Func, world *facts.Observer, p *plan.Plan) cache.Digest {
	h := cache.NewHasher("code")
	for _, s := range p.Steps {
		if s.Kind == plan.Cc1 && s.Source != "" {
			s = headers.Preprocessing(s, scratch.Private+"/cuid.text")
			s.Set(cuidOption, "0")
			s.Set("-dependency-file", os.DevNull)
			_, _ = ask(nil, s.Tool, append(s.Args, "-P")...)
			text, _ := os.ReadFile(s.Outputs[0])
			h.String("text", world.Roots.Within(string(text)))
		}
	}
	return cache.Digest(h.Key())
}

// reference gives clang the id that warpcc chose. No command line gives it one for each of several sources.
func reference(cmd command.Command, p *plan.Plan) (args []string, ok bool) {
	i := slices.IndexFunc(p.Steps, func(s *plan.Step) bool { return s.Kind == plan.Cc1 && s.Value(cuidOption) != "" })
	if !choosesCUID(cmd) || i < 0 {
		return cmd.Args, true
	}
	return append(slices.Clip(cmd.Args), cuidOption+"="+p.Steps[i].Value(cuidOption)), len(cmd.Sources()) == 1
}
