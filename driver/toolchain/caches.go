package toolchain

import (
	"bytes"
	"encoding/binary"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/warpcc/warpcc/driver/runner/process"
)

// IsCompilerCache reports whether running a path would run a compiler cache: any build
// of warpcc by any name, a script that calls it, or a link to ccache or sccache.
func IsCompilerCache(path string) bool {
	const maxLinks = 40 // as in the kernel
	for range maxLinks {
		if name := filepath.Base(path); name == "warpcc" || name == "ccache" || name == "sccache" {
			return true
		}
		target, err := os.Readlink(path)
		if err != nil {
			break
		}
		if !filepath.IsAbs(target) {
			dir, _ := filepath.Split(path)
			target = dir + target // not cleaned, as dir may be a link that .. leaves
		}
		path = target
	}
	return RunsWarpcc(path)
}

// RunsWarpcc reports whether path is warpcc, or a script that calls it. It goes by content. One page tells a real compiler from any Go program.
func RunsWarpcc(path string) bool {
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0) // os.Open would start the poller on a hit
	if err != nil {
		return false
	}
	f := os.NewFile(uintptr(fd), path)
	defer f.Close()
	head := make([]byte, 4096)
	n, _ := f.Read(head)
	head = head[:n]
	if bytes.HasPrefix(head, []byte("#!")) {
		return slices.ContainsFunc(strings.Split(string(head), "\n"), func(line string) bool {
			code, _, _ := strings.Cut(line, "#")
			return slices.ContainsFunc(strings.Fields(code), func(word string) bool {
				return !strings.Contains(word, "=") && filepath.Base(strings.Trim(word, `"'`)) == "warpcc"
			})
		})
	}
	if dynamic, goNote := bytes.Contains(head, []byte("/ld-")), bytes.Contains(head, []byte("Go\x00\x00")); dynamic && !goNote {
		return false
	}
	return filepath.Base(strings.TrimSuffix(goMainPackage(f, head), ".test")) == "warpcc"
}

// goMainPackage returns the import path that Go's linker records in a 64-bit ELF
// program's writable data. debug/buildinfo would make every start of warpcc slower.
func goMainPackage(f io.ReaderAt, head []byte) string {
	const headerSize, entrySize, load, writable, maxData = 64, 56, 1, 2, 4 << 20
	if len(head) < headerSize || !bytes.HasPrefix(head, []byte("\x7fELF\x02")) {
		return ""
	}
	order := binary.NativeEndian
	segments := head[min(order.Uint64(head[32:]), uint64(len(head))):]
	for n := order.Uint16(head[56:]); n > 0 && len(segments) >= entrySize; n, segments = n-1, segments[entrySize:] {
		if order.Uint32(segments) != load || order.Uint32(segments[4:])&writable == 0 {
			continue
		}
		data := make([]byte, min(order.Uint64(segments[32:]), maxData))
		_, _ = f.ReadAt(data, int64(order.Uint64(segments[8:]))) // what is not read matches nothing
		_, info, _ := bytes.Cut(data, []byte("\xff Go buildinf:"))
		if _, path, ok := bytes.Cut(info, []byte("path\t")); ok {
			path, _, _ = bytes.Cut(path, []byte("\n"))
			return string(path)
		}
	}
	return ""
}

// Behind returns the program for which a compiler cache's link stands: the one that
// .real/NAME beside it leads to, or else the next of its name on PATH. With the first,
// a build folder keeps its compiler when PATH changes, as it would without the link.
func Behind(env process.Env, link string) (string, error) {
	if path, ok := recordedCompiler(link); ok {
		return path, nil
	}
	return Next(env, filepath.Base(link))
}

// Reached returns the program that runs when a step names one on the user's PATH, or "".
func Reached(env process.Env, name string) string {
	path := firstOnPath(env, name, IsRunnable)
	if isCacheLink(path) {
		if next, err := Behind(env, path); err == nil {
			return next
		}
	}
	return path
}

// isCacheLink reports whether path is a compiler cache under a compiler's name.
func isCacheLink(path string) bool { return IsCompilerCache(path) && !isScript(path) }

func recordedCompiler(link string) (path string, ok bool) {
	dir, name := filepath.Split(link)
	path, err := os.Readlink(dir + ".real/" + name)
	return path, dir != "" && err == nil && IsReal(path)
}
