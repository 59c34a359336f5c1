package wire

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

// A companion's files are its name with one of these endings.
const (
	socketExt = ".sock"
	faultExt  = ".fault"            // why the companion itself failed a moment ago
	lostExt   = ".lost"             // the failed uploads of a companion that has exited
	unsentExt = ".unsent" + lostExt // why uploads did not reach the companion
)

// A home is the open folder that holds one user's sockets for one cache.
type home struct{ *os.File }

func homePath(cacheDir string) string {
	return filepath.Join(cacheDir, "remote", strconv.Itoa(os.Geteuid()))
}

// openHome refuses a folder that another user could enter: whoever listens on
// a socket in it decides what a compile produces.
func openHome(cacheDir string) (home, error) {
	path := homePath(cacheDir)
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return home{}, &os.PathError{Op: "open", Path: path, Err: err}
	}
	h := home{os.NewFile(uintptr(fd), path)}
	var st syscall.Stat_t
	if err := syscall.Fstat(fd, &st); err != nil || int(st.Uid) != os.Geteuid() || st.Mode&0o077 != 0 {
		_ = h.Close()
		return home{}, fmt.Errorf("%s is not private to this user: remove it", path)
	}
	return h, nil
}

func makeHome(cacheDir string) (home, error) {
	path := homePath(cacheDir)
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return home{}, err
	}
	if err := os.Mkdir(path, 0o700); err != nil && !os.IsExist(err) {
		return home{}, err
	}
	return openHome(cacheDir)
}

// path names a file in h by way of the descriptor, since the address of a
// socket holds only 107 bytes and the cache's path can be longer.
func (h home) path(file string) string {
	return "/proc/self/fd/" + strconv.Itoa(int(h.Fd())) + "/" + file
}

func (h home) connect(name string) (*os.File, error) {
	return h.socket(name, syscall.Connect)
}

// listen replaces the socket of a companion that is gone.
func (h home) listen(name string) (*os.File, error) {
	_ = os.Remove(h.path(name + socketExt))
	return h.socket(name, func(fd int, addr syscall.Sockaddr) error {
		if err := syscall.Bind(fd, addr); err != nil {
			return err
		}
		return syscall.Listen(fd, 4096)
	})
}

func (h home) socket(name string, attach func(int, syscall.Sockaddr) error) (*os.File, error) {
	fd, err := syscall.Socket(syscall.AF_UNIX, syscall.SOCK_STREAM|syscall.SOCK_CLOEXEC|syscall.SOCK_NONBLOCK, 0)
	if err != nil {
		return nil, os.NewSyscallError("socket", err)
	}
	if err := attach(fd, &syscall.SockaddrUnix{Name: h.path(name + socketExt)}); err != nil {
		_ = syscall.Close(fd)
		return nil, &os.PathError{Op: "socket", Path: filepath.Join(h.Name(), name+socketExt), Err: err}
	}
	return os.NewFile(uintptr(fd), "socket"), nil
}

// companionName tells apart the companions that must not stand in for each other.
func companionName(cfg Config) string {
	cfg.Dir = "" // every spelling of the folder leads to the same home
	host, _ := os.Hostname()
	traits := slices.DeleteFunc(os.Environ(), func(v string) bool { return !affectsAccess(v) })
	slices.Sort(traits)
	traits = append(traits, host)
	if cfg.Executor != "" {
		// Actions name files by path, so both sides must see the same mounts.
		mounts, _ := os.Readlink("/proc/self/ns/mnt")
		traits = append(traits, mounts)
	}
	c := coder{buf: []byte{protocol}}
	cfg.code(&c)
	list(&c, &traits, text)
	h := fnv.New64a()
	_, _ = h.Write(c.buf)
	return strconv.FormatUint(h.Sum64(), 16)
}

// affectsAccess reports whether a NAME=VALUE holds or locates credentials, or a route.
func affectsAccess(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "HOME", "NETRC", "REDISCLI_AUTH", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy":
		return true
	}
	return strings.HasPrefix(name, "AWS_")
}
