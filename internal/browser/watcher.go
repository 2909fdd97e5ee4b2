package browser

import "time"

// An Event is something that happened in a tab.
type Event struct {
	Tab   string `json:"tab"`
	Kind  string `json:"kind"`
	Value any    `json:"value"`
}

// An Interest says how a cell attends to a kind of event.
type Interest int

// The interests.
const (
	Ignoring Interest = iota
	// Waiting is for a cell that wants the event as a value, and may act on it later.
	Waiting
	// Handling is for a cell that has a listener, which acts at once.
	Handling
)

// A Watcher passes events to the running cell.
type Watcher struct{ set *Set }

// A watch is a Watcher's part in one Context, whose lock guards it.
type watch struct {
	send      func(Event) bool
	interests map[[2]string]Interest // by tab and kind
	began     time.Time
}

// Watch starts to pass events to send, which must not block, and which reports whether it took each.
func (s *Set) Watch(send func(Event) bool) Watcher {
	s.Each(func(c *Context) { c.update(func() { c.watcher = &watch{send, map[[2]string]Interest{}, time.Now()} }) })
	return Watcher{s}
}

// Listen sets the interest in events of one kind: a tab's, or with nil every tab's.
func (w Watcher) Listen(t *Tab, kind string, interest Interest) {
	key := [2]string{"", kind}
	if t != nil {
		key[0] = t.ID
	}
	w.set.Each(func(c *Context) {
		c.update(func() {
			if c.watcher == nil {
				return
			}
			if interest == Ignoring || len(kind) > 32 || len(c.watcher.interests) > 32*maxTabs {
				delete(c.watcher.interests, key)
			} else {
				c.watcher.interests[key] = interest
			}
		})
	})
}

// Close ends the cell's interests, and its claim on any dialog.
func (w Watcher) Close() {
	w.set.Each(func(c *Context) {
		c.update(func() {
			c.watcher = nil
			for _, t := range c.tabs {
				if t.dialog != nil {
					t.dialog.interest = Ignoring
				}
			}
		})
	})
}

// Watch is that of the Context's Set.
func (c *Context) Watch(send func(Event) bool) Watcher { return c.set.Watch(send) }

// emit passes an event to the cell if it wants it, and returns its interest.
// The lock must be held, and value must not change afterwards.
func (t *Tab) emit(kind string, value any) Interest {
	w := t.context.watcher
	if w == nil || t.context.paused {
		return Ignoring
	}
	interest := max(w.interests[[2]string{t.ID, kind}], w.interests[[2]string{"", kind}])
	if interest != Ignoring && !w.send(Event{Tab: t.ID, Kind: kind, Value: value}) {
		t.context.notice("Events came faster than the cell took them, and some were dropped.")
		return Ignoring
	}
	return interest
}
