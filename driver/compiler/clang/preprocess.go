package clang

import (
	"context"

	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
)

// A preprocessor is a pass of -E, -M or -MM. Its one run also gives the headers and the text that they are checked against.
type preprocessor struct{ *action.Source }

func newPreprocessor(source *action.Source) preprocessor {
	source.Kept, source.Optional = false, nil // the call's own record holds the same
	if source.Preprocessed = source.Value("-o"); source.Has("-Eonly") {
		source.Preprocessed = source.Private(".text")
	}
	return preprocessor{source}
}

func (p preprocessor) Run(ctx context.Context, j *steps.Job) (steps.Result, error) {
	s := p.Clone()
	if s.Has("-Eonly") {
		s.Drop("-Eonly")
		s.Args = append(s.Args, "-E", "-o", p.Preprocessed)
	}
	s.Args = append(s.Args, "-dependency-dot", p.Private(".read"))
	return p.Execute(ctx, j, s)
}
