package main

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

// A moment waits for a point in the life of a call, or for its end.
type moment func(done <-chan struct{})

func after(delay time.Duration) moment {
	return func(done <-chan struct{}) {
		select {
		case <-done:
		case <-time.After(delay):
		}
	}
}

// atEvent is the moment of the nth such change to the cache's entries or to the
// outputs. Storing and trimming are too short to be hit by the clock.
func (s *site) atEvent(mask uint32, n int) moment {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	require.NoError(s.t, err)
	events := os.NewFile(uintptr(fd), "inotify")
	folders, err := filepath.Glob(s.cache + "/store-v*/?")
	require.NoError(s.t, err)
	for _, folder := range append(folders, s.dir) {
		_, err := unix.InotifyAddWatch(fd, folder, mask)
		require.NoError(s.t, err)
	}
	return func(done <-chan struct{}) {
		go func() {
			<-done
			_ = events.Close()
		}()
		buffer := make([]byte, 4096)
		for n > 0 {
			size, err := events.Read(buffer)
			if err != nil {
				return
			}
			for at := 0; at < size; n-- {
				at += unix.SizeofInotifyEvent + int(binary.NativeEndian.Uint32(buffer[at+unix.SizeofInotifyEvent-4:]))
			}
		}
	}
}

// overfill adds entries, so that the next call which stores anything must trim.
func (s *site) overfill(entries int) {
	store := cache.Open(s.cache, cache.Options{MaxSize: 1 << 40})
	for i := range entries {
		require.NoError(s.t, store.Put(cache.NewHasher("filler").String("number", strconv.Itoa(i)).Key(), cache.Record{}))
	}
	require.NoError(s.t, store.Close())
}

// interrupt sends a signal to a compile, and reports whether that came in time.
func (s *site) interrupt(u unit, signal syscall.Signal, at moment) (landed bool) {
	require.NoError(s.t, os.RemoveAll(u.got))
	cmd := s.command(u.argv...)
	done := s.inBackground(cmd)
	at(done)
	_ = cmd.Process.Signal(signal) // it may have ended
	<-done
	s.awaitNoMembers(cmd)
	landed = endedBy(cmd, signal)
	require.True(s.t, landed || cmd.ProcessState.Success(), cmd.ProcessState)
	if _, err := os.Stat(u.got); err == nil || !landed {
		require.NoError(s.t, compare.Files(u.got, u.want), "an output that is there is whole")
	}
	return landed
}

func (s *site) assertSlotsAreFree() {
	paths, err := filepath.Glob(s.cache + "/slots/*/*")
	require.NoError(s.t, err)
	require.NotEmpty(s.t, paths)
	for _, path := range paths {
		fd, err := unix.Open(path, unix.O_RDONLY|unix.O_CLOEXEC, 0)
		require.NoError(s.t, err)
		lock := unix.Flock_t{Type: unix.F_WRLCK}
		require.NoError(s.t, errors.Join(unix.FcntlFlock(uintptr(fd), unix.F_OFD_GETLK, &lock), unix.Close(fd)))
		assert.EqualValues(s.t, unix.F_UNLCK, lock.Type, path)
	}
}

func TestSignalAtAnyMoment(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		signal syscall.Signal
		times  int
	}{{unix.SIGKILL, sweepSize(9, 200)}, {unix.SIGINT, sweepSize(3, 9)}, {unix.SIGTERM, sweepSize(3, 9)}} {
		t.Run(unix.SignalName(c.signal), func(t *testing.T) {
			t.Parallel()
			s, random := newSite(t, "WARPCC_MAX_SIZE=2MiB"), seeded(t)
			u, start := s.kernelUnit(0), time.Now()
			s.build(u)
			took := time.Since(start)
			for landed, try := 0, 1; landed < c.times; try++ {
				require.Less(t, try, 20+5*c.times, "too few signals come in time")
				u = s.kernelUnit(try)
				var at moment
				switch try % 3 {
				case 0:
					at = after(time.Duration(random.Float64() * float64(took)))
				case 1:
					at = s.atEvent(unix.IN_CREATE|unix.IN_MOVED_TO, 1+random.IntN(30))
				case 2:
					s.overfill(600)
					at = s.atEvent(unix.IN_DELETE, 1+random.IntN(100))
				}
				if s.interrupt(u, c.signal, at) {
					landed++
				}
				if c.signal != unix.SIGKILL {
					s.assertNoTemporaryFiles()
				}
				s.assertSlotsAreFree()
				s.build(u)
				require.Regexp(t, "^(Removed .* gone.\n)?The cache is whole", s.run(s.warpcc, "check"), "no file is half written")
			}
			s.build(u, "env", "WARPCC_RECACHE=1") // only a call that runs steps looks for abandoned folders
			s.assertNoTemporaryFiles()
			assert.Empty(t, s.stats().Passthrough)
		})
	}
}

// A header that is a pipe holds up the preprocessor for ever, and under nvcc
// that is a child of a step.
func TestSignalEndsAllSteps(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"nvcc12", "clang19"} {
		s, c := newSite(t), compilerNamed(t, name)
		s.write("a.cu", "#include \"gate.h\"\n")
		require.NoError(t, unix.Mkfifo(s.path("gate.h"), 0o666))
		for _, signal := range []syscall.Signal{unix.SIGINT, unix.SIGTERM, unix.SIGQUIT} {
			cmd := s.command(s.wrapped(append(lean(c), c.Archs[0], c.Archs[1], "-c", "a.cu")...)...)
			done := s.inBackground(cmd)
			var gate *os.File
			for gate == nil {
				require.False(t, ended(done))
				gate, _ = os.OpenFile(s.path("gate.h"), os.O_WRONLY|unix.O_NONBLOCK, 0) // fails until there is a reader
			}
			entries, err := os.ReadDir(s.tmp)
			require.NoError(t, err)
			require.Len(t, entries, 1)
			info, err := entries[0].Info()
			require.NoError(t, err)
			assert.Equal(t, fs.ModeDir|0o700, info.Mode(), "the scratch folder is private")

			require.NoError(t, cmd.Process.Signal(signal))
			<-done
			assert.True(t, endedBy(cmd, signal) || signal == unix.SIGQUIT && cmd.ProcessState.ExitCode() == 128+int(signal), cmd.ProcessState)
			s.awaitNoMembers(cmd)
			s.assertNoTemporaryFiles()
			assert.NoFileExists(t, s.path("a.o"))
			require.NoError(t, gate.Close())
		}
	}
}

func TestAStepKilledMidwayStoresOnlyItsSecondRun(t *testing.T) {
	t.Parallel()
	// With the toolkit's headers, cicc runs long enough to be found.
	s, c := newSite(t), compilerNamed(t, "nvcc12")
	u := s.unit("a", kernel(1), []string{c.Program, c.Archs[0]})
	var out bytes.Buffer
	cmd := s.command(u.argv...)
	cmd.Stdout, cmd.Stderr = &out, &out
	done := s.inBackground(cmd)
	for !killMember(cmd, "cicc") {
		require.False(t, ended(done), "cicc was not seen")
	}
	<-done
	require.True(t, cmd.ProcessState.Success(), out.String())
	require.NoError(t, compare.Files(u.got, u.want))

	s.build(u)
	assert.EqualValues(t, 1, s.stats().Hits)
	s.assertWhole()
	s.assertNoTemporaryFiles()
}

func killMember(cmd *exec.Cmd, program string) bool {
	for pid, name := range members(cmd) {
		if name == program {
			return unix.Kill(pid, unix.SIGKILL) == nil
		}
	}
	return false
}
