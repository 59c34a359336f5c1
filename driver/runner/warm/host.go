package warm

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/cache"
	"github.com/warpcc/warpcc/driver/runner"
	"github.com/warpcc/warpcc/driver/runner/process"
)

// A hostStep is a compile of C++ by gcc.
type hostStep struct {
	step
	runner.Compile
}

// A dialect knows how one kind of C++ is divided into a header and a rest.
type dialect interface {
	// boundaries returns the lengths of the prefixes of text that a header can stand for.
	boundaries(text []byte) []int
	ingredients(ctx context.Context, text []byte, length int) (ingredients, error)
	// vet returns what speaks against precompiling a header's file.
	vet(ctx context.Context, header string) error
	// compile does the step with the precompiled form of that file.
	compile(ctx context.Context, header string, text []byte, length int, i ingredients) (process.Result, error)
}

// ingredients are all that a precompiled header is made of, besides the command.
type ingredients struct {
	header   []byte
	included cache.Digest // of the files that it includes
	read     []byte       // gcc's list of those, if the step wants one
}

func (s hostStep) dialect() dialect {
	if s.Input == s.Text {
		return generated{s}
	}
	return userSource{s}
}

// on returns the command that takes a header for the step's input.
func (s hostStep) on(header, output string, more ...string) process.Command {
	c := s.Command
	c.Args = append(replaced(replaced(replaced(replaced(s.Lean, "-S"), "-c"), s.Output, output), s.Input, "-x", "c++-header", header), more...)
	return c
}

func (s hostStep) headerName(i ingredients) string {
	return cache.NewHasher("header").Digest("step", cache.Digest(s.Key)).Strings("arguments", s.Lean).String("directory", s.Env.PhysicalDir).
		Digest("header", cache.Sum(i.header)).Digest("included", i.included).Key().String() + ".h"
}

// A header is the status of a precompiled prefix, or of the attempt to make one.
type header struct {
	Entry
	Length int           // of the prefix
	Name   string        // follows from all that it is made of, so a header is never taken for another
	Stamp  string        // of the precompiled file, or empty if there is to be none
	Spares time.Duration // in each use
	// Noisy says that the step last had a warning, so that a run with the header would not count.
	Noisy bool
}

// precompiled is the ending by which gcc finds a header's precompiled form.
const precompiled = ".gch"

// host is process.Run for s. After an edit it has a header made for the next one.
func (c Runner) host(ctx context.Context, s hostStep) (runner.Result, error) {
	h, err := makeHome(c.dir)
	if err != nil {
		return plain(ctx, s.Command)
	}
	defer h.Close()
	h.trim(c.limit)
	d := s.dialect()
	text, _ := os.ReadFile(s.Text)
	boundaries := d.boundaries(text)
	prefix, _ := h.prefix(s.step, text, boundaries)

	entry := headers + s.ID.String()
	var old header
	var made ingredients
	h.load(entry+statusFile, &old)
	path := filepath.Join(h.Name(), entry, old.Name)
	fits := slices.Contains(boundaries, old.Length) && (old.Stamp == "" || old.Stamp == stamp(path+precompiled))
	if fits {
		made, err = d.ingredients(ctx, text, old.Length)
		fits = err == nil && s.headerName(made) == old.Name
	}
	var result runner.Result
	if fits && old.Stamp != "" {
		result, err = h.useHeader(ctx, s, entry, old, func() (process.Result, error) { return d.compile(ctx, path, text, old.Length, made) })
	} else {
		result, err = plain(ctx, s.Command)
	}
	// A header that fits is replaced only by a much longer one.
	if err == nil && silent(result.Result) && prefix > 0 && (!fits || prefix-old.Length > len(text)/10) && !h.crowded(s.Source) {
		wanted := header{Entry: Entry{Source: s.Source, Step: s.Label}, Length: prefix, Spares: result.CPU + result.Saved}
		if err := h.startBuilder(ctx, s, text, order{Header: wanted, Limit: c.limit}); err != nil {
			h.complain(s.Source, s.Label, err)
		}
	}
	return result, err
}

func silent(r process.Result) bool { return len(r.Stdout)+len(r.Stderr) == 0 }

// useHeader runs the step with the header, and plainly as well unless that is silent:
// gcc forgets the prefix's diagnostic pragmas, so only the plain step's messages are right.
func (h home) useHeader(ctx context.Context, s hostStep, entry string, status header, compile func() (process.Result, error)) (runner.Result, error) {
	if inUse, err := h.lock(entry, unix.LOCK_SH); err == nil {
		defer inUse.Close()
	}
	defer func() { _ = h.save(entry+statusFile, status) }()
	tried := !status.Noisy
	if tried {
		if result, err := compile(); err == nil && silent(result) {
			status.SavedMS, status.LastUse = status.SavedMS+status.Spares.Milliseconds(), time.Now()
			return runner.Result{Result: result, Saved: status.Spares}, nil
		}
	}
	result, err := plain(ctx, s.Command)
	if status.Noisy = err == nil && !silent(result.Result); tried && err == nil && !status.Noisy {
		h.complain(s.Source, s.Label, errNoise)
		_ = os.Remove(h.Path(entry + "/" + status.Name + precompiled))
		status.Stamp, status.Size = "", 0
	}
	return result, err
}

func replaced(args []string, old string, with ...string) (list []string) {
	for _, arg := range args {
		if arg == old {
			list = append(list, with...)
		} else {
			list = append(list, arg)
		}
	}
	return list
}
