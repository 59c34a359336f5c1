package remote

import (
	"encoding/binary"
	"time"

	"github.com/warpcc/warpcc/cache"
)

// Records are opaque here but for two things, which driver/steps/memo writes
// into their data. The tests of both packages read one sample of them.

// maxVariants is how many blobs of a manifest its readers look at.
const maxVariants = 8

// isManifest reports whether r's blobs are alternatives, newest first, each of
// use without the others.
func isManifest(r cache.Record) bool { return string(r.Data) == "M" }

// worthOf returns the time that it took to make r's blobs, if r tells.
func worthOf(r cache.Record) time.Duration {
	if len(r.Data) < 1+8 || r.Data[0] != 'E' {
		return 0
	}
	return time.Duration(binary.LittleEndian.Uint64(r.Data[1:]))
}
