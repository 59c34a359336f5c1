package wrapper

import "golang.org/x/sys/unix"

const (
	processor = unix.AUDIT_ARCH_AARCH64
	sysOpen   = -1 // there is only openat
)

var (
	harmlessHere []uint32
	lookAtPath   []int32
)
