// Package journal is the note that each call leaves in the cache, from which explain, trace and report
// work, and the names of the reasons for passing through. An event names facts by digest, so that
// writing one costs a hit next to nothing and the comparing is left to whoever asks.
package journal

import (
	"cmp"
	"encoding/json"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
)

// Outcome is how a call, or one of its steps, got its result.
type Outcome string

// The outcomes of a call.
const (
	Hit         Outcome = "hit"
	Partial     Outcome = "partial" // some steps were reused
	Miss        Outcome = "miss"
	Passthrough Outcome = "passthrough"
)

// The outcomes of a step.
const (
	Ran         Outcome = "ran"
	Reused      Outcome = "reused"
	Fingerprint Outcome = "fingerprint" // the front end ran and the back end was reused
	Resumed     Outcome = "resumed"     // it ran from the end of the headers that had not changed
	Executed    Outcome = "remote"      // it ran on the remote executor
)

// Refused starts an event's Refusal.
const Refused = "a shortcut does not apply"

// RanHere follows the name of a step in a cause that tells why the executor did not run it. KeptWaiting is one such reason.
const (
	RanHere     = " ran here:"
	KeptWaiting = "the executor kept it waiting"
)

// An Event is one call.
type Event struct {
	Start   int64         `json:"start"` // nanoseconds since 1970
	Took    time.Duration `json:"took"`
	Saved   time.Duration `json:"saved,omitempty"` // processor time
	Own     time.Duration `json:"own,omitempty"`   // warpcc's processor time, if it has started a process
	Run     string        `json:"run,omitempty"`   // is the same for all calls of one "warpcc run"
	Jobs    int           `json:"jobs,omitempty"`  // the setting, if it has started a process
	Dir     string        `json:"dir"`
	Outputs []string      `json:"outputs,omitempty"`
	Outcome Outcome       `json:"outcome"`
	// Reason is why a call passed through. Detail is the cause of that, or why a
	// result was not stored.
	Reason string `json:"reason,omitempty"`
	Detail string `json:"detail,omitempty"`
	// Refusal says why a plain step stood in for a shortcut, if one did.
	Refusal string `json:"refusal,omitempty"`
	// Causes say why steps ran, and what switched a shortcut off.
	Causes []string `json:"causes,omitempty"`
	// Moved is set if steps ran only because their code holds another path than it did elsewhere.
	Moved *Paths `json:"moved,omitempty"`
	// Request and Facts are the digests, in hexadecimal, of two blobs of facts:
	// those in the result's key, and those that the compile discovered.
	Request string `json:"request,omitempty"`
	Facts   string `json:"facts,omitempty"`
	// Object starts the digest of the first output.
	Object string `json:"object,omitempty"`
	Shared bool   `json:"shared,omitempty"` // the result came from the shared cache
	Links  bool   `json:"links,omitempty"`  // the call ends in the host linker, so only its steps are stored
	Host   bool   `json:"host,omitempty"`   // plain C, C++ or assembler
	Warm   bool   `json:"warm,omitempty"`   // the setting was on
	Placed bool   `json:"placed,omitempty"` // its options put the paths of files into the result, as -g does
	Steps  []Step `json:"steps,omitempty"`
}

// Paths are those of one file in two builds.
type Paths struct {
	Old string `json:"old"`
	New string `json:"new"`
}

// Output returns the call's first, or "".
func (e Event) Output() string {
	if len(e.Outputs) == 0 {
		return ""
	}
	return e.Outputs[0]
}

// Path returns the full path of a file that the call names.
func (e Event) Path(file string) string {
	if filepath.IsAbs(file) {
		return filepath.Clean(file)
	}
	return filepath.Join(e.Dir, file)
}

// A Step is one step of a call.
type Step struct {
	Kind    string        `json:"kind"`
	Arch    string        `json:"arch,omitempty"`
	Outcome Outcome       `json:"outcome"`
	Start   int64         `json:"start"`
	Took    time.Duration `json:"took"`
	CPU     time.Duration `json:"cpu,omitempty"`
	Saved   time.Duration `json:"saved,omitempty"` // processor time
	// After holds the steps that it has waited for, each as its distance back in the event's list.
	After []int `json:"after,omitempty"`
	// Memory is its peak, Waited how long it lacked only memory, and Restarts how often it was ended for lack of that.
	Memory   int64         `json:"memory,omitempty"`
	Waited   time.Duration `json:"waited,omitempty"`
	Restarts int           `json:"restarts,omitempty"`
	// Aside marks a process that is no step of the plan, such as a dry run. explain leaves it out.
	Aside bool `json:"aside,omitempty"`
}

// String names the step for people: its kind, and its architecture if it has one.
func (s Step) String() string { return strings.TrimSpace(s.Kind + " " + s.Arch) }

// WasReused reports whether the step's outputs came from a cache.
func (s Step) WasReused() bool { return s.Outcome == Reused || s.Outcome == Fingerprint }

// Spent returns the processor time that the step has cost. The wall time stands in where none was noted.
func (s Step) Spent() time.Duration { return cmp.Or(s.CPU, s.Took) }

// Write adds an event to the journal, and to the notes of the builds around the call.
func Write(store *cache.Cache, e Event, notes []string) {
	if len(notes) > 0 {
		e.Run = strings.TrimPrefix(filepath.Base(notes[len(notes)-1]), NotesPrefix)
	}
	if line, err := json.Marshal(e); err == nil {
		store.Log(line)
		note(line, notes)
	}
}

// NotesVariable lists the files in which the builds around a call collect their own
// events. The journal would not do: builds share it, and a read-only cache has none.
const NotesVariable = "WARPCC_NOTES"

// NotesPrefix starts the name of such a file. The outermost build's is the last.
const NotesPrefix = "warpcc-notes-"

// note appends a line to each file of notes. One that is gone belongs to a build that has ended.
func note(line []byte, files []string) {
	for _, path := range files {
		if fd, err := unix.Open(path, unix.O_WRONLY|unix.O_APPEND|unix.O_CLOEXEC, 0); err == nil {
			_, _ = unix.Write(fd, append(line, '\n')) // a lost note only shortens a summary
			_ = unix.Close(fd)
		}
	}
}
