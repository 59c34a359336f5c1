package remote

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
	"github.com/warpcc/warpcc/driver/runner/remote/order"
	"github.com/warpcc/warpcc/flags"
)

// A kit is what a tool looks at of its own accord: its loader, libraries and data, and the folders
// that it searches. It starts as the loader's answer, and grows by what workers report to have missed.
// It only saves runs, since every report is checked anyway.
type kit struct {
	key cache.Key
	// paths end in a slash if the folder is listed.
	paths []string
	// homes are the folders in which its programs are installed.
	homes []string
}

// largestKit bounds one whose paths come and go with projects. It is then learned anew.
const largestKit = 2000

// kitOf returns that of some work, and whether a worker has run the tool with it before.
func kitOf(ctx context.Context, store *cache.Cache, w runner.Work) (k kit, isTried bool) {
	k.key, k.homes = cache.NewHasher("kit").Strings("programs", w.Portable.Programs).Key(), []string{"", "/usr", "/usr/local"}
	for _, program := range w.Portable.Programs {
		if physical, err := filepath.EvalSymlinks(program); err == nil && filepath.Base(filepath.Dir(physical)) == "bin" {
			k.homes = append(k.homes, filepath.Dir(filepath.Dir(w.Env.Abs(physical))))
		}
	}
	if record, err := store.Get(k.key); err == nil {
		if k.paths = strings.Split(string(record.Data), "\x00"); len(k.paths) < largestKit {
			return k, true
		}
	}
	k.paths = []string{"/etc/ld.so.cache"}
	for _, program := range w.Portable.Programs {
		k.paths = append(k.paths, librariesOf(ctx, program, w.Env)...)
	}
	return k, false
}

// librariesOf asks a program's loader. One that cannot tell leaves them to be missed.
func librariesOf(ctx context.Context, program string, env process.Env) []string {
	loader := order.LoaderOf(program)
	if loader == nil {
		return nil
	}
	physical, _ := filepath.EvalSymlinks(program) // for $ORIGIN
	answer, _ := process.Run(ctx, process.Command{Path: loader.Path, Args: []string{"--list", physical}, Env: env})
	paths := []string{loader.Path}
	for line := range strings.Lines(string(answer.Stdout)) {
		if _, found, ok := strings.Cut(line, " => "); ok {
			paths = append(paths, found[:max(strings.LastIndex(found, " (0x"), 0)])
		}
	}
	return paths
}

// save adds the kit to what other calls have learned meanwhile.
func (k *kit) save(store *cache.Cache) {
	paths := k.paths
	if record, err := store.Get(k.key); err == nil && strings.Count(string(record.Data), "\x00") < largestKit-1 {
		paths = slices.Concat(paths, strings.Split(string(record.Data), "\x00"))
	}
	_ = store.Put(k.key, cache.Record{Data: []byte(strings.Join(slices.Compact(slices.Sorted(slices.Values(paths))), "\x00"))}) // it only saves runs
}

// A worker is a server's, and its report is not believed. So all that it can ask for is
// folders and links, and the installed software that everyone on this machine may read.
var (
	softwareFolders = []string{"bin", "lib", "lib32", "lib64", "libexec", "nvvm", "targets"} // in a home
	systemPaths     = []string{
		"/etc/ld.so.cache", "/etc/ld.so.preload", "/etc/localtime", "/etc/locale.alias", "/etc/os-release", "/etc/lsb-release", "/etc/debian_version",
		"/etc/redhat-release", "/etc/clang/", "/usr/share/locale/", "/usr/share/zoneinfo/", "/usr/share/terminfo/",
	}
	// searchedFolders are listed by clang's driver, which looks for compilers there.
	searchedFolders = []string{"/opt", "/opt/rh", "/usr/local"}
)

// isSoftware reports whether a path, which has no link in it, is part of an installation.
func (k *kit) isSoftware(path string) bool {
	return flags.HasAnyPrefix(path, systemPaths) || slices.ContainsFunc(k.homes, func(home string) bool {
		rest, ok := strings.CutPrefix(path, home+"/")
		folder, _, _ := strings.Cut(rest, "/")
		return ok && slices.Contains(softwareFolders, folder)
	})
}

// pack adds some of the kit's paths to a view. It returns an error for one that may not be sent.
func (k *kit) pack(v *view, paths ...string) (refusal error) {
	for _, path := range paths {
		switch physical, e := v.reach(path); {
		case strings.HasSuffix(path, "/") && (k.isSoftware(physical) || slices.Contains(searchedFolders, physical)):
			v.list(path)
		case strings.HasSuffix(path, "/"):
			refusal = fmt.Errorf("it lists the folder %s", path)
		case !e.is(unix.S_IFREG), v.has(e):
		case !k.isSoftware(physical) || e.Mode&0o004 == 0:
			refusal = fmt.Errorf("it needs %s, which is no input that is known", path)
		default:
			if err := v.add(order.Software, path); err != nil {
				return err
			}
		}
	}
	return refusal
}
