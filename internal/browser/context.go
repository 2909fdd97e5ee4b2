package browser

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

// A Seat is a Context's place in a running browser.
type Seat struct {
	Browser *Browser
	// Proxy carries its traffic, if the browser is ours.
	Proxy *egress.Proxy
	// InProfile puts its tabs in the browser's profile, which is already set to use Proxy, and which others may share.
	InProfile bool
	// Release is called when the place is no longer needed.
	Release func()
}

// Options connect a Context to its surroundings.
type Options struct {
	Kind Kind
	// Name tells a model which browser this is, and Session is the name of the session.
	Name, Session string
	// Probe, if set, says why there is no such browser to be had now.
	Probe func(context.Context, *Context) error
	// IsOwnPage reports whether an address is wheelhouse's own. Where there is a proxy, that keeps such pages out too.
	IsOwnPage func(address string) bool
	// Source returns a place in a running browser.
	Source func(context.Context, *Context) (Seat, error)
	// Managed withholds secrets, and tightens the limits on addresses, tabs and downloads.
	Managed bool
	// Keep saves a file in the session's folder, and returns its path.
	Keep func(name string, content io.Reader) (string, error)
	// MaxFileBytes bounds each download.
	MaxFileBytes int64
}

// A Context is one session's tabs, cookies and refs in one browser. It starts no browser until
// a tab is needed, and outlives one that crashes.
type Context struct {
	// ID names it to a cell.
	ID   string
	Kind Kind

	options Options
	set     *Set
	opening queue.Keyed[struct{}]
	// life ends at Close, which then waits for tasks.
	life  context.Context
	end   context.CancelFunc
	tasks task.Group

	mu      sync.Mutex
	changed chan struct{} // closed, and replaced, after every update
	browser *Browser
	seat    Seat
	paused  bool // the agent is locked out
	// controlChanged is when the agent was last locked out or let back in, or a person took control.
	controlChanged time.Time
	cast           cast
	id             protocol.BrowserContextID
	generation     int
	tabs           []*Tab
	selected       *Tab
	// names has the ids that were given to tabs of the person's, and orphans the tabs that went with a lost connection.
	names      map[target.ID]string
	orphans    []*Tab
	refs       refTable
	downloads  []*Download
	recordings []*recording
	notices    []pendingNotice
	// noticesDropped is set if more notices came than a result holds.
	noticesDropped bool
	watcher        *watch

	networkOrigin networkOrigin
}

func (s *Set) newContext(options Options) *Context {
	c := &Context{
		Kind:       options.Kind,
		options:    options,
		set:        s,
		changed:    make(chan struct{}),
		generation: 1,
		names:      map[target.ID]string{},
	}
	c.ID, c.refs.last = c.Type()+":"+strings.ToLower(rand.Text()), &s.lastRef
	c.life, c.end = context.WithCancel(context.Background())
	return c
}

// Type is the kind, as ZCode names it.
func (c *Context) Type() string {
	return cmp.Or(map[Kind]string{Window: "iab", Extension: "extension"}[c.Kind], "cdp")
}

// Name tells a model which browser this is.
func (c *Context) Name() string { return c.options.Name }

// update changes the state under the lock, and wakes all that wait on it.
func (c *Context) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	close(c.changed)
	c.changed = make(chan struct{})
}

