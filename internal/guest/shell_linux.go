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
	exitCodeTimeout     = 124
	exitCodeOutputLimit = 137
	// maxJobs bounds the commands that are running, or have left something running.
	maxJobs = 128
	// outputGrace is how long to wait for more output after a command has exited. Its background
	// jobs may keep its streams open for ever.
	outputGrace = 100 * time.Millisecond
	killTimeout = 4 * time.Second
)

// A shell runs commands, each under a supervisor.
type shell struct {
	sandboxed atomic.Bool

	mu   sync.Mutex // guards jobs and freeze
	jobs []*job
	// freeze is nil unless a person has control.
	freeze *freeze
}

// A job is a command, with every process that it started.
type job struct {
	holder string
	text   string
	began  time.Time
	pid    int
	// Closing lifeline makes the supervisor kill all those processes.
	lifeline *os.File
	// code receives the command's exit code. gone is closed when all the processes have exited.
	code   chan int
	gone   chan struct{}
	output output
}

// output collects both streams, up to the limit.
type output struct {
	mu             sync.Mutex // guards stdout, stderr and remaining
	stdout, stderr []byte
	// remaining is how many more bytes may be kept. It is negative after an overflow, or after
	// take.
	remaining  int
	overflowed chan struct{}
	copying    sync.WaitGroup
}

type stream struct {
	*output
	into *[]byte
}

// Write never fails, because a background job would die of SIGPIPE if nothing read its output.
func (s stream) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.remaining >= 0 {
		*s.into = append(*s.into, p[:min(len(p), s.remaining)]...)
		s.remaining -= len(p)
		if s.remaining < 0 {
			close(s.overflowed)
		}
	}
	return len(p), nil
}

// take returns the output so far. Later output is discarded.
func (o *output) take() (stdout, stderr []byte, truncated bool) {
	copied := make(chan struct{})
	go func() { o.copying.Wait(); close(copied) }()
	select {
	case <-copied:
	case <-time.After(outputGrace):
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	stdout, stderr, truncated = o.stdout, o.stderr, o.remaining < 0
	o.stdout, o.stderr, o.remaining = nil, nil, -1
	return stdout, stderr, truncated
}

func (s *shell) handle(server link.Server) {
	link.HandleData(server, link.Run, s.run)
	link.Handle(
		server,
		link.Kill,
		func(_ context.Context, holder string) (link.None, error) {
			return link.None{}, s.kill(holder)
		},
	)
}

var errFrozen = errors.New("a person has control")

func (s *shell) start(holder, as, text string, input []byte) (*job, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.freeze != nil {
		return nil, errFrozen
	}
	if len(s.jobs) >= maxJobs {
		return nil, api.Errorf(
			api.LimitExceeded,
			"%d commands have left programs running, which is the limit. Close some of those programs",
			maxJobs,
		)
	}
	cmd, err := proc.Self(SupervisorCommand, as, "/bin/bash", "-lc", text)
	if err != nil {
		return nil, err
	}
	var ours, theirs [5]*os.File // indexed by the child's descriptor
	for i := range ours {
		theirs[i], ours[i], err = os.Pipe()
		if err != nil {
			return nil, err
		}
		if i != 0 && i != lifelineFD {
			ours[i], theirs[i] = theirs[i], ours[i]
		}
		defer theirs[i].Close()
	}
	cmd.Stdin, cmd.Stdout, cmd.Stderr, cmd.ExtraFiles = theirs[0], theirs[1], theirs[2], theirs[lifelineFD:]
	proc.Detach(cmd)
	if err := cmd.Start(); err != nil {
		for _, file := range ours {
			file.Close()
		}
		return nil, err
	}
	j := &job{
		holder:   holder,
		text:     text,
		began:    time.Now(),
		pid:      cmd.Process.Pid,
		lifeline: ours[lifelineFD],
		code:     make(chan int, 1),
		gone:     make(chan struct{}),
	}
	j.output.remaining, j.output.overflowed = link.MaxOutputBytes, make(chan struct{})
	pipe := func(to io.Writer, from io.Reader, end *os.File) {
		_, _ = io.Copy(to, from) // a command need not read its input
		end.Close()
	}
	go pipe(ours[0], bytes.NewReader(input), ours[0])
	j.output.copying.Go(func() { pipe(stream{&j.output, &j.output.stdout}, ours[1], ours[1]) })
	j.output.copying.Go(func() { pipe(stream{&j.output, &j.output.stderr}, ours[2], ours[2]) })
	go func() {
		var status bytes.Buffer
		pipe(&status, ours[statusFD], ours[statusFD])
		code, err := strconv.Atoi(status.String())
		if err != nil { // its supervisor was killed
			code = 128 + int(syscall.SIGKILL)
		}
		j.code <- code
		_ = cmd.Wait() // the supervisor's own status is not the command's
		j.lifeline.Close()
		close(j.gone)
		s.mu.Lock()
		defer s.mu.Unlock()
		s.jobs = slices.DeleteFunc(s.jobs, func(other *job) bool { return other == j })
	}()
	s.jobs = append(s.jobs, j)
	return j, nil
}

// commandsSince returns the commands that began after a time, and still have a process.
func (s *shell) commandsSince(after time.Time) (commands []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.began.After(after) {
			commands = append(commands, j.text)
		}
	}
	return commands
}

// kill kills the job's processes, and waits for them to exit.
func (j *job) kill() error {
	j.lifeline.Close()
	select {
	case <-j.gone:
		return nil
	case <-time.After(killTimeout):
		return &api.Error{
			Code:      api.ActionFailed,
			Uncertain: true,
			Message:   "a process of the command's would not end",
		}
	}
}

func (s *shell) run(
	ctx context.Context, c link.Command, input []byte,
) (exit link.Exit, _ []byte, err error) {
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
		j, err = s.start(c.Holder, as, c.Text, input)
		if errors.Is(err, errFrozen) {
			time.Sleep(tick)
		} else if err != nil {
			return exit, nil, err
		}
	}
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for deadline, waiting := time.Now().Add(time.Duration(c.TimeoutMs)*time.Millisecond), true; waiting; {
		waiting = false
		select {
		case exit.Code = <-j.code:
		case <-j.output.overflowed:
			exit.Code, err = exitCodeOutputLimit, j.kill()
		case <-ctx.Done():
			exit.Code, err = 128+int(syscall.SIGINT), j.kill()
		case <-ticker.C:
			// Time under a person's control does not count toward the timeout.
			if s.isFrozen() {
				deadline = deadline.Add(tick)
			}
			waiting = time.Now().Before(deadline)
			if !waiting {
				exit.Code, err = exitCodeTimeout, j.kill()
			}
		}
	}
	stdout, stderr, truncated := j.output.take()
	exit.StdoutBytes, exit.Truncated = len(stdout), truncated
	return exit, append(stdout, stderr...), err
}

// kill kills the jobs of one lease, or every job if holder is empty.
func (s *shell) kill(holder string) (err error) {
	s.mu.Lock()
	jobs := slices.DeleteFunc(slices.Clone(s.jobs), func(j *job) bool {
		return holder != "" && j.holder != holder
	})
	s.mu.Unlock()
	for _, j := range jobs {
		j.lifeline.Close()
	}
	for _, j := range jobs {
		err = errors.Join(err, j.kill())
	}
	return err
}
