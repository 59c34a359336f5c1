package warm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache/private"
)

// What a home holds. An entry is a folder in parked or headers.
const (
	notes    = "notes/"
	changed  = "changed/"
	parked   = "parked/"
	headers  = "headers/"
	building = "building/" // a folder for each header that has been ordered
	trouble  = "trouble"   // why a step was last not warmed

	statusFile        = "/status"
	socketFile        = "/socket"
	circumstancesFile = "/circumstances"
)

// forgotten is the age at which notes and unused headers are removed.
const forgotten = 7 * 24 * time.Hour

// A home is the open folder that holds one user's warm state for one cache.
type home struct{ private.Folder }

func openHome(cacheDir string) (home, error) {
	folder, err := private.Open(homePath(cacheDir))
	return home{folder}, err
}

func makeHome(cacheDir string) (home, error) {
	folder, err := private.Make(homePath(cacheDir))
	if err != nil {
		return home{}, err
	}
	for _, name := range []string{notes, changed, parked, headers, building} {
		_ = os.Mkdir(folder.Path(name), 0o700)
	}
	return home{folder}, nil
}

func homePath(cacheDir string) string {
	return filepath.Join(cacheDir, "warm-"+strconv.Itoa(os.Geteuid()))
}

// save replaces a file in one step.
func (h home) save(name string, value any) error {
	data, err := json.Marshal(value)
	temporary := h.Path(fmt.Sprint(name, ".", os.Getpid()))
	defer os.Remove(temporary)
	if err = cmp.Or(err, os.WriteFile(temporary, data, 0o600)); err != nil {
		return err
	}
	return os.Rename(temporary, h.Path(name))
}

// never is the age of a file that cannot be loaded.
const never = time.Duration(math.MaxInt64)

func (h home) load(name string, value any) (age time.Duration) {
	data, _ := os.ReadFile(h.Path(name))
	info, err := os.Stat(h.Path(name))
	if err != nil || json.Unmarshal(data, value) != nil {
		return never
	}
	return time.Since(info.ModTime())
}

// expire removes what is older than age from a folder, and counts the rest.
func (h home) expire(folder string, age time.Duration) (left int) {
	entries, _ := os.ReadDir(h.Path(folder))
	for _, entry := range entries {
		if info, err := entry.Info(); err == nil && time.Since(info.ModTime()) > age {
			_ = os.RemoveAll(h.Path(folder + entry.Name()))
		} else {
			left++
		}
	}
	return left
}

// lock takes a folder for this process until it closes the file. how is as for flock.
func (h home) lock(folder string, how int) (*os.File, error) {
	f, err := os.Open(h.Path(folder))
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(f.Fd()), how); err != nil {
		_ = f.Close()
		return nil, fmt.Errorf("locking %s: %w", folder, err)
	}
	return f, nil
}

// watch returns a function that reports whether name is still the file that it is now.
func (h home) watch(name string) (unchanged func() bool) {
	_, err := os.Stat(h.Path(name))
	was := stamp(h.Path(name))
	return func() bool { return err == nil && stamp(h.Path(name)) == was }
}

func (h home) complain(source, label string, cause error) {
	_ = h.save(trouble, fmt.Sprintf("%s of %s: %v", label, source, cause))
}

// An Entry is a parked tool or a precompiled header.
type Entry struct {
	Source  string    `json:"source"`
	Step    string    `json:"step"`
	Size    int64     `json:"size_bytes"` // in memory, or on disk
	SavedMS int64     `json:"saved_ms"`   // processor time
	LastUse time.Time `json:"last_use"`
	name    string
}

// entries lists parked or headers, the least recently used first.
func (h home) entries(folder string) []Entry {
	list := []Entry{}
	found, _ := os.ReadDir(h.Path(folder))
	for _, f := range found {
		e := Entry{name: folder + f.Name()}
		if h.load(e.name+statusFile, &e) != never && e.Size > 0 && (folder == headers || h.isKept(e.name)) {
			list = append(list, e)
		}
	}
	slices.SortFunc(list, func(a, b Entry) int { return a.LastUse.Compare(b.LastUse) })
	return list
}

// makeRoom evicts the least recently used entries until e fits, or none if that is in vain.
// Those in use stay. So do the other steps of e's source, or a budget that holds only
// one of them would have each evict the other at every edit.
func (h home) makeRoom(folder string, e Entry, budget int64) error {
	others := slices.DeleteFunc(h.entries(folder), func(o Entry) bool { return o.name == e.name })
	need := e.Size
	for _, o := range others {
		need += o.Size
	}
	var victims []string
	for _, o := range others {
		if need <= budget || o.Source == e.Source && o.Step != e.Step {
			continue
		}
		if unused, err := h.lock(o.name, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			defer unused.Close()
			victims, need = append(victims, o.name), need-o.Size
		}
	}
	if need > budget {
		return fmt.Errorf("its %d MiB do not fit into the %d MiB of the setting warm", e.Size>>20, budget>>20)
	}
	for _, name := range victims {
		h.remove(name)
	}
	return nil
}

// trim evicts the least recently used entries that are not in use, until the rest fit a budget that may have been lowered.
func (h home) trim(budget int64) {
	for _, folder := range []string{parked, headers} {
		var size int64
		for _, e := range slices.Backward(h.entries(folder)) {
			if size+e.Size <= budget {
				size += e.Size
			} else if unused, err := h.lock(e.name, unix.LOCK_EX|unix.LOCK_NB); err == nil {
				h.remove(e.name)
				_ = unused.Close()
			}
		}
	}
}

// remove takes an entry away, and waits a while for its keeper to end.
func (h home) remove(name string) {
	conn, err := h.connect(name)
	_ = os.RemoveAll(h.Path(name))
	if err == nil {
		awaitTurn(conn, patience)
	}
}

// A Status is what is warm for one user and one cache.
type Status struct {
	Parked  []Entry `json:"parked"`
	Headers []Entry `json:"headers"`
	// Trouble says why a step was not warmed, if that happened within Idle.
	Trouble string `json:"trouble,omitempty"`
}

// Look returns the status, and changes nothing.
func Look(cacheDir string) Status {
	s := Status{Parked: []Entry{}, Headers: []Entry{}}
	h, err := openHome(cacheDir)
	if err != nil {
		if !errors.Is(err, os.ErrNotExist) {
			s.Trouble = err.Error()
		}
		return s
	}
	defer h.Close()
	if h.load(trouble, &s.Trouble) > Idle {
		s.Trouble = ""
	}
	s.Parked, s.Headers = h.entries(parked), h.entries(headers)
	return s
}

// Stop ends all keepers and builders, and removes the headers. A step that is running finishes first.
func Stop(cacheDir string) error {
	h, err := openHome(cacheDir)
	if errors.Is(err, os.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer h.Close()
	for _, folder := range []string{parked, building, headers} {
		found, _ := os.ReadDir(h.Path(folder))
		for _, f := range found {
			h.remove(folder + f.Name())
		}
	}
	if builder, err := h.lock(building, unix.LOCK_SH); err == nil { // it ends within a round
		_ = builder.Close()
	}
	return nil
}

// Evict ends the parked tool that was used longest ago and is not in use, and reports whether there was one.
func Evict(cacheDir string) bool {
	h, err := openHome(cacheDir)
	if err != nil {
		return false
	}
	defer h.Close()
	for _, e := range h.entries(parked) {
		if unused, err := h.lock(e.name, unix.LOCK_EX|unix.LOCK_NB); err == nil {
			defer unused.Close()
			h.remove(e.name)
			return true
		}
	}
	return false
}
