package main

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"log"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
	"github.com/warpcc/warpcc/driver/verify/compare"
)

type bench struct {
	options
	ctx      context.Context
	root     string
	nvccPath string
	report   report
	lastEdit int
	executor string              // its process id, while there is one
	agreed   map[digestPair]bool // pairs of contents found to be the same result
}

type digestPair [2][sha256.Size]byte

// A tool is one contender: a way to start a compile, with a cache of its own.
type tool struct {
	name  string
	argv  []string // before the compile's own arguments
	env   []string
	cache string // the folder; empty for a bare compiler
}

func (t tool) isWarpcc() bool { return strings.HasPrefix(t.name, "warpcc") }

func (t tool) named(name string) tool {
	t.name = name
	return t
}

func (t tool) with(env ...string) tool {
	t.env = slices.Concat(t.env, env)
	return t
}

func (b *bench) folder() string { return must(os.MkdirTemp(b.root, "")) }

func (b *bench) bareNvcc() tool { return tool{name: "nvcc", argv: []string{b.nvccPath}} }

func (b *bench) threadedNvcc() tool {
	return tool{name: "nvcc --threads", argv: []string{b.nvccPath, "--threads", strconv.Itoa(b.jobs)}}
}

func (b *bench) newWarpcc(compiler tool) tool {
	dir := b.folder()
	return tool{"warpcc", slices.Concat([]string{b.warpcc}, compiler.argv), []string{"WARPCC_DIR=" + dir, "WARPCC_JOBS=" + strconv.Itoa(b.jobs)}, dir}
}

// newCcache keeps the 5 MB inode table out of the folder whose size is reported.
func (b *bench) newCcache(compiler tool) tool {
	dir := b.folder()
	return tool{"ccache", slices.Concat([]string{peer("ccache")}, compiler.argv), []string{"CCACHE_DIR=" + dir, "CCACHE_TEMPDIR=" + b.folder()}, dir}
}

// newSccache starts a server, which sccache binds to 127.0.0.1.
func (b *bench) newSccache(compiler tool, env ...string) (t tool, stop func()) {
	dir, port := b.folder(), freePort()
	t = tool{"sccache", slices.Concat([]string{peer("sccache")}, compiler.argv), []string{"SCCACHE_DIR=" + dir, "SCCACHE_SERVER_PORT=" + port}, dir}
	t = t.with(env...)
	server := tool{argv: t.argv[:1], env: t.env}.with("SCCACHE_START_SERVER=1", "SCCACHE_NO_DAEMON=1", "SCCACHE_IDLE_TIMEOUT=0")
	return t, serve(b.command(server, b.root), port)
}

func peer(name string) string { return toolbox.Path("build", "bin", name) }

func freePort() string {
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	defer listener.Close()
	return strconv.Itoa(listener.Addr().(*net.TCPAddr).Port)
}

// serve starts a server and waits until it listens on loopback.
func serve(cmd *exec.Cmd, port string) (stop func()) {
	check(cmd.Start())
	stop = func() {
		_ = cmd.Process.Kill() // it may have ended already
		_ = cmd.Wait()         // and is not expected to succeed
	}
	for deadline := time.Now().Add(15 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		conn, err := net.Dial("tcp", "127.0.0.1:"+port)
		if err == nil {
			conn.Close()
			return stop
		}
		if time.Now().After(deadline) {
			stop()
			check(fmt.Errorf("%s did not start: %w", cmd.Path, err))
		}
	}
}

// command passes on none of the caller's settings for any tool.
func (b *bench) command(t tool, dir string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(b.ctx, t.argv[0], slices.Concat(t.argv[1:], args)...)
	cmd.Dir = dir
	cmd.Env = slices.Concat([]string{"PATH=" + peer("") + ":" + os.Getenv("PATH"), "HOME=" + b.root, "PWD=" + dir}, t.env)
	return cmd
}

// time returns the seconds that a command takes. Its output goes to a file,
// since copying from a pipe would be timed too.
func (b *bench) time(t tool, dir string, args ...string) float64 {
	seconds, status := b.attempt(t, dir, args...)
	if status != 0 {
		check(fmt.Errorf("%s: exit status %d\n%s", strings.Join(slices.Concat(t.argv, args), " "), status, readFile(b.outputPath())))
	}
	return seconds
}

// attempt is time for a command that may fail.
func (b *bench) attempt(t tool, dir string, args ...string) (seconds float64, status int) {
	output := must(os.Create(b.outputPath()))
	defer output.Close()
	cmd := b.command(t, dir, args...)
	cmd.Stdout, cmd.Stderr = output, output
	start := time.Now()
	err := cmd.Run()
	elapsed := time.Since(start)
	if cmd.ProcessState == nil || !cmd.ProcessState.Exited() {
		check(fmt.Errorf("%s: %w", cmd, err))
	}
	return elapsed.Seconds(), cmd.ProcessState.ExitCode()
}

func (b *bench) outputPath() string { return filepath.Join(b.root, "output") }

