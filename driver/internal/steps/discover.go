package steps

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/warpcc/warpcc/driver/internal/facts"
	"github.com/warpcc/warpcc/driver/internal/headers"
	"github.com/warpcc/warpcc/driver/internal/process"
	"github.com/warpcc/warpcc/driver/internal/roots"
	"github.com/warpcc/warpcc/driver/plan"
	"github.com/warpcc/warpcc/driver/toolchain"
	"github.com/warpcc/warpcc/linkwrap"
)

// discover finds what a step that has run read besides the files in its key.
func (j *job) discover(ctx context.Context) {
	if j.Memo.Mute || j.Kind == plan.Link {
		return
	}
	var err error
	switch j.Kind {
	case plan.Preprocess, plan.Host, plan.Cc1:
		err = j.discoverHeaders(ctx)
	case plan.Ptxas:
		err = j.discoverLineFiles()
	case plan.Nvlink:
		err = j.discoverLibraries()
	}
	if j.printed() {
		j.state(facts.Call, facts.Display)
	}
	if err == nil {
		err = j.tieToLocation()
	}
	if j.doubt == nil {
		j.doubt = err
	}
}

// userFolders returns the folders of a plan's sources, and those that its steps add to the search path.
func userFolders(p *plan.Plan) []string {
	var dirs []string
	for _, s := range p.Steps {
		if s.Source != "" && !plan.InScratch(s.Source) {
			dirs = slices.Concat(dirs, []string{filepath.Dir(s.Source)}, joined(s, "-I", "--include-directory"), s.Values("-iquote"), s.Values("-isystem"))
		}
	}
	return dirs
}

func (j *job) readList() string { return private(j.Outputs[0], ".read") }

// withReadList returns the step with the option that makes it list the files it reads.
func (j *job) withReadList() *plan.Step {
	s := j.Clone()
	switch {
	case j.Source == "":
	case j.Kind == plan.Cc1:
		s.Args = append(s.Args, "-dependency-dot", j.readList())
	default:
		s.Args = append(s.Args, "-MD", "-MF", j.readList(), "-MT", "read")
	}
	return s
}

func (j *job) discoverHeaders(ctx context.Context) error {
	if j.Source == "" {
		return nil
	}
	args := toolchain.SearchArgs(j.Step)
	search, err := j.paths.get(strings.Join(append([]string{j.Tool}, args...), facts.Separator), func() (toolchain.SearchPath, error) {
		command := j.command(args, false)
		command.Env = append(command.Env, "LC_ALL=C")
		result, err := process.Run(ctx, command)
		if err != nil {
			return toolchain.SearchPath{}, err
		}
		return toolchain.ReadSearchPath(string(result.Stderr))
	})
	if err != nil {
		return err
	}
	list, err := os.ReadFile(j.readList())
	if err != nil {
		return err
	}
	pass := passOf(j.Step)
	pass.Search = search
	if j.Kind == plan.Cc1 {
		pass.Read = j.withSysroot(headers.ReadGraph(string(list)))
	} else {
		pass.Read = headers.ReadDepfile(string(list))
	}
	// clang lists its ignore lists among the headers, and they are in the key.
	named := j.namedFiles()
	pass.Read = slices.DeleteFunc(pass.Read, func(path string) bool {
		return slices.Contains(named, path) && !slices.Contains(pass.Forced, path)
	})
	j.tieToAbsoluteHeaders(pass.Read)
	found, err := j.tracker.Track(pass)
	j.entry.Facts = append(j.entry.Facts, found...)
	if j.Kind == plan.Host {
		j.discoverQuotedFiles()
	}
	return err
}

// tieToAbsoluteHeaders adds a fact for each base folder in which a header was read by
// its full path, as an #include or a variable can give it. In another checkout that
// path need not lead to the checkout's own header. Only gcc's own move with gcc.
func (j *job) tieToAbsoluteHeaders(read []string) {
	if !j.Roots.InUse() {
		return
	}
	var gcc string
	if len(j.Expansion) > 0 {
		if prefix, _, relocatable := strings.Cut(j.Expansion[0][0], "/bin/../lib"); relocatable {
			gcc = prefix + "/"
		}
	}
	for _, path := range read {
		if alias, ok := j.Roots.AliasOf(path); ok && (gcc == "" || !strings.HasPrefix(path, gcc)) {
			j.state(facts.Root, alias)
		}
	}
}

