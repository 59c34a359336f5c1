package driver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/headers"
	"github.com/warpcc/warpcc/driver/internal/journal"
	"github.com/warpcc/warpcc/driver/internal/memo"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/scratch"
	"github.com/warpcc/warpcc/driver/internal/slots"
	"github.com/warpcc/warpcc/driver/internal/steps"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/linkwrap/embed"
)

// A workshop is a compile with all that it takes to run tools.
type workshop struct {
	*compile
	ctx     context.Context
	scratch *scratch.Dir
	epoch   facts.Epoch
	world   *facts.Observer // of files as they are since the epoch
	// compiler is what the command's program consists of, once there is a plan.
	compiler *toolchain.Tool
}

// withScratch calls work with a scratch folder, and leaves none behind.
func (c *compile) withScratch(work func(*workshop) error) (err error) {
	ctx, stop := process.Interruptible()
	defer func() {
		stop()
		if cause := context.Cause(ctx); errors.As(cause, &process.SignalError{}) {
			err = cause
		}
	}()
	dir, err := scratch.Open()
	if err != nil {
		return err
	}
	defer dir.Close()
	if err := c.roots.Open(dir.Hold); err != nil {
		return err
	}
	debug.SetGCPercent(300) // the heap is small, and its collection would compete with the tools
	epoch := facts.NewEpoch(c.start)
	return work(&workshop{compile: c, ctx: ctx, scratch: dir, epoch: epoch, world: facts.NewObserver(c.memo.Local, c.roots, c.targets)})
}

// work does all of a call that needs tools. restored says that its outputs came from the cache.
func (w *workshop) work(restored bool) error {
	if w.linksAsItIs() {
		return nil
	}
	if !restored {
		if err := w.build(); err != nil {
			return err
		}
	}
	if w.Verify {
		return w.verify()
	}
	return nil
}

// build carries out the compiler's plan, publishes its outputs and stores them.
func (w *workshop) build() error {
	asked := w.request(w.world)
	p, err := w.plan()
	if err != nil {
		return err
	}
	config := w.config(asked)
	out, err := steps.Run(w.ctx, withShortcuts(p), config)
	if errors.Is(err, steps.ErrShortcut) {
		w.event.Detail = err.Error()
		w.startOver()
		config = w.config(asked)
		config.Shortcuts = false
		out, err = steps.Run(w.ctx, p, config)
	}
	if err != nil {
		return err
	}
	products, err := w.publishProducts(p)
	if err != nil {
		return err
	}

	w.result = memo.Entry{Stdout: out.Stdout, Stderr: out.Stderr, Facts: out.Facts}
	w.event.Outcome, w.event.Steps = journal.Miss, out.Steps
	for _, step := range out.Steps {
		w.result.Took += step.Saved + step.Took
		if step.WasReused() {
			w.event.Outcome = journal.Partial
		}
	}
	if !w.links() && !w.memo.Mute {
		if err := w.store(asked, p, products, out.Doubt); err != nil {
			w.event.Detail = err.Error()
		}
	}
	return nil
}

// withShortcuts returns the plan that is tried first.
func withShortcuts(p *plan.Plan) *plan.Plan {
	for _, s := range p.Steps {
		if s.Kind != plan.Host {
			continue
		}
		// Only a script that is understood is sure to use the assembler that it names, and no more.
		if host, err := toolchain.Identify(s.Tool, p.Env); err != nil || host.Opaque {
			return p
		}
	}
	return embed.Last(p)
}

// startOver forgets all that steps have written and seen.
func (w *workshop) startOver() {
	w.scratch.Empty()
	w.world = facts.NewObserver(w.memo.Local, w.roots, w.targets)
}

// publishProducts publishes what a plan has made, and returns the intermediate file behind each target.
func (w *workshop) publishProducts(p *plan.Plan) ([]string, error) {
	products, err := w.products(p)
	if err != nil {
		return nil, err
	}
	return products, w.publish(func(i int, to io.Writer) error { return copyFile(to, products[i]) })
}

func (w *workshop) config(asked request) steps.Config {
	slotDir := ""
	if !w.memo.Mute {
		slotDir = filepath.Join(w.Dir, "slots")
	}
	config := steps.Config{
		Memo: w.memo, World: w.world, Epoch: w.epoch, Roots: w.roots,
		Slots:   slots.New(slotDir, w.Jobs, os.Getenv("MAKEFLAGS")),
		History: asked.history, Environment: variables(w.world, toolVariables),
		OptionFiles: w.cmd.inv.OptionFiles, Rule: w.rule,
		Shortcuts: true, Fingerprint: w.Fingerprint,
	}
	if w.Executor != "" {
		config.Executor = w.companion
	}
	return config
}

// rule starts the depfile of a source as nvcc does.
func (w *workshop) rule(source string) headers.Rule {
	inv, object := w.cmd.inv, strings.TrimSuffix(filepath.Base(source), filepath.Ext(source))+".o"
	return headers.Rule{Target: inv.DepTarget(object), Source: source, SkipSystem: inv.Deps.SkipSystem, Phony: inv.Deps.Phony}
}

// products returns the intermediate file behind each target. It fails unless the
// plan writes just what the command line was taken to ask for, since a hit goes
// by the command line alone.
func (c *compile) products(p *plan.Plan) ([]string, error) {
	products := make([]string, len(c.targets))
	for _, product := range p.Products {
		i := slices.IndexFunc(c.targets, func(target string) bool { return filepath.Clean(target) == filepath.Clean(product.To) })
		if i < 0 {
			return nil, fmt.Errorf("%w: it writes %s", toolchain.ErrUnrecognized, product.To)
		}
		products[i] = product.From
	}
	for i, target := range c.targets {
		if products[i] == "" && (!c.links() || c.isDepfile(target)) {
			return nil, fmt.Errorf("%w: it does not write %s", toolchain.ErrUnrecognized, target)
		}
	}
	return products, nil
}

func copyFile(to io.Writer, path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	_, err = io.Copy(to, f)
	return err
}

// store saves the call's result, or says why not.
func (w *workshop) store(asked request, p *plan.Plan, products []string, doubt error) error {
	store := w.memo.Local
	request, err := store.PutBytes(asked.facts.Encode())
	if err != nil {
		return err
	}
	if request.String() != w.event.Request {
		w.event.Request = request.String()
		return errors.New("an input changed during the compile")
	}
	planned, planDoubt := w.planFacts(p)
	w.result.Facts = append(w.result.Facts, planned...).Normal()
	if doubt = errors.Join(doubt, planDoubt, w.world.Unchanged(slices.Concat(asked.facts, w.result.Facts), w.epoch)); doubt != nil {
		if id, err := store.PutBytes(w.result.Facts.Encode()); err == nil {
			w.event.Facts = id.String() // for explain
		}
		return doubt
	}
	entry := w.result
	entry.Outputs = make([]cache.Digest, len(products))
	for i, product := range products {
		if entry.Outputs[i], err = store.PutFile(product); err != nil {
			return err
		}
	}
	id, err := w.memo.Save(asked.key(), entry, w.world)
	w.event.Facts = id.String()
	return err
}
