package wire

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/warpcc/warpcc/cache/coder"
	"github.com/warpcc/warpcc/cache/private"
)

func samples() [][2]coder.Message {
	return [][2]coder.Message{
		{&request{verb: verbExecute, call: 1 << 60, key: [32]byte{31: 1}, record: []byte{0}, action: Action{
			Args: []string{"a", ""}, Inputs: []Input{{"é=\n", "/p", true, true}, {}}, Output: Output{"o", "/q"}, Fresh: true,
		}}, new(request)},
		{&reply{verdictFault, "f", []byte("r"),
			Status{1, Health{"a", "b", 2, 3}, Health{"c", "d", 4, 5}, Health{"e", "f", 8, 9}, 6, 7}}, new(reply)},
		{&Config{"d", 1 << 40, "r", "e", "i", []string{"p=q"}, true}, new(Config)},
	}
}

func TestCodec(t *testing.T) {
	for _, pair := range samples() {
		data := coder.Frame(pair[0])
		require.NoError(t, coder.Receive(bytes.NewReader(data), pair[1]))
		assert.Equal(t, pair[0], pair[1])
		for n := range data {
			require.Error(t, coder.Receive(bytes.NewReader(data[:n]), pair[1]))
		}
	}
	assert.ErrorIs(t, coder.Receive(bytes.NewReader([]byte{255, 255, 255, 255}), new(reply)), coder.ErrMalformed)
}

func FuzzReceive(f *testing.F) {
	for _, pair := range samples() {
		f.Add(coder.Frame(pair[0]))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		var first, second request
		if coder.Receive(bytes.NewReader(data), &first) == nil {
			require.NoError(t, coder.Receive(bytes.NewReader(coder.Frame(&first)), &second))
			assert.Equal(t, first, second)
		}
	})
}

func TestCompanionName(t *testing.T) {
	cfg := Config{Dir: "/a", Remote: "redis://:one@host"}
	name := companionName(cfg)
	t.Setenv("MAKEFLAGS", "-j3")
	assert.Equal(t, name, companionName(Config{Dir: "/a/../a", Remote: cfg.Remote}))
	assert.NotEqual(t, name, companionName(Config{Remote: "redis://:two@host"}))
	t.Setenv("AWS_SESSION_TOKEN", "renewed")
	assert.NotEqual(t, name, companionName(cfg))
}

// A laggard is late with a Fetch, keeps an action waiting for ever, and loses its uploads.
type laggard struct {
	Handler
	busy      atomic.Bool
	abandoned chan struct{}
}

func (l *laggard) Fetch(context.Context, [32]byte) ([]byte, error) {
	time.Sleep(Patience + pulse)
	return []byte("late"), nil
}

func (l *laggard) Execute(ctx context.Context, _ Action, delayed func(bool)) error {
	delayed(true)
	<-ctx.Done()
	close(l.abandoned)
	return ctx.Err()
}

func (l *laggard) Flush(context.Context) error { return errors.New("2 uploads failed") }
func (l *laggard) Busy() bool                  { return l.busy.Load() }

// serve runs a companion in this process, and returns its client and its end.
func serve(t *testing.T, handler Handler, life time.Duration) (*Client, <-chan error) {
	c := NewClient(Config{Dir: t.TempDir(), Remote: "file:///unused"})
	t.Cleanup(c.Close)
	h, err := private.Make(homePath(c.cfg.Dir))
	require.NoError(t, err)
	defer h.Close()
	listener, err := h.Listen(c.name() + socketExt)
	require.NoError(t, err)
	ended := make(chan error, 1)
	s := server{handler: handler, base: filepath.Join(h.Name(), c.name())}
	go func() { ended <- s.run(listener, life) }()
	return c, ended
}

func TestClientWaitsForACompanionThatWorks(t *testing.T) {
	t.Parallel()
	c, _ := serve(t, new(laggard), time.Hour)
	record, err := c.Fetch(t.Context(), [32]byte{})
	require.NoError(t, err)
	assert.Equal(t, "late", string(record))
}

func TestCallerHearsOfADelayAndLeaves(t *testing.T) {
	t.Parallel()
	l := &laggard{abandoned: make(chan struct{})}
	c, _ := serve(t, l, time.Hour)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	require.ErrorIs(t, c.Execute(ctx, Action{}, func(isDelayed bool) {
		if isDelayed {
			cancel()
		}
	}), context.Canceled)
	<-l.abandoned
	assert.NoError(t, c.broken, "a caller that leaves is not the companion's fault")
}

func TestIdleCompanionExitsAndLeavesItsReport(t *testing.T) {
	t.Parallel()
	l := new(laggard)
	l.busy.Store(true)
	c, ended := serve(t, l, pulse/2)
	select {
	case <-ended:
		t.Fatal("it exited with uploads pending")
	case <-time.After(4 * pulse):
	}
	l.busy.Store(false)
	require.NoError(t, <-ended)
	require.EqualError(t, Flush(t.Context(), c.cfg.Dir), "2 uploads failed")
	require.NoError(t, Flush(t.Context(), c.cfg.Dir))
}

func TestOpenHomeIsRefused(t *testing.T) {
	dir := t.TempDir()
	require.NoError(t, os.MkdirAll(homePath(dir), 0o700))
	require.NoError(t, os.Chmod(homePath(dir), 0o755))
	_, err := NewClient(Config{Dir: dir}).Status(t.Context())
	require.ErrorContains(t, err, "not private")
}
