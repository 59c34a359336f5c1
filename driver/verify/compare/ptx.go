package compare

import (
	"bytes"
	"regexp"
	"strconv"
	"sync"
)

var fileMtime = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`(?m)^(\s*\.file\s+\d+\s+".*"), \d+,`)
})

func isPTX(data []byte) bool {
	head := data[:min(len(data), 4096)]
	return bytes.Contains(head, []byte(".version ")) && bytes.Contains(head, []byte("\n.target ")) &&
		bytes.IndexByte(data, 0) < 0
}

func canonicalPTX(text []byte) []byte {
	text = fileMtime().ReplaceAll(text, []byte("$1,"))
	if code, debug, ok := bytes.Cut(text, []byte(".section\t.debug_")); ok {
		if spelled := spellDebugData(debug); randomID(spelled) != "" {
			text = append(bytes.Clone(code), spelled...)
		}
	}
	return stableNames(text)
}

// spellDebugData turns the .b8 lists of PTX debug sections into the names they
// spell, and drops the .b32 offsets that move with the length of those names.
func spellDebugData(text []byte) []byte {
	var out []byte
	for line := range bytes.Lines(text) {
		directive, operands, _ := bytes.Cut(bytes.TrimSpace(line), []byte(" "))
		numbers, numeric := parseNumbers(operands)
		switch {
		case numeric && string(directive) == ".b8":
			for _, n := range numbers {
				out = append(out, byte(n))
			}
		case numeric && string(directive) == ".b32":
			out = append(out, "\n.b32\n"...)
		default:
			out = append(out, line...)
		}
	}
	return out
}

func parseNumbers(list []byte) (numbers []int, ok bool) {
	list, _, _ = bytes.Cut(list, []byte("//"))
	for field := range bytes.SplitSeq(list, []byte(",")) {
		n, err := strconv.Atoi(string(bytes.TrimSpace(field)))
		if err != nil {
			return nil, false
		}
		numbers = append(numbers, n)
	}
	return numbers, true
}