// output runs a command that is not measured, and returns what it printed.
func (b *bench) output(dir string, env []string, argv ...string) string {
	b.time(tool{argv: argv, env: env}, dir)
	return readFile(b.outputPath())
}

// A job is a command with its outputs. Its oracle is a folder that holds the
// bare compiler's outputs under the same names.
type job struct {
	row
	dir     string
	args    []string
	outputs []string
	oracle  string
}

// compile runs the job once, moves its outputs to a new folder, and returns that.
func (b *bench) compile(j job, t tool) (seconds float64, outputs string) {
	seconds = b.time(t, j.dir, j.args...)
	return seconds, b.collect(j)
}

func (b *bench) collect(j job) (outputs string) {
	outputs = b.folder()
	for _, name := range j.outputs {
		check(os.MkdirAll(filepath.Dir(filepath.Join(outputs, name)), 0o755))
		check(os.Rename(filepath.Join(j.dir, name), filepath.Join(outputs, name)))
	}
	return outputs
}

// race times the job once with each tool, and returns their processor times. The first is a bare compiler, and the oracle for the others.
func (b *bench) race(j *job, rep int, tools ...tool) map[string]float64 {
	outputs := map[string]string{}
	spent := b.takeTurns(j.row, rep, tools, func(t tool) (seconds float64) {
		seconds, outputs[t.name] = b.compile(*j, t)
		return seconds
	})
	j.oracle = outputs[tools[0].name]
	for _, t := range tools[1:] {
		b.verify(*j, t, outputs[t.name])
	}
	return spent
}

// raceToError is race for a job that does not compile. warpcc must fail as the first tool does.
func (b *bench) raceToError(j job, rep int, tools ...tool) {
	status, printed := map[string]int{}, map[string][]byte{}
	b.takeTurns(j.row, rep, tools, func(t tool) (seconds float64) {
		seconds, status[t.name] = b.attempt(t, j.dir, j.args...)
		printed[t.name] = must(os.ReadFile(b.outputPath()))
		return seconds
	})
	bare := tools[0].name
	if status[bare] == 0 || status["warpcc"] != status[bare] {
		check(fmt.Errorf("%s, %s: the exit statuses are %v", j.Subject, j.Case, status))
	}
	check(compare.Diagnostics(printed["warpcc"], printed[bare]))
}

// takeTurns records the wall time that run returns for each tool, and the processor time, which it returns too.
func (b *bench) takeTurns(at row, rep int, tools []tool, run func(tool) float64) map[string]float64 {
	spent := map[string]float64{}
	for i := range tools {
		t := tools[(i+rep)%len(tools)]
		var wall float64
		processor := processorTime(b.executor, func() { wall = run(t) })
		b.record(at, t.name, wall)
		b.record(row{at.Section + ", processor time", at.Case, at.Subject, seconds}, t.name, processor)
		log.Printf("%s, %s, %s: %.2f s, and %.2f s of processor time", at.Subject, at.Case, t.name, wall, processor)
		spent[t.name] = processor
	}
	return spent
}

// raceHits times a job that each tool has compiled before. A tool with slow
// hits gets fewer turns.
func (b *bench) raceHits(j job, tools ...tool) {
	const warmUps, fewest, budget = 2, 5, 3.0
	settle()
	spent := make([]float64, len(tools))
	for round := -warmUps; round < b.hits; round++ {
		for turn := range tools {
			i := (turn + round + warmUps) % len(tools)
			if round >= fewest && spent[i] > budget {
				continue
			}
			seconds, outputs := b.compile(j, tools[i])
			b.verify(j, tools[i], outputs)
			check(os.RemoveAll(outputs))
			if round >= 0 {
				spent[i] += seconds
				b.record(j.row, tools[i].name, seconds)
			}
		}
	}
}

func (b *bench) verify(j job, t tool, outputs string) {
	for _, name := range j.outputs {
		got, want := filepath.Join(outputs, name), filepath.Join(j.oracle, name)
		pair := digestPair{sha256.Sum256(must(os.ReadFile(got))), sha256.Sum256(must(os.ReadFile(want)))}
		if b.agreed[pair] {
			continue
		}
		switch err := compare.Files(got, want); {
		case err == nil:
			b.agreed[pair] = true
		case t.isWarpcc():
			check(fmt.Errorf("%s, %s: %w", j.Subject, j.Case, err))
		default:
			b.note(fmt.Sprintf("%s's %s is not the same result as the bare compiler's (%s).", t.name, name, j.Section))
		}
	}
}

// settle waits until the caches trust the stat data of what was just written.
func settle() { time.Sleep(2100 * time.Millisecond) }

func readFile(elem ...string) string { return string(must(os.ReadFile(filepath.Join(elem...)))) }

func writeFile(path, text string) { check(os.WriteFile(path, []byte(text), 0o644)) }

// filesIn lists the plain files under dir, relative to it.
func filesIn(dir string) []string {
	var names []string
	check(fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

func bytesIn(dir string) (total float64) {
	for _, name := range filesIn(dir) {
		total += float64(must(os.Stat(filepath.Join(dir, name))).Size())
	}
	return total
}
