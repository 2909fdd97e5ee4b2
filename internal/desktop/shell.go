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
	defaultShellTime = 30 * time.Second
	// MaxShellTime bounds a command's own timeout.
	MaxShellTime    = time.Hour
	maxCommandChars = 65536
	// maxCommandBytes is what Linux allows one argument.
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
	return cmp.Or(time.Duration(min(c.TimeoutMs, MaxShellTime.Milliseconds()+1))*time.Millisecond, defaultShellTime)
}

// An Outcome is how a command ended. Any exit code is a normal result.
type Outcome struct {
	ExitCode int    `json:"exitCode"`
	Stdout   string `json:"stdout"`
	Stderr   string `json:"stderr"`
	// Truncated is set if it printed over the limit, and was ended for it.
	Truncated bool `json:"truncated,omitempty"`
}

// Shell runs a command. If ctx ends first, it returns once all that the command started is dead.
// While a person has control the command is paused, and its outcome is held back.
func (g *CallHandle) Shell(ctx context.Context, c Command) (*Outcome, error) {
	switch {
	case c.Text == "" || utf8.RuneCountInString(c.Text) > maxCommandChars || len(c.Text) > maxCommandBytes || strings.ContainsRune(c.Text, 0):
		return nil, api.Errorf(
			api.InvalidArgument,
			"a command must have 1 to %d characters, within 128 KiB, and no NUL. Write a longer one to a file",
			maxCommandChars,
		)
	case c.User != "" && c.User != "cua" && c.User != "root":
		return nil, api.Errorf(api.InvalidArgument, "the user must be cua or root")
	case c.TimeoutMs < 0 || c.Timeout() > MaxShellTime:
		return nil, api.Errorf(
			api.InvalidArgument,
			"a command's timeout must be 1 to %d ms",
			MaxShellTime.Milliseconds(),
		)
	}
	desk, leave, err := g.enter(ctx, false)
	if err != nil {
		return nil, err
	}
	defer leave()
	d := g.holder.desktop
	select {
	case d.commands <- struct{}{}:
		defer func() { <-d.commands }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if c.User == "root" && desk.guest.plan.asRoot != nil {
		desk.guest, err = desk.guest.asRoot(ctx)
		if err != nil {
			return nil, err
		}
	}
	g.holder.catchUp(ctx)
	// The caller's context bounds it, since time under a person's control does not count toward its timeout.
	exit, output, err := exchange(
		desk,
		2*MaxShellTime,
		link.Run,
		link.Command{Holder: desk.Holder, Text: c.Text, TimeoutMs: c.Timeout().Milliseconds(), Root: c.User == "root"},
		[]byte(c.Stdin),
	)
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
		paused, changed := len(d.persons) > 0, d.changed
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
