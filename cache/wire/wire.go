// Package wire is what warpcc and its companion, warpcc-remote, say to each
// other. The companion holds every network client; warpcc starts it at first
// use and talks to it over a Unix socket.
//
// Rules:
//   - warpcc links this package, so it links no other module and not net, and
//     builds nothing at init.
//   - Content never crosses the socket. Both sides open the same cache folder.
//   - There is one companion for each user, Config and set of credentials.
//   - No call waits longer than Patience for a sign of life.
package wire

import (
	"errors"
	"time"
)

// Patience is how long a compile waits for a companion that shows no sign of life.
const Patience = 3 * time.Second

// ErrMiss reports that the shared cache is well and has no such entry.
var ErrMiss = errors.New("not in the shared cache")

// Config says which servers a companion uses, and for which local cache.
type Config struct {
	Dir      string   // the local cache
	MaxSize  int64    // its size limit in bytes
	Remote   string   // URL of the shared cache, or empty
	Executor string   // URL of the remote executor, or empty
	Instance string   // Remote Execution API instance name, for both
	Platform []string // the executor's platform properties, as NAME=VALUE
	ReadOnly bool     // never write to the shared cache
}

// An Action is a command that reads nothing but its inputs, and has no variables. It runs in an
// otherwise empty folder, its root, and must write its output. One that exits with 0 may be cached.
type Action struct {
	Args   []string // Args[0] is relative to the root when the program is an input
	Inputs []Input
	Output Output
	// Fresh says that the result of an equal action will not do.
	Fresh bool
}

// An Input is a local file that appears in an action's root.
type Input struct {
	Name       string // a plain name
	Path       string // local and absolute
	Executable bool
	// Fleeting says that no other action needs it. Any other is uploaded even if its action is given up.
	Fleeting bool
}

// An Output is the file that an action writes.
type Output struct {
	Name string // in the root
	Path string // local and absolute
}

// Status describes a running companion. Its counts begin when it started.
type Status struct {
	PID             int
	Remote, Uploads Health // the shared cache, as lookups and as uploads find it
	Executor        Health
	Pending         int64 // uploads queued or under way
	Failed          int64 // uploads lost since the last flush
}

// Health describes one server. It is zero for one that is not configured.
type Health struct {
	Fault      string // why the server is not in use now; empty when it is
	LastFault  string // the latest fault, even if it is over
	Faults     int64
	RoundTrips int64
}
