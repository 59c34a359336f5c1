package remote

import (
	"fmt"
	"io"
	"iter"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	repb "github.com/bazelbuild/remote-apis/build/bazel/remote/execution/v2"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/cache/wire"
)

// A job is an action in the executor's terms, with every blob that it needs.
type job struct {
	action   digest
	messages messages
	files    map[digest]string // local paths
	outputs  []wire.Output
}

// newJob describes a in canonical form, so that equal actions have equal digests on every machine.
func newJob(a wire.Action, platform *repb.Platform, digests *fileDigests) (*job, error) {
	j := &job{messages: messages{}, files: map[digest]string{}, outputs: slices.Clone(a.Outputs)}
	var root tree
	for _, in := range a.Inputs {
		name, err := nameInRoot(in.Name)
		if err != nil {
			return nil, err
		}
		d, err := digests.of(in.Path)
		if err != nil {
			return nil, err
		}
		j.files[d] = in.Path
		root.add(name, &repb.FileNode{Name: path.Base(name), Digest: d.proto(), IsExecutable: in.Executable})
	}
	rootDigest, err := root.encode(j.messages)
	if err != nil {
		return nil, err
	}

	command := &repb.Command{Arguments: a.Args}
	command.Platform = platform //nolint:staticcheck // Servers older than API 2.2 read it only here.
	for name, value := range sortedPairs(a.Env) {
		command.EnvironmentVariables = append(command.EnvironmentVariables, &repb.Command_EnvironmentVariable{Name: name, Value: value})
	}
	for i, out := range j.outputs {
		if j.outputs[i].Name, err = nameInRoot(out.Name); err != nil {
			return nil, err
		}
		command.OutputPaths = append(command.OutputPaths, j.outputs[i].Name)
	}
	slices.Sort(command.OutputPaths)
	command.OutputPaths = slices.Compact(command.OutputPaths)
	commandDigest, err := j.messages.add(command)
	if err != nil {
		return nil, err
	}
	j.action, err = j.messages.add(&repb.Action{CommandDigest: commandDigest.proto(), InputRootDigest: rootDigest.proto(), Platform: platform})
	return j, err
}

func nameInRoot(name string) (string, error) {
	if !filepath.IsLocal(name) || path.Clean(name) == "." {
		return "", fmt.Errorf("%q is not a file inside the action's root", name)
	}
	return path.Clean(name), nil
}

// sortedPairs yields NAME=VALUE strings in order of name. The last of a name wins.
func sortedPairs(pairs []string) iter.Seq2[string, string] {
	values := make(map[string]string)
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		values[name] = value
	}
	return func(yield func(name, value string) bool) {
		for _, name := range slices.Sorted(maps.Keys(values)) {
			if !yield(name, values[name]) {
				return
			}
		}
	}
}

func parsePlatform(properties []string) (*repb.Platform, error) {
	for _, p := range properties {
		if strings.Index(p, "=") < 1 {
			return nil, fmt.Errorf("platform property %q is not NAME=VALUE", p)
		}
	}
	platform := new(repb.Platform)
	for name, value := range sortedPairs(properties) {
		platform.Properties = append(platform.Properties, &repb.Platform_Property{Name: name, Value: value})
	}
	return platform, nil
}

// A tree is a folder of an action's inputs.
type tree struct {
	files   map[string]*repb.FileNode
	folders map[string]*tree
}

func (t *tree) add(name string, file *repb.FileNode) {
	if t.files == nil {
		t.files, t.folders = map[string]*repb.FileNode{}, map[string]*tree{}
	}
	first, rest, nested := strings.Cut(name, "/")
	if !nested {
		t.files[name] = file
		return
	}
	if t.folders[first] == nil {
		t.folders[first] = new(tree)
	}
	t.folders[first].add(rest, file)
}

func (t *tree) encode(m messages) (digest, error) {
	var dir repb.Directory
	for _, name := range slices.Sorted(maps.Keys(t.files)) {
		dir.Files = append(dir.Files, t.files[name])
	}
	for _, name := range slices.Sorted(maps.Keys(t.folders)) {
		d, err := t.folders[name].encode(m)
		if err != nil {
			return digest{}, err
		}
		dir.Directories = append(dir.Directories, &repb.DirectoryNode{Name: name, Digest: d.proto()})
	}
	return m.add(&dir)
}

// fileDigests remembers digests by stat, since the tools are large and go with every action.
type fileDigests struct {
	mu    sync.Mutex
	known map[cache.Stamp]func() (digest, error)
}

func (f *fileDigests) of(path string) (digest, error) {
	stamp, err := cache.StampOf(path)
	if err != nil {
		return digest{}, err
	}
	if stamp == (cache.Stamp{}) {
		return hashFile(path)
	}
	f.mu.Lock()
	if f.known == nil || len(f.known) > remembered {
		f.known = make(map[cache.Stamp]func() (digest, error))
	}
	hash := f.known[stamp]
	if hash == nil {
		hash = sync.OnceValues(func() (digest, error) { return hashFile(path) })
		f.known[stamp] = hash
	}
	f.mu.Unlock()

	d, err := hash()
	if err != nil {
		f.mu.Lock()
		defer f.mu.Unlock()
		delete(f.known, stamp)
	}
	return d, err
}

func hashFile(path string) (digest, error) {
	f, err := os.Open(path)
	if err != nil {
		return digest{}, err
	}
	defer f.Close()
	return copyDigest(io.Discard, f)
}
