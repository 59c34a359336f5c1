package main

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver"
	"github.com/warpcc/warpcc/driver/command/resolve"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/settings"
	"github.com/warpcc/warpcc/flags"
)

type planCommand struct {
	JSON    bool     `xor:"format" help:"Print JSON."`
	Dot     bool     `xor:"format" help:"Print a graph for Graphviz."`
	Command []string `arg:"" passthrough:"partial" help:"After --, the compiler and its arguments."`
}

func (cmd planCommand) Run(c *console, s *settings.Settings) error {
	args := cmd.Command
	if args[0] == "--" {
		args = args[1:]
	}
	if len(args) == 0 {
		return errors.New("there is no command to plan: write warpcc plan -- nvcc -c a.cu")
	}
	call, isCall := dispatch(args[0], args[1:])
	if !isCall || call.Role != resolve.CC && call.Role != resolve.CXX {
		call = compilerCall(args)
	}
	call.Env = process.Current()
	d, err := driver.Describe(s, call)
	switch {
	case err != nil:
		return err
	case cmd.JSON:
		return c.printJSON(d)
	case cmd.Dot:
		return c.print(planAsDot(d))
	}
	return c.print(planAsText(d))
}

// predecessors returns the numbers, from 1, of the steps that s waits for.
func predecessors(p *plan.Plan, s *plan.Step) []int {
	var numbers []int
	for _, input := range s.Inputs {
		if i := slices.Index(p.Steps, p.Producer(input)); i >= 0 {
			numbers = append(numbers, i+1)
		}
	}
	slices.Sort(numbers)
	return slices.Compact(numbers)
}

func planAsText(d *driver.Description) string {
	var out strings.Builder
	fmt.Fprintln(&out, shellWords(d.Command...))
	if d.Plan == nil {
		fmt.Fprintf(&out, "passes through (%s): %s\n", d.Passthrough, d.Detail)
		return out.String()
	}
	for i, s := range d.Steps {
		fmt.Fprintf(&out, "\n%d. %s", i+1, s)
		if before := predecessors(d.Plan, s); len(before) > 0 {
			fmt.Fprint(&out, ", after ", strings.Trim(fmt.Sprint(before), "[]"))
		}
		writeCommands(&out, "\n   ", "", s)
	}
	fmt.Fprint(&out, "\n\n")
	for _, product := range d.Products {
		fmt.Fprintf(&out, "%s becomes %s\n", product.From, shellWords(product.To))
	}
	return out.String()
}

// writeCommands writes the command of a step, and below it those of its helpers.
func writeCommands(out io.Writer, indent, label string, s *plan.Step) {
	if s.Tool != "" {
		fmt.Fprint(out, indent, label, shellWords(slices.Concat([]string{s.Tool}, s.Args, s.Listing)...))
	}
	for _, helper := range s.Helpers {
		writeCommands(out, indent+"  ", "helper "+string(helper.Purpose)+": ", helper.Step)
	}
}

func planAsDot(d *driver.Description) string {
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`).Replace
	var out strings.Builder
	fmt.Fprintln(&out, "digraph plan {")
	if d.Plan == nil {
		fmt.Fprintf(&out, "  call [label=\"passes through (%s): %s\"];\n}\n", d.Passthrough, escape(d.Detail))
		return out.String()
	}
	for i, s := range d.Steps {
		fmt.Fprintf(&out, "  step%d [label=\"%s\"];\n", i+1, escape(s.String()))
		for _, before := range predecessors(d.Plan, s) {
			fmt.Fprintf(&out, "  step%d -> step%d;\n", before, i+1)
		}
	}
	for i, product := range d.Products {
		output := "output" + strconv.Itoa(i+1)
		fmt.Fprintf(&out, "  %s [label=\"%s\", shape=note];\n", output, escape(product.To))
		fmt.Fprintf(&out, "  step%d -> %s;\n", slices.Index(d.Steps, d.Producer(product.From))+1, output)
	}
	fmt.Fprintln(&out, "}")
	return out.String()
}

// shellWords spells words as a shell takes them. It leaves a plain -DX=1 unquoted.
func shellWords(words ...string) string {
	const plain = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=,.:/@%"
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; word == "" || strings.Trim(word, plain) != "" {
			quoted[i] = flags.Quote(word)
		}
	}
	return strings.Join(quoted, " ")
}
