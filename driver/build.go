package driver

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/action"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// build carries out the compiler's plan, publishes its outputs and stores them.
// lookedUp is the request under which they were not found.
func build(ctx context.Context, t task, m means, epoch facts.Epoch, lookedUp string) (result, error) {
	world := m.observer(t)
	asked := requestOf(t, world)
	p, err := planOf(ctx, t, world)
	r := result{event: journal.Event{Request: lookedUp, Steps: p.asked, Warm: m.warm != nil}}
	if err == nil {
		m, err = withoutCache(t.cmd, m, admitSteps(t.cmd, p.Plan))
	}
	if err != nil {
		return r, err
	}
	changed := asked.facts.Digest().String() != lookedUp
	if answers := p.answers(t); answers != nil && !t.cmd.Links() {
		asked.facts = slices.Concat(asked.facts, answers)
		if found := restoreUnder(asked, t, m, world); found.event.Outcome == journal.Hit {
			found.event.Steps = p.asked
			return found, nil
		}
	}
	take := compiler.Shortcuts{Any: true, Fingerprint: m.fingerprint, Assembler: p.wrappers.leaveAssembler(p.Plan), DistinctIDs: m.distinctIDs}
	out, err := runPlan(ctx, t, m, p, steps.Config{World: world, Epoch: epoch, History: asked.history}, take)
	r.event.Steps, r.event.Forgone = append(r.event.Steps, out.Steps...), out.Forgone
	if i := slices.IndexFunc(p.Products, func(product plan.Product) bool { return bytes.Contains(out.Stderr, []byte(product.From)) }); i >= 0 && t.cmd.Own == command.None {
		err = fmt.Errorf("a message names %s by its temporary name", p.Products[i].To)
	} else if err == nil {
		err = t.publishFiles(p.products)
	} else {
		err = t.judge(p, out, err)
	}
	if err != nil {
		return r, err
	}

	r.Entry, r.event.Outcome = memo.Entry{Stdout: out.Stdout, Stderr: out.Stderr, Facts: out.Facts, Took: out.CPU}, journal.Miss
	if slices.ContainsFunc(out.Steps, journal.Step.WasReused) {
		r.event.Outcome = journal.Partial
	}
	if out.Refusal != nil {
		r.event.Detail = out.Refusal.Error()
	}
	if m.memo.ReadOnly {
		return r, nil
	}
	planned, doubt := p.facts(t, world)
	r.Facts = append(r.Facts, planned...)
	r.Facts = withDirectory(t, p, r.Entry, world).Normal()
	if r.event.Request, r.event.Links = asked.facts.Digest().String(), t.cmd.Links(); r.event.Links {
		r.event.Facts = keepForExplain(m.memo.Local, asked, r.Facts).String()
		return r, nil
	}
	if changed {
		doubt = errors.New("an input changed during the compile")
	}
	id, err := store(m.memo, world, asked, r.Entry, p.products, errors.Join(out.Doubt, doubt, world.Unchanged(slices.Concat(asked.facts, r.Facts), epoch)))
	if r.event.Facts = id.String(); err != nil {
		r.event.Detail = err.Error()
	}
	return r, nil
}

// runPlan hands the front end's graph for a plan to the scheduler. config says how the world is seen.
func runPlan(ctx context.Context, t task, m means, p planned, config steps.Config, take compiler.Shortcuts) (steps.Outcome, error) {
	config.Memo, config.Slots = m.memo, m.slots
	if !m.memo.ReadOnly || t.cmd.Own == command.None {
		config.Folder = plan.Scratch // else nothing is reused, and no real compiler could do better
	}
	site := &action.Site{
		Memo: m.memo, World: config.World, Roots: t.roots, Executor: m.executor, Warm: m.warm, Call: config.History,
		Tracker: headers.NewTracker(config.World, config.Epoch, headers.Folders(p.Plan)),
		Env:     p.Env, Variables: variables(config.World, toolVariables), OptionFiles: t.cmd.Inv.OptionFiles,
		Wrappers: p.wrappers.answers(t), Products: p.Products,
	}
	out, err := steps.Run(ctx, t.front.Actions(t.cmd, p.Plan, site, take), config)
	if t.roots.Shortens() && len(t.cmd.Depfiles()) > 0 && site.Tracker.Climbed() {
		return out, errShortened
	}
	out.Stderr, out.Forgone = append([]byte(p.Notices), out.Stderr...), site.Forgone()
	if failure, ok := errors.AsType[*steps.ToolError](err); ok {
		failure.Stderr = out.Stderr
	}
	if err != nil {
		err = stepsError{err}
	}
	return out, err
}

// store saves a call's result unless it is in doubt, and returns the digest of its facts.
func store(m *memo.Memo, world *facts.Observer, asked request, entry memo.Entry, products []string, doubt error) (cache.Digest, error) {
	if id := keepForExplain(m.Local, asked, entry.Facts); doubt != nil {
		return id, doubt
	}
	for _, product := range products {
		digest, err := m.Local.PutFile(product)
		if err != nil {
			return cache.Digest{}, err
		}
		entry.Outputs = append(entry.Outputs, digest)
	}
	return m.Save(asked.key(), entry, world)
}

// keepForExplain stores what a call depended on, and returns the digest of its facts.
func keepForExplain(local *cache.Cache, asked request, found facts.Set) cache.Digest {
	_, _ = local.PutBytes(asked.facts.Encode()) // explain says so if either is missing
	id, _ := local.PutBytes(found.Encode())
	return id
}
