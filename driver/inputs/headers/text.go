package headers

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/flags"
)

// checkText refuses what is live in a pass and depends on more than files that are listed.
func (r *replay) checkText() error {
	if r.Text != "" {
		if err := r.inPieces(r.Text, r.followClock); err != nil {
			return err
		}
	}
	if r.ByClang() && r.Effects.Surely(flags.Offload) != "" {
		if err := r.inPieces(cmp.Or(r.Text, r.Source), refuseTargetRegions); err != nil {
			return err
		}
	}
	if err := r.refuseHiddenInputs(); err != nil || !r.AssemblesUnseen {
		return err
	}
	text, err := os.ReadFile(cmp.Or(r.Text, r.Source))
	return cmp.Or(err, r.refuseAssemblerInputs(text))
}

// refuseTargetRegions refuses any directive of OpenMP that is not known to stay on the host.
func refuseTargetRegions(text []byte) error {
	const why = "clang may name its code after the source's inode"
	if preprocessed.HasOpenMPAttribute(text) {
		return errors.New("the source has an attribute of OpenMP, and " + why)
	}
	for line := range bytes.Lines(text) {
		if pragma := preprocessed.UnknownPragma(line); strings.HasPrefix(pragma, "#pragma omp") {
			return fmt.Errorf("the source has %s, and %s", pragma, why)
		}
	}
	return nil
}

// AssemblerSigns are in a source that may make the assembler read a file.
var AssemblerSigns = []string{".incbin", ".INCBIN", ".include ", `.include\`, ".INCLUDE"}

// refuseHiddenInputs searches the sources themselves, where their preprocessed text may lack some of the code.
func (r *replay) refuseHiddenInputs() (err error) {
	if r.Hides == "" {
		return nil
	}
	var signs []string
	for _, m := range clockMacros {
		signs = append(signs, m.name)
	}
	if r.AssemblesUnseen {
		signs = append(signs, AssemblerSigns...)
	}
	for i, file := range r.files {
		if i == 0 {
			r.buffer = append(r.buffer[:0], strings.Join(r.Defines, "\n")...)
		} else if r.buffer, err = r.world.Read(file.path, r.buffer); err != nil {
			return err
		}
		if i := slices.IndexFunc(signs, func(sign string) bool { return bytes.Contains(r.buffer, []byte(sign)) }); i >= 0 {
			return fmt.Errorf("%s holds %s, and %s hides whether that is used", file.path, strings.Trim(signs[i], ` \`), r.Hides)
		}
	}
	return nil
}

// refuseAssemblerInputs refuses a text that may make the assembler read a file.
func (p Pass) refuseAssemblerInputs(text []byte) error {
	if slices.Contains(p.Args, "-cc1as") || slices.Contains(p.Args, "-lang-asm") || isAssembly(p.Source) {
		return refuseDirectives(text)
	}
	return refuseAssemblerIncludes(text)
}

func isAssembly(path string) bool {
	return strings.HasSuffix(path, ".s") || strings.HasSuffix(path, ".S")
}

// CheckUnpreprocessed is Track for a source that is compiled as it is, and so depends on no header.
func (t *Tracker) CheckUnpreprocessed(p Pass) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.newReplay(p).checkText()
}

// refuseDirectives looks into assembly. A macro could put the name of a directive together, but only with a backslash in it.
func refuseDirectives(text []byte) error {
	text = bytes.ToLower(text)
	for _, directive := range []string{"incbin", ".include", `.\`, `.in\`, `.inc\`} {
		if bytes.Contains(text, []byte(directive)) {
			return fmt.Errorf("the source holds %s, and this assembler does not list what it reads", directive)
		}
	}
	return nil
}

// inPieces hands a file to visit in whole lines. One small buffer serves all passes,
// since fresh memory for megabytes of text costs more than searching it.
func (t *Tracker) inPieces(path string, visit func(lines []byte) error) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	const piece = 64 << 10
	for held := t.buffer[:0]; ; {
		held = slices.Grow(held, piece)
		t.buffer = held
		n, err := f.Read(held[len(held) : len(held)+piece])
		if errors.Is(err, io.EOF) {
			return visit(held)
		} else if err != nil {
			return err
		}
		held = held[:len(held)+n]
		end := bytes.LastIndexByte(held, '\n') + 1
		if err := visit(held[:end]); err != nil {
			return err
		}
		held = held[:copy(held, held[end:])]
	}
}

// readingDirectives read a file, or can put together the name of one that does.
var readingDirectives = []string{".incbin", ".include", ".macro", ".irp"}

// refuseAssemblerIncludes looks into each asm statement of preprocessed text, and into the names of sections, which gcc hands on as they are.
func refuseAssemblerIncludes(text []byte) error {
	for _, word := range []string{"section", "__section__"} {
		for _, after := range lex.Occurrences(text, word, strings.IndexByte(word, 'c'), bytes.IndexByte) {
			if name, called := bytes.CutPrefix(lex.SkipBlank(after), []byte("(")); called {
				if err := refuseReading(joinedLiterals(name)); err != nil {
					return err
				}
			}
		}
	}
	for at := 0; ; {
		i := bytes.Index(text[at:], []byte("asm"))
		if i < 0 {
			return nil
		}
		start := at + i - len(lex.LastWord(text[:at+i]))
		word, rest := lex.CutWord(text[start:])
		at = start + len(word)
		if !slices.Contains([]string{"asm", "__asm", "__asm__"}, string(word)) {
			continue
		}
		for len(word) > 0 { // volatile, inline, goto
			word, rest = lex.CutWord(lex.SkipBlank(rest))
		}
		rest, called := bytes.CutPrefix(rest, []byte("("))
		if !called {
			continue
		}
		if bytes.HasPrefix(lex.SkipBlank(rest), []byte("(")) {
			return errors.New("the text of an asm statement is computed, and may include a file")
		}
		if err := refuseReading(joinedLiterals(rest)); err != nil {
			return err
		}
	}
}

// recordsOffset reports whether clang may put the offset of some code into its bitcode. It does for an asm statement,
// though not for the label of an extern declaration, and for the call of a function that has the attribute warning or error.
func recordsOffset(text []byte) bool {
	for _, word := range []string{"asm", "__asm", "__asm__"} {
		for before := range lex.Occurrences(text, word, strings.IndexByte(word, 'm'), bytes.IndexByte) {
			if first, _ := lex.CutWord(lex.SkipBlank(before[bytes.LastIndexAny(before, ";{}")+1:])); string(first) != "extern" {
				return true
			}
		}
	}
	for _, word := range []string{"warning", "__warning__", "error", "__error__"} {
		for before, after := range lex.Occurrences(text, word, strings.IndexByte(word, 'r'), bytes.IndexByte) {
			declaration := before[bytes.LastIndexAny(before, ";{}")+1:]
			if lex.HasAt(lex.SkipBlank(after), 0, "(") && (bytes.Contains(declaration, []byte("__attribute")) || bytes.Contains(declaration, []byte("[["))) {
				return true
			}
		}
	}
	return false
}

func refuseReading(assembly string) error {
	code := firstDialect(strings.ToLower(assembly))
	for _, directive := range readingDirectives {
		if strings.Contains(code, directive) {
			return fmt.Errorf("an asm statement uses %s, and this assembler does not list what it reads", directive)
		}
	}
	return nil
}

// joinedLiterals returns the value of the adjacent string literals that open text.
func joinedLiterals(text []byte) string {
	var value []byte
	for {
		prefix, rest := lex.CutWord(lex.SkipBlank(text))
		if !bytes.HasPrefix(rest, []byte(`"`)) {
			return string(value)
		}
		n := lex.QuotedLength(rest)
		if isRawPrefix(prefix) {
			n = source{text: rest}.rawEnd(0)
			open := min(n, bytes.IndexByte(rest, '(')+1)
			value = append(value, rest[open:max(open, n-open)]...)
		} else {
			value = appendUnescaped(value, rest[1:max(1, n-1)])
		}
		text = rest[n:]
	}
}

