package runner

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/task"
)

// rememberedSessions bounds the closed sessions that a client can still be told about.
const rememberedSessions = 256

// A fate is the part of a session that its clients keep after it has closed.
type fate struct {
	temporary bool
	closedFor atomic.Pointer[string]
}

// A client is one connection's view of the runner. It implements api.Service.
type client struct {
	runner *Runner
	life   context.Context
	leave  context.CancelFunc
	// calls is held for reading by each call, so that Close can wait for them all.
	calls sync.RWMutex

	mu   sync.Mutex
	used map[string]*fate
}

// Connect returns a new client's view of the runner.
func (r *Runner) Connect() api.Service {
	c := &client{runner: r, used: map[string]*fate{}}
	c.life, c.leave = context.WithCancel(r.life)
	return c
}

// during returns a context that also ends when the client leaves, which then waits for done.
func (c *client) during(ctx context.Context) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	c.calls.RLock()
	stop := context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })
	return ctx, func() {
		stop()
		cancel(nil)
		c.calls.RUnlock()
	}
}

func (c *client) Run(ctx context.Context, call api.Call) (_ *api.Result, err error) {
	defer api.Recover(&err)
	if err := call.Check(); err != nil {
		return nil, err
	}
	r := c.runner
	ctx, done := c.during(ctx)
	defer done()
	f, leave, err := r.flights.join(ctx, keyOf(call))
	if err != nil {
		return nil, err
	}
	defer leave()

	arrived := r.options.Now()
	ticket := r.turns.Join(call.Session.ID)
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return nil, err
	}
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	call.Queued += r.options.Now().Sub(arrived)
	if call.OperationID == "" {
		return c.run(ctx, call, ticket.Leave)
	}
	return r.once(call, f, func() (*api.Result, error) { return c.run(ctx, call, ticket.Leave) })
}

// run runs a call whose turn has come.
func (c *client) run(ctx context.Context, call api.Call, stepAside func()) (*api.Result, error) {
	r := c.runner
	s, turn := r.find(call.Session.ID), call.Context.TurnID()
	if s != nil && turn != "" && s.turnID != "" && turn != s.turnID && !call.Context.Subagent() {
		r.endTurn(s, false)
	}
	spec, err := r.confine(call.Session)
	if err == nil {
		err = checkBackends(spec)
	}
	if err != nil {
		return nil, err
	}
	if r.find(spec.ID) != nil {
		call.Fleet.ClosedFor = ""
	} else if profile, desktop := spec.StorageNames(); r.account.ID != "" && (profile != call.Fleet.Profile || desktop != call.Fleet.Desktop) {
		return nil, api.ErrMisplaced
	}
	s, err = r.open(spec)
	if err != nil {
		return nil, err
	}
	defer s.savePause() // the call may withdraw a request
	notices := c.attach(s, cmp.Or(call.Fleet.ClosedFor, s.lossSince(call.LastAnswered)))
	if err := s.agreeOnDesktop(spec); err != nil {
		return nil, err
	}
	return s.run(ctx, call, notices, stepAside), nil
}

func (c *client) Control(ctx context.Context, request api.Control) (_ *api.Answer, err error) {
	defer api.Recover(&err)
	ctx, done := c.during(ctx)
	defer done()
	value, err := c.runner.control(ctx, request)
	if err != nil {
		return nil, err
	}
	if answer, whole := value.(*api.Answer); whole {
		return answer, nil
	}
	body, err := json.Marshal(value)
	return &api.Answer{Body: body}, err
}

// lossSince returns why the caller's earlier session of this name is gone, or "" if it is not.
// The caller has the session's turn.
func (s *live) lossSince(lastAnswered time.Time) string {
	why := s.untoldLoss
	s.untoldLoss = ""
	if why == "" && !lastAnswered.IsZero() && lastAnswered.Before(s.openedAt) {
		return "its runner stopped"
	}
	return why
}

// attach counts the client in a session. If the one that it last had of that name has closed, it says so.
func (c *client) attach(s *live, closedFor string) (notices []string) {
	s.locked(func() { s.clients[c], s.hadClient = true, true })
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.used[s.id]; old != nil && !old.temporary && old.closedFor.Load() != nil {
		closedFor = cmp.Or(closedFor, *old.closedFor.Load())
	}
	if closedFor != "" {
		lost := "tabs or store"
		if s.profile == "" {
			lost = "tabs, logins or store"
		}
		notices = []string{
			fmt.Sprintf("This session was closed because %s. It starts afresh, with no %s.", closedFor, lost),
		}
	}
	if len(c.used) > rememberedSessions+c.runner.options.MaxSessions {
		maps.DeleteFunc(c.used, func(id string, _ *fate) bool { return c.runner.find(id) == nil })
	}
	c.used[s.id] = s.fate
	return notices
}

func (c *client) Status(context.Context) (*api.Status, error) { return c.runner.status(), nil }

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
	if end.ByAgent && s.state.State().Paused() {
		return control.ErrPaused
	}
	s.interrupt(
		api.Errorf(
			api.Cancelled,
			"the cell was stopped, because %s; kernel reset",
			cmp.Or(end.Why, "the user ended its turn"),
		),
	)
	s.browsers.Each((*browser.Context).CancelRecordings)
	r.inTurn(s, func() {
		switch {
		case end.Close && byUser:
			r.closeAndEndPause(s, "the user closed it")
		case end.Close:
			r.close(s, end.Why)
		default:
			s.stopRecordings(ctx) // the cell that was stopped may have started another
			r.endTurn(s, true)
		}
	})
	return nil
}

// Close parks or closes the sessions of which this was the last client.
func (c *client) Close() error {
	c.leave()
	c.calls.Lock()
	defer c.calls.Unlock()
	r := c.runner
	var leaving task.Group
	for id, used := range c.used {
		s := r.find(id)
		if s == nil || s.fate != used {
			continue
		}
		var last bool
		look := func() { last = len(s.clients) == 0 }
		s.locked(func() { delete(s.clients, c); look() })
		if !last {
			continue
		}
		leaving.Go(func() {
			r.inTurn(s, func() {
				s.locked(look)
				if last { // or another came meanwhile
					r.endTurn(s, false)
				}
			})
		})
	}
	leaving.Wait()
	clear(c.used)
	return nil
}
