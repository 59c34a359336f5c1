package harness

import (
	"encoding/json"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/warpcc/warpcc/driver/verify/compare"
)

// A run is what one script remembers between commands.
type run struct {
	traced   bool
	wrapped  bool      // a compiler was caught behind the last traced command
	programs []program // that the last traced command started
}

func (r *run) commands() map[string]func(*testscript.TestScript, bool, []string) {
	return map[string]func(*testscript.TestScript, bool, []string){
		"traced":      r.cmdTraced,
		"ran":         r.cmdRan,
		"ran-nothing": r.cmdRanNothing,
		"like-bare":   r.cmdLikeBare,
		"same":        cmdSame,
		"replace":     cmdReplace,
		"settle":      cmdSettle,
		"counter":     cmdCounter,
	}
}

func usage(ts *testscript.TestScript, ok bool, synopsis string) {
	if !ok {
		ts.Fatalf("usage: %s", synopsis)
	}
}

func cmdSame(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) == 2, "[!] same FILE FILE")
	for _, name := range args { // a missing file is not a difference
		_, err := os.Stat(ts.MkAbs(name))
		ts.Check(err)
	}
	err := compare.Files(ts.MkAbs(args[0]), ts.MkAbs(args[1]))
	if !negated {
		ts.Check(err)
	} else if err == nil {
		ts.Fatalf("%s and %s are the same result", args[0], args[1])
	}
}

func cmdReplace(ts *testscript.TestScript, negated bool, args []string) {
	keepStat := len(args) > 0 && args[0] == "-keep-stat"
	if keepStat {
		args = args[1:]
	}
	usage(ts, !negated && len(args) == 3, "replace [-keep-stat] FILE OLD NEW")
	unescape := strings.NewReplacer(`\\`, `\`, `\n`, "\n").Replace
	path, from, to := ts.MkAbs(args[0]), unescape(args[1]), unescape(args[2])
	if keepStat && len(from) != len(to) {
		ts.Fatalf("-keep-stat needs OLD and NEW of one length")
	}
	info, err := os.Stat(path)
	ts.Check(err)
	text := ts.ReadFile(path)
	if !strings.Contains(text, from) {
		ts.Fatalf("%s does not contain %q", args[0], from)
	}
	ts.Check(os.WriteFile(path, []byte(strings.ReplaceAll(text, from, to)), 0))
	if keepStat {
		ts.Check(os.Chtimes(path, time.Time{}, info.ModTime()))
	}
}

func cmdSettle(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, !negated && len(args) == 0, "settle")
	// warpcc does not trust the stat data of a file younger than two seconds.
	time.Sleep(2100 * time.Millisecond)
}

func cmdCounter(ts *testscript.TestScript, negated bool, args []string) {
	usage(ts, len(args) == 2, "[!] counter NAME[.KEY] N")
	want, err := strconv.ParseInt(args[1], 10, 64)
	ts.Check(err)
	ts.Check(ts.Exec("warpcc", "stats", "--json"))
	var stats map[string]json.RawMessage
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &stats))

	name, key, _ := strings.Cut(args[0], ".")
	if stats[name] == nil {
		ts.Fatalf("warpcc stats has no %q", name)
	}
	var got int64
	if key != "" || json.Unmarshal(stats[name], &got) != nil {
		var byKey map[string]int64
		ts.Check(json.Unmarshal(stats[name], &byKey))
		for k, n := range byKey {
			if key == "" || k == key {
				got += n
			}
		}
	}
	if (got == want) == negated {
		ts.Fatalf("%s is %d", args[0], got)
	}
}
