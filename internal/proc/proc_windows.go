package proc

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"syscall"

	"golang.org/x/sys/windows"
)

// Detach makes cmd the leader of a new group, with no console.
func Detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{
		CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW,
	}
}

// KillGroup kills a detached process. Chromium's own children exit when it does.
func KillGroup(process *os.Process) {
	_ = process.Kill() // it may have gone
}

// Inherit passes files to cmd, and returns their handles in the child. Call it after Detach.
func Inherit(cmd *exec.Cmd, files ...*os.File) ([]uintptr, error) {
	handles := make([]uintptr, len(files))
	for i, file := range files {
		handles[i] = file.Fd()
		err := windows.SetHandleInformation(
			windows.Handle(handles[i]),
			windows.HANDLE_FLAG_INHERIT,
			windows.HANDLE_FLAG_INHERIT,
		)
		if err != nil {
			return nil, err
		}
		cmd.SysProcAttr.AdditionalInheritedHandles = append(
			cmd.SysProcAttr.AdditionalInheritedHandles,
			syscall.Handle(handles[i]),
		)
	}
	return handles, nil
}

func tryLock(file *os.File) (bool, error) {
	err := windows.LockFileEx(
		windows.Handle(file.Fd()),
		windows.LOCKFILE_EXCLUSIVE_LOCK|windows.LOCKFILE_FAIL_IMMEDIATELY,
		0,
		1,
		0,
		&windows.Overlapped{},
	)
	if errors.Is(err, windows.ERROR_LOCK_VIOLATION) {
		return false, nil
	}
	return err == nil, err
}

// shellCommand sets the whole command line, because cmd.exe does not follow the usual rules of quoting.
func shellCommand(ctx context.Context, line string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "cmd.exe")
	Detach(cmd)
	cmd.SysProcAttr.CmdLine = `cmd.exe /d /s /c "` + line + `"`
	return cmd
}
