package runner

import (
	"context"
	"fmt"
	"maps"
	"sync"

	"wheelhouse/internal/node"
)

// rememberedSessions bounds the closed sessions that a client can still be told about.
const rememberedSessions = 256

// A client is one connection's view of the runner. It implements node.Node.
type client struct {
	runner *Runner
	life   context.Context
	leave  context.CancelFunc
	// calls is held for reading by each cell, so that Close can wait for them all.
	calls sync.RWMutex

	mu   sync.Mutex
	used map[string]*live
}

// Connect returns a new client's view of the runner.
func (r *Runner) Connect() node.Node {
	c := &client{runner: r, used: map[string]*live{}}
	c.life, c.leave = context.WithCancel(r.life)
	return c
}

func (c *client) Run(ctx context.Context, cell node.Cell) (*node.Result, error) {
	if err := cell.Check(); err != nil {
		return nil, err
	}
	r := c.runner
	c.calls.RLock()
	defer c.calls.RUnlock()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })()

	ticket := r.turns.Join(cell.Session.ID)
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return nil, err
	}
	if c.life.Err() != nil {
		return nil, context.Cause(c.life)
	}
	if s, turn := r.find(cell.Session.ID), cell.Context.TurnID(); s != nil && turn != "" && s.turnID != "" && turn != s.turnID && !cell.Context.Subagent() {
		r.endTurn(s)
	}
	s, err := r.open(cell.Session)
	if err != nil {
		return nil, err
	}
	if cell.Context.Subagent() { // it works within the main agent's turn
		defer func(turn string) { s.turnID = turn }(s.turnID)
	}
	return s.run(ctx, cell, c.attach(s)), nil
}

// attach counts the client in a session. If the one that it last had of that name has closed, it says so.
func (c *client) attach(s *live) (notices []string) {
	s.locked(func() { s.clients[c] = true })
	c.mu.Lock()
	defer c.mu.Unlock()
	if old := c.used[s.id]; old != nil && old != s && !old.temporary {
		old.locked(func() {
			notices = []string{fmt.Sprintf("This session was closed because %s. It starts afresh, with no tabs, logins or store.", old.closedFor)}
		})
	}
	if len(c.used) > rememberedSessions+c.runner.options.MaxSessions {
		maps.DeleteFunc(c.used, func(id string, old *live) bool { return c.runner.find(id) != old })
	}
	c.used[s.id] = s
	return notices
}

func (c *client) Status(context.Context) (*node.Status, error) { return c.runner.status(), nil }

func (c *client) End(_ context.Context, end node.End) error {
	r := c.runner
	s := r.find(end.Session)
	if s == nil {
		return node.Errorf(node.SessionNotFound, "there is no session %q. `wheelhouse status` lists those that are open", end.Session)
	}
	s.interrupt(node.Errorf(node.Cancelled, "the cell was stopped, because the user ended its turn; kernel reset"))
	r.inTurn(s, func() {
		if end.Close {
			r.close(s, "the user closed it")
		} else {
			r.endTurn(s)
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
	var leaving sync.WaitGroup
	for _, s := range c.used {
		var last, keep bool
		look := func() { last, keep = len(s.clients) == 0, s.keep }
		if s.locked(func() { delete(s.clients, c); look() }); !last {
			continue
		}
		leaving.Go(func() {
			r.inTurn(s, func() {
				switch s.locked(look); {
				case !last: // another came meanwhile
				case keep:
					r.endTurn(s)
				default:
					r.close(s, "its client left")
				}
			})
		})
	}
	leaving.Wait()
	clear(c.used)
	return nil
}
