package flags

import (
	"fmt"
	"slices"
	"strings"
)

// Parse reads a compiler's arguments, without the program's name.
// An error means that the call is not understood; the real compiler may still accept it.
func Parse(style Style, args []string) (*Invocation, error) {
	p := parser{inv: &Invocation{Style: style}}
	p.items = make([]item, 0, len(args))
	if err := grammars[style].read(&p, args); err != nil {
		return nil, err
	}
	inv := p.inv
	inv.Args = make([]Arg, len(p.items))
	for i := range p.items {
		if err := p.interpret(&p.items[i]); err != nil {
			return nil, fmt.Errorf("%s: %w", p.items[i].Arg, err)
		}
		inv.Args[i] = p.items[i].Arg
	}
	inv.OptionFiles = p.files.paths
	inv.Inputs = inv.inputs()
	inv.Deps = inv.deps()
	if inv.Phase = inv.Goal(); p.asks {
		inv.Phase = Probe
	}
	return inv, nil
}

type parser struct {
	inv      *Invocation
	items    []item
	files    optionFiles
	asks     bool               // an option makes the call a probe
	awaiting [roleCount]*option // for each tool, the option whose value comes next
}

// item is an argument with its row, which an input and an option unknown to the table lack.
type item struct {
	Arg
	row *option
}

// scan reads the argument at the start of words, which must not be empty.
func (t table) scan(words []string) (item, error) {
	word := words[0]
	if len(word) < 2 || word[0] != '-' {
		return input(words), nil
	}
	m := t.find(word)
	end := 1 + m.following()
	if end > len(words) {
		return item{}, fmt.Errorf("%s needs a value", word)
	}
	it := item{Arg{Words: words[:end:end], Value: m.value}, m.option}
	switch {
	case m.option == nil || m.via == family:
		name, value, _ := strings.Cut(word, "=")
		it.Name, it.Value = strings.TrimPrefix(name[1:], "-"), value
		if it.Name == "" {
			it.Name = word
		}
	case end > 1:
		it.Name, it.Value = m.name(), words[1]
	default:
		it.Name = m.name()
	}
	return it, nil
}

func input(words []string) item {
	return item{Arg: Arg{Words: words[:1:1], Value: words[0]}}
}

func (p *parser) readNVCC(args []string) error {
	if err := p.scanNVCC(args, 0); err != nil {
		return err
	}
	// The option that allows forwarding may come after what it allows.
	var forward *option
	for _, it := range p.items {
		switch {
		case it.row == nil:
		case it.Name == "forward-unknown-to-host-compiler", it.Name == "forward-unknown-opts":
			forward = &forwardedToCompiler
		case it.Name == "forward-unknown-to-host-linker" && forward == nil:
			forward = &forwardedToLinker
		}
	}
	for i := range p.items {
		it := &p.items[i]
		if it.row != nil || it.Name == "" {
			continue
		}
		if forward == nil {
			return fmt.Errorf("nvcc's option %s is unknown to warpcc; one for the host compiler goes behind -Xcompiler", it.Arg)
		}
		it.row, it.Name, it.Value = forward, forward.name(), it.Words[0]
	}
	return nil
}

// scanNVCC scans each option file by itself: to nvcc, an option and its value are in one file.
func (p *parser) scanNVCC(words []string, depth int) error {
	for len(words) > 0 {
		it, err := nvccOptions.scan(words)
		if err != nil {
			return err
		}
		words = words[len(it.Words):]
		if it.row == nil || it.row.role != namesOptionFiles {
			p.items = append(p.items, it)
			continue
		}
		paths, err := it.row.form.split(it.Value)
		if err != nil {
			return fmt.Errorf("%s: %w", it.Arg, err)
		}
		for _, path := range paths {
			inner, err := p.files.read(splitNVCCFile, path, depth)
			if err != nil {
				return err
			}
			if err := p.scanNVCC(inner, depth+1); err != nil {
				return err
			}
		}
	}
	return nil
}

// readClang expands every @file before it scans: to clang, a value too may be one.
func (p *parser) readClang(args []string) error {
	words, err := p.files.expand(nil, args, 0)
	if err != nil {
		return err
	}
	for onlyInputs := false; len(words) > 0; {
		it := input(words)
		if !onlyInputs {
			if it, err = clangOptions.scan(words); err != nil {
				return err
			}
			onlyInputs = it.Name == "--"
		}
		words = words[len(it.Words):]
		p.items = append(p.items, it)
	}
	return nil
}

// interpret splits an argument's value and notes what the argument means to a cache.
func (p *parser) interpret(it *item) error {
	arg := &it.Arg
	row := it.row
	if row == nil {
		row = &option{}
	}
	if arg.Value == "-" {
		switch arg.Name {
		case "":
			p.obstruct(arg, readsUnseen)
		case grammars[p.inv.Style].output, grammars[p.inv.Style].deps.file:
			p.obstruct(arg, writesMore)
		}
	}
	p.asks = p.asks || row.role == probe
	p.obstruct(arg, row.role)

	var err error
	if arg.Values, err = row.form.split(arg.Value); err != nil {
		return err
	}
	if row.form&(two|three) != 0 {
		arg.Values = arg.Words[1:]
	}
	if grammars[p.inv.Style].throughShell {
		p.throughShell(arg, row.role)
	}
	if row.role.passesOn() {
		return p.follow(arg, row.role, arg.Values, 0)
	}
	return nil
}

// throughShell accounts for the shell that starts each of nvcc's steps.
func (p *parser) throughShell(arg *Arg, r role) {
	var text string
	switch {
	case r == toCompiler:
		text = strings.Join(arg.Values, " ")
	case r.passesOn():
		text = strings.ReplaceAll(strings.ReplaceAll(strings.Join(arg.Values, " "), "$", `\$`), "'", `\'`)
	case arg.Name == "define-macro":
		var quoted strings.Builder
		for _, macro := range arg.Values {
			quoted.WriteString(` "` + strings.ReplaceAll(macro, `"`, `\"`) + `"`)
		}
		text = quoted.String()
	default:
		if strings.ContainsAny(arg.Value, "$`") {
			p.obstruct(arg, readsUnseen) // nvcc protects some values and not others
		}
		return
	}
	if arg.Values, arg.Expands = SplitShell(text, nil); arg.Expands {
		p.obstruct(arg, readsUnseen)
	}
}

func (p *parser) obstruct(arg *Arg, r role) {
	if reason := r.obstacle(); reason != "" && p.inv.Obstacle == nil {
		p.inv.Obstacle = &Obstacle{Reason: reason, Argument: arg.String()}
	}
}

// WithoutThreads returns nvcc's arguments less --threads, with which a dry run can fail.
// It does not look into option files.
func WithoutThreads(args []string) []string {
	kept := make([]string, 0, len(args))
	for len(args) > 0 {
		it, err := nvccOptions.scan(args)
		if err != nil {
			return slices.Concat(kept, args)
		}
		if it.row == nil || it.Name != "threads" {
			kept = append(kept, it.Words...)
		}
		args = args[len(it.Words):]
	}
	return kept
}
