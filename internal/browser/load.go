package browser

import (
	"cmp"
	"context"
	"slices"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/api"
)

const (
	// A page that never finishes loading counts as usable this long after it was
	// parsed, or after its commit if even that never comes.
	parsedGrace = 2 * time.Second
	commitGrace = 5 * time.Second
	// actionGrace is how long after a commit an action waits for the new page to be parsed.
	actionGrace = time.Second
	// startGrace is how long the browser has to start a navigation that a page asked for.
	startGrace = time.Second
	// idleTime is the silence that makes the network idle.
	idleTime = 500 * time.Millisecond
	// recheck is how often a wait on the passing of time looks again.
	recheck = 25 * time.Millisecond
)

func checkLoadState(state string) error {
	if !slices.Contains([]string{"", "commit", "domcontentloaded", "load", "networkidle"}, state) {
		return api.Errorf(
			api.InvalidArgument,
			"the state to wait for must be load, domcontentloaded, networkidle or commit, not %.40q",
			state,
		)
	}
	return nil
}

// reached reports whether a frame's document has got as far as state.
func (t *Tab) reached(f *frame, state string) bool {
	switch state {
	case "commit":
		return true
	case "domcontentloaded":
		return !f.document.parsed.IsZero()
	case "networkidle":
		return !f.document.loaded.IsZero() && t.network.idle()
	}
	return !f.document.loaded.IsZero()
}

// leaving reports whether a navigation of the frame is under way. A page can ask
// for one that never starts, such as a link to another application.
func (f *frame) leaving() bool {
	return f.pending != nil && (f.pending.loader != "" || time.Since(f.pending.began) < startGrace)
}

// failed reports whether the frame has ended at Chromium's error page, which need not have loaded yet.
func (f *frame) failed() bool { return f.document.errorPage && !f.leaving() }

// poll is until for a condition that time alone can make true.
func (c *Context) poll(ctx context.Context, limit time.Duration, condition func() bool) (met bool, err error) {
	for deadline := time.Now().Add(limit); ; {
		met, err = c.until(ctx, min(recheck, time.Until(deadline)), condition)
		if met || err != nil || time.Now().After(deadline) {
			return met, err
		}
	}
}

