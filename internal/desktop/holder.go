package desktop

import (
	"context"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/home"
)

// opTime bounds any one request but a command, a transfer or typing.
const opTime = 30 * time.Second

// A Lease is one session's share of a desktop.
type Lease struct {
	desktop     *desktop
	session, id string

	// These are guarded by the pool's lock.
	active, networked, hasUsed bool
	notice                     string
}

// SetState says whether the session has a turn or a person, needs the network, and has been taken by a person. It does not wait.
func (h *Lease) SetState(active, networked, taken bool) {
	d, p := h.desktop, h.desktop.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if h.active != active {
		d.used = p.options.Now()
	}
	h.active, h.networked = active, networked
	d.followNetwork()
	if taken == slices.Contains(d.persons, h) {
		return
	}
	d.persons = slices.DeleteFunc(d.persons, func(other *Lease) bool { return other == h })
	if taken {
		d.persons = append(d.persons, h)
	}
	d.unsettled, d.controller = true, nil
	d.epoch++
	for op := range d.inFlight {
		if op.holder != h && taken && op.cancel != nil { // the session's own gate sees to its own
			op.cancel(d.errPaused())
		}
	}
	close(d.changed)
	d.changed = make(chan struct{})
	if d.guest != nil {
		p.tasks.Go(func() { h.AwaitHandover(context.Background()) })
	}
}

// AwaitHandover returns once the guest has let go of what the last driver held, and has paused or resumed the agents' commands.
func (h *Lease) AwaitHandover(ctx context.Context) {
	ticket := h.desktop.screen.Join(struct{}{})
	defer ticket.Leave()
	if g := h.desktop.current(); g != nil && ticket.Wait(ctx) == nil {
		h.desktop.settle(g)
	}
}

// settle is for whoever is first in the screen line.
func (d *desktop) settle(g *guest) {
	d.pool.mu.Lock()
	unsettled, frozen := d.unsettled, len(d.persons) > 0
	d.unsettled = false
	d.pool.mu.Unlock()
	if unsettled { // a guest that cannot do these fails the next request too
		_, _ = Ask(&Screen{guest: g, ctx: context.Background()}, link.LendClipboard, frozen)
		tellAll(g, link.Freeze, frozen)
		_ = (&Screen{guest: g, ctx: context.Background()}).Play(0, Release...)
	}
}

// catchUp settles a guest that started after a change of control.
func (h *Lease) catchUp(ctx context.Context) {
	h.desktop.pool.mu.Lock()
	unsettled := h.desktop.unsettled
	h.desktop.pool.mu.Unlock()
	if unsettled {
		h.AwaitHandover(ctx)
	}
}

// tellAll makes a request of a guest, and of the one that runs as root beside it.
func tellAll[P any](g *guest, op link.Op[P, link.None], params P) {
	for _, each := range []*guest{g, g.root.Load()} {
		if each != nil {
			_, _ = Ask(&Screen{guest: each, ctx: context.Background()}, op, params) // one that cannot is being stopped
		}
	}
}

