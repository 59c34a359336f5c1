package slots

import (
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/unix"
)

// A jobserver is this process's account with a GNU make jobserver. The process
// was started with one implicit token, and reads a byte from a pipe for each
// further step. The zero value stands for no jobserver, and binds nothing.
type jobserver struct {
	bound    bool
	fd       int    // negative if the pipe is of no use, which leaves the implicit token
	tokens   []byte // make wants the very same bytes back
	wake     func() // called when a token may be there
	watching *atomic.Bool
}

func joinJobserver(makeflags string, wake func()) jobserver {
	path := jobserverPath(jobserverAuth(makeflags))
	if path == "" {
		return jobserver{}
	}
	// Opening the pipe anew keeps O_NONBLOCK away from make's own descriptors.
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		fd = -1
	}
	return jobserver{bound: true, fd: fd, wake: wake, watching: new(atomic.Bool)}
}

// jobserverAuth returns the value of the last jobserver option in MAKEFLAGS.
func jobserverAuth(makeflags string) (auth string) {
	for _, word := range splitMakeflags(makeflags) {
		name, value, _ := strings.Cut(word, "=")
		switch name {
		case "--": // variables follow
			return auth
		case "--jobserver-auth", "--jobserver-fds":
			auth = value
		}
	}
	return auth
}

// splitMakeflags splits at the spaces that no backslash protects.
func splitMakeflags(s string) []string {
	var words []string
	var word []byte
	for i := 0; i < len(s); i++ {
		switch {
		case s[i] == ' ':
			words, word = append(words, string(word)), word[:0]
			continue
		case s[i] == '\\' && i+1 < len(s):
			i++
		}
		word = append(word, s[i])
	}
	return append(words, string(word))
}

// jobserverPath returns a path to the jobserver's pipe, or "" if there is none.
// Make names its descriptors even to commands for which it closes them, and by
// now those numbers may belong to anything.
func jobserverPath(auth string) string {
	if path, ok := strings.CutPrefix(auth, "fifo:"); ok {
		var st unix.Stat_t
		if unix.Stat(path, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFIFO {
			return ""
		}
		return path
	}
	r, w, _ := strings.Cut(auth, ",")
	readEnd, readable := inheritedPipe(r, unix.O_WRONLY)
	writeEnd, writable := inheritedPipe(w, unix.O_RDONLY)
	if !readable || !writable || readEnd != writeEnd {
		return ""
	}
	return "/proc/self/fd/" + r
}

// inheritedPipe identifies the pipe that a descriptor is an end of. A descriptor
// that closes on exec was opened by this process.
func inheritedPipe(number string, wrongMode int) (id [2]uint64, ok bool) {
	fd, err := strconv.Atoi(number)
	var st unix.Stat_t
	if err != nil || fd <= unix.Stderr || unix.Fstat(fd, &st) != nil || st.Mode&unix.S_IFMT != unix.S_IFIFO {
		return id, false
	}
	flags, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0)
	mode, _ := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	return [2]uint64{st.Dev, st.Ino}, flags&unix.FD_CLOEXEC == 0 && mode&unix.O_ACCMODE != wrongMode
}

// reach reports whether there are tokens for this many steps, taking one if it
// can. If not, wake is called when it is worth asking again.
func (j *jobserver) reach(steps int) bool {
	if !j.bound || 1+len(j.tokens) >= steps {
		return true
	}
	if j.fd < 0 {
		return false
	}
	var token [1]byte
	if n, _ := unix.Read(j.fd, token[:]); n == 1 {
		j.tokens = append(j.tokens, token[0])
		return true
	}
	if j.watching.CompareAndSwap(false, true) {
		go j.watch()
	}
	return false
}

// watch waits for a token without taking it, so that none is lost at exit.
func (j *jobserver) watch() {
	_, _ = unix.Poll([]unix.PollFd{{Fd: int32(j.fd), Events: unix.POLLIN}}, int(heartbeat.Milliseconds()))
	j.watching.Store(false)
	j.wake()
}

// keep gives back the tokens that this many steps do not need.
func (j *jobserver) keep(steps int) {
	if needed := max(steps-1, 0); len(j.tokens) > needed {
		// The pipe has room for what came out of it, so the write is whole and does not wait.
		_, _ = unix.Write(j.fd, j.tokens[needed:])
		j.tokens = j.tokens[:needed]
	}
}
