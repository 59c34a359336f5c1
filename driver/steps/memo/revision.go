package memo

import (
	"strconv"

	"github.com/warpcc/warpcc/cache"
)

// The kinds of record that are no kind of step.
const (
	ResultRecord      = "result"
	FingerprintRecord = "fingerprint"
	LineTablesRecord  = "cicc with line tables"
)

// revisions holds each kind that was ever raised, with the faults that were the cause.
// Other kinds are at 0, the revision of a key with no such field.
var revisions = map[string]int{
	// Any of the faults below, in any step.
	ResultRecord: 3,
	// 1: inputs that were not tracked, and wrappers that were taken for the compiler.
	// 2: texts that did not stand for the compile, lines that were asked for, and options of warpcc's own in the object.
	// 3: paths in gcc's code for offloading.
	"host": 3, "cc1": 2, "lld": 1,
	// 1: a summary that overlooks a use of lines, or a module id that another object has.
	"cudafe++": 1,
	// 1: a cut image may be inside an output that is itself whole.
	"fatbinary": 1, "nvlink": 1, "bundle": 1,
	// 1: the fingerprint does not cover the columns of line tables.
	FingerprintRecord: 1, LineTablesRecord: 1,
}

// AddRevision adds the revision of a kind of record to its key.
func AddRevision(h *cache.Hasher, kind string) *cache.Hasher {
	if n := revisions[kind]; n > 0 {
		h.String("revision of "+kind, strconv.Itoa(n))
	}
	return h
}
