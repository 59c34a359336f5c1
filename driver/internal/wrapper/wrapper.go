// Package wrapper finds out what a wrapper comes to, by watching who answers its dry run.
//
// The wrapper's standard error is a socket, so the kernel names the process behind
// each write. The socket holds about six writes, and a dry run makes many more. So
// the compiler that answers cannot end until it is heard out, and meanwhile /proc
// shows its program, its arguments and its environment. No script is read. A process
// is traced only to make it fail where the compile that it stands for has failed.
//
// A process counts as a compiler only if it shows the mark of one, was given the
// option of its dry run, and sees the same files as this process does.
package wrapper

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sys/unix"

	"github.com/warpcc/warpcc/driver/internal/process"
)

// An Answer is what a wrapper did in a dry run.
type Answer struct {
	Calls []Call
	// Text is all that came on standard error.
	Text string
	// Outcome is what a real run would have given, if the wrapper [Answer.SpeaksAsUsual].
	Outcome
	own []byte // the wrapper's own words
}

// An Outcome is what a command printed, and its exit status.
type Outcome struct {
	Stdout, Stderr []byte
	Status         int
}

// errEarly means that the wrapper may have gone on before the compiler's work was done.
var errEarly = errors.New("the compiler's dry run ended too early")

// Ask runs a wrapper whose arguments hold the option of a dry run. Each compiler that answers
// waits, and the wrapper with it, until meanwhile has returned. The wrapper then sees that outcome
// as the compiler's. An error from meanwhile ends both.
func Ask(ctx context.Context, question process.Command, meanwhile func(Call) (Outcome, error)) (Answer, error) {
	l, err := listen()
	if err != nil {
		return Answer{}, err
	}
	defer l.close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	ended := make(chan error, 1)
	question.Stdout, question.Stderr = l.stdout, l.stderr
	go func() {
		_, err := process.Run(ctx, question)
		_ = unix.Shutdown(l.socket, unix.SHUT_RD) // a server that it started may hold the other end
		ended <- err
	}()
	answer, err := l.hear(meanwhile)
	if err != nil {
		cancel()
		<-ended
		return answer, err
	}
	err = <-ended
	for _, traced := range l.failing {
		if err := <-traced; err != nil {
			return answer, err
		}
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.Exited() && l.failing != nil {
		answer.Status, err = exit.ExitCode(), nil
	}
	return answer, err
}

// A listener holds the streams of a wrapper.
type listener struct {
	stdout, stderr *os.File
	socket         int            // the other end of stderr
	taken          int64          // bytes of stdout
	failing        []<-chan error // for each compiler that is made to fail
}

func listen() (*listener, error) {
	stdout, err := unix.MemfdCreate("stdout", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	ends, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		_ = unix.Close(stdout)
		return nil, err
	}
	// Where these fail, no compiler is seen.
	_ = unix.SetsockoptInt(ends[0], unix.SOL_SOCKET, unix.SO_PASSCRED, 1)
	_ = unix.SetsockoptInt(ends[1], unix.SOL_SOCKET, unix.SO_SNDBUF, 1) // raised to the least that the kernel allows
	return &listener{stdout: os.NewFile(uintptr(stdout), "stdout"), stderr: os.NewFile(uintptr(ends[1]), "stderr"), socket: ends[0]}, nil
}

func (l *listener) close() { _, _, _ = l.stdout.Close(), l.stderr.Close(), unix.Close(l.socket) }

// A speech is what one process wrote before another did.
type speech struct {
	pid  int
	text string
}

// hear reads standard error to its end.
func (l *listener) hear(meanwhile func(Call) (Outcome, error)) (answer Answer, err error) {
	var speeches []speech
	compilers, said := map[int]Call{}, map[int][]byte{}
	buffer := make([]byte, 16<<10)
	for {
		// Reading would let the writer go on, so it is looked at first.
		pid, n, err := l.receive(buffer, unix.MSG_PEEK)
		if err != nil {
			return answer, err
		} else if n == 0 {
			break
		}
		if _, known := compilers[pid]; !known && containsAny(buffer[:n], answerSigns) {
			if call, ok := inspect(pid, l.stdout); ok {
				compilers[pid], answer.Calls = call, append(answer.Calls, call)
				outcome, err := meanwhile(call)
				if err == nil {
					err = l.handOver(&answer, pid, outcome)
				}
				if said[pid] = outcome.Stderr; err != nil {
					return answer, err
				}
			}
		}
		if _, n, err = l.receive(buffer[:n], 0); err != nil {
			return answer, err
		}
		if len(speeches) == 0 || speeches[len(speeches)-1].pid != pid {
			speeches = append(speeches, speech{pid: pid})
		}
		speeches[len(speeches)-1].text += string(buffer[:n])
	}
	begun := map[int]bool{}
	for _, s := range speeches {
		if answer.Text += s.text; begun[s.pid] {
			continue
		}
		own := s.text
		if call, isCompiler := compilers[s.pid]; isCompiler {
			own = beforeDryRun(s.text, call)
		}
		answer.own, answer.Stderr = append(answer.own, own...), append(answer.Stderr, own...)
		if begun[s.pid] = own != s.text; begun[s.pid] {
			answer.Stderr = append(answer.Stderr, said[s.pid]...)
		}
	}
	return answer, l.takeStdout(&answer)
}

// handOver makes an outcome that of the answer's last compiler, which is still waiting.
func (l *listener) handOver(answer *Answer, pid int, outcome Outcome) error {
	if !isAlive(pid) {
		return errEarly
	}
	err := l.takeStdout(answer)
	answer.Stdout = append(answer.Stdout, outcome.Stdout...)
	if answer.Calls[len(answer.Calls)-1].Last {
		answer.Status = outcome.Status
	} else if outcome.Status != 0 && err == nil {
		var traced <-chan error
		traced, err = setStatus(pid, outcome.Status)
		l.failing = append(l.failing, traced)
	}
	return err
}

// takeStdout adds what the wrapper has printed since the last time.
func (l *listener) takeStdout(answer *Answer) error {
	text, err := io.ReadAll(io.NewSectionReader(l.stdout, l.taken, 1<<62))
	l.taken += int64(len(text))
	answer.own, answer.Stdout = append(answer.own, text...), append(answer.Stdout, text...)
	return err
}

// receive reads what a single process wrote, and names it.
func (l *listener) receive(buffer []byte, flags int) (pid, n int, err error) {
	control := make([]byte, unix.CmsgSpace(unix.SizeofUcred))
	n, length, _, _, err := unix.Recvmsg(l.socket, buffer, control, flags)
	if errors.Is(err, unix.EINTR) {
		return l.receive(buffer, flags)
	} else if err != nil {
		return 0, 0, err
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:length]); len(messages) > 0 {
		if writer, err := unix.ParseUnixCredentials(&messages[0]); err == nil {
			pid = int(writer.Pid)
		}
	}
	return pid, n, nil
}

