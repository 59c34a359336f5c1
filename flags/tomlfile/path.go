package tomlfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Expand puts in what ~, $NAME, ${NAME} and $$ stand for in a path that counts from dir.
// The part of it that is on disk just as it is written stays text.
func Expand(dir, path string) (string, error) {
	home, path, err := CutHome(path)
	if err != nil {
		return "", err
	}
	if home != "" {
		dir = home
	} else if filepath.IsAbs(path) {
		dir = ""
	}
	literal := 0
	// A folder called $HOME at the start was never meant, even if a mistake has made one.
	if !strings.HasPrefix(path, "$") {
		literal = lengthOnDisk(dir, path)
	}
	rest, err := substitute(path[literal:])
	return home + path[:literal] + rest, err
}

// Escape returns the text that [Expand] reads as path.
func Escape(path string) string { return strings.ReplaceAll(path, "$", "$$") }

// CutHome returns the folder that a path's ~ stands for, or "", and the rest of the path.
func CutHome(path string) (home, rest string, err error) {
	first, _, _ := strings.Cut(path, "/")
	switch {
	case !strings.HasPrefix(first, "~"):
		return "", path, nil
	case first != "~":
		return "", "", fmt.Errorf("%q is not expanded: write the full path, ~/ for your own home, or ./%s for a folder of that name", first, first)
	}
	if home, err = os.UserHomeDir(); err != nil {
		return "", "", fmt.Errorf("%q needs HOME, which is not set: write the full path", path)
	}
	home, err = filepath.Abs(home)
	return home, path[1:], err
}

// lengthOnDisk returns where the last name of path ends that has a dollar sign and exists.
func lengthOnDisk(dir, path string) (length int) {
	end := 0
	for name := range strings.SplitAfterSeq(path, "/") {
		if end += len(name); !strings.Contains(name, "$") {
			continue
		}
		if _, err := os.Lstat(filepath.Join(dir, path[:end])); err != nil {
			break
		}
		length = end
	}
	return length
}

func substitute(text string) (string, error) {
	if !strings.Contains(text, "$") {
		return text, nil
	}
	var fault error
	// Compiled here, so that a call without such a path does not pay for it.
	text = regexp.MustCompile(`\$(\$|[A-Za-z_]\w*|\{([A-Za-z_]\w*\})?)`).ReplaceAllStringFunc(text, func(use string) string {
		name := strings.Trim(use[1:], "{}")
		value := os.Getenv(name)
		switch {
		case name == "$":
			return name
		case fault != nil:
		case name == "":
			fault = errors.New("${ starts no variable's name: write ${NAME}, or $$ for a dollar sign")
		case value == "":
			fault = fmt.Errorf("the variable %s is not set, or is empty: set it, write the full path, or write $$ for a dollar sign", name)
		}
		return value
	})
	return text, fault
}
