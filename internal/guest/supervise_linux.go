package guest

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A supervisor's files, beside the standard three that it passes on.
const (
	// leashFile ends when the guest wants everything killed, or has itself gone.
	leashFile = 3 + iota
	// statusFile gets the command's exit code.
	statusFile
)

// Supervise runs a program, after "root" or "user", and stays until all that it started has ended.
// Orphans fall to it and not to init, so none escapes by leaving its process group or its parent.
func Supervise(args []string) error {
	if len(args) < 2 {
		return errors.New("this command is for a guest's own use")
	}
	unix.CloseOnExec(leashFile)
	unix.CloseOnExec(statusFile)
	leash, status := os.NewFile(leashFile, ""), os.NewFile(statusFile, "")
	signal.Notify(
		make(chan os.Signal, 1),
		syscall.SIGTERM,
		syscall.SIGHUP,
		syscall.SIGINT,
		syscall.SIGPIPE,
	) // a pkill must not cut the leash
	if err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0); err != nil {
		return err
	}
	cmd := exec.Command(args[1], args[2:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.SysProcAttr = os.Stdin, os.Stdout, os.Stderr, &syscall.SysProcAttr{
		Setsid: true,
	}
	if args[0] == "root" {
		cmd.SysProcAttr.Cloneflags = syscall.CLONE_NEWUSER
		cmd.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		cmd.SysProcAttr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	if err := cmd.Start(); err != nil {
		fmt.Fprint(status, 127)
		return err
	}
	for _, stream := range []*os.File{os.Stdin, os.Stdout, os.Stderr} { // or the guest would wait for our copies
		stream.Close()
	}
	go func() {
		_, _ = io.Copy(io.Discard, leash) // however it ends
		for ; ; time.Sleep(5 * time.Millisecond) {
			signalAll(descendants(os.Getpid(), nil), syscall.SIGKILL)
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

// descendants returns the processes under one, but for those in spared and under them.
func descendants(root int, spared map[int]bool) []int {
	children := map[int][]int{}
	paths, _ := filepath.Glob("/proc/[0-9]*/stat") // the pattern is valid
	for _, path := range paths {
		stat, _ := os.ReadFile(path) // it may have gone
		if fields := strings.Fields(string(stat[strings.LastIndexByte(string(stat), ')')+1:])); len(fields) > 1 {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path)))
			if parent, _ := strconv.Atoi(fields[1]); !spared[pid] {
				children[parent] = append(children[parent], pid)
			}
		}
	}
	all := children[root]
	for i := 0; i < len(all); i++ {
		all = append(all, children[all[i]]...)
		delete(children, all[i]) // the list was not read at one moment, so it could hold a loop
	}
	return all
}

func signalAll(pids []int, signal syscall.Signal) {
	for _, pid := range pids {
		_ = syscall.Kill(pid, signal) // it may have gone
	}
}
