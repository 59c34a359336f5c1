package warm

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A userSource is plain C++. Its header is made of the includes with which it starts. gcc still reads
// the user's own file, so that its columns and messages stay its own, and finds those includes done.
type userSource struct{ hostStep }

// leadingIncludes returns a line of the header for each line at the source's start that can go into one.
func (s userSource) leadingIncludes() (lines []string) {
	source, _ := os.ReadFile(s.Input)
	// A backslash could join two lines, and a question mark could be one as a trigraph.
	next := regexp.MustCompile(`^[ \t]*(?:#[ \t]*include[ \t]*(<[^>\n\\]+>|"[^"\n\\]+")[ \t]*)?(?://[^\n\\?]*|/\*(?:[^*\\]|\*+[^*/\\])*\*+/[ \t]*)?\r?\n`)
	rest := strings.TrimPrefix(string(source), "\ufeff")
	for match := next.FindStringSubmatch(rest); match != nil; match = next.FindStringSubmatch(rest) {
		name := match[1]
		if strings.HasPrefix(name, `"`) {
			// From the header's folder, only a full path leads to a file beside the source under gcc's name for it.
			beside := s.Input[:strings.LastIndexByte(s.Input, '/')+1] + strings.Trim(name, `"`)
			if _, err := os.Stat(beside); err == nil && !filepath.IsAbs(beside) {
				break
			} else if err == nil {
				name = `"` + beside + `"`
			}
		}
		if name != "" {
			name = "#include " + name
		}
		lines = append(append(lines, name), make([]string, strings.Count(match[0], "\n")-1)...)
		rest = rest[len(match[0]):]
	}
	return lines
}

// returns yields the places at which one of the source's leading includes has ended, each with the number of lines before it.
func (s userSource) returns(text []byte, leading int) iter.Seq2[int, int] {
	return func(yield func(at, lines int) bool) {
		for at, m := range preprocessed.Markers(text) {
			if lines := int(m.Line) - 1; m.Returns() && lines <= leading && m.File() == s.Input && !yield(at, lines) {
				return
			}
		}
	}
}

func (s userSource) boundaries(text []byte) (boundaries []int) {
	for at := range s.returns(text, len(s.leadingIncludes())) {
		boundaries = append(boundaries, at)
	}
	return boundaries
}

// ingredients go by the stamps of the included files, since their macros and columns are not in the text.
func (s userSource) ingredients(_ context.Context, text []byte, length int) (i ingredients, _ error) {
	lines := s.leadingIncludes()
	for at, before := range s.returns(text, len(lines)) {
		if at == length {
			i.header = []byte(strings.Join(lines[:before], "\n") + "\n")
		}
	}
	if i.header == nil {
		return i, errors.New("the source has changed")
	}
	h := cache.NewHasher("included").Digest("text", cache.Sum(text[:length]))
	for _, m := range preprocessed.Markers(text[:length]) {
		if m.Enters() {
			h.String(m.File(), stamp(m.File()))
			if m.File() == "" {
				return i, errors.New("a header's name cannot be read")
			}
		}
	}
	i.included = cache.Digest(h.Key())
	return i, nil
}

// vet refuses a header that leaves the state of a pragma, or whose includes do anything when the source repeats them.
func (s userSource) vet(ctx context.Context, header string) error {
	var code [2]string
	var macros [2][]string
	for i, again := range [][]string{nil, {"-include", header}} {
		run := func(option string) (string, error) {
			result, err := process.Run(ctx, s.on(header, "-", slices.Concat(again, []string{"-E", option})...))
			return string(result.Stdout), err
		}
		text, err := run("-P")
		defined, definedErr := run("-dM")
		if err = cmp.Or(err, definedErr); err != nil {
			return err
		}
		code[i], macros[i] = text, slices.Sorted(strings.Lines(defined))
	}
	if !slices.Equal(strings.Fields(code[0]), strings.Fields(code[1])) || !slices.Equal(macros[0], macros[1]) {
		return errors.New("one of its first headers has no include guard")
	}
	if strings.Contains(code[0], filepath.Base(header)) {
		return errors.New("one of its first headers uses __BASE_FILE__")
	}
	open := pushes{}
	for line := range strings.Lines(code[0]) {
		if pragma, ok := strings.CutPrefix(strings.TrimSpace(line), "#pragma"); ok && !open.follow(pragma) {
			return fmt.Errorf("gcc does not precompile #pragma%s", pragma)
		}
	}
	if len(open) > 0 {
		return errors.New("its first headers leave a pragma pushed")
	}
	return nil
}

func (s userSource) compile(ctx context.Context, header string, _ []byte, _ int, _ ingredients) (process.Result, error) {
	c := s.Command
	c.Args = slices.Concat(s.Lean, []string{"-include", header})
	return process.Run(ctx, c)
}
