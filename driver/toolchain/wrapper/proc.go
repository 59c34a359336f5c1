package wrapper

import (
	"bytes"
	"os"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A proc is a process, or one of its threads. One that is gone has nothing to show.
type proc int

const self proc = 0

func (p proc) path(name string) string {
	if p == self {
		return "/proc/self/" + name
	}
	return "/proc/" + strconv.Itoa(int(p)) + "/" + name
}

func (p proc) link(name string) string {
	target, _ := os.Readlink(p.path(name))
	return target
}

func (p proc) streams() [2]string { return [2]string{p.link("fd/1"), p.link("fd/2")} }

func (p proc) umask() string {
	status, _ := os.ReadFile(p.path("status"))
	_, rest, _ := strings.Cut(string(status), "\nUmask:")
	mask, _, _ := strings.Cut(rest, "\n")
	return mask
}

func (p proc) files() map[string]bool {
	files := map[string]bool{}
	entries, _ := os.ReadDir(p.path("fd"))
	for _, entry := range entries {
		files[p.link("fd/"+entry.Name())] = true
	}
	return files
}

// list reads a file of words that each end in a zero byte.
func (p proc) list(name string) []string {
	data, _ := os.ReadFile(p.path(name))
	words := strings.Split(string(data), "\x00")
	return words[:len(words)-1]
}

const unreadable = "\x00"

// text returns a path from the memory of the process. It reads in small pieces, none of which spans two pages.
func (p proc) text(address uint64) string {
	var text []byte
	var piece [256]byte
	for len(text) < unix.PathMax {
		size := uint64(len(piece)) - address%uint64(len(piece))
		to := unix.Iovec{Base: &piece[0]}
		to.SetLen(int(size))
		n, err := unix.ProcessVMReadv(int(p), []unix.Iovec{to}, []unix.RemoteIovec{{Base: uintptr(address), Len: int(size)}}, 0)
		if err != nil || n == 0 {
			break
		}
		before, _, ended := bytes.Cut(piece[:n], []byte{0})
		if text, address = append(text, before...), address+uint64(n); ended {
			return string(text)
		}
	}
	return unreadable
}
