package driver

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/roots"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/driver/toolchain"
)

// A request is what is known of a call before anything runs.
type request struct {
	world *facts.Observer // in which it was seen
	// facts are those of the key. They are kept as a set so that explain can compare two.
	facts facts.Set
	// history is the same for every build of this command, whatever the files hold and wherever they are.
	history cache.Key
	// changed says that the facts were others at the first look-up.
	changed bool
}

func (r request) key() cache.Key {
	return memo.AddRevision(cache.NewHasher("result"), memo.ResultRecord).Digest("request", r.facts.Digest()).Key()
}

// observer returns a fresh view of the world, which remembers what it sees.
func (c *call) observer() *facts.Observer {
	world := facts.NewObserver(c.memo.Local, c.Cmd.Env, c.Move.Roots, c.Targets)
	world.Fingerprint = c.Take.Has(compiler.Fingerprint)
	return world
}

func (c *call) newRequest() request {
	cmd, world := c.Cmd, c.observer()
	words, _ := c.Serial(cmd.Inv.Words())
	set := append(facts.Set{
		world.Words(facts.Compiler, cmd.Path),
		{Kind: facts.Call, Name: facts.Arguments, Value: c.Move.ForKey(strings.Join(words, facts.Separator))},
	}, c.Move.Place(world)...)
	if cmd.Prefix != nil {
		set = append(set, world.Words(facts.Prefix, strings.Join(cmd.Prefix, " ")))
	}
	if cmd.Own != command.None {
		toolkit, _ := toolchain.FindToolkit(cmd.Toolkit)
		set = append(set, world.Words(facts.Toolkit, toolkit.Bin+" "+cmd.LinkerWrapper))
	}
	history := cache.NewHasher("history").String("compiler", filepath.Base(cmd.Path)).Strings("arguments", c.anywhere(words)).Key()

	set = append(set, world.Environment(slices.Concat(toolchain.Variables, c.Compiler.Variables)...)...)
	if _, valid := headers.SourceDate(cmd.Env); !valid { // clang refuses it. A valid one counts only where it is used.
		set = append(set, world.Variables(headers.TimeVariable+"=")...)
	}
	if slices.ContainsFunc(set, func(f facts.Fact) bool { return strings.Contains(f.Value, "=native") }) {
		set = append(set, world.Observe(facts.Call, facts.Processor))
	}
	return request{world: world, facts: world.ForKey(append(set, c.Move.Inputs(world)...)), history: history}
}

// anywhere cuts each full path out of some words, but for the last part of a source's.
func (c *call) anywhere(words []string) []string {
	words = slices.Clone(words)
	for i, word := range words {
		for start := range roots.Starts(word) {
			if words[i] = word[:start]; slices.Contains(c.Cmd.Sources(), word) {
				words[i] = filepath.Base(word)
			}
			break
		}
	}
	return words
}

// restore publishes the call's result if it is known. It starts no process.
func (c *call) restore() outcome {
	if c.Cmd.Links() { // of which only steps are stored
		return outcome{}
	} else if c.planned == nil {
		c.request = c.newRequest()
	}
	c.event.Request = c.request.facts.Digest().String()
	entry, ok := c.memo.Find(context.Background(), c.request.key(), c.request.world, len(c.Targets), func(e memo.Entry) error {
		return c.publish(c.Targets, func(i int, w io.Writer) error { return c.memo.Local.CopyBlob(w, e.Outputs[i]) })
	})
	if !ok {
		return outcome{}
	}
	if entry.Shared {
		_, _ = c.memo.Local.PutBytes(c.request.facts.Encode()) // only explain reads it
	}
	c.event.Outcome, c.event.Facts, c.event.Shared = journal.Hit, entry.FactsID.String(), entry.Shared
	return outcome{end: restored, Entry: entry}
}
