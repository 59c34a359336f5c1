package headers

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/lex"
)

// A skeleton is the part of one file that can reach a result.
type skeleton struct {
	live   []int // the lines that gave text, in order
	macros map[string][]string

	kept       []byte   // lines, each after its number
	code       []byte   // those that are no directives, without comments
	conditions []string // that are open
	group      []sourceLine
	skipped    []byte // the indentation of each line that was left out since the last one kept
	open       int    // parentheses
}

// A sourceLine is a logical line that is not blank.
type sourceLine struct {
	first, last int
	text        []byte // up to its last token, and of a #define up to the macro's name; empty for a comment
	code        []byte // the same with comments blanked, unless it is a directive
	indentation []byte
}

// read takes in a file, and a copy with its comments blanked. It reports false if it may not have read them as the compiler does.
func (s *skeleton) read(text, blanked []byte) bool {
	sure := bytes.Count(text, []byte("\r")) == bytes.Count(text, []byte("\r\n")) && !bytes.Contains(text, []byte(comment))
	for number := 0; len(text) > 0; {
		n := logicalLineLength(blanked)
		line := sourceLine{first: number + 1, indentation: text[:lex.SkipSpace(text, 0)]}
		number += max(1, bytes.Count(blanked[:n], []byte("\n")))
		line.last, line.code = number, bytes.TrimRight(blanked[:n], blanks)
		line.text = text[:len(line.code)]
		isBlank := len(bytes.TrimSpace(text[:n])) == 0
		text, blanked = text[n:], blanked[n:]

		if directive, ok := bytes.CutPrefix(bytes.TrimLeft(line.code, blanks), []byte("#")); ok {
			sure = s.directive(&line, bytes.TrimLeft(directive, blanks)) && sure
		} else if len(line.code) == 0 && s.gave(line.first, line.last) {
			sure = false
		}
		if !isBlank {
			s.group = append(s.group, line)
		}
	}
	s.endGroup()
	return sure
}

// directive takes in a line whose text after the "#" is rest. It reports false for one that gives the lines other numbers.
func (s *skeleton) directive(line *sourceLine, rest []byte) bool {
	name, operand := lex.CutWord(rest)
	switch directive, top := string(name), len(s.conditions)-1; {
	case directive == "pragma" && string(bytes.TrimLeft(operand, blanks)) != "once":
		return true
	case directive == "line", directive != "" && lex.IsDigit(directive[0]):
		s.live = append(s.live[:len(s.live):len(s.live)], allLines)
		return false
	case strings.HasPrefix(directive, "if"):
		s.endGroup()
		s.conditions = append(s.conditions, string(rest))
	case strings.HasPrefix(directive, "el") && top >= 0:
		s.endGroup()
		s.conditions[top] += "\n" + string(rest)
	case directive == "endif" && top >= 0:
		s.endGroup()
		s.conditions = s.conditions[:top]
	case directive == "define", directive == "undef":
		// Two definitions can give the same tokens, and other warnings. So each comes with the conditions that choose it.
		macro, body := lex.CutWord(bytes.TrimLeft(operand, blanks))
		s.macros[string(macro)] = append(s.macros[string(macro)], strings.Join(append(slices.Clip(s.conditions), string(rest)), "\n"))
		line.text = line.text[:len(line.text)-len(body)]
	}
	line.code = nil
	return true
}

// allLines, among those that gave text, stands for any.
const allLines = 1 << 30

func (s *skeleton) gave(first, last int) bool {
	i, _ := slices.BinarySearch(s.live, first)
	return i < len(s.live) && (s.live[i] <= last || s.live[len(s.live)-1] == allLines)
}

// endGroup keeps the directives since the last condition, and the code too if it gave text.
func (s *skeleton) endGroup() {
	if len(s.group) == 0 {
		return
	}
	isLive := s.gave(s.group[0].first, s.group[len(s.group)-1].last)
	// The arguments of a macro give their text on the line of its name. Only its conditions then tell whether a group counts.
	if !isLive && (s.open > 0 || s.mayVanish()) {
		isLive, s.code = true, append(s.code, strings.Join(s.conditions, "\n")+"\n"...)
	}
	for _, line := range s.group {
		if len(line.text) == 0 || line.code != nil && !isLive {
			s.skipped = append(append(s.skipped, line.indentation...), '\n')
			continue
		}
		// gcc takes a line that is indented less, whatever it holds, to excuse misleading indentation.
		for indentation := range bytes.Lines(s.skipped) {
			if !bytes.HasPrefix(indentation, line.indentation) {
				s.kept = append(s.kept, indentation...)
			}
		}
		s.kept = append(binary.AppendUvarint(binary.AppendUvarint(append(s.kept, 0), uint64(line.first)), uint64(len(line.text))), line.text...)
		s.code, s.skipped = append(append(s.code, line.code...), '\n'), s.skipped[:0]
		s.open += bytes.Count(line.code, []byte("(")) - bytes.Count(line.code, []byte(")"))
	}
	s.group = s.group[:0]
}

// mayVanish reports whether the group has code that could be compiled and give no text, as a macro for nothing
// or a pragma that -E swallows does. A semicolon or a brace outside parentheses could not.
func (s *skeleton) mayVanish() (hasCode bool) {
	if slices.Contains(s.conditions, "if 0") {
		return false
	}
	open := 0
	for _, line := range s.group {
		hasCode = hasCode || len(line.code) > 0
		if bytes.ContainsAny(line.code, `#"'`) {
			continue
		}
		for _, c := range line.code {
			switch c {
			case '(':
				open++
			case ')':
				open--
			case ';', '{', '}':
				if open <= 0 {
					return false
				}
			}
		}
	}
	return hasCode
}

func logicalLineLength(text []byte) int {
	end := lex.IndexOrEnd(text, 0, "\n", 1)
	for end < len(text) && bytes.HasSuffix(bytes.TrimRight(text[max(0, bytes.LastIndexByte(text[:end-1], '\n')):end], " \t\r\n"), []byte(`\`)) {
		end = lex.IndexOrEnd(text, end, "\n", 1)
	}
	return end
}

const (
	// comment stands for each byte of one, other than a line's end.
	comment = "\x00"
	blanks  = " \t\r\n" + comment
)

// blankComments overwrites all comments but those that may tell gcc that a case falls through.
// It knows one dialect. If it takes code for a comment, the text shows that.
func blankComments(text []byte) []byte {
	for at := 0; at < len(text); {
		end := at + 1
		switch c := text[at]; {
		case !stops[c]:
		case c == '"' && isRawPrefix(lex.LastWord(text[:at])):
			end = source{text: text}.rawEnd(at)
		case c == '"', c == '\'' && (at == 0 || !lex.IsDigit(text[at-1])):
			end = at + lex.QuotedLength(text[at:])
		case lex.HasAt(text, at, "/*"):
			end = commentEnd(text, at)
			blank(text[at:end])
		case lex.HasAt(text, at, "//"):
			end = lex.IndexOrEnd(text, at, "\n", 0)
			blank(text[at:end])
		}
		at = max(end, at+1)
	}
	return text
}

func blank(text []byte) {
	if lower := bytes.ToLower(text); bytes.Contains(lower, []byte("fall")) && bytes.Contains(lower, []byte("thr")) {
		return
	}
	for i, c := range text {
		if c != '\n' {
			text[i] = comment[0]
		}
	}
}
