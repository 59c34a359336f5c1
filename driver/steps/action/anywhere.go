package action

import (
	"bytes"
	"cmp"
	"context"
	"debug/elf"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/inputs/headers"
	"github.com/warpcc/warpcc/driver/inputs/places"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/driver/steps"
	"github.com/warpcc/warpcc/driver/steps/memo"
	"github.com/warpcc/warpcc/flags"
)

// PlaceOf returns the place in which the step reads some files. seen are those whose names its code can ask for.
func (t *Tool) PlaceOf(files, seen []string) places.Place {
	words := &plan.Step{Args: t.Words()}
	p := places.Place{
		Dir: t.Common.World.Observe(facts.Call, facts.Directory).Value, Files: files, Fixed: t.Effects.NamesFiles(), Wraps: headers.WrapsMessages(t.Step),
	}
	if t.Effects.Surely(flags.SourceName) != "" {
		p.Seen = slices.Clone(files) // of which the source is one, and no prefix map applies
	}
	maps := places.MapsIn(words.Args)
	if p.See(seen, maps); t.Effects.Surely(flags.DebugFolder) != "" {
		p.Record(cmp.Or(words.Value("-fdebug-compilation-dir"), p.Dir), maps, words.Has("-cc1"))
	}
	if t.Kind == plan.Host || t.Kind == plan.Cc1 { // nvcc's front ends have no prefix maps, and cicc reports only what device code sees
		t.Common.See(p.Seen)
	}
	return p
}

// A Carry takes the restored outputs of a record to this place. It may change the move by which the messages follow.
type Carry func(*places.Move, *memo.Entry) error

// Anywhere completes a record whose key holds no name of its place, so that it serves in each of the same shape.
// The record's facts about the content of the place's files move with those. Its own Finish comes last.
func (t *Tool) Anywhere(r steps.Record, here places.Place, carry Carry) steps.Record {
	r.Key = cache.NewHasher("anywhere").Digest("key", cache.Digest(r.Key)).Digest("shape", here.Shape()).Key()
	r.Bound = cache.NewHasher("here").Digest("key", cache.Digest(r.Key)).Digest("place", here.Digest()).Key()
	stored, start, finish := PrivateTo(t.Step, fmt.Sprintf(".%x.place", r.Key[:8])), r.Start, r.Finish
	r.Outputs = append(slices.Clip(r.Outputs), stored)
	r.Start = func(e *memo.Entry) error {
		if start != nil {
			if err := start(e); err != nil {
				return err
			}
		}
		e.Facts, here.Quoted = takeQuoted(e.Facts, here.Files)
		return os.WriteFile(stored, here.Encode(), 0o600)
	}
	r.Finish = func(e *memo.Entry) error {
		data, err := os.ReadFile(stored)
		old := places.Decode(data)
		move, errShape := places.Between(old, here)
		if err := cmp.Or(err, errShape); err != nil {
			return err
		}
		if err := t.putQuoted(e, old.Quoted, here.Files); err != nil {
			return err
		}
		if err = t.carry(&move, e, carry); err != nil {
			t.Common.Blame(t.String()+" has a result from another folder,", "but "+err.Error())
		} else if finish != nil {
			return finish(e)
		}
		return err
	}
	return r
}

func (t *Tool) carry(move *places.Move, e *memo.Entry, outputs Carry) (err error) {
	if err := outputs(move, e); err != nil {
		return err
	}
	if e.Stdout, err = move.Messages(e.Stdout); err != nil {
		return err
	}
	e.Stderr, err = move.Messages(e.Stderr)
	return err
}

// takeQuoted takes those about the content of some files out of a set, and returns their values by the files' numbers.
func takeQuoted(set facts.Set, files []string) (rest facts.Set, quoted []string) {
	for _, f := range set {
		i := slices.IndexFunc(files, func(file string) bool { return strings.TrimPrefix(file, "./") == strings.TrimPrefix(f.Name, "./") })
		if f.Kind != facts.File || i < 0 {
			rest = append(rest, f)
			continue
		}
		quoted = append(quoted, make([]string, max(0, i+1-len(quoted)))...)
		quoted[i] = "=" + hex.EncodeToString([]byte(f.Value))
	}
	return rest, quoted
}

// putQuoted is the reverse, if the files here have that content.
func (t *Tool) putQuoted(e *memo.Entry, quoted, files []string) error {
	for i, value := range quoted[:min(len(quoted), len(files))] {
		if value == "" {
			continue
		}
		f := t.Common.World.Observe(facts.File, files[i])
		if e.Facts = append(slices.Clip(e.Facts), f); value != "="+hex.EncodeToString([]byte(f.Value)) {
			return errors.New("its messages quote a file that has changed")
		}
	}
	return nil
}

// Objects returns the Carry for some outputs. Only those that are ELF files can get other names.
func Objects(paths ...string) Carry {
	return func(m *places.Move, _ *memo.Entry) error {
		return Rewrite(paths, func(data []byte) ([]byte, error) {
			if bytes.HasPrefix(data, []byte(elf.ELFMAG)) {
				return m.Object(data)
			}
			return m.Unchanged(data)
		})
	}
}

// Texts returns the Carry for generated C++, gcc's assembly and PTX.
func Texts(paths ...string) Carry {
	return func(m *places.Move, _ *memo.Entry) error {
		if !m.Renames() {
			return nil
		}
		return Rewrite(paths, m.Text)
	}
}

// Rewrite edits files in their places.
func Rewrite(paths []string, edit func([]byte) ([]byte, error)) error {
	for _, path := range paths {
		old, err := os.ReadFile(path)
		if err != nil {
			return err
		}
		now, err := edit(old)
		if err == nil && !bytes.Equal(now, old) {
			err = os.WriteFile(path, now, 0o600)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// BlamePaths tells explain if the step, which is about to run, has run on code that held other paths and was the same otherwise.
// The key stands for that code. It leaves a note for the next call.
func (t *Tool) BlamePaths(ctx context.Context, key cache.Key, held []string) {
	if len(held) == 0 {
		return
	}
	record, _ := t.Common.Memo.Get(ctx, key)
	before := strings.Split(string(record.Data), facts.Separator)
	if slices.Equal(before, held) {
		return
	}
	t.Common.Memo.Put(key, cache.Record{Data: []byte(strings.Join(held, facts.Separator))})
	for i, path := range held {
		if record.Data != nil && len(before) == len(held) && before[i] != path {
			t.Common.Moved.CompareAndSwap(nil, &journal.Paths{Old: before[i], New: path})
			t.Common.Blame("__FILE__", fmt.Sprintf("or its kin put %s into code that was the same with %s", path, before[i]))
			return
		}
	}
}
