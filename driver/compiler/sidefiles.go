package compiler

import (
	"path/filepath"
	"slices"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/plan/dryrun"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// sideFileOptions are those by which clang's compiler proper is told where to write a side file.
var sideFileOptions = []string{"-coverage-notes-file", "-split-dwarf-output", "-stack-usage-file", "-serialize-diagnostic-file"}

// addSideFiles makes the side files of a GPU compile products of its plan.
func addSideFiles(cmd command.Command, p *plan.Plan) {
	if cmd.Plain || !cmd.NamesObject() {
		return
	}
	names, files := dryrun.NewNamer("side_"), cmd.SideFiles()
	produce := func(s *plan.Step, file string) (from string) {
		from = names.Fresh(filepath.Base(file))
		// Of several passes that write one file, the last counts.
		p.Products = slices.DeleteFunc(p.Products, func(product plan.Product) bool { return product.To == file })
		s.Outputs, p.Products = append(s.Outputs, from), append(p.Products, plan.Product{From: from, To: file})
		return from
	}
	for _, s := range p.Steps {
		switch object := slices.IndexFunc(p.Products, func(product plan.Product) bool { return product.From == s.Value("-o") }); {
		case s.Kind == plan.Host && object >= 0:
			// A host compiler's driver names them after the object, which must therefore be written in its place.
			s.Set("-o", p.Products[object].To)
			for _, file := range files {
				produce(s, file)
			}
		case s.Kind == plan.Cc1:
			for _, option := range sideFileOptions {
				if file := s.Value(option); file != "" {
					s.Set(option, produce(s, spelledAs(cmd.Env, files, file)))
				}
			}
		}
	}
	for _, file := range files {
		if !slices.ContainsFunc(p.Products, func(product plan.Product) bool { return product.To == file }) {
			s := &plan.Step{Kind: plan.Write, Text: command.Unwritten}
			produce(s, file)
			p.Steps = append(p.Steps, s)
		}
	}
}

// spelledAs returns the one of files that path names, or else path.
func spelledAs(env process.Env, files []string, path string) string {
	for _, file := range files {
		if env.Abs(file) == filepath.Clean(path) {
			return file
		}
	}
	return path
}