// locked reads the state under the lock.
func locked[T any](c *Context, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

// until waits for a condition, which is tested under the lock, for up to limit.
// It reports whether the condition came true.
func (c *Context) until(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		c.mu.Lock()
		met, changed := condition(), c.changed
		c.mu.Unlock()
		if met {
			return true, nil
		}
		select {
		case <-changed:
		case <-timer.C:
			return false, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// on handles a protocol event as an update.
func on[E any](c *Context, s *cdp.Session, event protocol.Event[E], handle func(*E)) {
	cdp.On(s, event, func(e *E) { c.update(func() { handle(e) }) })
}

// connect returns the browser and the id of this context in it, starting both if needed.
func (c *Context) connect(ctx context.Context) (*Browser, protocol.BrowserContextID, error) {
	ticket := c.opening.Join(struct{}{})
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return nil, "", err
	}
	c.mu.Lock()
	c.noteLoss()
	b, id := c.browser, c.id
	c.mu.Unlock()
	if b != nil {
		return b, id, nil
	}

	seat, err := c.options.Source(ctx, c)
	if err != nil {
		return nil, "", err
	}
	b, release := seat.Browser, seat.Release
	ctx, cancel := context.WithTimeoutCause(ctx, browserPatience, errBrowserStuck)
	defer cancel()
	id, err = b.open(ctx, c, seat)
	if err != nil {
		release()
		return nil, "", explain(err)
	}
	c.update(func() { c.browser, c.id, c.seat = b, id, seat })
	c.tasks.Go(func() {
		defer release()
		select {
		case <-b.conn.Done():
			c.update(c.noteLoss)
		case <-c.life.Done():
			tabs := c.AllTabs()
			c.update(c.dropTabs)
			b.dispose(c, tabs)
		}
	})
	c.readopt(ctx, b)
	return b, id, nil
}

// noteLoss forgets a browser that has gone, and says what went with it.
func (c *Context) noteLoss() {
	if c.browser == nil || !c.browser.Lost() {
		return
	}
	var addresses []string
	for _, t := range c.tabs {
		addresses = append(addresses, clip(t.main.url, 300))
	}
	if !c.Kind.IsOurs() {
		c.orphans = append(c.orphans, c.tabs...)
		if c.selected != nil {
			c.selected.wasSelected = true
		}
	} else if len(addresses) > 0 {
		what, lost := "crashed", "logins and refs"
		if c.browser.frozen.Load() {
			what = "froze"
		}
		if c.seat.InProfile {
			lost = "refs"
		}
		c.notice("The browser %s, and a new one replaces it. Its %s are gone, and so are its tabs, which were at: %s",
			what, lost, strings.Join(addresses, " , "))
	}
	c.dropTabs()
	c.generation++
}

func (c *Context) dropTabs() {
	for _, t := range slices.Clone(c.tabs) {
		t.gone = t.browser.lossError()
		c.targetGone(t.session)
	}
	for _, d := range c.downloads {
		c.cancel(d) // a browser that is shared would go on with it
		d.finish("", "the browser closed")
	}
	c.browser = nil
}

// Generation rises each time that the browser is replaced.
func (c *Context) Generation() int {
	return locked(c, func() int { c.noteLoss(); return c.generation })
}

// Version starts the browser if it must, and returns its version.
func (c *Context) Version(ctx context.Context) (string, error) {
	b, _, err := c.connect(ctx)
	if err != nil {
		return "", err
	}
	return b.version, nil
}

// IsOpen reports whether the context has a browser now.
func (c *Context) IsOpen() bool {
	return locked(c, func() bool { c.noteLoss(); return c.browser != nil })
}

func (c *Context) lastActed() (at time.Time) {
	for _, t := range c.tabs {
		if t.acted.After(at) {
			at = t.acted
		}
	}
	return at
}

func (c *Context) nextID(prefix string) string {
	return fmt.Sprint(prefix, c.set.serial.Add(1))
}

// ask sends a command to the browser itself.
func ask[P, R any](ctx context.Context, b *Browser, command protocol.Command[P, R], params P) (R, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, browserPatience, errBrowserStuck)
	defer cancel()
	if ctx.Err() != nil {
		return *new(R), context.Cause(ctx)
	}
	result, err := cdp.Send(b.root, command, params).Wait(ctx)
	if errors.Is(err, cdp.ErrClosed) {
		return result, b.lossError()
	}
	if errors.Is(err, errBrowserStuck) && !b.Kind.IsOurs() {
		return result, errTheirBrowserStuck
	}
	return result, explain(err)
}

var (
	errBrowserLost = api.Errorf(
		api.BackendUnavailable,
		"the browser crashed, and this tab went with it. Open the page again in a new cell",
	)
	errConnectionLost = &api.Error{
		Code:      api.BackendUnavailable,
		Uncertain: true,
		Message: "the connection to the browser was lost. The next cell connects again, and has this tab if it " +
			"is still open",
	}
	errBrowserFrozen = api.Errorf(
		api.BackendUnavailable,
		"the browser froze, so it was ended, and this tab went with it. "+
			"Open the page again in a new cell, which starts a new browser",
	)
	errTheirBrowserStuck = api.Errorf(
		api.BackendUnavailable,
		"the browser itself is not responding, and wheelhouse cannot restart one that it did not start. "+
			"Ask the user to look at it",
	)
	errBrowserStuck = api.Errorf(
		api.BackendUnavailable,
		"the browser is not responding. Try again; if that fails too, run `wheelhouse stop`",
	)
)
