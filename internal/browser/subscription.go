package browser

import (
	"time"
)

// An Event is something that happened in a tab, for a cell's listeners. Kind is Playwright's name for it.
type Event struct {
	Tab   string `json:"tab"`
	Kind  string `json:"kind"`
	Value any    `json:"value"`
	// Browser and Partition say where the tab is. SkipsPage keeps the event from the listeners of its page.
	Browser   string `json:"browser"`
	Partition string `json:"context"`
	SkipsPage bool   `json:"skipsPage,omitempty"`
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
	maxInterestBytes = 100
	maxInterests     = 32 * maxTabs
)

// A Subscription passes events to the running call. A Set has one at a time.
type Subscription struct{ set *Set }

// A subscription is a Subscription's state in one Context, whose mutex guards it.
type subscription struct {
	send      func(Event) bool
	interests map[interestKey]Interest
	began     time.Time
}

// An interestKey has the id of a tab or of a Partition as its source, or "" for an interest in every tab.
type interestKey struct{ source, kind string }

// Subscribe starts to pass events to send, which must not block. It reports whether it took the event.
func (s *Set) Subscribe(send func(Event) bool) Subscription {
	for _, c := range s.All {
		c.update(func() {
			c.subscription = &subscription{send: send, interests: map[interestKey]Interest{}, began: time.Now()}
		})
	}
	return Subscription{s}
}

// Listen sets the interest in one kind of event. source is the id of a tab or of a Partition, or "" for
// every tab.
func (s Subscription) Listen(source, kind string, interest Interest) {
	key := interestKey{source, kind}
	for _, c := range s.set.All {
		c.update(func() {
			if c.subscription == nil {
				return
			}
			interests := c.subscription.interests
			if interest == Ignoring || len(source+kind) > maxInterestBytes || len(interests) > maxInterests {
				delete(interests, key)
			} else {
				interests[key] = interest
			}
		})
	}
}

// Close ends the call's interests, its handles and its profiles.
// A dialog that is still open then has nobody to answer it.
func (s Subscription) Close() {
	for _, c := range s.set.All {
		c.update(func() {
			c.subscription = nil
			c.disownDialogsLocked()
			c.releaseHandlesLocked()
			for _, t := range c.tabs {
				t.abandonProfileLocked()
			}
		})
	}
}

// emitLocked passes an event to the running call if that wants it, and returns the call's interest.
// The value must not change afterwards.
func (t *Tab) emitLocked(kind string, value any) Interest {
	return t.sendEventLocked(Event{Kind: kind, Value: value})
}

// emitToPartitionLocked is emitLocked for an event that only a Partition's listeners get.
func (t *Tab) emitToPartitionLocked(kind string, value any) Interest {
	return t.sendEventLocked(Event{Kind: kind, Value: value, SkipsPage: true})
}

func (t *Tab) sendEventLocked(e Event) Interest {
	c, s := t.context, t.context.subscription
	if s == nil || c.isPaused() || t.isOpening {
		return Ignoring
	}
	interest := max(s.interests[interestKey{"", e.Kind}], s.interests[interestKey{t.partition.ID, e.Kind}])
	if t.isUsers { // a tab that was given to the user is no longer among its Partition's pages
		interest = s.interests[interestKey{"", e.Kind}]
	}
	if !e.SkipsPage {
		interest = max(interest, s.interests[interestKey{t.ID, e.Kind}])
	}
	e.Tab, e.Browser, e.Partition = t.ID, c.ID, t.partition.ID
	if interest != Ignoring && !s.send(e) {
		c.addNoticeLocked(noticef("Events came faster than the cell took them, and some were dropped."))
		return Ignoring
	}
	return interest
}
