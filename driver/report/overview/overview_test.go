package overview

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/facts"
	"github.com/warpcc/warpcc/driver/report/journal"
)

// A story writes a journal, with one call after another.
type story struct {
	t     *testing.T
	store *cache.Cache
	now   time.Duration
}

func newStory(t *testing.T) *story {
	return &story{t: t, store: cache.Open(t.TempDir(), cache.Options{}), now: 1e9 * time.Second}
}

func ran(kind, arch string, seconds int, after ...int) journal.Step {
	took := time.Duration(seconds) * time.Second
	return journal.Step{Kind: kind, Arch: arch, Outcome: journal.Ran, Took: took, CPU: took, After: after}
}

// file states a version of one.
func file(name string, version int) facts.Fact {
	digest := cache.Sum(fmt.Append(nil, name, version))
	return facts.Fact{Kind: facts.File, Name: name, Value: string(digest[:])}
}

func (s *story) blob(set ...facts.Fact) string {
	digest, err := s.store.PutBytes(facts.Set(set).Normal().Encode())
	require.NoError(s.t, err)
	return digest.String()
}

func (s *story) call(output string, e journal.Event, steps ...journal.Step) {
	e.Start, e.Dir, e.Outputs, e.Outcome, e.Jobs = int64(s.now), "/work", []string{output}, journal.Miss, max(e.Jobs, 1)
	if e.Request == "" {
		e.Request = s.blob(file("source", 0))
	}
	for _, step := range steps {
		step.Start, s.now, e.Took = int64(s.now), s.now+step.Took, e.Took+step.Took
		e.Steps = append(e.Steps, step)
	}
	journal.Write(s.store, e, nil)
}

func (s *story) report(gpus ...string) Overview {
	o, err := Of(s.store, Question{Dir: "/work", MaxSize: 5e9, GPUs: func() []string { return gpus }})
	require.NoError(s.t, err)
	return o
}

func lines(advice []Advice) (all []string) {
	for _, a := range advice {
		all = append(all, fmt.Sprintf("%.0f %s", float64(a.Saves), a.Line))
	}
	return all
}

func passes(virtual string, seconds int, chips ...string) []journal.Step {
	steps := []journal.Step{ran("cicc", "compute_"+virtual, seconds)}
	for i, arch := range chips {
		steps = append(steps, ran("ptxas", "sm_"+arch, 5, i+1))
	}
	return steps
}

func TestAdviceOnArchitectures(t *testing.T) {
	s := newStory(t)
	s.call("a.o", journal.Event{}, slices.Concat(passes("75", 7), passes("80", 10, "80"), passes("89", 20, "89"), passes("90a", 30, "90a"))...)
	assert.Equal(t, []string{"67 export WARPCC_ARCHS=sm_80", "25 export WARPCC_ARCHS='75-virtual;80;90a'"}, lines(s.report().Advice))
	assert.Equal(t, "57 export WARPCC_ARCHS=native", lines(s.report("sm_89").Advice)[0])
	assert.Equal(t, "62 export WARPCC_ARCHS=native", lines(s.report("sm_86").Advice)[0], "it would cost the mean")

	s.call("a.o", journal.Event{Request: s.blob(file("source", 1))}, passes("80", 10, "86")...)
	o := s.report()
	assert.Empty(t, o.Advice, "it has been followed")
	assert.Equal(t, []Architecture{{Name: "sm_86", CPU: 15}}, o.Build.Architectures)
}

func TestNoAdviceThatWouldSaveNothing(t *testing.T) {
	s := newStory(t)
	s.call("a.o", journal.Event{}, passes("80", 10, "80")...)
	s.call("b.o", journal.Event{}, passes("86", 10, "86")...)
	assert.Empty(t, s.report().Advice, "each has one architecture")
	s.now -= time.Second
	s.call("b.o", journal.Event{}, passes("86", 10, "86")...)
	assert.Empty(t, s.report().Advice, "no larger cache would have had it")
}

func TestEachPassBelongsToItsOwnTarget(t *testing.T) {
	owners := ownersOf(slices.Concat(passes("70", 1, "75"), passes("80", 1, "86", "89"), passes("90", 1)))
	assert.Equal(t, map[string]string{"compute_70": "sm_75", "compute_80": "sm_86"}, owners)
}

func TestChainFollowsEdgesAndNotTime(t *testing.T) {
	s := newStory(t)
	s.call("a.o", journal.Event{Jobs: 2}, ran("preprocess", "", 1), ran("cicc", "compute_80", 4, 1), ran("host", "", 6, 2), ran("assemble", "", 1, 1, 2))
	b := s.report().Build
	assert.Equal(t, Chain{"a.o", 8, []string{"preprocess", "host", "assemble"}}, b.Chain)
	assert.InDelta(t, 12, float64(b.Idle), 1e-9)
}

