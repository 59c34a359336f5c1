package main

import (
	"cmp"
	"fmt"
	"os"
	"slices"
	"strings"
)

// A ccacheOption is one of those with which scripts manage ccache.
type ccacheOption struct {
	short    byte
	long     string
	hasValue bool
	// command does the same here, with the value after it. Without one, counterpart is the advice.
	command, counterpart string
}

var ccacheOptions = []ccacheOption{
	{short: 's', long: "show-stats", command: "stats"},
	{short: 'z', long: "zero-stats", command: "stats --zero --quiet"},
	{short: 'C', long: "clear", command: "clear"},
	{short: 'c', long: "cleanup", command: "trim"},
	{short: 'p', long: "show-config", command: "config"},
	{short: 'M', long: "max-size", hasValue: true, command: "config max_size"},
	{long: "evict-older-than", hasValue: true, command: "trim --older-than"},
	{short: 'V', long: "version", command: "version"},
	{long: "print-version", command: "version"},
	{short: 'h', long: "help", command: "help"},
	{short: 'v', long: "verbose"},

	{long: "print-stats", counterpart: `use "warpcc stats --json"`},
	{long: "format", hasValue: true, counterpart: `use "warpcc stats --json"`},
	{long: "show-log-stats", counterpart: `"warpcc run" prints the summary of one build`},
	{long: "print-log-stats", counterpart: `"warpcc run" prints the summary of one build`},
	{short: 'k', long: "get-config", hasValue: true},
	{short: 'o', long: "set-config", hasValue: true},
	{short: 'd', long: "dir", hasValue: true, counterpart: "set WARPCC_DIR"},
	{long: "config-path", hasValue: true, counterpart: "set WARPCC_CONFIG"},
	{short: 'F', long: "max-files", hasValue: true, counterpart: `only the size has a limit, which "warpcc config max_size SIZE" sets`},
	{short: 'x', long: "show-compression", counterpart: `entries are always compressed, and "warpcc stats" gives their size`},
	{short: 'X', long: "recompress", hasValue: true, counterpart: `entries are always compressed, and "warpcc stats" gives their size`},
	{long: "evict-namespace", hasValue: true, counterpart: `give each project its own WARPCC_DIR, and use "warpcc clear"`},
	{long: "trim-dir", hasValue: true, counterpart: `set WARPCC_DIR to that folder, and use "warpcc trim"`},
	{long: "trim-max-size", hasValue: true, counterpart: `set WARPCC_MAX_SIZE, and use "warpcc trim"`},
	{long: "trim-method", hasValue: true, counterpart: `use "warpcc trim"`},
	{long: "trim-recompress", hasValue: true, counterpart: `use "warpcc trim"`},
	{long: "inspect", hasValue: true, counterpart: `use "warpcc explain OUTPUT"`},
	{long: "extract-result", hasValue: true, counterpart: `use "warpcc explain OUTPUT"`},
	{long: "hash-file", hasValue: true, counterpart: `"warpcc explain OUTPUT" names the files that changed`},
	{long: "checksum-file", hasValue: true, counterpart: `"warpcc check" verifies the cache`},
	{long: "stop-storage-helpers", counterpart: `use "warpcc flush"`},
}

// ccacheSettings gives warpcc's key for each of ccache's that has one.
var ccacheSettings = [][2]string{
	{"cache_dir", "dir"}, {"max_size", "max_size"}, {"base_dir", "base_dir"}, {"disable", "disable"}, {"read_only", "readonly"},
	{"recache", "recache"}, {"log_file", "log"}, {"prefix_command", "prefix"}, {"remote_storage", "remote"},
}

// settingFor gives advice on one of ccache's settings.
func settingFor(key string) string {
	if i := slices.IndexFunc(ccacheSettings, func(pair [2]string) bool { return pair[0] == key }); i >= 0 {
		return fmt.Sprintf(`"warpcc config %s" reads that setting, and sets it if a value follows`, ccacheSettings[i][1])
	}
	return fmt.Sprintf(`there is no setting %s here, and "warpcc config" lists those that there are`, key)
}

type ccacheArgument struct {
	ccacheOption
	value string
	word  string // in which it was named
}

// readCcache reads arguments as ccache does, and returns those from the first that is none of its options.
func readCcache(args []string) (read []ccacheArgument, rest []string) {
	for len(args) > 0 && len(args[0]) > 1 && args[0][0] == '-' {
		word, rest := args[0][1:], args[1:]
		for word != "" {
			var i int
			var value string
			if long, isLong := strings.CutPrefix(word, "-"); isLong {
				long, value, _ = strings.Cut(long, "=")
				i, word = slices.IndexFunc(ccacheOptions, func(o ccacheOption) bool { return o.long == long }), ""
			} else if i, word = slices.IndexFunc(ccacheOptions, func(o ccacheOption) bool { return o.short == word[0] }), word[1:]; i >= 0 && ccacheOptions[i].hasValue {
				value, word = word, ""
			}
			if i < 0 {
				return read, args
			}
			if ccacheOptions[i].hasValue && value == "" && len(rest) > 0 {
				value, rest = rest[0], rest[1:]
			}
			read = append(read, ccacheArgument{ccacheOptions[i], value, args[0]})
		}
		args = rest
	}
	return read, args
}

// isForCcache reports whether arguments are all ccache's, and ask for more than a compiler also answers.
func isForCcache(args []string) bool {
	read, rest := readCcache(args)
	return len(rest) == 0 && !slices.ContainsFunc(read, ccacheArgument.isCompilers) &&
		slices.ContainsFunc(read, func(a ccacheArgument) bool { return !slices.Contains([]string{"verbose", "version", "help"}, a.long) })
}

// isCompilers reports whether a compiler has the same word in another sense.
func (a ccacheArgument) isCompilers() bool {
	switch {
	case strings.HasPrefix(a.word, "--"):
		return false
	case a.short == 'M': // as in -M SOURCE and -MM
		_, err := os.Stat(a.value)
		return err == nil || strings.IndexAny(a.value, "0123456789") != 0 || strings.Trim(a.value, "0123456789.kKMGTiB") != ""
	case a.short == 'o':
		return !strings.Contains(a.value, "=")
	}
	return a.hasValue && len(a.word) > 2 // as -dumpversion
}

// asCcache carries out ccache's options in their order, unless one has only a counterpart.
func asCcache(args []string) int {
	read, rest := readCcache(args)
	var commands [][]string
	for _, a := range read {
		if key, _, _ := strings.Cut(a.value, "="); a.short == 'k' || a.short == 'o' {
			a.counterpart = settingFor(key)
		}
		if a.short == 'M' && a.value != "0" && a.value != "" && strings.Trim(a.value, "0123456789.") == "" {
			a.value += "Gi" // which is ccache's unit
		}
		switch command := strings.Fields(a.command); {
		case a.counterpart != "":
			fmt.Fprintf(os.Stderr, "warpcc: ccache's --%s is not taken here: %s\n", a.long, a.counterpart)
			return statusUsage
		case a.hasValue:
			commands = append(commands, append(command, a.value))
		case len(command) > 0:
			commands = append(commands, command)
		}
	}
	switch {
	case len(rest) > 0 && len(read) == 0 && isMissingProgram(rest[0]):
		return refuseProgram(rest[0])
	case len(rest) > 0:
		fmt.Fprintf(os.Stderr, "warpcc: %s is no compiler, and no option of ccache's that is known here: see \"warpcc --help\"\n", rest[0])
		return statusUsage
	}
	status := 0
	for _, command := range commands {
		status = cmp.Or(status, manage(command))
	}
	return status
}
