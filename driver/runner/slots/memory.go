package slots

import (
	"cmp"
	"context"
	"hash/crc32"
	"slices"
	"syscall"
	"time"

	"github.com/warpcc/warpcc/driver/runner/process"
)

const (
	// firstGuess is the need of a step of a kind that this machine has not yet run.
	firstGuess = 128 << 20
	// everything is the need of a step that must run alone.
	everything = absurd / 2
	// growth is more than a compiler takes in a second.
	growth = 2 << 30

	shortestLook, longestLook = 4 * time.Millisecond, 200 * time.Millisecond
)

// Usage is what a step has had of memory.
type Usage struct {
	Peak     int64
	Waited   time.Duration // for nothing but memory
	Restarts int
}

// Run calls work when its step may start, and again if that has had to give way, or if the kernel has killed
// it beside others. work returns its peak. learn is told of that of each try which did not finish.
func (p *Pool) Run(ctx context.Context, r Request, work func(context.Context) (peak int64, err error), learn func(peak int64)) (u Usage, _ error) {
	for least := int64(0); ; u.Restarts++ {
		try, cancel := context.WithCancelCause(ctx)
		// A compiler's driver removes its temporary files on this signal.
		s := &step{Request: r, least: least, giveWay: func() { cancel(process.SignalError{Signal: syscall.SIGTERM}) }}
		killed, err := p.try(try, s, work)
		gaveWay := try.Err() != nil
		cancel(nil)
		u.Peak, u.Waited = max(u.Peak, s.peak), u.Waited+s.waited
		switch {
		case err != nil && ctx.Err() != nil:
			return u, context.Cause(ctx)
		case err == nil, !gaveWay && !killed:
			return u, err
		}
		switch learn(u.Peak); {
		case gaveWay:
			least = min(max(2*s.peak, s.Need+s.Need/4), everything)
		case least < everything:
			least = everything
		default:
			return u, err
		}
	}
}

// try runs a step once, and reports whether the kernel may have killed a process of it.
func (p *Pool) try(ctx context.Context, s *step, work func(context.Context) (int64, error)) (killed bool, _ error) {
	if err := p.await(ctx, s); err != nil {
		return false, err
	}
	defer p.leave(s)
	locked := func(change func()) {
		p.mu.Lock()
		defer p.mu.Unlock()
		change()
	}
	before := kills()
	peak, err := work(process.Watched(ctx, func(pid int) {
		locked(func() {
			s.pids, p.lookAt = append(s.pids, pid), time.Time{}
			p.advance()
		})
	}))
	locked(func() { s.peak = max(s.peak, peak) })
	// A driver reports the death of its child in words of its own, so the kernel is asked.
	return err != nil && (process.WasKilled(err) || kills() > before), err
}

// peers returns the notes of all steps that run in a room.
func (p *Pool) peers(r room) []note {
	notes := slices.DeleteFunc(p.board.others(), func(n note) bool { return n.Need == 0 || r.group != 0 && n.Group != r.group })
	for _, s := range p.running {
		if s.Need > 0 {
			notes = append(notes, s.note)
		}
	}
	return notes
}

// admit reports whether there is room for a step beside all that the running ones have yet to take.
func (p *Pool) admit(s *step) bool {
	if s.Memory <= 0 && s.Request.Kind == "" {
		return true
	}
	r, kind := p.room(), uint64(crc32.ChecksumIEEE([]byte(s.Request.Kind)))
	peers, need, toCome := p.peers(r), s.Memory, int64(0)
	if need == 0 {
		need = cmp.Or(p.largest[kind], p.board.usual(kind, 0), firstGuess)
	}
	for _, peer := range peers {
		if toCome += max(0, peer.Need-peer.Held); s.Memory == 0 && peer.Kind == kind {
			need = max(need, peer.Held)
		}
	}
	s.note = note{Need: max(need, s.least), Group: r.group, Kind: kind}
	for s.Need+toCome > r.spare() && p.Relieve != nil && p.Relieve() {
		r = p.room()
	}
	now := time.Now()
	if !s.blocked.IsZero() {
		s.waited += now.Sub(s.blocked)
	}
	if len(peers) > 0 && s.Need+toCome > r.spare() {
		s.blocked = now
		return false
	}
	if s.giveWay != nil && !s.Once {
		s.Started = now.UnixNano()
	}
	return true
}

// watch measures this process's steps, and ends those that must give way. It returns when to look again.
func (p *Pool) watch() time.Duration {
	if !slices.ContainsFunc(p.running, func(s *step) bool { return s.pids != nil }) {
		return heartbeat
	}
	r := p.room()
	for _, s := range p.running {
		s.Held, s.Group = process.Resident(s.pids...), r.group
		if s.peak = max(s.peak, s.Held); s.Held > s.Need { // it is still growing, and nobody knows how far
			s.Need = s.Held + s.Held/4
		}
		if s.slot != noSlot {
			p.board.slots[s.slot].write(s.note)
		}
	}
	for r.spare() < 0 && p.Relieve != nil && p.Relieve() {
		r = p.room()
	}
	if r.spare() > int64(p.Jobs)*growth/int64(time.Second/longestLook) {
		return longestLook
	}
	peers := p.peers(r)
	for _, victim := range victims(peers, -r.spare()) {
		if i := slices.IndexFunc(p.running, func(s *step) bool { return s.Started == victim.Started }); i >= 0 {
			p.running[i].giveWay()
		}
	}
	if len(peers) < 2 { // none could give way
		return slowInterval
	}
	return min(max(time.Duration(r.spare()/int64(len(peers))*1000/growth)*time.Millisecond, shortestLook), longestLook)
}

// victims returns the steps that lose least by freeing so much. Every process comes to the same answer, and ends its own.
func victims(peers []note, lacking int64) []note {
	slices.SortFunc(peers, func(a, b note) int { return cmp.Compare(b.Started, a.Started) })
	n := 0
	for ; lacking > 0 && n < len(peers)-1 && peers[n].Started != 0; n++ {
		lacking -= peers[n].Held
	}
	return peers[:n]
}
