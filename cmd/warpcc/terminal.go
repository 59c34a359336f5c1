package main

import (
	"fmt"
	"io"
	"os"
	"time"

	"golang.org/x/term"
)

// isTerminal reports whether w is a terminal that understands escape sequences.
func isTerminal(w io.Writer) bool {
	f, ok := w.(*os.File)
	return ok && term.IsTerminal(int(f.Fd())) && os.Getenv("TERM") != "dumb"
}

// A textStyle is an escape sequence.
type textStyle string

const (
	styleBold  textStyle = "\x1b[1m"
	styleFaint textStyle = "\x1b[2m"
)

// paint styles text that is bound for w, if that is a terminal and NO_COLOR is unset.
func paint(w io.Writer, style textStyle, text string) string {
	if !isTerminal(w) || os.Getenv("NO_COLOR") != "" {
		return text
	}
	return string(style) + text + "\x1b[0m"
}

// A meter shows the progress of a long command on one line of a terminal.
type meter struct {
	w       io.Writer // nil if it is no terminal
	doing   string
	due     time.Time // of the next update
	visible bool
}

func newMeter(w io.Writer, doing string) *meter {
	const quietFor = 300 * time.Millisecond
	if !isTerminal(w) {
		w = nil
	}
	return &meter{w: w, doing: doing, due: time.Now().Add(quietFor)}
}

func (m *meter) show(done, total int) {
	if m.w == nil || time.Now().Before(m.due) {
		return
	}
	m.due, m.visible = time.Now().Add(100*time.Millisecond), true
	fmt.Fprintf(m.w, "\r%s: %d of %d (%d%%)", m.doing, done, total, 100*done/total)
}

func (m *meter) erase() {
	if m.visible {
		fmt.Fprint(m.w, "\r\x1b[K")
	}
}