// awaitUsable waits for a page that has just committed. Unless the cell set both
// the state and the time, a page that never gets there is returned with a notice.
func (t *Tab) awaitUsable(ctx context.Context, f *frame, n Navigation, remaining time.Duration) error {
	c := t.context
	strict := n.WaitUntil != "" && n.Timeout != nil
	_, err := c.poll(ctx, remaining, func() bool {
		if t.blocked(false) != nil || f.detached || t.reached(f, n.WaitUntil) && !f.leaving() {
			return true
		}
		grace := time.Since(f.document.committed) > commitGrace
		if !f.document.parsed.IsZero() && n.WaitUntil != "networkidle" {
			grace = time.Since(f.document.parsed) > parsedGrace
		}
		return grace && !strict
	})
	if err != nil {
		return err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err := t.blocked(false); err != nil && !api.HasCode(err, api.DialogOpen) {
		return err
	}
	switch {
	case t.dialog != nil || t.reached(f, n.WaitUntil) || f.failed():
		return t.loadFailure(f)
	case strict:
		return t.notReached(n.WaitUntil, limitOf(n.Timeout, 0))
	}
	t.addLoadingNoticeLocked(f, n.WaitUntil)
	return nil
}

func (t *Tab) notReached(state string, waited time.Duration) error {
	message := "the page did not reach " + cmp.Or(state, "load") + " within " + seconds(waited)
	if waiting := t.network.oldestOpen(); waiting != nil {
		message += ": it is still waiting for " + clip(waiting.URL, 200)
	}
	return api.Errorf(api.Timeout, "%s. It may be usable as it is: look with page.look()", message)
}

// WaitForLoad waits until a frame has no navigation under way, and has reached a state.
func (t *Tab) WaitForLoad(ctx context.Context, n Navigation) error {
	f, err := t.frame(n.Frame)
	if err = cmp.Or(err, checkLoadState(n.WaitUntil)); err != nil {
		return err
	}
	c := t.context
	limit := limitOf(n.Timeout, waitTimeout)
	if n.Lenient {
		return t.awaitUsable(ctx, f, n, limit)
	}
	done := func() bool { return !f.leaving() && t.reached(f, n.WaitUntil) }
	if _, err := c.poll(ctx, limit, func() bool { return done() || f.crashed || t.blocked(false) != nil }); err != nil {
		return err
	}
	return locked(c, func() error {
		if done() && t.gone == nil {
			return nil
		}
		if f.crashed {
			return errFrameCrashed
		}
		return cmp.Or(t.blocked(true), t.notReached(n.WaitUntil, limit))
	})
}

// A wake is the state of a tab before an action, from which its effects are told.
type wake struct {
	tab    *Tab
	frames []*frame // the one acted in, and those above it
	asked  []int
	moves  int
	loader protocol.LoaderID
	popups int // asked for and not yet come
}

func (t *Tab) before(f *frame) *wake {
	return locked(t.context, func() *wake {
		t.acted = time.Now()
		t.counts.all++
		w := &wake{tab: t, moves: t.moves, loader: f.document.loader, popups: t.asked - t.popups}
		for ; f != nil; f = f.parent {
			w.frames, w.asked = append(w.frames, f), append(w.asked, f.asked)
		}
		return w
	})
}

// navigating returns the outermost frame that began to navigate since. The lock must be held.
func (w *wake) navigating() *frame {
	for i, f := range slices.Backward(w.frames) {
		if f.asked != w.asked[i] {
			return f
		}
	}
	return nil
}

// flush waits for the answer to a command sent after the action, by when the page has
// asked for any navigation. Once one starts, though, the answer waits for its commit.
func (w *wake) flush(ctx context.Context, answered <-chan struct{}) {
	if isByHand(ctx) {
		return
	}
	t, c := w.tab, w.tab.context
	timer := time.NewTimer(patienceOf(ctx))
	defer timer.Stop()
	for {
		c.mu.Lock()
		over, changed := t.blocked(false) != nil || w.navigating() != nil || t.main.pending != nil, c.changed
		c.mu.Unlock()
		if over {
			return
		}
		select {
		case <-changed:
		case <-answered:
			return
		case <-ctx.Done():
			return
		case <-timer.C:
			t.addBusyNotice(w.frames[0])
			return
		}
	}
}

// settle waits for what an action set off. It never fails: the action has
// landed, and a model that saw an error would repeat it.
func (w *wake) settle(ctx context.Context) {
	if isByHand(ctx) {
		return
	}
	t, c := w.tab, w.tab.context
	_, _ = c.until(ctx, startGrace, func() bool { return t.asked-t.popups <= w.popups || t.blocked(false) != nil })
	f := locked(c, w.navigating)
	defer func() { t.awaitView(ctx, w.frames[0], w.moves, w.loader) }()
	if f == nil {
		return
	}
	limit := waitTimeout
	if deadline, ok := ctx.Deadline(); ok { // return in time to say so
		limit = min(limit, time.Until(deadline)*9/10)
	}
	_, _ = c.poll(ctx, limit, func() bool {
		return t.blocked(false) != nil || f.detached ||
			!f.leaving() && (!f.document.parsed.IsZero() || time.Since(f.document.committed) > actionGrace)
	})
	c.update(func() {
		switch failure := t.loadFailure(f); {
		case t.blocked(false) != nil || f.detached:
		case f.leaving() || f.document.parsed.IsZero() && !f.failed():
			t.addLoadingNoticeLocked(f, "domcontentloaded")
		case failure != nil:
			t.addLoadFailureNoticeLocked(f, failure)
		}
	})
	t.awaitDownloads(ctx, false)
}

// awaitView lets a page draw its new view if its address changed within one document.
// The event that tells it to comes only after the action has been handled.
func (t *Tab) awaitView(ctx context.Context, f *frame, moves int, loader protocol.LoaderID) {
	if locked(t.context, func() bool {
		return t.moves != moves && f.document.loader == loader && f.pending == nil && t.dialog == nil
	}) {
		t.awaitPaint(ctx, f)
	}
}

func (t *Tab) awaitPaint(ctx context.Context, f *frame) {
	if world, err := t.world(ctx, f); err == nil {
		_ = world.run(ctx, "painted", nil, nil) // whatever reads the page next says why it cannot
	}
}

// awaitAftermath gives a page a moment to show the answers to what the last action fetched.
// It returns how many of those are still unanswered.
func (t *Tab) awaitAftermath(ctx context.Context) (open int) {
	c := t.context
	var acted time.Time
	var fetched int
	count := func() bool {
		acted, fetched, open = t.acted, 0, 0
		for _, r := range slices.Backward(t.network.history.items) {
			if r.began.Before(acted) {
				break
			}
			if r.ResourceType == "fetch" || r.ResourceType == "xhr" {
				fetched++
				if r.Response == nil && !r.ended {
					open++
				}
			}
		}
		return open == 0 || t.blocked(true) != nil
	}
	locked(c, count)
	if time.Since(acted) > waitTimeout { // by now they are the page's own polling
		return 0
	}
	_, _ = c.until(ctx, actionGrace-time.Since(acted), count) // what is still open is reported
	if fetched > open && time.Since(acted) < 2*actionGrace {
		t.awaitPaint(ctx, t.main)
	}
	return open
}
