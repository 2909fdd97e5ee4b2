package browser

import (
	"fmt"
	"slices"
	"sync/atomic"

	"wheelhouse/internal/browser/driver"
)

// A notice is a line of text that is added to a call's result, to tell the model something that it
// did not ask for: a popup has opened, or a download has failed.
//
// A notice that a call causes belongs to that call. One that an event causes belongs to none, and goes
// to the next result. Either may be out of date by then, so its text is made only when it is read.

// maxNotices bounds the notices that wait in one context.
const maxNotices = 20

// A noticeOwner identifies the agent's call that a notice belongs to.
type noticeOwner struct{ hasEnded atomic.Bool }

type notice struct {
	// owner is nil for a notice that belongs to no call.
	owner *noticeOwner
	// key says what the notice is about. A later notice with an equal key takes its place.
	key any
	// text returns "" if there is no longer anything to say. It is called under the context's mutex.
	text func() string
}

// A stateKey is the key of a notice about one state of one tab, frame or element.
type stateKey struct {
	state   string
	subject any
}

// noticef returns a notice whose text is fixed.
func noticef(format string, args ...any) notice {
	text := fmt.Sprintf(format, args...)
	return notice{key: text, text: func() string { return text }}
}

// while returns a notice that is left out if isTrue reports false when the notice is read.
func (n notice) while(isTrue func() bool) notice {
	text := n.text
	n.text = func() string {
		if !isTrue() {
			return ""
		}
		return text()
	}
	return n
}

// A noticeList has the notices that wait to be read, oldest first.
type noticeList struct {
	items []notice
	// hasDropped is set if more notices came than maxNotices.
	hasDropped bool
}

func (l *noticeList) index(key any) int {
	return slices.IndexFunc(l.items, func(n notice) bool { return n.key == key })
}

func (l *noticeList) add(n notice) {
	if i := l.index(n.key); i >= 0 {
		l.items[i] = n
		return
	}
	if len(l.items) >= maxNotices {
		l.items = slices.DeleteFunc(l.items, func(old notice) bool { return old.text() == "" })
	}
	if len(l.items) >= maxNotices {
		l.hasDropped = true
		return
	}
	l.items = append(l.items, n)
}

func (l *noticeList) remove(key any) {
	l.items = slices.DeleteFunc(l.items, func(n notice) bool { return n.key == key })
}

// take removes the notices that a call may read, and returns their texts. It leaves those of other
// calls that are still running.
func (l *noticeList) take(reader *noticeOwner) (texts []string) {
	var left []notice
	for _, n := range l.items {
		if n.owner != nil && n.owner != reader && !n.owner.hasEnded.Load() {
			left = append(left, n)
		} else if text := n.text(); text != "" {
			texts = append(texts, text)
		}
	}
	if l.hasDropped {
		texts = append(texts, "More happened than is listed here.")
	}
	*l = noticeList{items: left}
	return texts
}

// addNoticeLocked adds a notice that belongs to no call.
func (c *Context) addNoticeLocked(n notice) { c.notices.add(n) }

// addCallNoticeLocked adds a notice that a call caused. A person's call has no result for a model to
// read, and the agent must not be told of it, so its notices are dropped.
func (c *Context) addCallNoticeLocked(call Call, n notice) {
	if call.isByPerson() {
		return
	}
	n.owner = call.owner
	c.notices.add(n)
}

// Notify adds a line to the result of a call.
func (t *Tab) Notify(call Call, format string, args ...any) {
	t.context.update(func() { t.context.addCallNoticeLocked(call, noticef(format, args...)) })
}

// NotifyNextCall adds a line to the next result, whichever call that is of.
func (c *Context) NotifyNextCall(text string) {
	c.update(func() { c.addNoticeLocked(noticef("%s", text)) })
}

// TakeNotices returns the lines to add to a call's result: what has happened since the agent was last
// told and is still true, and every dialog that is still open.
func (s *Set) TakeNotices(call Call) []string {
	return Gather(s, func(c *Context) []string { return c.takeNotices(call) })
}

func (c *Context) takeNotices(call Call) []string {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	c.announcePopupsLocked()
	texts := c.notices.take(call.owner)
	for _, t := range c.tabs {
		if t.dialog != nil {
			texts = append(texts, fmt.Sprintf("Tab %s has %s. %s", t.ID, t.dialog, t.dialog.advice()))
		}
	}
	return texts
}

// addTabLostNoticeLocked adds a notice that holds until the tab is claimed or connected again.
func (c *Context) addTabLostNoticeLocked(tabID string, n notice) {
	isLost := func() bool { return !slices.ContainsFunc(c.tabs, func(t *Tab) bool { return t.ID == tabID }) }
	c.addNoticeLocked(n.while(isLost))
}

// showsLocked reports whether a frame of a working tab still has the document of that navigation.
func (t *Tab) showsLocked(f *frame, loader driver.LoaderID) bool {
	return t.gone == nil && !t.isCrashed && !f.isDetached && f.document.loader == loader
}
