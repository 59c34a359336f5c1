package places

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A Move takes what was made in one place to another of the same shape.
type Move struct {
	// files and debug give the present name for each that the old place had. The second has their folders too.
	files, debug map[string]string
	oldIDs, ids  []string
	left         []string // the folders that have been left, without their last slash
	wraps        bool
}

// Between returns the move from old to now.
func Between(old, now Place) (Move, error) {
	m := Move{files: map[string]string{}, debug: map[string]string{}, oldIDs: old.IDs, ids: now.IDs, wraps: now.Wraps}
	if len(old.Files) != len(now.Files) || len(old.Debug) != len(now.Debug) || len(old.IDs) != len(now.IDs) {
		return m, errors.New("the places differ in shape")
	}
	left := map[[2]string]string{} // the common folder of all names that have moved alike
	note := func(from, to string) {
		if from != to && len(folderOf(from)) > 1 {
			way := wayOf(from, to)
			if left[way] == "" {
				left[way] = from
			}
			left[way] = commonFolder(left[way], from)
		}
	}
	note(old.Dir+"/", now.Dir+"/")
	for _, spell := range []func(string) string{filepath.Clean, func(name string) string { return name }} { // some tools tidy a name
		for i, name := range old.Files {
			from, to := spell(name), spell(now.Files[i])
			m.files[from] = to
			note(from, to)
		}
	}
	for i, from := range old.Debug {
		to := now.Debug[i]
		m.debug[from], m.debug[strings.TrimSuffix(folderOf(from), "/")] = to, strings.TrimSuffix(folderOf(to), "/")
		note(from, to)
	}
	for folder := range maps.Values(left) {
		m.left = append(m.left, strings.TrimRight(folder, "/"))
	}
	m.left = slices.DeleteFunc(slices.Compact(longestFirst(m.left)), func(folder string) bool { return strings.Trim(folder, "./") == "" })
	return m, nil
}

// wayOf drops the parts in which two names end alike, but for the first.
func wayOf(from, to string) [2]string {
	for {
		i, j := strings.LastIndexByte(from, '/'), strings.LastIndexByte(to, '/')
		if i <= 0 || j <= 0 || from[i:] != to[j:] {
			return [2]string{from, to}
		}
		from, to = from[:i], to[:j]
	}
}

// Folders returns what is left of two names of one file without the parts in which they end alike.
func Folders(old, now string) (from, to string) {
	way := wayOf(old, now)
	return way[0], way[1]
}

// WithIDs returns the move with other ids in place of its own.
func (m Move) WithIDs(old, now []string) Move {
	m.oldIDs, m.ids = old, now
	return m
}

// Renames reports whether any name or id is another in the new place.
func (m Move) Renames() bool {
	return m.left != nil || !slices.Equal(m.oldIDs, m.ids) || hasMoved(m.files)
}

func hasMoved(names map[string]string) bool {
	for from, to := range names {
		if from != to {
			return true
		}
	}
	return false
}

// HidesPaths reports whether an object or assembly has gcc's code for an OpenMP or OpenACC device. That is compressed, and names files and the working directory.
func HidesPaths(data []byte) bool { return bytes.Contains(data, []byte(".gnu.offload_lto_")) }

// Unchanged returns data that holds no name of the old place as it is, and refuses any other.
func (m Move) Unchanged(data []byte) ([]byte, error) {
	if m.Renames() && HidesPaths(data) {
		return nil, errors.New("its code for offloading holds paths")
	}
	for _, folder := range m.left {
		for _, spelling := range slices.Compact([]string{folder, escape(folder)}) {
			for rest, found := data, true; found; {
				if _, rest, found = bytes.Cut(rest, []byte(spelling)); found && (len(rest) == 0 || !lex.IsWordByte(rest[0]) && rest[0] != '-' && rest[0] != '.') {
					return nil, fmt.Errorf("it names %s where that cannot be changed", folder)
				}
			}
		}
	}
	return data, nil
}

// Messages returns a tool's diagnostics as it would print them in the new place.
func (m Move) Messages(text []byte) (moved []byte, _ error) {
	if len(text) == 0 || !m.Renames() {
		return text, nil
	} else if m.wraps {
		return nil, errors.New("its messages are broken into lines by their length")
	}
	named := longestFirst(slices.DeleteFunc(slices.Collect(maps.Keys(m.files)), func(file string) bool {
		return file == "" || !bytes.Contains(text, []byte(file))
	}))
	kept := 0
	for at := 0; at < len(text); at++ {
		i := slices.IndexFunc(named, func(file string) bool { return lex.HasAt(text, at, file) && IsLocation(text[:at], text[at+len(file):]) })
		if i < 0 {
			continue
		}
		if _, err := m.Unchanged(text[kept:at]); err != nil {
			return nil, err
		}
		moved, kept = append(append(moved, text[kept:at]...), m.files[named[i]]...), at+len(named[i])
		at = kept - 1
	}
	_, err := m.Unchanged(text[kept:])
	return m.symbols(append(moved, text[kept:]...)), err
}

// IsLocation reports whether a name between two parts of a message stands as tools put one, and not as a part of quoted code.
func IsLocation(before, after []byte) bool {
	line := WithoutColour(string(before[bytes.LastIndexByte(before, '\n')+1:]))
	isQuoted := strings.HasPrefix(strings.TrimLeft(line, " 0123456789"), "| ")
	follows := func(word string) bool { return strings.HasSuffix(line, word) }
	return !isQuoted && (line == "" || slices.ContainsFunc([]string{" from ", " at ", " of ", ". "}, follows)) &&
		(len(after) == 0 || strings.IndexByte(":(),\n\x1b ", after[0]) >= 0)
}

// WithoutColour returns diagnostics less their escape sequences.
func WithoutColour(text string) string {
	parts := strings.Split(text, "\x1b[")
	for i, part := range parts[1:] {
		parts[i+1] = part[strings.IndexAny(part, "mK")+1:]
	}
	return strings.Join(parts, "")
}
