// Package proc hides how operating systems differ in starting and ending child processes.
package proc

import (
	"context"
	"os"
	"os/exec"
	"runtime"
	"sync"
	"time"
)

// Self returns a command that runs this program again.
func Self(args ...string) (*exec.Cmd, error) {
	path, err := os.Executable()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	// After an upgrade, the path is another version or is gone. /proc/self/exe is still this one.
	if runtime.GOOS == "linux" && !sameFile(path, "/proc/self/exe") {
		cmd.Path = "/proc/self/exe"
	}
	return cmd, nil
}

func sameFile(a, b string) bool {
	infoA, errA := os.Stat(a)
	infoB, errB := os.Stat(b)
	return errA == nil && errB == nil && os.SameFile(infoA, infoB)
}

// Shell returns a command that runs a line in the system's shell. When ctx ends, it is killed with its children.
func Shell(ctx context.Context, line string) *exec.Cmd {
	cmd := shellCommand(ctx, line)
	cmd.Cancel = func() error {
		KillGroup(cmd.Process)
		return nil
	}
	cmd.WaitDelay = time.Second // a child that stays behind, such as an agent, may keep the output open
	return cmd
}

// An Excerpt is a Writer that keeps the first and the last few kilobytes of a
// child's output, to quote if the child fails.
type Excerpt struct {
	mu         sync.Mutex // guards head and tail
	head, tail []byte
}

const excerptBytes = 2048

func (e *Excerpt) Write(p []byte) (int, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	room := min(excerptBytes-len(e.head), len(p))
	e.head = append(e.head, p[:room]...)
	e.tail = append(e.tail, p[room:]...)
	e.tail = e.tail[max(0, len(e.tail)-excerptBytes):]
	return len(p), nil
}

func (e *Excerpt) String() string {
	e.mu.Lock()
	defer e.mu.Unlock()
	return string(e.head) + string(e.tail)
}
