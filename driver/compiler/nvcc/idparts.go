package nvcc

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"sync"
)

// Two parts of a module id follow from where a source is: the checksum of its path, with which the id starts,
// and the end of one that warpcc has chosen. Keys leave both out, and a result that is reused gets the present ones.

var idParts = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(_[0-9a-f]{8}_).*?(_[0-9a-f]{8}_[0-9]{7})?$`) })

// partsOf returns those of an id.
func partsOf(id []byte) (parts []string) {
	for i, part := range idParts().FindSubmatch(id) {
		if i > 0 && part != nil {
			parts = append(parts, string(part))
		}
	}
	return parts
}

// startOfID returns the first part for a path. It is held against each id that is reused.
func startOfID(path string) string { return fmt.Sprintf("_%08x_", crc32.ChecksumIEEE([]byte(path))) }
