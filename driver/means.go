package driver

import (
	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
	"github.com/warpcc/warpcc/driver/compiler"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/remote"
	"github.com/warpcc/warpcc/driver/runner/warm"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/driver/steps/memo"
)

// means are the caches, servers and limits that the settings give a call.
type means struct {
	memo    *memo.Memo
	runners []runner.Runner
	warms   bool
}

// meansOf does no I/O.
func meansOf(s *settings.Settings, env process.Env) means {
	results := &memo.Memo{
		Local:   cache.Open(s.Dir, cache.Options{MaxSize: s.MaxSize, ReadOnly: s.ReadOnly || s.Disable, OneResult: true}),
		NoReuse: s.Recache || s.Disable, ReadOnly: isReadOnly(s),
	}
	m := means{memo: results}
	if results.ReadOnly {
		return m
	}
	if s.Remote != "" || s.Executor != "" {
		companion := Companion(s)
		if s.Remote != "" {
			results.Remote = companion
		}
		if s.Executor != "" {
			m.runners = append(m.runners, remote.Runner{Client: companion, Store: results.Local, Count: results.Count})
		}
	}
	if parked := warm.New(env.Abs(s.Dir), s.Warm); parked != nil {
		m.runners, m.warms = append(m.runners, parked), true
	}
	return m
}

func isReadOnly(s *settings.Settings) bool { return s.ReadOnly || s.Disable || s.Dir == "" }

// uncached returns the means by which every step runs here, and none is stored.
func (m means) uncached() means {
	return means{memo: &memo.Memo{Local: m.memo.Local, NoReuse: true, ReadOnly: true}}
}

// shortcutsOf returns those that the settings allow.
func shortcutsOf(s *settings.Settings) compiler.Shortcuts {
	take := compiler.AllShortcuts
	if !s.Fingerprint {
		take &^= compiler.Fingerprint
	}
	return take
}

// Companion returns a client for the servers that the settings name.
func Companion(s *settings.Settings) *wire.Client {
	return wire.NewClient(wire.Config{
		Dir: s.Dir, MaxSize: s.MaxSize, Remote: s.Remote, Executor: s.Executor,
		Instance: s.RemoteInstance, Platform: s.ExecutorPlatform, ReadOnly: s.RemoteReadOnly,
	})
}