// appendUnescaped resolves numeric escapes. Any other cannot be part of a directive's name, and becomes a blank.
func appendUnescaped(value, text []byte) []byte {
	for {
		plain, rest, escaped := bytes.Cut(text, []byte(`\`))
		if value = append(value, plain...); !escaped || len(rest) == 0 {
			return value
		}
		base, digits, most := 16, "0123456789abcdefABCDEF", len(rest)
		switch letter := rest[0]; {
		case lex.IsDigit(letter):
			base, digits, most = 8, digits[:8], 3
		case letter == 'o':
			base, rest = 8, rest[1:]
		case letter == 'u':
			most, rest = 4, rest[1:]
		case letter == 'U':
			most, rest = 8, rest[1:]
		case letter == 'x':
			rest = rest[1:]
		case strings.IndexByte(`abefnrtv\'"?`, letter) >= 0:
			value, text = append(value, ' '), rest[1:]
			continue
		default: // the backslash of an unknown escape is dropped
			text = rest
			continue
		}
		n := min(most, len(rest)-len(bytes.TrimLeft(rest, digits)))
		number := rest[:n]
		if bytes.HasPrefix(rest, []byte("{")) {
			n = lex.IndexOrEnd(rest, 0, "}", 1)
			number = bytes.Trim(rest[:n], "{}")
		}
		code, _ := strconv.ParseUint(string(number), base, 8) // too large is no letter either
		value, text = append(value, byte(code)), rest[n:]
	}
}

// firstDialect resolves each {att|intel} of an asm template, and keeps the whole text beside that.
func firstDialect(code string) string {
	var first strings.Builder
	other := false
	for _, c := range code {
		if other = c == '|' || other && c != '}'; !other && c != '{' && c != '}' {
			first.WriteRune(c)
		}
	}
	return code + "\n" + first.String()
}
