package journal

import (
	"bytes"

	"golang.org/x/sys/unix"
)

// NotesVariable lists the files in which the builds around a call collect their own
// events. The journal would not do: builds share it, and a read-only cache has none.
const NotesVariable = "WARPCC_NOTES"

// note appends a line to each file of notes. One that is gone belongs to a build that has ended.
func note(line []byte, files []string) {
	for _, path := range files {
		if fd, err := unix.Open(path, unix.O_WRONLY|unix.O_APPEND|unix.O_CLOEXEC, 0); err == nil {
			_, _ = unix.Write(fd, append(line, '\n')) // a lost note only shortens a summary
			_ = unix.Close(fd)
		}
	}
}

// ReadNotes returns the events in the content of a file of notes.
func ReadNotes(notes []byte) []Event {
	var events []Event
	for line := range bytes.Lines(notes) {
		if e, ok := decode(line); ok {
			events = append(events, e)
		}
	}
	return events
}