// passOf returns what a step's arguments tell of its preprocessor.
func passOf(s *plan.Step) headers.Pass {
	// A wrapper script may add options, which show only in the expansion.
	s = s.Clone()
	s.Args = append(s.Args, slices.Concat(s.Expansion...)...)
	pass := headers.Pass{
		Source: s.Source, Forced: slices.Concat(s.Values("-include"), s.Values("-imacros")), Defines: s.Values("-D"),
		ForcedUnlisted: s.Kind == plan.Cc1, Precompiled: s.Kind == plan.Host && !plan.InScratch(s.Source),
	}
	for _, arg := range s.Args {
		if define, ok := strings.CutPrefix(arg, "-D"); ok && define != "" {
			pass.Defines = append(pass.Defines, define)
		}
	}
	return pass
}

// withSysroot puts back the prefix that clang leaves out of its include graph.
func (j *job) withSysroot(paths []string) []string {
	sysroot := j.Value("-isysroot")
	for i, path := range paths {
		if sysroot == "" {
			// The prefix is then "/", and only a relative path is as it was.
			if j.World.Stat("/"+path).What == facts.Present {
				paths[i] = "/" + path
			}
		} else if j.World.Stat(sysroot+path).What == facts.Present {
			paths[i] = sysroot + path
		}
	}
	return paths
}

// discoverQuotedFiles states the files that diagnostics name: the host compiler
// quotes lines from the user's source, though it compiles generated text.
func (j *job) discoverQuotedFiles() {
	for line := range strings.Lines(withoutColour(string(j.entry.Stderr))) {
		if path, _, _ := strings.Cut(line, ":"); !plan.InScratch(path) && j.World.Stat(path).What == facts.Present {
			j.state(facts.File, path)
		}
	}
}

func withoutColour(text string) string {
	parts := strings.Split(text, "\x1b[")
	for i, part := range parts[1:] {
		parts[i+1] = part[strings.IndexAny(part, "mK")+1:]
	}
	return strings.Join(parts, "")
}

// discoverLineFiles states the sizes of the sources that PTX names, which ptxas
// writes into line tables.
func (j *job) discoverLineFiles() error {
	ptx := slices.Clone(j.Inputs)
	if len(ptx) == 0 {
		ptx = j.namedFiles()
	}
	for _, path := range ptx {
		files, err := lineFiles(path)
		if err != nil {
			return err
		}
		for _, file := range files {
			j.state(facts.Size, strings.TrimPrefix(file, roots.WorkingDirectory+"/"))
		}
	}
	return nil
}

// lineFiles returns the sources that the .file directives of some PTX name.
func lineFiles(ptx string) ([]string, error) {
	f, err := os.Open(ptx)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	var files []string
	lines := bufio.NewScanner(f)
	lines.Buffer(make([]byte, 64<<10), 1<<30)
	for lines.Scan() {
		if line := bytes.TrimSpace(lines.Bytes()); bytes.HasPrefix(line, []byte(".file")) {
			if quoted := bytes.Split(line, []byte(`"`)); len(quoted) > 2 {
				files = append(files, string(quoted[1]))
			}
		}
	}
	return files, lines.Err()
}

// discoverLibraries states each place in which nvlink looks for a -l library. It
// passes over an archive that it does not like, so the first one found is not all.
func (j *job) discoverLibraries() error {
	if slices.ContainsFunc(j.Args, namesOptionFile) {
		return errors.New("an option file of nvlink may name libraries")
	}
	j.state(facts.Variable, "LIBRARY_PATH")
	dirs, inputs := joined(j.Step, "-L", "--library-path"), j.namedFiles()
	for _, name := range joined(j.Step, "-l", "--library") {
		for _, place := range linkwrap.Places(name, dirs) {
			j.state(facts.Entry, place.Shared)
			j.state(facts.File, place.Archive)
			if j.World.Stat(place.Archive).What == facts.Present {
				inputs = append(inputs, place.Archive)
			}
		}
	}
	for _, path := range inputs {
		if filepath.Ext(path) != ".o" && namesOtherFiles(path) {
			return fmt.Errorf("%s stands for other files", path)
		}
	}
	return nil
}

// joined returns the values of an option that may be joined to its short name, in no order.
func joined(s *plan.Step, short, long string) []string {
	values := slices.Concat(s.Values(short), s.Values(long))
	for _, arg := range s.Args {
		if value, ok := strings.CutPrefix(arg, short); ok && value != "" && value[0] != '=' {
			values = append(values, value)
		}
	}
	return strings.FieldsFunc(strings.Join(values, ","), func(r rune) bool { return r == ',' })
}

// namesOtherFiles reports whether a library is a thin archive or a linker script.
func namesOtherFiles(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return true
	}
	defer f.Close()
	magic := make([]byte, 8)
	_, _ = io.ReadFull(f, magic) // a short file matches nothing
	return string(magic) == "!<thin>\n" || filepath.Ext(path) == ".a" && string(magic) != "!<arch>\n" && string(magic[:4]) != "\x7fELF"
}
