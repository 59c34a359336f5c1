package verify

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// compareCode judges two objects that hold LTO IR, which only the host compiler can read, by the code that it
// makes of them. The answer is [compare.ErrOpaque] if it makes none.
func compareCode(ctx context.Context, env process.Env, p *plan.Plan, got, want string) error {
	host := slices.IndexFunc(p.Steps, func(s *plan.Step) bool { return s.Kind == plan.Host })
	if host < 0 {
		return compare.ErrOpaque
	}
	var code [2]string
	for i, object := range [...]string{got, want} {
		code[i] = fmt.Sprintf("%s/code-%d.o", scratch.Private, i)
		if generate(ctx, p.Steps[host].Tool, env.With(p.Env...), object, code[i]) != nil {
			return compare.ErrOpaque
		}
	}
	if err := compare.Files(code[0], code[1]); err != nil {
		return fmt.Errorf("in the code made from its LTO IR: %w", errors.Unwrap(err))
	}
	return nil
}

func generate(ctx context.Context, compiler string, env process.Env, object, code string) error {
	data, err := os.ReadFile(object)
	if err != nil {
		return err
	}
	// Both objects are read under one name, which thus cannot set their code apart.
	const input = scratch.Private + "/ir.o"
	if err := os.WriteFile(input, data, 0o600); err != nil {
		return err
	}
	// gcc keeps debug information outside the IR, where it has been compared.
	args := []string{"-r", "-g0", "-nostdlib", "-flto", "-flinker-output=nolto-rel", "-Wl,--whole-archive"}
	if bytes.HasPrefix(data, []byte("BC\xc0\xde")) {
		args = []string{"-c", "-x", "ir"}
	}
	_, err = process.Run(ctx, process.Command{
		Path: compiler, Args: append(args, input, "-o", code), Env: env.With("TMPDIR=" + scratch.Private),
	})
	return err
}
