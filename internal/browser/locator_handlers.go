package browser

import (
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A locator handler closes something that gets in the way, such as a cookie banner. It runs as a part
// of the action that it unblocks.

// runLocatorHandlers calls each of the tab's locator handlers whose element is visible, and waits for
// it. A handler's own actions call no handler.
func (t *Tab) runLocatorHandlers(call Call, limit time.Duration) error {
	c := t.context
	handlers := locked(c, func() []*handler {
		if t.runningLocatorHandler != nil {
			return nil
		}
		return t.handlersLocked(LocatorHandler)
	})
	for _, h := range slices.Backward(handlers) {
		overlay := *h.Query
		overlay.RunsHandlers = false
		isVisible, err := t.IsVisible(call, overlay)
		if err == nil && isVisible {
			err = t.runLocatorHandler(call, h, overlay, limit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Tab) runLocatorHandler(call Call, h *handler, overlay Query, limit time.Duration) error {
	c := t.context
	var answer *Answer
	in := &invocation{handler: h, onAnswer: func(given Answer) driver.Pending {
		answer = &given
		t.runningLocatorHandler = nil
		return nil
	}}
	isStarted := false
	c.update(func() {
		isStarted = t.runningLocatorHandler == nil && !h.isRemoved
		if isStarted {
			t.runningLocatorHandler = h
			t.invokeLocked(in, Invocation{})
		}
	})
	if !isStarted {
		return nil
	}
	if _, err := c.waitUntil(call, noLimit, func() bool { return answer != nil }); err != nil {
		c.update(func() { c.endInvocationLocked(in, "its action was stopped") })
		return err
	}
	if answer.Action == "failed" {
		c.update(func() { c.notices.remove(stateKey{"failed", h}) }) // the error says it
		return api.Errorf(api.ExecutionError, "nothing was done. %s failed: %.1000s", h, answer.Reason)
	}
	if h.NoWaitAfter || answer.Action == "skip" {
		return nil
	}
	overlay.Timeout = new(float64(limit.Milliseconds()))
	_, err := t.WaitFor(call, overlay, "hidden")
	if api.HasCode(err, api.Timeout) {
		return api.Errorf(
			api.Timeout,
			"nothing was done: %s was still visible %s after its locator handler had finished. "+
				"Have the handler close it, or add the handler with noWaitAfter: true",
			overlay.shortLabel(),
			formatDuration(limit),
		)
	}
	return err
}

// IsRunningLocatorHandler reports whether an action in the tab with that id is waiting for a locator handler.
func (s *Set) IsRunningLocatorHandler(tabID string) bool {
	return s.hasRunningLocatorHandler(func(h *handler) bool { return h.tab.ID == tabID })
}

// IsWaitingFor reports whether an action is waiting for a locator handler of that engine.
func (s *Set) IsWaitingFor(engine Engine) bool {
	return s.hasRunningLocatorHandler(func(h *handler) bool { return h.engine == engine })
}

func (s *Set) hasRunningLocatorHandler(isChosen func(*handler) bool) bool {
	isRunning := func(t *Tab) bool { return t.runningLocatorHandler != nil && isChosen(t.runningLocatorHandler) }
	return slices.ContainsFunc(s.All, func(c *Context) bool {
		return locked(c, func() bool { return slices.ContainsFunc(c.tabs, isRunning) })
	})
}
