// Package dryrun holds what is needed for all compilers to learn a plan from a compiler's own dry run.
//
// A compiler is asked and never imitated. A line, a tool or a temporary file that
// is not known makes the whole plan [ErrUnrecognized], and the caller then leaves
// the command to the real compiler. gcc's and clang's drivers answer alike, and
// either may be nvcc's host compiler, so their answers are read here.
package dryrun

import (
	"fmt"
	"strings"

	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/report/journal"
	"github.com/warpcc/warpcc/flags"
)

// ErrUnrecognized marks a dry run that cannot be taken apart safely.
var ErrUnrecognized = journal.Bypass("unrecognized-plan", "unrecognized plan")

// Unrecognized returns an [ErrUnrecognized] with its cause.
func Unrecognized(format string, args ...any) error {
	return fmt.Errorf("%w: %s", ErrUnrecognized, fmt.Sprintf(format, args...))
}

// A Func runs a tool with env added to the command's environment, and returns what
// it printed on its standard error.
type Func func(env []string, tool string, args ...string) (string, error)

// clangBanner holds the starts of the lines that only -### prints.
var clangBanner = []string{
	"Target: ", "Thread model: ", "InstalledDir: ", "Build config: ", " (in-process)",
	"Configuration file: ", "System configuration file directory: ", "User configuration file directory: ",
}

// DriverOutput is what gcc or clang prints under -###, sorted by its meaning.
type DriverOutput struct {
	Commands [][]string
	Other    []string // the remaining lines, less clang's banner
	Basis    plan.Basis
	Folder   string // in which clang is installed
}

// ReadDriver reads the output of -###.
func ReadDriver(text string) (DriverOutput, error) {
	var out DriverOutput
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		label, value, _ := strings.Cut(line, ": ")
		switch {
		case label == "InstalledDir", strings.HasSuffix(label, "configuration file directory"):
			if out.Basis.Listings = append(out.Basis.Listings, value+"/*.cfg"); label == "InstalledDir" {
				out.Folder = value
			}
		case strings.Contains(line, "clang version ") && line[0] != ' ', flags.HasAnyPrefix(line, clangBanner):
		case strings.HasPrefix(line, " "):
			words, err := driverWords(line)
			if err != nil {
				return out, err
			}
			out.Commands = append(out.Commands, words)
			out.Basis.Listings = append(out.Basis.Listings, gccInstallations(words)...)
		default:
			out.Other = append(out.Other, line)
		}
	}
	out.Basis.Add(configurations(text))
	return out, nil
}

// driverWords splits a command as gcc and clang print it under -###: double
// quotes and backslashes, and nothing expanded.
func driverWords(line string) ([]string, error) {
	var words []string
	var word []byte
	inWord, quoted := false, false
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case c == '\\' && quoted && i+1 < len(line):
			i++
			word = append(word, line[i])
		case c == '"':
			inWord, quoted = true, !quoted
		case c != ' ' || quoted:
			inWord, word = true, append(word, c)
		case inWord:
			words, word, inWord = append(words, string(word)), word[:0], false
		}
	}
	if inWord {
		words = append(words, string(word))
	}
	if quoted || len(words) == 0 {
		return nil, Unrecognized("not a command: %s", line)
	}
	return words, nil
}
