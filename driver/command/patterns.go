package command

import (
	"bytes"
	"os"
	"slices"
	"strings"
)

// Some options choose files by patterns, which the compiler matches against paths as it was given them.
var (
	patternOptions = []string{"-finstrument-functions-exclude-file-list", "-fprofile-filter-files", "-fprofile-exclude-files"}
	// listOptions name a file of patterns, of which those after pathKinds are for paths.
	listOptions = []string{
		"-fsanitize-ignorelist", "-fsanitize-blacklist", "-fsanitize-system-ignorelist", "-fexperimental-sanitize-metadata-ignorelist",
		"-fsanitize-coverage-allowlist", "-fsanitize-coverage-ignorelist", "-fprofile-list", "--warning-suppression-mappings",
		"-fxray-attr-list", "-fxray-always-instrument", "-fxray-never-instrument",
	}
	pathKinds = []string{"src:", "source:", "mainfile:"}
)

// matchesPaths reports whether an option's effect can depend on how the paths of sources are spelled.
func matchesPaths(word string) bool {
	option, path, _ := strings.Cut(word, "=")
	if !slices.Contains(listOptions, option) {
		return slices.Contains(patternOptions, option)
	}
	list, err := os.ReadFile(path)
	return err != nil || slices.ContainsFunc(pathKinds, func(kind string) bool { return bytes.Contains(list, []byte(kind)) })
}
