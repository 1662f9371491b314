package exec

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os/exec"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// supervise runs a command in a process group of its own, until it has exited and its
// output has ended, or ctx ends. The group then has grace between SIGTERM and SIGKILL.
// When supervise returns, nothing is left of it.
func supervise(ctx context.Context, words []string, grace time.Duration, readOut, readErr func(io.Reader) error) error {
	// Pdeathsig covers a kill -9 of the agent. It is sent when the thread that started the command ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd := exec.Command(words[0], words[1:]...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	stdout, err := cmd.StdoutPipe()
	if err != nil {
		return err
	}
	stderr, err := cmd.StderrPipe()
	if err != nil {
		return errors.Join(err, stdout.Close())
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	group := -cmd.Process.Pid

	var errorReader errgroup.Group
	errorReader.Go(func() error { return readErr(stderr) })
	var outErr error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		outErr = readOut(stdout)
		awaitExit(cmd.Process.Pid)
	}()
	select {
	case <-ended:
	case <-ctx.Done():
		_ = syscall.Kill(group, syscall.SIGTERM)
		select {
		case <-ended:
		case <-time.After(grace):
		}
	}
	_ = syscall.Kill(group, syscall.SIGKILL)

	// A process that has left the group may hold the pipes open for ever.
	defer time.AfterFunc(grace, func() { _, _ = stdout.Close(), stderr.Close() }).Stop()
	<-ended
	_ = errorReader.Wait() // only the log depends on it
	err = cmd.Wait()
	reapOrphans(group)
	return cmp.Or(err, outErr)
}

// awaitExit leaves the process unreaped, so that its group's id is not yet given to another.
func awaitExit(pid int) {
	for errors.Is(unix.Waitid(unix.P_PID, pid, new(unix.Siginfo), unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
	}
}

// reapOrphans matters when the agent is process 1 of a container, and so inherits the command's children.
func reapOrphans(group int) {
	for {
		if _, err := unix.Wait4(group, nil, 0, nil); err != nil && !errors.Is(err, unix.EINTR) {
			return
		}
	}
}
