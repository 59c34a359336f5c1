package slots

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// A board is one process's view of the slot folder.
//
// Slot N is held by locking the file "slot-N", in which the holder writes the
// memory it expects to need. The lock on the file "queue" is the turn to take a
// slot: the kernel keeps those who wait for it in order, and only its holder
// polls. Holders touch their files as a sign of life, so that a suspended build
// does not hold up the others for ever.
type board struct {
	dir  string // "" once the folder has failed, after which every wish is granted
	jobs int
	wake func() // called when the turn has come

	slots    []*lockFile
	spare    *lockFile // locked, and not yet occupied
	queue    *lockFile
	queueing bool      // a goroutine is blocked on the queue's lock
	turns    chan bool // whether that goroutine got it
	turnAt   time.Time // when this process last took a slot in its turn
	checked  time.Time // when it last looked for suspended holders
	extra    int       // slots beyond jobs that stand in for those of suspended holders
}

// noSlot is held by a step that started without the folder.
const noSlot = -1

// A lockFile is a file of the folder.
type lockFile struct {
	fd      int
	index   int
	held    bool
	touched time.Time
}

// open returns nil, and gives the folder up, if the file cannot be opened.
func (b *board) open(name string) *lockFile {
	const flags = unix.O_RDWR | unix.O_CREAT | unix.O_CLOEXEC | unix.O_NOFOLLOW | unix.O_NONBLOCK
	if b.dir == "" {
		return nil
	}
	path := filepath.Join(b.dir, name)
	fd, err := unix.Open(path, flags, 0o666)
	if errors.Is(err, unix.ENOENT) && os.MkdirAll(b.dir, 0o777) == nil {
		fd, err = unix.Open(path, flags, 0o666)
	}
	if err != nil {
		b.dir = ""
		return nil
	}
	return &lockFile{fd: fd}
}

// slot returns the file of a slot, or nil. Slots are asked for in order.
func (b *board) slot(i int) *lockFile {
	if i == len(b.slots) {
		f := b.open("slot-" + strconv.Itoa(i))
		if f == nil {
			return nil
		}
		f.index = i
		b.slots = append(b.slots, f)
	}
	return b.slots[i]
}

// tryLock gives the folder up if its file system has no locks.
func (b *board) tryLock(f *lockFile) bool {
	err := flock(f.fd, unix.LOCK_EX|unix.LOCK_NB)
	if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
		b.dir = ""
	}
	f.held = err == nil
	return f.held
}

func flock(fd, how int) error {
	for {
		if err := unix.Flock(fd, how); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (f *lockFile) unlock() {
	if f != nil && f.held {
		f.held = false
		_ = flock(f.fd, unix.LOCK_UN)
	}
}

// write records the memory that the holder needs, and is its sign of life.
func (f *lockFile) write(memory int64) {
	_, _ = unix.Pwrite(f.fd, binary.LittleEndian.AppendUint64(nil, uint64(memory)), 0)
	f.touched = time.Now()
}

func (f *lockFile) memory() int64 {
	const absurd = 1 << 44 // only a damaged file asks for 16 TiB
	var b [8]byte
	_, _ = unix.Pread(f.fd, b[:], 0)
	if memory := binary.LittleEndian.Uint64(b[:]); memory < absurd {
		return int64(memory)
	}
	return 0
}

func (f *lockFile) stalled() bool {
	var st unix.Stat_t
	return unix.Fstat(f.fd, &st) == nil && time.Since(time.Unix(st.Mtim.Unix())) > stalledAfter
}

// hasTurn reports whether this process may take a slot now. If not, it is in the queue.
func (b *board) hasTurn() bool {
	if b.spare != nil && time.Since(b.turnAt) < turnLength {
		return true
	}
	if b.queue == nil {
		b.queue = b.open("queue")
	}
	b.collectTurn()
	switch {
	case b.dir == "" || b.queue.held:
		return true
	case b.queueing: // a holder that has only just got the lock needs a moment to show life
		return b.queue.stalled() && time.Since(b.queue.touched) > heartbeat/2
	case b.tryLock(b.queue) || b.dir == "":
		return true
	}
	b.queueing, b.queue.touched = true, time.Now()
	b.turns = make(chan bool, 1)
	go func(fd int, turns chan<- bool) {
		turns <- flock(fd, unix.LOCK_EX) == nil
		b.wake()
	}(b.queue.fd, b.turns)
	return false
}

// collectTurn notes it if the wait in the queue has ended.
func (b *board) collectTurn() {
	select {
	case ok := <-b.turns:
		b.queueing, b.queue.held, b.queue.touched = false, ok, time.Time{}
		if !ok {
			b.dir = ""
		}
	default:
	}
}

func (b *board) leaveQueue() {
	if b.queue != nil {
		b.collectTurn()
		b.queue.unlock()
	}
}

// reserve reports whether there is a slot for occupy to take.
func (b *board) reserve() bool {
	if b.spare != nil {
		return true
	}
	for i := 0; i < b.jobs+b.extra && b.dir != ""; i++ {
		if f := b.slot(i); f != nil && !f.held && b.tryLock(f) {
			b.spare = f
			return true
		}
	}
	if time.Since(b.checked) >= slowInterval {
		b.countStalled()
	}
	return b.dir == ""
}

// countStalled adds a slot for each that a suspended process holds.
func (b *board) countStalled() {
	b.checked, b.extra = time.Now(), 0
	for _, f := range b.slots {
		if f.index < b.jobs+b.extra && !f.held && f.stalled() {
			b.extra++
		}
	}
}

// occupy takes the reserved slot, and ends this process's turn.
func (b *board) occupy(memory int64) (slot int) {
	slot = noSlot
	if b.spare != nil {
		b.spare.write(memory)
		slot, b.spare = b.spare.index, nil
	}
	if b.queue != nil && b.queue.held {
		b.turnAt = time.Now()
		b.queue.unlock()
	}
	if b.extra > 0 {
		b.extra, b.checked = 0, time.Time{}
	}
	return slot
}

// free keeps a step's slot as the spare, for the next step of this process.
func (b *board) free(slot int) {
	if slot != noSlot {
		b.spare = b.slots[slot]
		if slot >= b.jobs {
			b.settle() // the holder it stood in for may be back
		}
	}
}

// settle lets go of a slot that no step took, and gives signs of life.
func (b *board) settle() {
	b.spare.unlock()
	b.spare = nil
	for _, f := range b.slots {
		f.beat()
	}
	b.queue.beat()
}

func (f *lockFile) beat() {
	if f != nil && f.held && time.Since(f.touched) >= heartbeat/2 {
		f.write(f.memory())
	}
}

// others returns how many slots other running processes hold, and the memory they reserved.
func (b *board) others() (holders int, reserved int64) {
	for i := 0; i < b.jobs && b.dir != ""; i++ {
		f := b.slot(i)
		switch {
		case f == nil || f.held:
		case b.tryLock(f):
			f.unlock()
		case !f.stalled():
			holders, reserved = holders+1, reserved+f.memory()
		}
	}
	return holders, reserved
}

// close closes the files of a process that holds nothing. A wait in the queue
// cannot be broken off, and its end calls wake.
func (b *board) close() {
	for _, f := range b.slots {
		_ = unix.Close(f.fd)
	}
	b.slots = nil
	if b.queue != nil && !b.queueing {
		_ = unix.Close(b.queue.fd)
		b.queue = nil
	}
}
