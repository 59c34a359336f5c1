package main

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"regexp"
	"slices"
	"strconv"

	"github.com/warpcc/warpcc/driver/testkit/toolbox"
)

// remote times hits that come from a Valkey on loopback.
//
// sccache keeps nothing locally, so each of its hits is remote. warpcc keeps
// what it fetches, so each of its remote hits is of an object that another
// cache folder has just uploaded. Both have their helper process running,
// except in the row for a fresh machine.
func (b *bench) remote() {
	port := freePort()
	valkey := tool{argv: []string{toolbox.Path("servers", "bin", "valkey-server")}}
	defer serve(b.command(valkey, b.folder(), "--bind", "127.0.0.1", "--port", port, "--save", ""), port)()
	monitor := must(net.Dial("tcp", "127.0.0.1:"+port))
	defer monitor.Close()

	url := "redis://127.0.0.1:" + port
	sccache, stop := b.newSccache(b.threadedNvcc(), "SCCACHE_REDIS_ENDPOINT="+url)
	defer stop()
	writer := b.newWarpcc(b.bareNvcc()).with("WARPCC_REMOTE=" + url)
	reader := b.newWarpcc(b.bareNvcc()).with("WARPCC_REMOTE=" + url)
	flush := func(t tool) { b.output(b.root, t.env, b.warpcc, "flush") }

	base := b.corpusJob("Shared cache", b.firstCUDA(), nvccFlags...)
	base.edit("HOST-EDIT", "FACTOR")
	settle()
	jobs := make([]job, 1+max(b.reps, 5))
	for i := range jobs {
		j := &jobs[i]
		*j = base
		j.args = slices.Concat(base.args, []string{"-DFACTOR=" + b.freshFactor()})
		_, j.oracle = b.compile(*j, b.threadedNvcc())
		for _, t := range []tool{writer, sccache} {
			_, outputs := b.compile(*j, t)
			b.verify(*j, t, outputs)
		}
	}
	flush(writer)

	for i, j := range jobs {
		tools := []tool{reader, sccache}
		if j.Case = "remote hit"; i == 0 {
			j.Case, tools = "remote hit, fresh machine", tools[:1]
		}
		for _, t := range tools {
			before := valkeyReads(monitor)
			seconds, outputs := b.compile(j, t)
			trips := valkeyReads(monitor) - before - 1 // one is the question itself
			b.verify(j, t, outputs)
			b.record(j.row, t.name, seconds)
			b.record(row{j.Section, "round trips of a " + j.Case, j.Subject, count}, t.name, trips)
		}
	}
	flush(reader)

	local := jobs[0]
	local.Case = "local hit"
	b.raceHits(local, reader, b.newWarpcc(b.bareNvcc()).named("warpcc, no remote"))
}

var readsField = regexp.MustCompile(`total_reads_processed:(\d+)`)

// valkeyReads returns how often the server has read from a client. A pipeline
// of small commands is one read.
func valkeyReads(conn net.Conn) float64 {
	must(io.WriteString(conn, "INFO stats\r\n"))
	reply := bufio.NewReader(conn)
	var size int
	must(fmt.Sscanf(must(reply.ReadString('\n')), "$%d", &size))
	info := make([]byte, size+len("\r\n"))
	must(io.ReadFull(reply, info))
	m := readsField.FindSubmatch(info)
	if m == nil {
		check(fmt.Errorf("no count of reads in %q", info))
	}
	return must(strconv.ParseFloat(string(m[1]), 64))
}
