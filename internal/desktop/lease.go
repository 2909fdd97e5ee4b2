package desktop

import (
	"context"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/home"
)

// requestTimeout bounds one request, except for a command, a file transfer or a gesture.
const requestTimeout = 30 * time.Second

// A Lease is one session's share of a desktop.
type Lease struct {
	desktop     *desktop
	session, id string

	// Pool.mu guards these fields. hasUsed is set once the session has used the desktop, and notice
	// is the text that its agent has yet to be told.
	active, networked, hasUsed bool
	notice                     string
	// limitNotices are about the limits that the desktop has reached.
	limitNotices []string
}

// SetState records whether the session is active (it has a turn, or a person has it), needs the
// network, and has been taken over by a person. It does not block.
func (l *Lease) SetState(active, networked, taken bool) {
	d, p := l.desktop, l.desktop.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.active != active {
		d.lastUsed = p.options.Now()
	}
	l.active, l.networked = active, networked
	d.updateNetworkLocked()
	if taken == slices.Contains(d.takenOver, l) {
		return
	}
	d.takenOver = slices.DeleteFunc(d.takenOver, func(other *Lease) bool { return other == l })
	if taken {
		d.takenOver = append(d.takenOver, l)
	}
	d.handoverPending, d.inputOwner = true, nil
	d.epoch++
	for op := range d.inFlight {
		// The session's own gate cancels its own requests.
		if op.lease != l && taken && op.cancel != nil {
			op.cancel(d.errPaused())
		}
	}
	d.controlChanged.Notify()
	if d.guest != nil {
		p.tasks.Go(func() { l.AwaitHandover(context.Background()) })
	}
}

// IsTaken reports whether a person has the desktop, through any session.
func (l *Lease) IsTaken() bool {
	l.desktop.pool.mu.Lock()
	defer l.desktop.pool.mu.Unlock()
	return len(l.desktop.takenOver) > 0
}

// AwaitHandover returns once the guest has released the keys and buttons that were held, and has
// paused or resumed the agents' commands.
func (l *Lease) AwaitHandover(ctx context.Context) {
	g := l.desktop.current()
	if g == nil {
		return
	}
	unlock, err := l.desktop.screenMu.Lock(ctx)
	if err != nil {
		return
	}
	defer unlock()
	l.desktop.applyHandover(g)
}

// applyHandover tells the guest about a takeover or a handback, if one is pending. The caller must
// hold screenMu, and not Pool.mu.
func (d *desktop) applyHandover(g *guest) {
	d.pool.mu.Lock()
	pending, frozen := d.handoverPending, len(d.takenOver) > 0
	d.handoverPending = false
	d.pool.mu.Unlock()
	// Errors are ignored, because a guest that fails these also fails the next request.
	if pending {
		_, _ = Ask(&Screen{guest: g, ctx: context.Background()}, link.LendClipboard, frozen)
		askAllGuests(g, link.Freeze, frozen)
		_ = (&Screen{guest: g, ctx: context.Background()}).Play(0, Release...)
	}
}

// awaitPendingHandover applies a change of control that happened before the guest started.
func (l *Lease) awaitPendingHandover(ctx context.Context) {
	l.desktop.pool.mu.Lock()
	pending := l.desktop.handoverPending
	l.desktop.pool.mu.Unlock()
	if pending {
		l.AwaitHandover(ctx)
	}
}

// askAllGuests sends a request to a guest, and to its root guest if it has one.
func askAllGuests[P any](g *guest, op link.Op[P, link.None], params P) {
	for _, each := range []*guest{g, g.root.Load()} {
		if each != nil {
			// A guest that fails is being stopped.
			_, _ = Ask(&Screen{guest: each, ctx: context.Background()}, op, params)
		}
	}
}

