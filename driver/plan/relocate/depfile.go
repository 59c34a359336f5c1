package relocate

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/inputs/roots"
)

// Depfile returns a stored depfile as the compiler would spell it for this call.
func (m Move) Depfile(text string, escapes []string) string {
	spellings := m.spellings()
	spellings.Escape = strings.NewReplacer(escapes...).Replace
	if !m.Moves() {
		return m.ActualEscaped(text, spellings.Escape)
	}
	stored, _, _ := strings.Cut(text, ": ")
	stored = strings.TrimSuffix(stored, " ")
	target := m.cmd.Inv.DepTarget(filepath.Base(stored))
	if !m.cmd.Inv.Deps.Enabled && len(m.cmd.Inv.Deps.Targets) == 0 && !strings.Contains(stored, "/") {
		target = stored // behind -Wp, gcc names it after the source
	}
	return target + m.Prerequisites(text[len(stored):], spellings)
}

func (m Move) spellings() roots.Spellings {
	s := roots.Spellings{
		Files:   slices.Concat(m.cmd.Sources(), m.cmd.ForcedHeaders()),
		Folders: m.cmd.Values("include-path", "system-include", "I", "isystem", "iquote", "idirafter", "cxx-isystem", "cuda-path", "rocm-path", "sysroot"),
	}
	for _, variable := range []string{"CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"} {
		s.Folders = append(s.Folders, m.cmd.Env.List(variable)...)
	}
	// Among the words for the preprocessor, a folder is joined to its option or follows it.
	for _, word := range m.cmd.Values("compiler-options", "forwarded", "Wp,", "Xpreprocessor") {
		for _, option := range []string{"-I", "-isystem", "-iquote", "-idirafter"} {
			word = strings.TrimPrefix(word, option)
		}
		if word != "" && word[0] != '-' {
			s.Folders = append(s.Folders, word)
		}
	}
	for _, file := range s.Files {
		folder, _ := filepath.Split(file) // not cleaned, as the compiler does not
		s.Folders = append(s.Folders, cmp.Or(folder, "."))
	}
	return s
}

// namesOnlyFullPaths reports whether the command leads to its sources and headers only by full paths that never go up, as CMake's do.
// Else two spellings could become one, and a depfile could not be spelled back.
func (m Move) namesOnlyFullPaths() bool {
	return !slices.ContainsFunc(m.spellings().Folders, func(folder string) bool {
		return !filepath.IsAbs(folder) || slices.Contains(strings.Split(folder, "/"), "..")
	})
}
