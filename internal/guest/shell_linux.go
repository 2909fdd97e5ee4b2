package guest

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/proc"
)

const (
	exitTimeout = 124
	exitFlood   = 137
	// maxJobs bounds the commands that are running, or have left something running.
	maxJobs = 128
	// lastWords is how long output may trail a command whose background jobs keep its streams open.
	lastWords = 100 * time.Millisecond
	killTime  = 4 * time.Second
)

// A shell runs commands, each under a supervisor.
type shell struct {
	sandboxed atomic.Bool

	mu   sync.Mutex
	jobs []*job
	// frozen holds the processes that were stopped for a person. It is nil when none has control.
	frozen []int
}

// A job is a command, and all that it started.
type job struct {
	holder string
	pid    int
	leash  *os.File
	// code has the command's exit code; gone closes when nothing of it is left.
	code chan int
	gone chan struct{}
	// awaited is set while a call waits for it.
	awaited atomic.Bool
	output  output
}

// output collects both streams, up to the limit.
type output struct {
	mu             sync.Mutex
	stdout, stderr []byte
	// room is negative once there was too much, or nobody is listening any more.
	room    int
	flooded chan struct{}
	copying sync.WaitGroup
}

type stream struct {
	*output
	into *[]byte
}

// Write never fails, since a background job that could not print would die of it.
func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.room >= 0 {
		*s.into = append(*s.into, p[:min(len(p), s.room)]...)
		s.room -= len(p)
		if s.room < 0 {
			close(s.flooded)
		}
	}
	return len(p), nil
}

// take returns what has come, and has the rest dropped.
func (o *output) take() (stdout, stderr []byte, truncated bool) {
	copied := make(chan struct{})
	go func() { o.copying.Wait(); close(copied) }()
	select {
	case <-copied:
	case <-time.After(lastWords):
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	stdout, stderr, truncated = o.stdout, o.stderr, o.room < 0
	o.stdout, o.stderr, o.room = nil, nil, -1
	return stdout, stderr, truncated
}

func (s *shell) handle(server link.Server, windowOwners func() map[int]bool) {
	link.HandleData(server, link.Run, s.run)
	link.Handle(
		server,
		link.Kill,
		func(_ context.Context, holder string) (link.None, error) { return link.None{}, s.kill(holder) },
	)
	link.Handle(server, link.Freeze, func(_ context.Context, on bool) (link.None, error) {
		s.freeze(on, windowOwners())
		return link.None{}, nil
	})
}

var errFrozen = errors.New("a person has control")

func (s *shell) start(holder, as, text string, input []byte, awaited bool) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.frozen != nil {
		return nil, errFrozen
	}
	if len(s.jobs) >= maxJobs {
		return nil, errors.New("too many commands have left programs running. End some with kill")
	}
	cmd, err := proc.Self(SupervisorCommand, as, "/bin/bash", "-lc", text)
	if err != nil {
		return nil, err
	}
	var ours, theirs [5]*os.File // by the child's numbers
	for i := range ours {
		theirs[i], ours[i], err = os.Pipe()
		if err != nil {
			return nil, err
		}
		if i != 0 && i != leashFile {
			ours[i], theirs[i] = theirs[i], ours[i]
		}
		defer theirs[i].Close()
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = theirs[0], theirs[1], theirs[2], theirs[leashFile:]
	proc.Detach(cmd)
	if err := cmd.Start(); err != nil {
		for _, file := range ours {
			file.Close()
		}
		return nil, err
	}
	j := &job{
		holder: holder,
		pid:    cmd.Process.Pid,
		leash:  ours[leashFile],
		code:   make(chan int, 1),
		gone:   make(chan struct{}),
	}
	j.awaited.Store(awaited)
	j.output.room, j.output.flooded = link.MaxOutputBytes, make(chan struct{})
	pipe := func(to io.Writer, from io.Reader, end *os.File) {
		_, _ = io.Copy(to, from) // a command need not read its input
		end.Close()
	}
	go pipe(ours[0], bytes.NewReader(input), ours[0])
	j.output.copying.Go(func() { pipe(stream{&j.output, &j.output.stdout}, ours[1], ours[1]) })
	j.output.copying.Go(func() { pipe(stream{&j.output, &j.output.stderr}, ours[2], ours[2]) })
	go func() {
		var status bytes.Buffer
		pipe(&status, ours[statusFile], ours[statusFile])
		code, err := strconv.Atoi(status.String())
		if err != nil { // its supervisor was killed
			code = 128 + int(syscall.SIGKILL)
		}
		j.code <- code
		_ = cmd.Wait() // its own status says nothing
		j.leash.Close()
		close(j.gone)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	}()
	s.jobs = append(s.jobs, j)
	return j, nil
}

// kill returns once nothing of the job is left.
func (j *job) kill() error {
	j.leash.Close()
	select {
	case <-j.gone:
		return nil
	case <-time.After(killTime):
		return &api.Error{Code: api.ActionFailed, Uncertain: true, Message: "a process of the command's would not end"}
	}
}

func (s *shell) run(ctx context.Context, c link.Command, input []byte) (exit link.Exit, _ []byte, err error) {
	as := "user"
	if c.Root && os.Geteuid() != 0 {
		as = "root"
		if !s.sandboxed.Load() {
			return exit, nil, api.Errorf(
				api.ComputerForbidden,
				"the guest does not run as root here. Use sudo in the command, if it is allowed",
			)
		}
	}
	const tick = 20 * time.Millisecond
	var j *job
	for j == nil {
		if ctx.Err() != nil {
			return exit, nil, ctx.Err()
		}
		j, err = s.start(c.Holder, as, c.Text, input, true)
		if errors.Is(err, errFrozen) {
			time.Sleep(tick)
		} else if err != nil {
			return exit, nil, err
		}
	}
	defer j.awaited.Store(false)
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for deadline, waiting := time.Now().Add(time.Duration(c.TimeoutMs)*time.Millisecond), true; waiting; {
		waiting = false
		select {
		case exit.Code = <-j.code:
		case <-j.output.flooded:
			exit.Code, err = exitFlood, j.kill()
		case <-ctx.Done():
			exit.Code, err = 128+int(syscall.SIGINT), j.kill()
		case <-ticker.C:
			if s.isFrozen() { // a person's time is not the command's
				deadline = deadline.Add(tick)
			}
			waiting = time.Now().Before(deadline)
			if !waiting {
				exit.Code, err = exitTimeout, j.kill()
			}
		}
	}
	stdout, stderr, truncated := j.output.take()
	exit.StdoutBytes, exit.Truncated = len(stdout), truncated
	return exit, append(stdout, stderr...), err
}

// kill ends a holder's jobs, or with "" everybody's.
func (s *shell) kill(holder string) (err error) {
	s.mu.Lock()
	jobs := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool { return holder != "" && j.holder != holder })
	s.mu.Unlock()
	for _, j := range jobs {
		j.leash.Close()
	}
	for _, j := range jobs {
		err = errors.Join(err, j.kill())
	}
	return err
}

func (s *shell) isFrozen() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.frozen != nil
}

// freeze spares programs that have a window, which are what the person has come to use.
func (s *shell) freeze(on bool, spared map[int]bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !on {
		signalAll(s.frozen, syscall.SIGCONT)
		s.frozen = nil
		return
	}
	s.frozen = append([]int{}, s.frozen...)
	for _, j := range s.jobs {
		for range 2 { // one may fork while it is being stopped
			if j.awaited.Load() {
				pids := descendants(j.pid, spared)
				signalAll(pids, syscall.SIGSTOP)
				s.frozen = append(s.frozen, pids...)
			}
		}
	}
}