// beforeDryRun returns what a process wrote as a wrapper, before it became the compiler.
func beforeDryRun(text string, call Call) string {
	lines := slices.Collect(strings.Lines(text))
	for i, line := range lines {
		// gcc's first line is translated, and its second is not.
		if i+1 < len(lines) && strings.HasPrefix(lines[i+1], "COLLECT_GCC=") || strings.Contains(line, "specs") ||
			strings.HasPrefix(line, "#$ ") || strings.HasPrefix(line, "nvcc ") ||
			strings.Contains(line, "clang version") || strings.Contains(line, filepath.Base(call.Path)+": ") {
			return strings.Join(lines[:i], "")
		}
	}
	return text
}

// answerSigns come early in the answers of nvcc, gcc and clang, each in one write. By then nvcc has
// read its arguments, which turns each OPTION=VALUE among them into two words.
var answerSigns = []string{"#$ ", "COLLECT_GCC=", "clang version"}

// askedSigns are in what a wrapper prints only because it was asked: its own command, the
// answer of a compiler that was not seen, and the complaint that a socket cannot be opened.
var askedSigns = []string{nvccOption, driverOption, "#$ ", "COLLECT_GCC=", `"-cc1"`, "/dev/stderr", "/dev/fd/2"}

// SpeaksAsUsual reports whether the wrapper's own words can be those of a real run.
func (a Answer) SpeaksAsUsual() bool {
	return !containsAny(a.own, askedSigns)
}

func containsAny(text []byte, signs []string) bool {
	return slices.ContainsFunc(signs, func(sign string) bool { return bytes.Contains(text, []byte(sign)) })
}
