//go:build !amd64 && !arm64

package wrapper

// No wrapper is watched on other processors.
const processor, sysOpen = 0, -1

var (
	harmlessHere []uint32
	lookAtPath   []int32
)