func TestBuildsAreToldApart(t *testing.T) {
	for name, c := range map[string]struct {
		outputs string // a blank is a pause of a second, and a dot of two minutes
		last    int
	}{"one": {"abc", 3}, "a long pause": {"ab.cd", 2}, "an output again": {"abcd ba", 2}, "after a new one": {"abcd eb", 2}} {
		s := newStory(t)
		for _, output := range c.outputs {
			if pause := map[rune]time.Duration{' ': time.Second, '.': 2 * time.Minute}[output]; pause > 0 {
				s.now += pause
			} else {
				s.call(string(output), journal.Event{}, ran("host", "", 1))
			}
		}
		assert.Equal(t, c.last, s.report().Build.Compiles[journal.Miss], name)
	}
}

func TestOnlyAHeaderThatWasEditedAloneIsWorthSplitting(t *testing.T) {
	s := newStory(t)
	for _, c := range []struct {
		x, y   int
		object string
	}{{0, 0, "1"}, {1, 0, "1"}, {2, 1, "1"}, {3, 1, "2"}} {
		s.call("a.o", journal.Event{Facts: s.blob(file("x.h", c.x), file("/work/y.h", c.y)), Object: c.object}, ran("host", "", 10))
	}
	o := s.report()
	assert.Equal(t, []Header{
		{Name: "x.h", CPU: 25, Rebuilds: 3, Needless: 15, Compared: 25, Includers: 1, path: "/work/x.h"},
		{Name: "y.h", CPU: 5, Rebuilds: 1, Needless: 5, Compared: 5, Includers: 1, path: "/work/y.h"},
	}, o.History.Headers)
	assert.Equal(t, []string{"10 x.h"}, lines(o.Advice))
}

func TestAdviceOnCauses(t *testing.T) {
	s := newStory(t)
	s.call("moved.o", journal.Event{Moved: &journal.Paths{}}, ran("preprocess", "", 1), ran("host", "", 50))
	for version := range 4 {
		s.call("edited.o", journal.Event{Request: s.blob(file("source", version))}, ran("cudafe++", "", 10), ran("host", "", 30))
		flags := facts.Fact{Kind: facts.Call, Name: facts.Arguments, Value: fmt.Sprint("-DSTAMP=", version)}
		s.call("stamped.o", journal.Event{Request: s.blob(flags), Object: "1"}, ran("host", "", 7))
		s.call("changed.o", journal.Event{Request: s.blob(flags), Object: fmt.Sprint(version)}, ran("host", "", 100))
		s.call("evicted.o", journal.Event{}, ran("host", "", 6))
		s.call("time.o", journal.Event{Detail: "__TIME__"}, ran("host", "", 5))
	}
	assert.Equal(t, []string{
		"50 warpcc run --relative-paths -- ...", "24 export WARPCC_WARM=8G", "21 warpcc explain 'stamped.o'", "18 warpcc config max_size 10G", "15 warpcc explain 'time.o'",
	}, lines(s.report().Advice))
}

func TestSerialBuildIsToldToUseItsCores(t *testing.T) {
	s := newStory(t)
	for i := range 8 {
		s.call(fmt.Sprint(i), journal.Event{Jobs: 4}, ran("host", "", 10))
	}
	assert.Equal(t, []string{"60 -j4"}, lines(s.report().Advice))
	s.now -= 5 * time.Second
	s.call("beside", journal.Event{Jobs: 4}, ran("host", "", 10))
	assert.Empty(t, s.report().Advice)
}

func TestSampleKeepsTheSums(t *testing.T) {
	s := newStory(t)
	const files, builds = 100, 41
	request := s.blob(file("source", 0))
	for build := range builds {
		found := s.blob(file("often.h", build-build/4), file("seldom.h", build/4))
		for i := range files {
			s.call(fmt.Sprint(i), journal.Event{Request: request, Facts: found}, ran("host", "", 1+i%2*8))
		}
	}
	h := s.report().History
	require.True(t, h.Sampled)
	require.Len(t, h.Headers, 2)
	assert.InEpsilon(t, 30*files*5, float64(h.Headers[0].CPU), 0.03)
	assert.InEpsilon(t, 10*files*5, float64(h.Headers[1].CPU), 0.03)
	assert.Equal(t, files, h.Headers[0].Includers)
}
