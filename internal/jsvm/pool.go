package jsvm

import (
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/task"
	"wheelhouse/internal/wire"
)

// A Pool starts worker processes. It starts the first one ahead of need, while the runner is starting.
// It does not replace that spare, which would hold 5 MB permanently to save a new session 50 ms.
type Pool struct {
	command func() (*exec.Cmd, error)

	mu    sync.Mutex
	spare *process
}

// NewPool returns a pool whose workers are started by command, which must run worker.Main.
func NewPool(command func() (*exec.Cmd, error)) *Pool {
	p := &Pool{command: command}
	p.spare, _ = p.start() // on failure, take tries again and reports the error
	return p
}

// Close ends the spare worker. Each VM must be closed as well.
func (p *Pool) Close() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spare != nil {
		p.spare.kill()
		p.spare = nil
	}
}

// take returns a worker that has never run a cell.
func (p *Pool) take() (*process, error) {
	p.mu.Lock()
	spare := p.spare
	p.spare = nil
	p.mu.Unlock()
	if spare != nil && !spare.hasExited() {
		return spare, nil
	}
	if spare != nil {
		spare.kill()
	}
	return p.start()
}

// A process is the runner's handle on one worker process.
type process struct {
	cmd    *exec.Cmd
	conn   *wire.Conn
	output *os.File
	stderr proc.Excerpt
	exited chan struct{}
	// heapFull is set if the engine has refused the current cell an allocation.
	heapFull        bool
	oomKillsAtStart int
}

func (p *Pool) start() (*process, error) {
	w := &process{exited: make(chan struct{}), oomKillsAtStart: oomKills()}
	if err := w.start(p.command); err != nil {
		return nil, api.Errorf(
			api.KernelFailed,
			"the sandbox that runs cells did not start: %v. Run `wheelhouse stop` and try again",
			err,
		)
	}
	return w, nil
}

func (w *process) start(command func() (*exec.Cmd, error)) (err error) {
	w.cmd, err = command()
	if err != nil {
		return err
	}
	// The worker inherits only the time zone, so its environment holds no secrets.
	w.cmd.Env = []string{"GOMAXPROCS=2"}
	if zone, ok := os.LookupEnv("TZ"); ok {
		w.cmd.Env = append(w.cmd.Env, "TZ="+zone)
	}
	w.cmd.Stderr = &w.stderr
	// Wait would close a StdoutPipe before the worker's last messages had been read.
	output, stdout, err := os.Pipe()
	if err != nil {
		return err
	}
	defer stdout.Close()
	w.cmd.Stdout, w.output = stdout, output
	input, err := w.cmd.StdinPipe()
	if err == nil {
		err = w.cmd.Start()
	}
	if err != nil {
		output.Close()
		return err
	}
	w.conn = wire.New(output, input, MaxMessageBytes)
	task.Go(func() {
		defer close(w.exited)
		_ = w.cmd.Wait() // exitSummary reads the state
	})
	return nil
}

func (w *process) hasExited() bool {
	select {
	case <-w.exited:
		return true
	default:
		return false
	}
}

// kill ends the worker and waits for it.
func (w *process) kill() {
	_ = w.cmd.Process.Kill() // it may have exited already
	<-w.exited
	w.output.Close()
}

// exitSummary returns the first line that an exited worker printed, or else its exit status.
func (w *process) exitSummary() string {
	if first, _, _ := strings.Cut(strings.TrimSpace(w.stderr.String()), "\n"); first != "" {
		return first
	}
	return fmt.Sprint(w.cmd.ProcessState)
}
