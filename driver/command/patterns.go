package command

import (
	"bytes"
	"os"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/flags"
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

// Anchored reports whether the true places of the command's files are part of what it makes, so that no tool may be given an alias.
func (c Command) Anchored() bool {
	if c.Inv != nil && slices.ContainsFunc(slices.Concat(c.Inv.Words(), c.HostWords()), matchesPaths) {
		return true
	}
	if !c.Plain {
		return c.Inv != nil && (c.Inv.Phase == flags.Preprocess || c.Inv.Obstacle != nil && c.UsesProfiles())
	}
	mayImportHeaders := c.UsesMapper() && !c.Inv.Has("fmodule-mapper") // whose files gcc names after their paths
	return c.ModuleFile != "" || c.Inv.Has("precompile") || mayImportHeaders || c.Inv.Has("analyze") ||
		c.UsesProfiles() || c.OnlyPreprocesses() || c.Precompiles() || slices.Contains(c.Inv.Words(), "-include-pch")
}
