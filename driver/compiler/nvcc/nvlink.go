package nvcc

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/linkwrap"
)

type nvlink struct{ *action.Tool }

func newNvlink(common *action.Common, s *plan.Step) nvlink {
	n := nvlink{action.New(common, s)}
	n.Needs = func(p *runner.Portable) error {
		for _, place := range n.libraries() {
			p.Data = append(p.Data, place.Shared, place.Archive)
		}
		return nil
	}
	return n
}

// libraries returns each place in which nvlink looks for a -l library.
func (n nvlink) libraries() (places []linkwrap.Place) {
	for _, name := range joined(n.Step, "-l", "--library") {
		places = append(places, linkwrap.Places(n.Common.World.Env, name, joined(n.Step, "-L", "--library-path"))...)
	}
	return places
}

// Discover states each of those. nvlink passes
// over an archive that it does not like, so the first one found is not all.
func (n nvlink) Discover(_ context.Context, _ *steps.Job, r steps.Result) steps.Findings {
	if slices.ContainsFunc(n.Args, action.NamesOptionFile) {
		return n.Findings(r, nil, errors.New("an option file of nvlink may name libraries"))
	}
	world := n.Common.World
	found := facts.Set{world.Observe(facts.Variable, "LIBRARY_PATH")}
	inputs := n.Keys.NamedFiles()
	for _, place := range n.libraries() {
		found = append(found, world.Observe(facts.Entry, place.Shared), world.Observe(facts.File, place.Archive))
		if world.Stat(place.Archive).What == facts.Present {
			inputs = append(inputs, place.Archive)
		}
	}
	for _, path := range inputs {
		if filepath.Ext(path) != ".o" && namesOtherFiles(path) {
			return n.Findings(r, found, fmt.Errorf("%s stands for other files", path))
		}
	}
	return n.Findings(r, found, nil)
}

// joined returns the values of an option that may be joined to its short name, in no order.
func joined(s *plan.Step, short, long string) []string {
	values := slices.Concat(s.Values(short), s.Values(long))
	for _, arg := range s.Args {
		if value, ok := strings.CutPrefix(arg, short); ok && value != "" && value[0] != '=' {
			values = append(values, value)
		}
	}
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
}

// namesOtherFiles reports whether a library is a thin archive or a linker script.
func namesOtherFiles(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	magic := make([]byte, 8)
	_, _ = io.ReadFull(f, magic) // a short file matches nothing
	return string(magic) == "!<thin>\n" || filepath.Ext(path) == ".a" && string(magic) != "!<arch>\n" && string(magic[:4]) != "\x7fELF"
}
