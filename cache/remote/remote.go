// Package remote does the work of warpcc's companion: it moves entries between
// the local cache and a shared one, and runs actions on a remote executor. Only
// the companion links it.
//
// Rules:
//   - No server is believed. Content is checked against its digest and a size
//     limit, and nothing a server sends is used as a path.
//   - Every exchange runs under a guard, which bounds the wait and keeps later
//     calls away from a server that failed.
//   - All the waits of one compile for the shared cache come out of its allowance.
//   - Credentials appear in no message.
package remote

import (
	"context"
	"errors"
	"sync"

	"github.com/warpcc/warpcc/cache/wire"
)

// Open returns the handler for cfg, without contacting a server. A URL that
// cannot be used is a lasting fault of the calls that need it.
func Open(cfg wire.Config) wire.Handler {
	return companion{newSharedCache(cfg), newExecutor(cfg)}
}

type companion struct {
	*sharedCache
	*executor
}

// errUnset is the fault of a server that has no URL.
var errUnset = errors.New("it is not configured")

func (c companion) Busy() bool { return c.sharedCache.Busy() || c.sending.Load() > 0 }

func (c companion) Status(ctx context.Context) wire.Status {
	var s wire.Status
	var both sync.WaitGroup
	both.Go(func() { s.Remote = c.reads.check(ctx) })
	both.Go(func() { s.Executor = c.guard.check(ctx) })
	both.Wait()

	s.Uploads = c.writes.health()
	s.Pending, s.Failed = c.uploads.counts()
	return s
}
