package process

import (
	"fmt"
	"os"

	"github.com/warpcc/warpcc/cache"
)

// MachineTag tells apart the hosts that share a folder. It returns a word for a file's name that stands for this host, as long as it
// is up, together with some detail of it. Neither the host's name nor the id of its
// boot is enough: clones of an image share the one, and of a snapshot the other.
func MachineTag(detail string) string {
	name, _ := os.Hostname()
	boot, _ := os.ReadFile("/proc/sys/kernel/random/boot_id")
	return cache.Sum(fmt.Appendf(nil, "%q %q %q", name, boot, detail)).String()[:16]
}
