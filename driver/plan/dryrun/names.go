package dryrun

import (
	"cmp"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
)

// A Namer gives a dry run's temporary files names that are the same in every
// call, and that stay the same when another architecture is added.
type Namer struct {
	prefix string
	uses   map[string]int
	// Renamed gives the stable name of each temporary file.
	Renamed map[string]string
}

// NewNamer returns a namer whose names start with prefix.
func NewNamer(prefix string) *Namer {
	return &Namer{prefix: prefix, uses: map[string]int{}, Renamed: map[string]string{}}
}

// Fresh returns an unused path for name. Sources that share a stem count up.
func (n *Namer) Fresh(name string) string {
	n.uses[name]++
	return fmt.Sprintf("%s/%s%d_%s", plan.Scratch, n.prefix, n.uses[name], name)
}

// Publish makes a step write the call's output into the scratch folder, from
// where the driver publishes it once the whole plan has succeeded.
func (n *Namer) Publish(p *plan.Plan, s *plan.Step, option, output, extension string) {
	from := n.Fresh("output" + extension)
	s.Set(option, from)
	s.Outputs = append(s.Outputs, from)
	p.Products = append(p.Products, plan.Product{From: from, To: output})
}

// Apply renames the temporary files throughout p, and derives each step's inputs
// from the files that it names.
func (n *Namer) Apply(p *plan.Plan) {
	longestFirst := func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) }
	var pairs []string
	for _, old := range slices.SortedFunc(maps.Keys(n.Renamed), longestFirst) {
		pairs = append(pairs, old, n.Renamed[old], filepath.Base(old), filepath.Base(n.Renamed[old]))
	}
	rename := strings.NewReplacer(pairs...)
	var written []string
	for _, s := range p.Steps {
		for _, words := range [][]string{s.Args, s.Inputs, s.Outputs} {
			for i, word := range words {
				words[i] = rename.Replace(word)
			}
		}
		s.Source, s.Text = rename.Replace(s.Source), rename.Replace(s.Text)
		for _, file := range written {
			if mentions(s, file) && !slices.Contains(s.Inputs, file) {
				s.Inputs = append(s.Inputs, file)
			}
		}
		// Whatever reads a written file also reads those that its text names.
		for _, input := range s.Inputs {
			if writer := p.Producer(input); writer != nil && writer.Kind == plan.Write {
				s.Inputs = append(s.Inputs, writer.Inputs...)
			}
		}
		written = append(written, s.Outputs...)
	}
}

// CheckOrder makes sure that each intermediate file is written once, and before it is read.
func CheckOrder(p *plan.Plan) error {
	written := map[string]bool{}
	for _, s := range p.Steps {
		if i := slices.IndexFunc(s.Inputs, func(file string) bool { return !written[file] }); i >= 0 {
			return Unrecognized("no earlier step writes %s", s.Inputs[i])
		}
		for _, file := range s.Outputs {
			if written[file] {
				return Unrecognized("two steps write %s", file)
			}
			written[file] = true
		}
	}
	return nil
}

func mentions(s *plan.Step, file string) bool {
	return slices.ContainsFunc(append([]string{s.Text}, s.Args...), func(arg string) bool {
		_, rest, found := strings.Cut(arg, file)
		return found && (rest == "" || rest[0] == ',' || rest[0] == '"')
	})
}
