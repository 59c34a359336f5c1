package wire

import (
	"fmt"
	"hash/fnv"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/warpcc/warpcc/cache/coder"
)

// A companion's files are its name with one of these endings.
const (
	socketExt = ".sock"
	faultExt  = ".fault"            // why the companion itself failed a moment ago
	lostExt   = ".lost"             // the failed uploads of a companion that has exited
	unsentExt = ".unsent" + lostExt // why uploads did not reach the companion
)

// homePath returns the folder of one user's sockets.
func homePath(cacheDir string) string {
	return filepath.Join(cacheDir, "remote", strconv.Itoa(os.Geteuid()))
}

// companionName tells apart the companions that must not stand in for each other.
func companionName(cfg Config) string {
	cfg.Dir = "" // every spelling of the folder leads to the same home
	host, _ := os.Hostname()
	traits := slices.DeleteFunc(os.Environ(), func(v string) bool { return !affectsAccess(v) })
	slices.Sort(traits)
	traits = append(traits, host)
	if cfg.Executor != "" {
		// Actions name files by path, so both sides must see the same mounts.
		mounts, _ := os.Readlink("/proc/self/ns/mnt")
		traits = append(traits, mounts)
	}
	h := fnv.New64a()
	_, _ = fmt.Fprintf(h, "%d %q %q", protocol, coder.Frame(&cfg), traits)
	return strconv.FormatUint(h.Sum64(), 16)
}

// affectsAccess reports whether a NAME=VALUE holds or locates credentials, or a route.
func affectsAccess(variable string) bool {
	name, _, _ := strings.Cut(variable, "=")
	switch name {
	case "HOME", "NETRC", "REDISCLI_AUTH", "SSL_CERT_FILE", "SSL_CERT_DIR",
		"HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", "http_proxy", "https_proxy", "no_proxy":
		return true
	}
	return strings.HasPrefix(name, "AWS_")
}
