package desktop

import (
	"cmp"
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	defaultShellTimeout = 30 * time.Second
	// MaxShellTime bounds a command's own timeout.
	MaxShellTime    = time.Hour
	maxCommandChars = 65536
	// maxCommandBytes is Linux's limit on one argument (MAX_ARG_STRLEN).
	maxCommandBytes = 128<<10 - 1
)

// A Command is a line for bash.
type Command struct {
	Text string `json:"command"`
	// User is cua or root. Empty is cua.
	User      string `json:"user"`
	TimeoutMs int64  `json:"timeoutMs"`
	Stdin     string `json:"stdin"`
}

// Timeout is how long the command may run.
func (c Command) Timeout() time.Duration {
	return cmp.Or(
		time.Duration(min(c.TimeoutMs, MaxShellTime.Milliseconds()+1))*time.Millisecond,
		defaultShellTimeout,
	)
}

// An Outcome is how a command ended. Any exit code is a normal result.
type Outcome struct {
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// Truncated is set if the command was killed for printing too much.
	Truncated bool `json:"truncated,omitempty"`
}

// Shell runs a command. If ctx ends first, Shell returns once every process that the command
// started is dead. While a person has control, the command is paused and its outcome is held back.
func (c *CallHandle) Shell(ctx context.Context, cmd Command) (*Outcome, error) {
	switch {
	case cmd.Text == "" || utf8.RuneCountInString(cmd.Text) > maxCommandChars ||
		len(cmd.Text) > maxCommandBytes || strings.ContainsRune(cmd.Text, 0):
		return nil, api.Errorf(
			api.InvalidArgument,
			"a command must have 1 to %d characters, within 128 KiB, and no NUL. Write a longer one to a file",
			maxCommandChars,
		)
	case cmd.User != "" && cmd.User != "cua" && cmd.User != "root":
		return nil, api.Errorf(api.InvalidArgument, "the user must be cua or root")
	case cmd.TimeoutMs < 0 || cmd.Timeout() > MaxShellTime:
		return nil, api.Errorf(
			api.InvalidArgument,
			"a command's timeout must be 1 to %d ms",
			MaxShellTime.Milliseconds(),
		)
	}
	screen, leave, err := c.enter(ctx, false)
	if err != nil {
		return nil, err
	}
	defer leave()
	d := c.lease.desktop
	select {
	case d.commandSlots <- struct{}{}:
		defer func() { <-d.commandSlots }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	watcher := screen.guest.watcher
	if err := watcher.beforeCommand(); err != nil {
		return nil, err
	}
	if cmd.User == "root" && screen.guest.plan.asRoot != nil {
		screen.guest, err = screen.guest.asRoot(ctx)
		if err != nil {
			return nil, err
		}
	}
	c.lease.awaitPendingHandover(ctx)
	// The limit here is loose, because time under a person's control does not count toward the
	// command's timeout. The caller's context is the real bound.
	exit, output, err := exchange(
		screen,
		2*MaxShellTime,
		link.Run,
		link.Command{
			Holder:    screen.Holder,
			Text:      cmd.Text,
			TimeoutMs: cmd.Timeout().Milliseconds(),
			Root:      cmd.User == "root",
		},
		[]byte(cmd.Stdin),
	)
	err = watcher.afterCommand(err)
	if paused := d.awaitHandback(ctx); err != nil || paused != nil {
		return nil, cmp.Or(paused, err)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	output = output[:min(len(output), link.MaxOutputBytes)]
	split := max(0, min(exit.StdoutBytes, len(output)))
	outcome := &Outcome{
		exit.Code,
		strings.ToValidUTF8(string(output[:split]), "\uFFFD"),
		strings.ToValidUTF8(string(output[split:]), "\uFFFD"),
		exit.Truncated,
	}
	if exit.Truncated {
		outcome.Stderr += "\n[The output was cut at 8 MiB, and the command was ended. Send long output to a file.]"
	}
	return outcome, nil
}

func (d *desktop) awaitHandback(ctx context.Context) error {
	for {
		d.pool.mu.Lock()
		paused := len(d.takenOver) > 0
		changed := d.controlChanged.Changed()
		d.pool.mu.Unlock()
		if !paused {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return &api.Error{
				Code:      api.ComputerPaused,
				Uncertain: true,
				Owner:     "a person",
				Message: "a person has control of this desktop, and took it while the command ran. " +
					"The command has ended, and may have done all or part of its work",
			}
		}
	}
}
