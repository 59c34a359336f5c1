package remote

import (
	"context"
	"errors"
	"io"
	"sync/atomic"
	"time"
)

// A meter is how an exchange tells its guard that it is getting on. It travels
// in the context, through the client libraries.
type meter struct {
	alarm    *time.Timer
	patience time.Duration
	trips    *atomic.Int64
	bytes    atomic.Int64
}

type meterKey struct{}

func meterOf(ctx context.Context) *meter { return ctx.Value(meterKey{}).(*meter) }

func (m *meter) progress() { m.alarm.Reset(m.patience) }

// roundTrip counts a request that is about to be sent.
func (m *meter) roundTrip() {
	m.trips.Add(1)
	m.progress()
}

func (m *meter) moved(n int) {
	if m.bytes.Add(int64(n)) >= stride {
		m.bytes.Store(0)
		m.progress()
	}
}

// A download meters a server's stream, and keeps the error that broke it off.
type download struct {
	r     io.Reader
	meter *meter
	tell  func(n int) // hears of each read, unless it is nil
	err   error
}

func (d *download) Read(p []byte) (int, error) {
	n, err := d.r.Read(p)
	d.meter.moved(n)
	if d.tell != nil {
		d.tell(n)
	}
	if err != nil && !errors.Is(err, io.EOF) {
		d.err = err
	}
	return n, err
}

// metered returns size bytes of r for an upload, whose reads count as progress.
func metered(ctx context.Context, r io.ReaderAt, size int64) *io.SectionReader {
	return io.NewSectionReader(meteredSource{r, meterOf(ctx)}, 0, size)
}

type meteredSource struct {
	r     io.ReaderAt
	meter *meter
}

func (s meteredSource) ReadAt(p []byte, offset int64) (int, error) {
	n, err := s.r.ReadAt(p, offset)
	s.meter.moved(n)
	return n, err
}