// Release ends the holder's share, and all that its commands have left running.
func (h *Lease) Release() {
	d, p := h.desktop, h.desktop.pool
	h.SetState(false, false, false)
	g := d.current()
	if g != nil && !d.temporary {
		tellAll(g, link.Kill, h.id)
	} else if g != nil {
		d.stop(g, "its session closed")
	}
	if d.temporary {
		_ = home.RemoveAll(d.dir) // or it goes with the runner's scratch folder
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.holders = slices.DeleteFunc(d.holders, func(other *Lease) bool { return other == h })
	d.forget()
}

// Running reports whether the desktop is up.
func (h *Lease) Running() bool { return h.desktop.current() != nil }

// Notices returns, once, what the agent should hear of.
func (h *Lease) Notices() (notices []string) {
	h.desktop.pool.mu.Lock()
	defer h.desktop.pool.mu.Unlock()
	if h.notice != "" {
		notices, h.notice, h.hasUsed = []string{h.notice}, "", h.desktop.guest != nil
	}
	return notices
}

// Capture takes a picture for a viewer. It starts nothing, and does not count as use.
func (h *Lease) Capture(ctx context.Context, shot link.Shot) (link.Picture, []byte, error) {
	g := h.desktop.current()
	if g == nil {
		return link.Picture{}, nil, api.Errorf(api.NotRunning, "the desktop is not running")
	}
	return (&Screen{guest: g, ctx: ctx}).Capture(shot)
}

// A CallHandle is one call's use of a desktop: an agent's, or a person's.
type CallHandle struct {
	holder *Lease
	person bool
}

// ForAgent returns one for an agent's call, which must End it.
func (h *Lease) ForAgent() *CallHandle { return &CallHandle{holder: h} }

// ForPerson returns one for the person who has taken the holder's session.
func (h *Lease) ForPerson() *CallHandle { return &CallHandle{holder: h, person: true} }

// Notices are the holder's.
func (g *CallHandle) Notices() []string { return g.holder.Notices() }

// End lets other holders send input again.
func (g *CallHandle) End() {
	d := g.holder.desktop
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	if d.controller == g {
		d.controller = nil
	}
}

// An operation is a request in flight. A person's takeover cancels those that have a cancel.
type operation struct {
	holder *Lease
	cancel context.CancelCauseFunc
}

func (d *desktop) errPaused() error {
	return &api.Error{
		Code:  api.ComputerPaused,
		Owner: "a person",
		Message: "a person has control of this desktop, so it can be neither used nor seen. " +
			"Try again when they have handed back",
	}
}

// enter admits a request, and starts the desktop for it.
func (g *CallHandle) enter(ctx context.Context, interruptible bool) (desk *Screen, leave func(), err error) {
	h, d, p := g.holder, g.holder.desktop, g.holder.desktop.pool
	ctx, cancel := context.WithCancelCause(ctx)
	op := &operation{holder: h}
	if interruptible && !g.person {
		op.cancel = cancel
	}
	leave = func() {
		cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(d.inFlight, op)
		d.used = p.options.Now()
	}
	p.mu.Lock()
	d.inFlight[op] = true
	if len(d.persons) > 0 && (!g.person || d.persons[0] != h) {
		err = d.errPaused()
	}
	p.mu.Unlock()
	desk = &Screen{ctx: ctx, Holder: h.id}
	if err == nil {
		desk.guest, err = d.connect(ctx)
	}
	if err != nil {
		leave()
		return nil, nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	h.hasUsed, desk.Epoch = true, d.epoch
	return desk, leave, nil
}

// Start starts the desktop.
func (g *CallHandle) Start(ctx context.Context) error {
	_, leave, err := g.enter(ctx, true)
	if err == nil {
		leave()
	}
	return err
}

// UseScreen runs do as the only user of the screen. If it acts, no other holder may until this call has ended.
func (g *CallHandle) UseScreen(ctx context.Context, acts bool, do func(*Screen) error) error {
	desk, leave, err := g.enter(ctx, true)
	if err != nil {
		return err
	}
	defer leave()
	if why := desk.guest.info.NoScreen; why != "" {
		return api.Errorf(
			api.NoDisplay,
			"this desktop has a shell and files, but no screen: %.300q. "+
				"`wheelhouse doctor` with the same flags says more",
			why,
		)
	}
	d := g.holder.desktop
	ticket := d.screen.Join(struct{}{})
	defer ticket.Leave()
	if err := ticket.Wait(desk.ctx); err != nil {
		return err
	}
	d.settle(desk.guest)
	d.pool.mu.Lock()
	other := d.controller
	busy := acts && !g.person && other != nil && other.holder != g.holder
	if acts && !g.person && !busy {
		d.controller = g
	}
	d.pool.mu.Unlock()
	if busy {
		owner := other.holder.session
		return &api.Error{
			Code:  api.ComputerBusy,
			Owner: owner,
			Message: "session " + owner + " is using this desktop's mouse and keyboard, so nothing was sent. " +
				"It lets go when its call ends",
		}
	}
	return do(desk)
}