// Release ends the lease, and kills everything that its commands left running.
func (l *Lease) Release() {
	d, p := l.desktop, l.desktop.pool
	l.SetState(false, false, false)
	g := d.current()
	if g != nil && !d.temporary {
		askAllGuests(g, link.Kill, l.id)
	} else if g != nil {
		d.stop(g, "its session closed")
	}
	if d.temporary {
		_ = home.RemoveAll(d.dir) // if this fails, it is removed with the scratch folder
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.leases = slices.DeleteFunc(d.leases, func(other *Lease) bool { return other == l })
	d.forgetLocked()
}

// Running reports whether the desktop is up.
func (l *Lease) Running() bool { return l.desktop.current() != nil }

// Notices returns the messages for the session's agent. Each is returned only once.
func (l *Lease) Notices() (notices []string) {
	l.desktop.pool.mu.Lock()
	defer l.desktop.pool.mu.Unlock()
	notices, l.limitNotices = l.limitNotices, nil
	if l.notice != "" {
		notices, l.notice, l.hasUsed = append(notices, l.notice), "", l.desktop.guest != nil
	}
	return notices
}

// Capture takes a screenshot for the live view. It does not start the desktop or keep it from
// idling.
func (l *Lease) Capture(ctx context.Context, shot link.Shot) (link.Picture, []byte, error) {
	g := l.desktop.current()
	if g == nil {
		return link.Picture{}, nil, api.Errorf(api.NotRunning, "the desktop is not running")
	}
	return (&Screen{guest: g, ctx: ctx}).Capture(shot)
}

// A CallHandle is one call's use of a desktop: an agent's, or a person's.
type CallHandle struct {
	lease  *Lease
	person bool
}

// ForAgent returns a handle for an agent's call. The caller must call End on it.
func (l *Lease) ForAgent() *CallHandle { return &CallHandle{lease: l} }

// ForPerson returns a handle for the person who has taken over the lease's session.
func (l *Lease) ForPerson() *CallHandle { return &CallHandle{lease: l, person: true} }

// Notices returns the lease's notices.
func (c *CallHandle) Notices() []string { return c.lease.Notices() }

// End lets other sessions send input again.
func (c *CallHandle) End() {
	d := c.lease.desktop
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	if d.inputOwner == c {
		d.inputOwner = nil
	}
}

// An operation is a request in flight. A takeover cancels it if cancel is set.
type operation struct {
	lease  *Lease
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

// enter registers a request until leave is called, and starts the desktop if needed. It fails if a
// person other than the caller has control. A takeover cancels an interruptible request.
func (c *CallHandle) enter(
	ctx context.Context, interruptible bool,
) (screen *Screen, leave func(), err error) {
	l, d, p := c.lease, c.lease.desktop, c.lease.desktop.pool
	ctx, cancel := context.WithCancelCause(ctx)
	op := &operation{lease: l}
	if interruptible && !c.person {
		op.cancel = cancel
	}
	leave = func() {
		cancel(nil)
		p.mu.Lock()
		defer p.mu.Unlock()
		delete(d.inFlight, op)
		d.lastUsed = p.options.Now()
	}
	p.mu.Lock()
	d.inFlight[op] = true
	if len(d.takenOver) > 0 && (!c.person || d.takenOver[0] != l) {
		err = d.errPaused()
	}
	p.mu.Unlock()
	screen = &Screen{ctx: ctx, Holder: l.id}
	if err == nil {
		screen.guest, err = d.connect(ctx)
	}
	if err != nil {
		leave()
		return nil, nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	l.hasUsed, screen.Epoch = true, d.epoch
	return screen, leave, nil
}

// Start starts the desktop.
func (c *CallHandle) Start(ctx context.Context) error {
	_, leave, err := c.enter(ctx, true)
	if err == nil {
		leave()
	}
	return err
}

// UseScreen runs do with exclusive use of the screen. If sendsInput is set, no other session may
// send input until this call has ended.
func (c *CallHandle) UseScreen(ctx context.Context, sendsInput bool, do func(*Screen) error) error {
	screen, leave, err := c.enter(ctx, true)
	if err != nil {
		return err
	}
	defer leave()
	if why := screen.guest.info.NoScreen; why != "" {
		return api.Errorf(
			api.NoDisplay,
			"this desktop has a shell and files, but no screen: %.300q. "+
				"`wheelhouse doctor` with the same flags says more",
			why,
		)
	}
	d := c.lease.desktop
	unlock, err := d.screenMu.Lock(screen.ctx)
	if err != nil {
		return err
	}
	defer unlock()
	d.applyHandover(screen.guest)
	d.pool.mu.Lock()
	other := d.inputOwner
	busy := sendsInput && !c.person && other != nil && other.lease != c.lease
	if sendsInput && !c.person && !busy {
		d.inputOwner = c
	}
	d.pool.mu.Unlock()
	if busy {
		owner := other.lease.session
		return &api.Error{
			Code:  api.ComputerBusy,
			Owner: owner,
			Message: "session " + owner + " is using this desktop's mouse and keyboard, so nothing was sent. " +
				"It lets go when its call ends",
		}
	}
	return do(screen)
}
