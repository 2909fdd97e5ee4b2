package runner

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/control"
	"wheelhouse/internal/session"
	"wheelhouse/internal/task"
)

// maxRememberedSessions bounds the closed sessions that a client can still be told about.
const maxRememberedSessions = 256

// A client is one connection's view of the runner. It implements api.Service.
type client struct {
	runner *Runner
	// life ends when the client leaves.
	life  context.Context
	leave context.CancelFunc
	// requests is held for reading by each request, so that Close can wait for them all.
	requests sync.RWMutex

	// mu guards used.
	mu sync.Mutex
	// used has the Ending of the last session of each name that the client has called.
	used map[string]*session.Ending
}

// Connect returns a new client's view of the runner.
func (r *Runner) Connect() api.Service {
	c := &client{runner: r, used: map[string]*session.Ending{}}
	c.life, c.leave = context.WithCancel(r.life)
	return c
}

// beginRequest returns a context that also ends when the client leaves. Close waits for finish.
func (c *client) beginRequest(ctx context.Context) (_ context.Context, finish func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.requests.RLock()
	stop := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
		c.requests.RUnlock()
	}
}

// Run implements api.Service.
func (c *client) Run(ctx context.Context, call api.Call) (_ *api.Result, err error) {
	defer api.Recover(&err)
	if err := call.Check(); err != nil {
		return nil, err
	}
	r := c.runner
	ctx, finish := c.beginRequest(ctx)
	defer finish()
	var operation *runningOperation
	if call.OperationID != "" {
		operation, err = r.operations.join(ctx, receiptKey(call))
		if err != nil {
			return nil, err
		}
		defer operation.leave()
	}

	arrived := r.host.Now()
	place := r.queues.Join(call.Session.ID)
	defer place.Leave()
	if err := place.Wait(ctx); err != nil {
		return nil, err
	}
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	call.Queued += r.host.Now().Sub(arrived)

	run := func() (*api.Result, error) { return c.runInSession(ctx, call, place.Leave) }
	if operation == nil {
		return run()
	}
	return r.runOnce(call, operation, run)
}

// runInSession runs a call that has exclusive use of its session, after opening that if it must.
func (c *client) runInSession(ctx context.Context, call api.Call, leaveQueue func()) (*api.Result, error) {
	r := c.runner
	if s := r.find(call.Session.ID); s != nil && s.BeginsNewTurn(call) {
		r.endTurn(s, false)
	}
	spec, err := r.settingsFor(call.Session)
	if err != nil {
		return nil, err
	}
	if err := browserpool.CheckBackends(spec); err != nil {
		return nil, err
	}
	r.applyLimits(call.Fleet.Limits)
	var closedFor string
	if s := r.find(spec.ID); s != nil && !slices.Equal(s.Settings().AdminConfirm, spec.AdminConfirm) {
		closedFor = "the admin changed the rules for approvals"
		r.close(s, closedFor, session.KeepPause)
	}
	if !r.IsOpen(spec.ID) {
		if err := r.checkPlacement(spec, call.Fleet); err != nil {
			return nil, err
		}
		closedFor = cmp.Or(closedFor, call.Fleet.ClosedFor)
	}

	s, err := r.open(ctx, spec)
	if err != nil {
		return nil, err
	}
	defer s.SavePause() // the call may withdraw a request for a person
	closedFor = cmp.Or(closedFor, s.TakeLoss(call.LastAnswered), c.join(s))
	if err := s.AcceptDesktop(spec.Computer); err != nil {
		return nil, err
	}
	options := session.RunOptions{LeaveQueue: leaveQueue, IsQueueBusy: func() bool { return r.isInUse(s.ID) }}
	if closedFor != "" {
		options.Notices = []string{lossNotice(s, closedFor)}
	}
	options.Notices = append(options.Notices, r.takeCopyNotices(s)...)
	result := s.Run(ctx, call, options)
	if notice := r.host.Browsers.TakeMemoryNotice(); notice != "" {
		result.Content = append(result.Content, api.Block{Text: notice})
	}
	return result, nil
}

// join counts the client in a session. If the client's last session of that name has closed, it returns why.
func (c *client) join(s *session.Session) (closedFor string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	last := c.used[s.ID]
	if last == s.Ending {
		return ""
	}
	s.AddClient()
	if len(c.used) > maxRememberedSessions+c.runner.machine.options.MaxSessions {
		maps.DeleteFunc(c.used, func(id string, _ *session.Ending) bool { return !c.runner.IsOpen(id) })
	}
	c.used[s.ID] = s.Ending
	if last == nil || last.IsTemporary {
		return ""
	}
	return last.Reason()
}

func lossNotice(s *session.Session, closedFor string) string {
	lost := "tabs or store"
	if s.Profile == "" {
		lost = "tabs, logins or store"
	}
	notice := fmt.Sprintf("This session was closed because %s. It starts afresh, with no %s.", closedFor, lost)
	if len(s.Approvals.Rules) > 0 {
		notice += " Anything that was waiting for an approval was declined, and did not happen."
	}
	return notice
}

// Control implements api.Service.
func (c *client) Control(ctx context.Context, request api.Control) (_ *api.Answer, err error) {
	defer api.Recover(&err)
	ctx, finish := c.beginRequest(ctx)
	defer finish()
	return api.ServeControl(ctx, operator{c.runner}, request)
}

// Status implements api.Service.
func (c *client) Status(context.Context) (*api.Status, error) { return c.runner.status(), nil }

// End implements api.Service.
func (c *client) End(ctx context.Context, end api.End) (err error) {
	defer api.Recover(&err)
	r := c.runner
	byUser := end.Why == ""
	s := r.find(end.Session)
	if s == nil && byUser {
		s, err = r.findOrReopen(ctx, end.Session)
	}
	if err != nil {
		return err
	}
	if s == nil {
		return notFound(end.Session)
	}
	if end.ByAgent && s.Control.State().Paused() {
		return control.ErrPaused
	}

	why := cmp.Or(end.Why, "the user ended its turn")
	s.Interrupt(api.Errorf(api.Cancelled, "the cell was stopped, because %s; kernel reset", why))
	r.withExclusiveUse(s, func() {
		switch {
		case end.Close && byUser:
			r.close(s, "the user closed it", session.EndPause)
		case end.Close:
			r.close(s, end.Why, session.KeepPause)
		default:
			r.endTurn(s, true)
		}
	})
	return nil
}

// Close implements api.Service. It ends the turn of each session whose last client this was.
func (c *client) Close() error {
	c.leave()
	c.requests.Lock()
	defer c.requests.Unlock()
	r := c.runner
	var ending task.Group
	for id, used := range c.used {
		s := r.find(id)
		if s == nil || s.Ending != used {
			continue
		}
		s.RemoveClient()
		if s.Clients() > 0 {
			continue
		}
		ending.Go(func() {
			r.withExclusiveUse(s, func() {
				if s.Clients() == 0 { // another client may have come meanwhile
					r.endTurn(s, false)
				}
			})
		})
	}
	ending.Wait()
	clear(c.used)
	return nil
}
