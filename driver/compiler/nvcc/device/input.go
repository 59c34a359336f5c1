package device

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/inputs/lex"
	"github.com/warpcc/warpcc/driver/inputs/preprocessed"
)

// An Input is the preprocessed text that cicc reads.
type Input struct {
	text []byte
	// lineTables says that lines and columns reach the PTX.
	lineTables bool
	files      []string
	lines      []line // that hold code
}

type line struct {
	start, end   int32 // in the text
	file, number int32
	hash         uint32
}

// NewInput indexes a text.
func NewInput(text []byte, lineTables bool) *Input {
	in := &Input{text: text, lineTables: lineTables, files: []string{""}, lines: make([]line, 0, bytes.Count(text, []byte("\n"))+1)}
	var (
		next  line
		index = map[string]int32{}
		raw   lex.RawStrings
	)
	hasRaw := bytes.Contains(text, []byte(`R"`))
	for content := range bytes.Lines(text) {
		next.start, next.end = next.end, next.end+int32(len(content))
		inString := hasRaw && raw.Cover(content)
		if m, ok := preprocessed.ReadMarker(content); ok && !inString {
			if next.number = m.Line; m.Name != nil {
				if next.file = index[string(m.Name)]; next.file == 0 {
					next.file = int32(len(in.files))
					index[string(m.Name)], in.files = next.file, append(in.files, m.File())
				}
			}
			continue
		}
		if code := bytes.TrimSpace(content); len(code) > 0 {
			if next.hash = crc32.ChecksumIEEE(code); lineTables {
				next.hash = crc32.Update(uint32(next.number), crc32.IEEETable, content)
			}
			in.lines = append(in.lines, next)
		}
		next.number++
	}
	return in
}

// A Function is the source of one that device code reaches, in a form by which it can be found in a later input.
// That steers and explains, and decides no result.
type Function struct {
	Name  string `json:"name"`
	Lines int    `json:"lines"`
	First uint32 `json:"first"` // the hash of its first line
	Sum   uint32 `json:"sum"`
}

// Changed returns the functions whose source is no longer in the input.
func (in *Input) Changed(functions []Function) []Function {
	byFirst, found := map[uint32][]Function{}, map[Function]bool{}
	for _, f := range functions {
		byFirst[f.First] = append(byFirst[f.First], f)
	}
	for i, first := range in.lines {
		for _, f := range byFirst[first.hash] {
			found[f] = found[f] || 0 < f.Lines && f.Lines <= len(in.lines)-i && sum(in.lines[i:i+f.Lines]) == f.Sum
		}
	}
	return slices.DeleteFunc(slices.Clone(functions), func(f Function) bool { return found[f] })
}

func sum(lines []line) (sum uint32) {
	for _, l := range lines {
		sum = 31*sum + l.hash
	}
	return sum
}

// A span is where a place stands among the lines. A file that is included twice has its places twice.
type span struct{ first, last int }

// functions returns the sources of some definitions, and a digest of those that say more than the device text shows.
func (in *Input) functions(code *Code, definitions []*declaration) (functions []Function, unshown cache.Digest) {
	spans, seen, h := in.locate(definitions), map[[2]place]bool{}, cache.NewHasher("unshown")
	for _, d := range definitions {
		if seen[[2]place{d.head, d.end}] { // one more instance of a template
			continue
		}
		seen[[2]place{d.head, d.end}] = true
		head, end := spans[d.head], spans[d.end]
		if end == nil && !bytes.Contains(d.text, []byte("\n# ")) { // one that the front end has made up has only the place of its class
			end = head
		}
		source := in.lines // if it cannot be found
		if head != nil && end != nil && head.first <= end.last {
			source = in.lines[head.first : end.last+1]
			functions = append(functions, Function{in.describe(d, source[0]), len(source), source[0].hash, sum(source)})
		} else if !slices.Contains(in.files, d.head.file) && strings.HasPrefix(d.head.file, "nvcc_internal_") {
			continue
		}
		if len(source) > 0 && (in.lineTables || bytes.Contains(in.text[source[0].start:source[len(source)-1].end], []byte(onlyInSource))) {
			h.Digest("function", in.digest(code, source))
		}
		if start := spans[d.start]; start != nil && end != nil && start.first <= end.last {
			source = in.lines[start.first : end.last+1]
		}
		if len(source) > 0 && in.lineTables {
			code.Texts = append(code.Texts, in.text[source[0].start:source[len(source)-1].end])
		}
	}
	return functions, cache.Digest(h.Key())
}

func (in *Input) locate(definitions []*declaration) map[place]*span {
	wanted, spans := map[string]map[int32]bool{}, map[place]*span{}
	for _, d := range definitions {
		for _, p := range [...]place{d.head, d.start, d.end} {
			if wanted[p.file] == nil {
				wanted[p.file] = map[int32]bool{}
			}
			wanted[p.file][p.line] = true
		}
	}
	numbers := make([]map[int32]bool, len(in.files))
	for i, file := range in.files {
		numbers[i] = wanted[file]
	}
	for i, l := range in.lines {
		if p := (place{in.files[l.file], l.number}); numbers[l.file][l.number] {
			if spans[p] == nil {
				spans[p] = &span{first: i}
			}
			spans[p].last = i
		}
	}
	return spans
}

// digest takes some lines into the code.
func (in *Input) digest(code *Code, lines []line) cache.Digest {
	var source []byte
	for i, file := 0, 0; i < len(lines); i++ {
		l := lines[i]
		if in.lineTables {
			if i == 0 || l.file != lines[i-1].file {
				file = code.addFile(in.files[l.file])
			}
			source = binary.LittleEndian.AppendUint64(source, uint64(file)<<32|uint64(uint32(l.number)))
		}
		source = append(source, in.text[l.start:l.end]...)
	}
	return cache.Sum(source)
}

// describe names a function as its source does, by the word of its first line that its symbol holds.
func (in *Input) describe(d *declaration, first line) string {
	name, previous := "a function", ""
	for token := range lex.Tokens(in.text[first.start:first.end]) {
		if token[0] == '(' && d.names != nil && (d.names[0] == previous || previous != "" && strings.Contains(d.names[0], strconv.Itoa(len(previous))+previous)) {
			name = previous
			break
		}
		previous = string(token)
	}
	return fmt.Sprintf("%s at %s:%d", name, d.head.file, d.head.line)
}
