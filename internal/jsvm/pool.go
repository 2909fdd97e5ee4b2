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

// A Pool starts workers. The first is started ahead, beside the runner's own start. No spare follows it, since one would
// hold 5 MB for good to save a new session 50 ms.
type Pool struct {
	command func() (*exec.Cmd, error)

	mu    sync.Mutex
	spare *process
}

// NewPool returns a pool whose workers are started by command, which must run worker.Main.
func NewPool(command func() (*exec.Cmd, error)) *Pool {
	p := &Pool{command: command}
	p.spare, _ = p.start() // a failure shows at the first take
	return p
}

// Close ends the spare worker. Each Kernel must be closed as well.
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

// A process is one worker.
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
	// None of the host's variables but its time zone, so there is nothing to steal.
	w.cmd.Env = []string{"GOMAXPROCS=2", "GOGC=25"}
	if zone, ok := os.LookupEnv("TZ"); ok {
		w.cmd.Env = append(w.cmd.Env, "TZ="+zone)
	}
	w.cmd.Stderr = &w.stderr
	// Not StdoutPipe, which Wait closes with the worker's last words unread.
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
		_ = w.cmd.Wait() // obituary reads the state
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
	_ = w.cmd.Process.Kill() // it may have gone
	<-w.exited
	w.output.Close()
}

// obituary says why a worker that has exited did so.
func (w *process) obituary() string {
	if first, _, _ := strings.Cut(strings.TrimSpace(w.stderr.String()), "\n"); first != "" {
		return first
	}
	return fmt.Sprint(w.cmd.ProcessState)
}
