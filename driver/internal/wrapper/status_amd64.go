package wrapper

import (
	"cmp"
	"runtime"

	"golang.org/x/sys/unix"
)

// setStatus makes a compiler end its dry run with the status of the compile that it stands for.
// The compiler is traced up to its exit, so that it still removes its temporary files.
func setStatus(pid, status int) (done <-chan error, err error) {
	attached, ended := make(chan error), make(chan error, 1)
	go func() {
		runtime.LockOSThread() // a tracee obeys one thread, and is let go when that ends
		err := cmp.Or(unix.PtraceSeize(pid), unix.PtraceInterrupt(pid))
		if attached <- err; err == nil {
			ended <- replaceStatus(pid, status)
		}
	}()
	return ended, <-attached
}

func replaceStatus(pid, status int) error {
	for {
		var stop unix.WaitStatus
		var registers unix.PtraceRegs
		_, err := unix.Wait4(pid, &stop, unix.WALL, nil)
		if err = cmp.Or(err, unix.PtraceGetRegs(pid, &registers)); err != nil {
			return err
		}
		if registers.Orig_rax == unix.SYS_EXIT_GROUP {
			registers.Rdi = uint64(status)
			return cmp.Or(unix.PtraceSetRegs(pid, &registers), unix.PtraceDetach(pid))
		}
		signal := stop.StopSignal()
		if signal == unix.SIGTRAP { // the tracing's own
			signal = 0
		}
		if err := unix.PtraceSyscall(pid, int(signal)); err != nil {
			return err
		}
	}
}
