package remote

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"os"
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
	scout    digest // zero if the server tells stages: see [executor.run]
	messages messages
	files    map[digest]wire.Input
	output   wire.Output
}

// newJob describes a in canonical form, so that equal actions have equal digests on every machine.
func (x *executor) newJob(a wire.Action) (_ *job, err error) {
	j := &job{messages: messages{}, files: map[digest]wire.Input{}, output: a.Output}
	var root repb.Directory
	for _, in := range a.Inputs {
		if strings.Contains(in.Name, "/") {
			return nil, fmt.Errorf("%q is no plain name", in.Name)
		}
		d, err := x.digests.of(in.Path)
		if err != nil {
			return nil, err
		}
		j.files[d] = in
		root.Files = append(root.Files, &repb.FileNode{Name: in.Name, Digest: d.proto(), IsExecutable: in.Executable})
	}
	slices.SortFunc(root.Files, func(a, b *repb.FileNode) int { return strings.Compare(a.GetName(), b.GetName()) })

	command := &repb.Command{Arguments: a.Args, OutputPaths: []string{a.Output.Name}}
	if version := x.server.offered.Load().GetHighApiVersion(); version.GetMajor() < 2 || version.GetMajor() == 2 && version.GetMinor() < 1 {
		command.OutputFiles, command.OutputPaths = command.OutputPaths, nil //nolint:staticcheck // Such a server reads no other.
	}
	if j.action, err = x.describe(j.messages, &repb.Action{}, command, &root); err != nil || x.tellsStages.Load() {
		return j, err
	}
	// Any end of it will do, so a worker need not have that program.
	j.scout, err = x.describe(j.messages, &repb.Action{DoNotCache: true}, &repb.Command{Arguments: []string{"/bin/true"}}, &repb.Directory{})
	return j, err
}

// describe completes an action, and adds it to m with its parts.
func (x *executor) describe(m messages, action *repb.Action, command *repb.Command, root *repb.Directory) (digest, error) {
	action.Platform, command.Platform = x.platform, x.platform //nolint:staticcheck // Servers older than API 2.2 read it only there.
	commandDigest, errCommand := m.add(command)
	rootDigest, errRoot := m.add(root)
	action.CommandDigest, action.InputRootDigest = commandDigest.proto(), rootDigest.proto()
	d, err := m.add(action)
	return d, cmp.Or(errCommand, errRoot, err)
}

// parsePlatform reads NAME=VALUE strings. The last of a name wins.
func parsePlatform(properties []string) (*repb.Platform, error) {
	values := map[string]string{}
	for _, p := range properties {
		name, value, ok := strings.Cut(p, "=")
		if !ok || name == "" {
			return nil, fmt.Errorf("platform property %q is not NAME=VALUE", p)
		}
		values[name] = value
	}
	platform := new(repb.Platform)
	for _, name := range slices.Sorted(maps.Keys(values)) {
		platform.Properties = append(platform.Properties, &repb.Platform_Property{Name: name, Value: values[name]})
	}
	return platform, nil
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
