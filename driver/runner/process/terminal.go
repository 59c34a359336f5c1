package process

import (
	"fmt"
	"math"
	"os"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

// displayVariables change how compilers dress their diagnostics.
var displayVariables = []string{"GCC_COLORS", "GCC_URLS", "TERM_URLS", "EDG_COLORS", "NO_COLOR", "NOCOLOR"}

// terminalVariables do so only on a terminal.
var terminalVariables = []string{"COLUMNS", "COLORTERM"}

// Display describes all that decides the look of a tool's diagnostics.
func (e Env) Display() string {
	display, names := "no terminal", displayVariables
	if size, err := unix.IoctlGetWinsize(unix.Stderr, unix.TIOCGWINSZ); err == nil {
		display = fmt.Sprintf("TERM=%s with %d columns", e.Get("TERM"), size.Col)
		names = slices.Concat(names, terminalVariables)
	}
	for _, name := range names {
		if value, ok := e.Lookup(name); ok {
			display += fmt.Sprintf(", %s=%s", name, value)
		}
	}
	return display
}

// Columns returns the width of this process's standard error, if that is a terminal.
func Columns() (_ int, isTerminal bool) {
	size, err := unix.IoctlGetWinsize(unix.Stderr, unix.TIOCGWINSZ)
	return int(size.Col), err == nil
}

// openTerminal opens a pseudo-terminal of the size of this process's standard
// error. It fails if that is no terminal.
func openTerminal() (ours, theirs *os.File, err error) {
	size, err := unix.IoctlGetWinsize(unix.Stderr, unix.TIOCGWINSZ)
	if err != nil {
		return nil, nil, err
	}
	return OpenTerminal(size)
}

// OpenTerminal opens a pseudo-terminal.
func OpenTerminal(size *unix.Winsize) (ours, theirs *os.File, err error) {
	fd, err := unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_CLOEXEC|unix.O_NONBLOCK, 0)
	if err != nil {
		return nil, nil, err
	}
	ours = os.NewFile(uintptr(fd), "terminal")
	if theirs, err = openPeer(fd, size); err != nil {
		_ = ours.Close()
		return nil, nil, err
	}
	return ours, theirs, nil
}

func openPeer(fd int, size *unix.Winsize) (*os.File, error) {
	if err := unix.IoctlSetPointerInt(fd, unix.TIOCSPTLCK, 0); err != nil {
		return nil, err
	}
	// With no output processing, a newline stays a newline.
	if err := unix.IoctlSetTermios(fd, unix.TCSETS, &unix.Termios{Cflag: unix.CS8 | unix.CREAD | unix.B38400}); err != nil {
		return nil, err
	}
	if err := unix.IoctlSetWinsize(fd, unix.TIOCSWINSZ, size); err != nil {
		return nil, err
	}
	number, err := unix.IoctlGetInt(fd, unix.TIOCGPTN)
	if err != nil {
		return nil, err
	}
	return os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_WRONLY|unix.O_NOCTTY, 0)
}

// Width returns the least number of columns that gcc may take its terminal to have. A pipe has no limit.
func (e Env) Width() int {
	if _, isTerminal := Columns(); !isTerminal {
		return math.MaxInt
	}
	if columns, err := strconv.Atoi(e.Get("COLUMNS")); err == nil && columns > 0 {
		return columns
	}
	width := math.MaxInt
	for _, fd := range []int{unix.Stdin, unix.Stderr} {
		if size, err := unix.IoctlGetWinsize(fd, unix.TIOCGWINSZ); err == nil && size.Col > 0 {
			width = min(width, int(size.Col))
		}
	}
	return width
}
