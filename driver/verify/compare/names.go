package compare

import (
	"bytes"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// randomMark stands for the random part of a module id.
const randomMark = "RANDOM"

type namePatterns struct {
	nvccTemp, tempArch          *regexp.Regexp
	gccTemp, clangTemp, scratch *regexp.Regexp
	idHead, idTail, idLengths   *regexp.Regexp
	ptxHash, numbered, cuid     *regexp.Regexp
}

var patterns = sync.OnceValue(func() namePatterns {
	// Only the temporary folder may have spaces in its path.
	folder := `(?:` + regexp.QuoteMeta(os.TempDir()) + `)?(?:/[^\s"'\x00,]*)?/`
	return namePatterns{
		// gcc changes or drops the dash when it names a symbol after the file.
		nvccTemp:  regexp.MustCompile(`(?:` + folder + `)?tmpxft_[0-9a-f]{8}_[0-9a-f]{8}(?:[-_]?\d+)?`),
		tempArch:  regexp.MustCompile(`(tmpxft[^\x00\n"'/]*?)\.(?:compute|sm|lto)_\d+[a-z]?\b`),
		gccTemp:   regexp.MustCompile(folder + `cc[0-9A-Za-z]{6}\.s\b`),
		clangTemp: regexp.MustCompile(`(?:` + folder + `)?([^\s/]+)-[0-9a-f]{6}(?:/([^\s/]+))?(\.(?:s|o|bc|out|img|cubin|fatbin|hipfb)\b)`),
		scratch:   regexp.MustCompile(`/proc/self/fd/\d+/(?:[^\s/]+/)*(?:\d+_)?`),
		numbered:  regexp.MustCompile(`(^| )(?:\d+_)+(\S+\.(?:s|o|cubin)\b)`),
		idHead:    regexp.MustCompile(`_[0-9a-f]{8}_(\d{1,3})_`),
		idTail:    regexp.MustCompile(`^_[0-9a-f]{8}_(\d+)`),
		idLengths: regexp.MustCompile(`(__nv_static_)\d+(_\w*?` + randomMark + `)|` +
			`\d+((?:__device_stub_|__wrapper__device_stub_|def_module_id_str|__cudaRegisterLinkedBinary_|__fatbinwrap_)\w*?` + randomMark + `)`),
		cuid:    regexp.MustCompile(`(__hip_(?:cuid|gpubin_handle|fatbin))_[0-9a-f]+`),
		ptxHash: regexp.MustCompile(`(nv_debug_ptx_txt)\.\d+`),
	}
})

// stableNames rewrites every name of nvcc's making that changes from run to run.
func stableNames(data []byte) []byte {
	if bytes.Contains(data, []byte("tmpxft_")) {
		data = patterns().nvccTemp.ReplaceAll(data, []byte("tmpxft"))
		data = patterns().tempArch.ReplaceAll(data, []byte("$1"))
	}
	// The suffix is a checksum of PTX, whose text is compared on its own.
	if bytes.Contains(data, []byte("nv_debug_ptx_txt.")) {
		data = patterns().ptxHash.ReplaceAll(data, []byte("$1"))
	}
	return withoutRandomIDs(data)
}

// stableName also drops the hash of clang's -cuid from the symbols that a HIP object has for its own device code.
func stableName(name string) string {
	if strings.Contains(name, "__hip_") {
		name = patterns().cuid.ReplaceAllString(name, "$1")
	}
	return string(stableNames([]byte(name)))
}

// withoutDriverTemps reduces /tmp/a-1f2e3d.s, /tmp/a-1f2e3d/a.s and warpcc's
// /proc/self/fd/100/1_a.s to a.s, and gcc's /tmp/ccA1b2C3.s to cc.s.
// Such names reach only diagnostics and the notes of ptxas.
func withoutDriverTemps(text []byte) []byte {
	p := patterns()
	text = p.gccTemp.ReplaceAll(text, []byte("cc.s"))
	text = p.clangTemp.ReplaceAllFunc(text, func(path []byte) []byte {
		m := p.clangTemp.FindSubmatch(path)
		if m[2] != nil {
			return slices.Concat(m[2], m[3])
		}
		return slices.Concat(m[1], m[3])
	})
	return p.scratch.ReplaceAll(text, nil)
}

// An idMatch locates a module id of the form _HASH_LENGTH_FILE_HASH_PID, of
// which the last two fields are random.
type idMatch struct {
	start, random, end int
	length, lengthEnd  int // the mangled length that covers the id; empty if there is none
}

// findID finds the first module id with a random part at or after from.
func findID(data []byte, from int) (idMatch, bool) {
	p := patterns()
	for {
		head := p.idHead.FindSubmatchIndex(data[from:])
		if head == nil {
			return idMatch{}, false
		}
		fileLength, _ := strconv.Atoi(string(data[from+head[2] : from+head[3]]))
		start, random := from+head[0], min(from+head[1]+fileLength, len(data))
		if tail := p.idTail.FindSubmatchIndex(data[random:]); tail != nil {
			m := idMatch{start: start, random: random, end: random + tail[1], length: start, lengthEnd: start}
			return m.delimited(data, random+tail[2]), true
		}
		from = start + 1
	}
}

// delimited settles where the id ends when it is the end of a mangled name:
// there the digits of the pid run on into the length of the next name.
func (m idMatch) delimited(data []byte, pid int) idMatch {
	for _, prefix := range [...]string{"_GLOBAL__N_", "_INTERNAL"} {
		if !bytes.HasSuffix(data[:m.start], []byte(prefix)) {
			continue
		}
		name := m.start - len(prefix)
		for digits := 2; digits <= min(3, name); digits++ {
			length, err := strconv.Atoi(string(data[name-digits : name]))
			if end := name + length; err == nil && pid < end && end <= m.end {
				m.length, m.lengthEnd, m.end = name-digits, name, end
				return m
			}
		}
	}
	return m
}

// randomID returns the first module id in data that has a random part.
func randomID(data []byte) string {
	m, _ := findID(data, 0)
	return string(data[m.start:m.end])
}

// withoutRandomIDs drops the random part of each module id, and the lengths
// in mangled names that depend on it.
func withoutRandomIDs(data []byte) []byte {
	var out []byte
	done := 0
	for m, ok := findID(data, 0); ok; m, ok = findID(data, done) {
		out = append(out, data[done:max(done, m.length)]...)
		out = append(out, data[max(done, m.lengthEnd):m.random]...)
		out = append(out, "_"+randomMark...)
		done = m.end
	}
	if out == nil {
		return data
	}
	return patterns().idLengths.ReplaceAll(append(out, data[done:]...), []byte("$1$2$3"))
}
