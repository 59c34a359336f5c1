package wrapper

import "golang.org/x/sys/unix"

const (
	processor = unix.AUDIT_ARCH_X86_64
	sysOpen   = unix.SYS_OPEN
)

// x86-64 keeps the older forms of some system calls.
var (
	harmlessHere = []uint32{
		unix.SYS_ARCH_PRCTL, unix.SYS_FORK, unix.SYS_VFORK, unix.SYS_PIPE, unix.SYS_DUP2, unix.SYS_POLL, unix.SYS_SELECT, unix.SYS_GETPGRP, unix.SYS_TIME,
	}
	lookAtPath = []int32{unix.SYS_STAT, unix.SYS_LSTAT, unix.SYS_ACCESS, unix.SYS_READLINK}
)
