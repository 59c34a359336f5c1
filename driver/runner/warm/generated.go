package warm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/scratch"
)

// generated is the C++ that cudafe++ wrote, compiled to assembly. It is cut in two, and gcc reads only the rest.
type generated struct{ hostStep }

// runtimeInclude is the one header that cudafe++'s text includes before its end.
const runtimeInclude = "#include \"crt/host_runtime.h\"\n"

// boundaries are the line markers at the top level that lead to another file. A cut
// inside a declaration would do no harm, since one of the halves would fail to compile.
func (generated) boundaries(text []byte) (boundaries []int) {
	var at, braces, conditions int
	var off int // the depth of conditions from the outermost "#if 0" on
	var file []byte
	open := pushes{}
	for line := range bytes.Lines(text) {
		start := at
		at += len(line)
		directive, isDirective := bytes.CutPrefix(bytes.TrimLeft(line, " \t"), []byte("#"))
		if !isDirective {
			if conditions == 0 {
				braces += balance(line)
			}
			continue
		}
		name, rest, _ := bytes.Cut(bytes.TrimSpace(directive), []byte(" "))
		m, isMarker := preprocessed.ReadMarker(line)
		switch word := string(name); {
		case isMarker:
			if m.Name != nil && conditions == 0 {
				if braces == 0 && len(open) == 0 && !bytes.Equal(m.Name, file) {
					boundaries = append(boundaries, start)
				}
				file = m.Name
			}
		case strings.HasPrefix(word, "if"):
			if conditions++; off > 0 || string(line) == "#if 0\n" {
				off++
			}
		case word == "endif":
			conditions, off = conditions-1, max(off-1, 0)
		case word == "else" && off == 1:
			off = 0
		case word == "pragma":
			if off == 0 && (conditions > 0 || !open.follow(string(rest))) {
				return boundaries
			}
		case word != "define" && word != "undef" && word != "else" && string(line) != runtimeInclude:
			return boundaries
		}
	}
	return boundaries
}

// ingredients asks gcc what the prefix includes, word for word. That is near its start, so it takes milliseconds.
func (g generated) ingredients(ctx context.Context, text []byte, length int) (ingredients, error) {
	head := text[:max(0, bytes.LastIndex(text[:length], []byte(runtimeInclude)))]
	args := replaced(replaced(g.Lean, "-S", "-E", "-fdirectives-only"), g.Output, "-")
	included, read, err := g.runOn(ctx, args, slices.Concat(head, []byte(runtimeInclude)), "")
	return ingredients{text[:length], cache.Sum(included.Stdout), read}, err
}

func (generated) vet(context.Context, string) error { return nil }

func (g generated) compile(ctx context.Context, header string, text []byte, length int, i ingredients) (process.Result, error) {
	include := fmt.Appendf(nil, "#include \"header/%s\"\n", filepath.Base(header))
	result, read, err := g.runOn(ctx, g.Lean, slices.Concat(include, forgottenState(text[:length]), text[length:]), filepath.Dir(header))
	// gcc leaves out of its list what the precompiled header has read.
	_, read, _ = bytes.Cut(read, []byte(":"))
	return result, cmp.Or(err, os.WriteFile(readList(g.Lean), slices.Concat(bytes.TrimSpace(i.read), read), 0o600))
}

// runOn runs gcc as if its input held text: on a file of that name in another folder,
// which its outputs do not show. It returns the list of files read, if args ask for one.
func (g generated) runOn(ctx context.Context, args []string, text []byte, headerFolder string) (_ process.Result, read []byte, _ error) {
	own := scratch.Private + "/" + cache.Sum([]byte(g.Text)).String()
	defer os.RemoveAll(own)
	input := filepath.Join(own, filepath.Base(g.Text))
	if err := errors.Join(os.Mkdir(own, 0o700), os.WriteFile(input, text, 0o600), os.Symlink(cmp.Or(headerFolder, "."), own+"/header")); err != nil {
		return process.Result{}, nil, err
	}
	c := g.Command
	c.Args = slices.Concat([]string{"-iquote", plan.Scratch}, replaced(replaced(args, g.Text, input), readList(args), own+"/read"),
		[]string{"-fdebug-prefix-map=" + own + "=" + plan.Scratch})
	result, err := process.Run(ctx, c)
	read, _ = os.ReadFile(own + "/read")
	return result, bytes.ReplaceAll(read, []byte(own), []byte(plan.Scratch)), err
}

// readList returns the file in which args have gcc list what it reads, if they do.
func readList(args []string) string {
	if i := slices.Index(args, "-MF"); i >= 0 {
		return args[i+1]
	}
	return os.DevNull
}

// balance counts the braces that a line opens less those that it closes.
func balance(line []byte) (n int) {
	var quote byte
	for i := 0; i < len(line); i++ {
		switch c := line[i]; {
		case quote != 0 && c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			quote = c
		case c == '{':
			n++
		case c == '}':
			n--
		}
	}
	return n
}

// forgottenState returns the lines that restore what gcc does not keep of a precompiled prefix.
//
// One thing is which warnings are off. The other is that the runtime's folder was first entered
// from a system header, which decides how debug information spells the headers that the stub
// includes from there. Without its macro, the runtime's header does just what it did that first time.
func forgottenState(prefix []byte) (lines []byte) {
	var conditions int
	var marker []byte
	for line := range bytes.Lines(prefix) {
		switch m, _ := preprocessed.ReadMarker(line); {
		case line[0] != '#':
		case bytes.HasPrefix(line, []byte("#if")):
			conditions++
		case bytes.HasPrefix(line, []byte("#endif")):
			conditions--
		case conditions > 0:
		case bytes.HasPrefix(line, []byte("#pragma GCC diagnostic ")):
			lines = append(lines, line...)
		case string(line) == runtimeInclude:
			lines = slices.Concat(lines, marker, []byte("#undef __CUDA_INTERNAL_COMPILATION__\n"), line)
		case m.Name != nil:
			marker = line
		}
	}
	return lines
}
