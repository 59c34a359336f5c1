package wire

import "github.com/warpcc/warpcc/cache/coder"

// protocol is part of a companion's name, so that two versions never meet.
const protocol = 4

type verb int

const (
	verbFetch verb = iota
	verbUpload
	verbExecute
	verbStatus
	verbFlush
)

type request struct {
	verb   verb
	call   int64 // the same in all requests of one Client
	key    [32]byte
	record []byte
	action Action

	delayed func(bool) // hears each sign of life; it is not sent
}

type verdict int

const (
	verdictDone verdict = iota
	verdictMiss
	verdictFault
	verdictWorking // a sign of life; another reply follows
	verdictDelayed // the same, of an action that is delayed
)

type reply struct {
	verdict verdict
	fault   string
	record  []byte
	status  Status
}

func (r *request) Code(c *coder.Coder) {
	coder.Number(c, &r.verb)
	coder.Number(c, &r.call)
	key := r.key[:]
	coder.Text(c, &key)
	copy(r.key[:], key)
	coder.Text(c, &r.record)
	coder.List(c, &r.action.Args, coder.Text)
	coder.List(c, &r.action.Inputs, func(c *coder.Coder, in *Input) {
		coder.Text(c, &in.Name)
		coder.Text(c, &in.Path)
		coder.Flag(c, &in.Executable)
		coder.Flag(c, &in.Fleeting)
	})
	coder.Text(c, &r.action.Output.Name)
	coder.Text(c, &r.action.Output.Path)
	coder.Flag(c, &r.action.Fresh)
}

func (r *reply) Code(c *coder.Coder) {
	coder.Number(c, &r.verdict)
	coder.Text(c, &r.fault)
	coder.Text(c, &r.record)
	coder.Number(c, &r.status.PID)
	coder.Number(c, &r.status.Pending)
	coder.Number(c, &r.status.Failed)
	for _, h := range [...]*Health{&r.status.Remote, &r.status.Uploads, &r.status.Executor} {
		coder.Text(c, &h.Fault)
		coder.Text(c, &h.LastFault)
		coder.Number(c, &h.Faults)
		coder.Number(c, &h.RoundTrips)
	}
}

// Code implements [coder.Message].
func (cfg *Config) Code(c *coder.Coder) {
	coder.Text(c, &cfg.Dir)
	coder.Number(c, &cfg.MaxSize)
	coder.Text(c, &cfg.Remote)
	coder.Text(c, &cfg.Executor)
	coder.Text(c, &cfg.Instance)
	coder.List(c, &cfg.Platform, coder.Text)
	coder.Flag(c, &cfg.ReadOnly)
}
