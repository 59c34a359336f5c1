package main

import (
	"encoding/json"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/warpcc/warpcc/driver/testkit/servers"
)

const clusterSection = "Cluster"

// cluster measures what a compile still costs this machine when Bazel's worker takes its steps, and what it sends.
// The worker has room for every step, so that none is taken back.
func (b *bench) cluster() {
	port := freePort()
	worker := b.command(tool{argv: []string{"java"}}, b.folder(), servers.BazelWorkerArgs(port, b.folder(), 64)...)
	defer serve(worker, port)()
	b.executor = strconv.Itoa(worker.Process.Pid)
	defer func() { b.executor = "" }()
	link := newLink("127.0.0.1:" + port)
	defer link.Close()

	client, primed := b.newWarpcc(tool{}).with("WARPCC_EXECUTOR=grpc://"+link.Addr().String(), "WARPCC_RECACHE=1"), map[string]bool{}
	for range b.reps {
		for _, j := range b.clusterJobs() {
			if compiler := j.args[0]; !primed[compiler] {
				primed[compiler] = true
				processorTime(b.executor, func() { b.sendTools(client, compiler, filepath.Ext(j.Subject)) })
				b.record(row{clusterSection + ", traffic", "sent once", filepath.Base(compiler), bytes}, "warpcc", float64(link.sent.Load()))
			}
			link.sent.Store(0)
			link.received.Store(0)
			bare, warpcc := tool{name: "bare", argv: j.args[:1]}, client
			warpcc.argv, j.args = []string{b.warpcc, j.args[0]}, j.args[1:]
			before := b.executorTime()
			b.race(&j, 0, bare, warpcc)
			b.record(row{clusterSection + ", the executor's processor time", j.Case, j.Subject, seconds}, "warpcc", (b.executorTime() - before).Seconds())
			for name, n := range map[string]*atomic.Int64{"sent": &link.sent, "received": &link.received} {
				b.record(row{clusterSection + ", traffic", j.Case + ", " + name, j.Subject, bytes}, "warpcc", float64(n.Swap(0)))
			}
			if said := b.output(j.dir, client.env, b.warpcc, "explain", j.outputs[0]); strings.Contains(said, "ran here:") {
				b.note(said)
			}
		}
	}
}

func (b *bench) executorTime() time.Duration {
	return descendantsTime("") - descendantsTime(b.executor)
}

// sendTools compiles one-line sources until the executor has the compiler.
func (b *bench) sendTools(client tool, compiler, extension string) {
	dir, text := b.folder(), "int f() { return 1; }\n"
	if extension == ".cu" { // so much code is worth the trip for ptxas too
		text = "__global__ void k(volatile int* p) {\n#pragma unroll\nfor (int i = 0; i < 600; i++) p[i] = p[i + 7] * 3; }\n"
	}
	writeFile(filepath.Join(dir, "first"+extension), text)
	for range 10 {
		b.time(client, dir, compiler, "-DFRESH="+b.freshFactor(), "-c", "first"+extension)
		if !strings.Contains(b.output(dir, client.env, b.warpcc, "explain"), "ran here:") {
			return
		}
	}
}

// clusterJobs returns jobs whose first argument is the compiler.
func (b *bench) clusterJobs() (jobs []job) {
	if b.commands != "" {
		return jobsIn(b.commands)
	}
	for _, stem := range b.files {
		cases := map[string][]string{"-O3": slices.Concat([]string{b.nvccPath}, nvccFlags)}
		if compiler := hostCompilerOf(stem); compiler != "" {
			cases["-O3"] = []string{compiler, "-O3"}
		} else {
			cases["-O3 -lineinfo"] = slices.Concat(cases["-O3"], []string{"-lineinfo"})
		}
		for _, name := range slices.Sorted(maps.Keys(cases)) {
			j := b.corpusJob(clusterSection, stem, cases[name]...)
			j.Case = name
			jobs = append(jobs, j)
		}
	}
	settle()
	return jobs
}

// jobsIn reads a compilation database. Its commands must name their objects by relative paths, and need no quoting.
func jobsIn(path string) (jobs []job) {
	var commands []struct{ Directory, Command, File string }
	check(json.Unmarshal(must(os.ReadFile(path)), &commands))
	for _, c := range commands {
		args := strings.Fields(c.Command)
		jobs = append(jobs, job{
			row: row{clusterSection, strings.TrimSuffix(filepath.Base(path), ".json"), filepath.Base(c.File), seconds},
			dir: c.Directory, args: args, outputs: []string{args[slices.Index(args, "-o")+1]},
		})
	}
	return jobs
}

// A link leads to a server, and counts the bytes that pass.
type link struct {
	net.Listener
	sent, received atomic.Int64
}

func newLink(address string) *link {
	l := &link{Listener: must(net.Listen("tcp", "127.0.0.1:0"))}
	go func() {
		for client, err := l.Accept(); err == nil; client, err = l.Accept() {
			if server, err := net.Dial("tcp", address); err == nil {
				go relay(server, client, &l.sent)
				go relay(client, server, &l.received)
			}
		}
	}()
	return l
}

func relay(to, from net.Conn, count *atomic.Int64) {
	defer to.Close()
	for buffer := make([]byte, 256<<10); ; {
		n, err := from.Read(buffer)
		count.Add(int64(n))
		if _, failed := to.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}
