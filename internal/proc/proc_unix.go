//go:build unix

package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"
)

// Detach makes cmd the leader of a new group, out of reach of the terminal's signals.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
}

// KillGroup kills a detached process and its descendants.
func KillGroup(process *os.Process) {
	_ = syscall.Kill(-process.Pid, syscall.SIGKILL) // they may all have gone
}

// Inherit passes files to cmd, and returns their descriptors in the child. Call it after Detach.
func Inherit(cmd *exec.Cmd, files ...*os.File) ([]uintptr, error) {
	numbers := make([]uintptr, len(files))
	for i, file := range files {
		numbers[i] = uintptr(3 + len(cmd.ExtraFiles))
		cmd.ExtraFiles = append(cmd.ExtraFiles, file)
	}
	return numbers, nil
}

func tryLock(file *os.File) (bool, error) {
	err := syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	if errors.Is(err, syscall.EWOULDBLOCK) || errors.Is(err, syscall.EINTR) {
		return false, nil
	}
	return err == nil, err
}

func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "/bin/sh", "-c", line)
	Detach(cmd)
	return cmd
}
