package slots

import (
	"encoding/binary"
	"errors"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/owner"
)

// A board is one process's view of the slot folder.
//
// Slot N is held by locking the file "slot-N", in which the holder writes
// its [note]. The lock on the file "queue" is the turn to take a
// slot: the kernel keeps those who wait for it in order, and only its holder
// polls. Holders write the time into their files as a sign of life, so that a
// suspended build does not hold up the others for ever. An mtime would not do,
// as it may be that of a server's clock.
type board struct {
	dir  string // "" once the folder has failed, after which every wish is granted
	jobs int
	wake func() // called when the turn has come
	// readOnly says that dir only names the board, and polls that no thread may be spent on waiting in the queue.
	readOnly, polls bool

	slots    []*lockFile
	spare    *lockFile // locked, and not yet occupied
	queue    *lockFile
	queueing bool      // a goroutine is blocked on the queue's lock
	turns    chan bool // whether that goroutine got it
	turnAt   time.Time // when this process last took a slot in its turn
	checked  time.Time // when it last looked for suspended holders
	extra    int       // slots beyond jobs that stand in for those of suspended holders
}

const (
	queueFile   = "queue"
	peaksFile   = "peaks"
	slotPrefix  = "slot-"
	claimPrefix = "claim-"
)

// noSlot is held by a step that started without the folder.
const noSlot = -1

// A lockFile is a file of the folder.
type lockFile struct {
	fd      int
	index   int
	held    bool
	touched time.Time
}

// locate turns dir, which all hosts may share, into the folder of this host's slots.
func (b *board) locate() {
	if b.dir == "" {
		return
	}
	root := b.dir
	b.dir = sharedFolder(root)
	if b.readOnly {
		b.dir = ""
	}
	if b.queue = b.open(queueFile); b.queue == nil || lock(b.queue.fd, unix.F_OFD_GETLK, unix.F_WRLCK) != nil {
		b.close()
		b.dir = memoryFolder(root)
	}
}

// open returns nil, and gives the folder up, if the file cannot be opened.
func (b *board) open(name string) *lockFile {
	const flags = unix.O_RDWR
	if b.dir == "" {
		return nil
	}
	path := filepath.Join(b.dir, name)
	fd, err := owner.Create(path, flags)
	if errors.Is(err, unix.ENOENT) && makeFolder(b.dir) == nil {
		fd, err = owner.Create(path, flags)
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
		f := b.open(slotPrefix + strconv.Itoa(i))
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
	err := lock(f.fd, unix.F_OFD_SETLK, unix.F_WRLCK)
	if err != nil && !errors.Is(err, unix.EWOULDBLOCK) {
		b.dir = ""
	}
	if f.held = err == nil; f.held {
		f.write(note{}) // or it would look like its last holder
	}
	return f.held
}

// lock acts on a lock of a whole file that belongs to the descriptor. Unlike an flock, it can be asked about.
func lock(fd, command int, kind int16) error {
	for {
		if err := unix.FcntlFlock(uintptr(fd), command, &unix.Flock_t{Type: kind}); !errors.Is(err, unix.EINTR) {
			return err
		}
	}
}

func (f *lockFile) unlock() {
	if f != nil && f.held {
		f.held = false
		_ = lock(f.fd, unix.F_OFD_SETLK, unix.F_UNLCK)
	}
}

// absurd is more memory than any step needs: 16 TiB.
const absurd = 1 << 44

// A note tells other processes of a running step.
type note struct {
	Need    int64  // its expected peak
	Alive   int64  // the Unix time of the last sign of life
	Held    int64  // what it has now
	Started int64  // in Unix nanoseconds, or 0 if it cannot give way
	Group   uint64 // of its room
	Kind    uint64
}

// write is also the holder's sign of life.
func (f *lockFile) write(n note) {
	f.touched = time.Now()
	n.Alive = f.touched.Unix()
	data, _ := binary.Append(nil, binary.LittleEndian, n)
	_, _ = unix.Pwrite(f.fd, data, 0)
}

// read returns what write recorded. Before that, the sign of life is when the file was made.
func (f *lockFile) read() (n note) {
	var data [48]byte
	size, _ := unix.Pread(f.fd, data[:], 0)
	if _, _ = binary.Decode(data[:], binary.LittleEndian, &n); size < 16 || uint64(n.Need|n.Held) >= absurd {
		var st unix.Stat_t
		_ = unix.Fstat(f.fd, &st)
		return note{Alive: st.Mtim.Sec}
	}
	return n
}

func (f *lockFile) stalled() bool {
	return time.Since(time.Unix(f.read().Alive, 0)).Abs() > stalledAfter
}

// isTaken reports whether another descriptor holds the lock.
func (f *lockFile) isTaken() bool {
	question := unix.Flock_t{Type: unix.F_WRLCK}
	return unix.FcntlFlock(uintptr(f.fd), unix.F_OFD_GETLK, &question) == nil && question.Type != unix.F_UNLCK
}

// hasTurn reports whether this process may take a slot now. If not, it is in the queue.
func (b *board) hasTurn() bool {
	if b.spare != nil && time.Since(b.turnAt) < turnLength {
		return true
	}
	if b.queue == nil {
		b.queue = b.open(queueFile)
	}
	b.collectTurn()
	switch {
	case b.dir == "" || b.queue.held:
		return true
	case b.queueing: // a holder that has only just got the lock needs a moment to show life
		return b.queue.stalled() && time.Since(b.queue.touched) > heartbeat/2
	case b.tryLock(b.queue) || b.dir == "":
		return true
	case b.polls:
		return b.queue.stalled()
	}
	b.queueing, b.queue.touched = true, time.Now()
	b.turns = make(chan bool, 1)
	go func(fd int, turns chan<- bool) {
		turns <- lock(fd, unix.F_OFD_SETLKW, unix.F_WRLCK) == nil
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
func (b *board) occupy(n note) (slot int) {
	slot = noSlot
	if b.spare != nil {
		b.spare.write(n)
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
		f.write(f.read())
	}
}

// others returns the notes of the steps that other running processes have.
func (b *board) others() (notes []note) {
	// A process with more jobs has more slots.
	for i := 0; b.dir != "" && (i < max(b.jobs, len(b.slots)) || unix.Access(filepath.Join(b.dir, slotPrefix+strconv.Itoa(i)), unix.F_OK) == nil); i++ {
		if f := b.slot(i); f != nil && !f.held && f.isTaken() && !f.stalled() {
			notes = append(notes, f.read())
		}
	}
	return notes
}

// usual returns the peak that steps of a kind have lately had on this machine, after taking in a new one unless that is 0.
// It follows a rise at once, and a fall by halves.
func (b *board) usual(kind uint64, peak int64) (usual int64) {
	const kinds = 251 // two that share a place only blur an estimate
	f := b.open(peaksFile)
	if f == nil {
		return peak
	}
	defer unix.Close(f.fd)
	var data [8]byte
	place := int64(kind%kinds) * int64(len(data))
	_, _ = unix.Pread(f.fd, data[:], place)
	if usual = int64(binary.LittleEndian.Uint64(data[:]) % absurd); peak > 0 {
		usual = max(peak, (usual+peak)/2)
		_, _ = unix.Pwrite(f.fd, binary.LittleEndian.AppendUint64(nil, uint64(usual)), place)
	}
	return usual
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
