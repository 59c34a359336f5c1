package nvcc

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/command"
	"github.com/warpcc/warpcc/flags"
)

// ErrThreads is nvcc's own objection to a value of --threads.
var ErrThreads = errors.New("the value must be a number of threads, or 0 for one on each core")

// CheckThreads returns an error unless nvcc would take a command's --threads without a word.
func CheckThreads(inv *flags.Invocation) error {
	var values []string
	for _, arg := range inv.Args {
		if arg.Name == "threads" {
			if _, err := strconv.ParseUint(arg.Value, 10, 31); err != nil {
				return fmt.Errorf("%s: %w", arg, ErrThreads)
			}
			values = append(values, arg.Value)
		}
	}
	if len(slices.Compact(values)) > 1 {
		return errors.New("--threads has several values")
	}
	return nil
}

// serial takes --threads out of some of a command's words, and out of nvcc's variables.
// Values that nvcc would refuse or warn of stay, for it to do so.
func serial(cmd command.Command, words []string) (kept, env []string) {
	if CheckThreads(cmd.Inv) != nil {
		return words, nil
	}
	for _, variable := range FlagVariables {
		if words := flags.SplitVariable(cmd.Env.Get(variable)); len(words) > 0 {
			env = append(env, variable+"="+strings.Join(flags.WithoutThreads(words), " "))
		}
	}
	return flags.WithoutThreads(words), env
}
