package slots

import (
	"context"
	"path/filepath"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
)

// Claim tells other processes that this one does some work, until release is called. If another is at it
// already, Claim instead waits until that one has ended, has died or is suspended, and reports that it has waited.
func (p *Pool) Claim(ctx context.Context, work cache.Key, beforeWaiting func()) (release func(), waited bool) {
	p.mu.Lock()
	p.start()
	b := board{dir: p.board.dir}
	p.advance()
	p.mu.Unlock()
	name := claimPrefix + work.String()[:32]
	f := b.open(name)
	if f == nil {
		return func() {}, false
	}
	if b.tryLock(f) {
		return f.keep(filepath.Join(b.dir, name)), false
	}
	defer unix.Close(f.fd)
	beforeWaiting()
	for pause := pollInterval; ctx.Err() == nil && f.isTaken() && !f.stalled(); pause = min(2*pause, slowInterval) {
		time.Sleep(pause)
	}
	return func() {}, true
}

// keep gives signs of life in a file until release removes it.
func (f *lockFile) keep(path string) (release func()) {
	done := make(chan struct{})
	go func() {
		for beat := time.Tick(heartbeat); ; {
			select {
			case <-beat:
				f.write(note{})
			case done <- struct{}{}:
				return
			}
		}
	}()
	return sync.OnceFunc(func() {
		<-done
		_, _ = unix.Unlink(path), unix.Close(f.fd)
	})
}
