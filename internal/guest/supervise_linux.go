package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// The descriptors that a supervisor gets, after the standard three.
const (
	// lifelineFD reaches EOF when the guest wants everything killed, or has itself exited.
	lifelineFD = 3 + iota
	// statusFD is where the supervisor writes the command's exit code.
	statusFD
)

// Supervise runs a program, and returns when all its descendants have exited. args is "root" or
// "user", followed by the program and its arguments. The supervisor is a subreaper, so no process
// escapes it by leaving its process group or outliving its parent.
func Supervise(args []string) error {
	if len(args) < 2 {
		return errors.New("this command is for a guest's own use")
	}
	unix.CloseOnExec(lifelineFD)
	unix.CloseOnExec(statusFD)
	lifeline, status := os.NewFile(lifelineFD, ""), os.NewFile(statusFD, "")
	// Survive these signals, so that a pkill in the command cannot kill its supervisor.
	signal.Notify(
		make(chan os.Signal, 1), syscall.SIGTERM, syscall.SIGHUP, syscall.SIGINT, syscall.SIGPIPE,
	)
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	if args[0] == "root" {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		fmt.Fprint(status, 127)
		return err
	}
	// Close the supervisor's copies, or the guest would never see EOF on them.
	for _, stream := range []*os.File{os.Stdin, os.Stdout, os.Stderr} {
		stream.Close()
	}
	go func() {
		_, _ = io.Copy(io.Discard, lifeline) // EOF and an error mean the same
		for ; ; time.Sleep(5 * time.Millisecond) {
			signalAll(readProcesses().descendants(os.Getpid()), syscall.SIGKILL)
		}
	}()
	for {
		var ended syscall.WaitStatus
		pid, err := syscall.Wait4(-1, &ended, 0, nil)
		if errors.Is(err, syscall.ECHILD) {
			return nil
		}
		if pid != cmd.Process.Pid {
			continue
		}
		code := ended.ExitStatus()
		if ended.Signaled() {
			code = 128 + int(ended.Signal())
		}
		fmt.Fprint(status, code)
		status.Close()
	}
}
