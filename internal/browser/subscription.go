package browser

import (
	"time"
)

// An Event is something that happened in a tab, for a cell's listeners. Kind is Playwright's name for it.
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

// These bound the interests that a cell can register.
const (
	maxEventKindBytes = 32
	maxInterests      = 32 * maxTabs
)

// A Subscription passes events to the running call. A Set has one at a time.
type Subscription struct{ set *Set }

// A subscription is a Subscription's state in one Context, whose mutex guards it.
type subscription struct {
	send      func(Event) bool
	interests map[interestKey]Interest
	began     time.Time
}

// An interestKey has an empty tab for an interest in every tab.
type interestKey struct{ tab, kind string }

// Subscribe starts to pass events to send, which must not block. It reports whether it took the event.
func (s *Set) Subscribe(send func(Event) bool) Subscription {
	for _, c := range s.All {
		c.update(func() {
			c.subscription = &subscription{send: send, interests: map[interestKey]Interest{}, began: time.Now()}
		})
	}
	return Subscription{s}
}

// Listen sets the interest in one kind of event: that of one tab or, if t is nil, of every tab.
func (s Subscription) Listen(t *Tab, kind string, interest Interest) {
	key := interestKey{kind: kind}
	if t != nil {
		key.tab = t.ID
	}
	for _, c := range s.set.All {
		c.update(func() {
			if c.subscription == nil {
				return
			}
			interests := c.subscription.interests
			if interest == Ignoring || len(kind) > maxEventKindBytes || len(interests) > maxInterests {
				delete(interests, key)
			} else {
				interests[key] = interest
			}
		})
	}
}

// Close ends the call's interests. A dialog that is still open then has nobody to answer it.
func (s Subscription) Close() {
	for _, c := range s.set.All {
		c.update(func() {
			c.subscription = nil
			c.disownDialogsLocked()
		})
	}
}

// emitLocked passes an event to the running call if that wants it, and returns the call's interest.
// The value must not change afterwards.
func (t *Tab) emitLocked(kind string, value any) Interest {
	s := t.context.subscription
	if s == nil || t.context.isPaused() {
		return Ignoring
	}
	interest := max(s.interests[interestKey{t.ID, kind}], s.interests[interestKey{"", kind}])
	if interest != Ignoring && !s.send(Event{Tab: t.ID, Kind: kind, Value: value}) {
		t.context.addNoticeLocked(noticef("Events came faster than the cell took them, and some were dropped."))
		return Ignoring
	}
	return interest
}
