package roots

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// An installer puts a build's dependencies into a folder with a random name, and deletes it afterwards. Tools are given
// that folder under a fixed name of the same length, so their result is the one that they would have given had
// the installer drawn that name. While they run, the name is a link to a descriptor, and so leads each call to its own folder.

// An installer's folders fit a pattern. Their random part follows a stem, or else is the time at the end of the name of the folder above.
type installer struct{ pattern, stem string }

func installers(temp string) []installer {
	return []installer{
		{"**/pip-build-env-*", "pip-build-env-"},
		{QuotePattern(temp) + "/build-env-????????", "build-env-"}, // python -m build
		{"**/builds-v*/.tmp*", ".tmp"},                             // uv
		{pattern: "**/*_[0-9]*/_build_env"},                        // conda-build
		{pattern: "**/*_[0-9]*/_h_env*"},
		{pattern: "**/rattler-build_*/build_env"},
		{pattern: "**/rattler-build_*/host_env*"},
	}
}

// random returns the folder that has the random name, on the way to dir, and how long the random part is.
func (i installer) random(dir string) (folder string, length int) {
	if i.stem != "" {
		return dir, len(filepath.Base(dir)) - len(i.stem)
	}
	folder = filepath.Dir(dir)
	return folder, len(folder) - len(strings.TrimRight(folder, "0123456789"))
}

// A link gives a folder its fixed name.
type link struct {
	path, folder string
	fd           int
	parent       *os.File // locked while the link is in use
}

// Installed returns the roots for the folders of installers that the paths in words lead through.
// One that holds the working directory is where the project itself is built, and is left as it is.
func Installed(env process.Env, words ...string) *Roots {
	const shortest = 2 // digits of a link's number
	r := &Roots{env: env, given: true}
	folders := foldersIn(words, nil)
	for _, installer := range installers(env.Abs(env.TempDir())) {
		for _, dir := range matching(installer.pattern, folders) {
			folder, length := installer.random(dir)
			if r.AliasOf(dir) != "" || length < shortest || Within(env.Dir, dir) || len(r.links) == maxRoots {
				continue
			}
			n := slices.IndexFunc(r.links, func(l *link) bool { return l.folder == folder })
			if n < 0 {
				n = len(r.links)
				r.links = append(r.links, &link{path: fmt.Sprintf("%s%0*d", folder[:len(folder)-length], length, n), folder: folder, fd: firstDescriptor + n})
			}
			r.list = append(r.list, root{path: dir, alias: r.links[n].path + dir[len(folder):]})
		}
	}
	for _, word := range words {
		r.words = append(r.words, r.Within(word))
	}
	return r
}

// Open makes the aliases of installers' folders real for this process and those that it starts, until Close.
func (r *Roots) Open(hold func(dir string, fd int) error) error {
	for _, l := range r.links {
		if err := errors.Join(hold(l.folder, l.fd), l.open()); err != nil {
			return err
		}
	}
	return nil
}

// open makes the link, or shares that of another call.
func (l *link) open() (err error) {
	if l.parent, err = os.Open(filepath.Dir(l.path)); err != nil {
		return err
	}
	// A call that removes a link holds the lock for a moment, and another program may hold it for good.
	for tries := 0; errors.Is(unix.Flock(int(l.parent.Fd()), unix.LOCK_SH|unix.LOCK_NB), unix.EWOULDBLOCK); tries++ {
		if time.Sleep(time.Millisecond); tries == 100 {
			return fmt.Errorf("%s is locked", l.parent.Name())
		}
	}
	if err := os.Symlink(l.target(), l.path); err != nil && !l.isOurs() {
		return err
	}
	return nil
}

func (l *link) target() string { return fmt.Sprint(descriptors, l.fd) }

// isOurs is false for the link of another user, who could point it elsewhere.
func (l *link) isOurs() bool {
	var st unix.Stat_t
	target, _ := os.Readlink(l.path)
	return target == l.target() && unix.Lstat(l.path, &st) == nil && int(st.Uid) == os.Geteuid()
}

// Close removes the links that Open made, unless another call is using one beside them.
func (r *Roots) Close() {
	opened := slices.DeleteFunc(slices.Clone(r.links), func(l *link) bool { return l.parent == nil })
	for _, l := range opened {
		_ = unix.Flock(int(l.parent.Fd()), unix.LOCK_UN)
	}
	for _, l := range opened {
		if unix.Flock(int(l.parent.Fd()), unix.LOCK_EX|unix.LOCK_NB) == nil && l.isOurs() {
			_ = os.Remove(l.path) // one that stays does no harm
		}
		_ = l.parent.Close()
		l.parent = nil
	}
}
