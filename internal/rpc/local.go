package rpc

// A local runner's socket carries no heartbeats, and no server keeps track of its sessions. So the
// client itself has to detect that the runner is frozen, or has been replaced.

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const (
	// pingInterval is how often a runner is checked while a request to it is overdue.
	pingInterval = time.Second
	// frozenAfter is how many intervals a ping must go unanswered. Counting ticks, and not elapsed
	// time, keeps a machine that was asleep from declaring its runner frozen.
	frozenAfter = 10
	// maxRemembered bounds the sessions whose last answer a client remembers.
	maxRemembered = 4096
)

// ErrFrozen is the failure of a request to a runner that has stopped answering.
var ErrFrozen = &api.Error{
	Code:      api.CommandUncertain,
	Uncertain: true,
	Message: "the runner is frozen: its process is there, but answers nothing. " +
		"The call may or may not have had its effect. " +
		"Run `wheelhouse stop`, which ends the runner with its tabs and store; the next call starts a new one",
}

// closeIfFrozen closes the link if, after the delay, the runner stops answering pings.
// It returns when ctx ends.
func (l *Link) closeIfFrozen(ctx context.Context, delay, interval time.Duration) {
	ticker := time.NewTicker(delay)
	defer ticker.Stop()
	var answered chan struct{}
	for missed := 0; missed < frozenAfter; {
		select {
		case <-ctx.Done():
			return
		case <-answered:
			answered, missed = nil, 0
			continue
		case <-ticker.C:
			ticker.Reset(interval)
		}
		if answered != nil {
			missed++
			continue
		}
		done := make(chan struct{})
		answered = done
		task.Go(func() {
			defer close(done)
			_, _ = l.Call(ctx, Request{Ask: "ping"}) // a refusal is an answer too
		})
	}
	l.frozen.Store(true)
	l.Close()
}

// A localCaller sends requests to the runner of this machine.
type localCaller struct {
	pingInterval time.Duration

	mu          sync.Mutex            // guards lastAnswers
	lastAnswers map[string]lastAnswer // by session
}

// A lastAnswer says when a session last answered, and over which link.
type lastAnswer struct {
	link *Link
	at   time.Time
}

func (c *localCaller) call(ctx context.Context, l *Link, req Request) (Reply, error) {
	overdueAfter := c.pingInterval
	if req.Run != nil {
		call := *req.Run
		call.LastAnswered = c.answeredOnOtherLink(call.Session.ID, l)
		req.Run = &call
		overdueAfter = max(overdueAfter, cmp.Or(call.Timeout, api.DefaultTimeout))
	}
	watching, stopWatching := context.WithCancel(ctx)
	defer stopWatching()
	task.Go(func() { l.closeIfFrozen(watching, overdueAfter, c.pingInterval) })

	rep, err := l.Call(ctx, req)
	switch {
	case err != nil && l.frozen.Load():
		return rep, ErrFrozen
	case req.Run == nil || req.Run.Session.Temporary:
	case err == nil:
		c.remember(req.Run.Session.ID, l)
	case errors.Is(err, l.errUnanswered): // this error already tells the agent that the session is gone
		c.forget(req.Run.Session.ID)
	}
	return rep, err
}

// answeredOnOtherLink returns when the session last answered, or zero if that was over this link.
func (c *localCaller) answeredOnOtherLink(session string, l *Link) time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	if last := c.lastAnswers[session]; last.link != l {
		return last.at
	}
	return time.Time{}
}

func (c *localCaller) remember(session string, l *Link) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.lastAnswers[session] = lastAnswer{link: l, at: time.Now()}
	if len(c.lastAnswers) <= maxRemembered {
		return
	}
	oldest := session
	for other, last := range c.lastAnswers {
		if last.at.Before(c.lastAnswers[oldest].at) {
			oldest = other
		}
	}
	delete(c.lastAnswers, oldest)
}

func (c *localCaller) forget(session string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	delete(c.lastAnswers, session)
}
