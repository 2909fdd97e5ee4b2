package browser

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxNotices = 20

// A pendingNotice is a line that waits for the next result, which may be a whole cell away.
//
// A notice of an event, such as a failed download, stays true, and is added with notice or notify.
// A notice of a state, such as a page that is loading, may not. It is added with
// addStateNoticeLocked, and is worded only when the result is made.
type pendingNotice struct {
	// key says what the notice is about. A later notice with an equal key takes its place.
	key any
	// word returns the text, or "" if there is no longer anything to say. It is called with the lock held.
	word func() string
}

// A noticeKey is the key of a notice about one state of one tab, frame or download.
type noticeKey struct {
	state   string
	subject any
}

// notice adds a line about an event to the next result. The lock must be held.
func (c *Context) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.addStateNoticeLocked(text, func() string { return text })
}

// addNoticeWhileLocked adds a line to the next result, unless isTrue reports false by then.
func (c *Context) addNoticeWhileLocked(isTrue func() bool, format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	c.addStateNoticeLocked(text, func() string {
		if !isTrue() {
			return ""
		}
		return text
	})
}

// addStateNoticeLocked adds whatever word returns when the next result is made. The key must be comparable.
func (c *Context) addStateNoticeLocked(key any, word func() string) {
	if i := slices.IndexFunc(c.notices, func(n pendingNotice) bool { return n.key == key }); i >= 0 {
		c.notices[i].word = word
		return
	}
	if len(c.notices) >= maxNotices {
		c.notices = slices.DeleteFunc(c.notices, func(n pendingNotice) bool { return n.word() == "" })
	}
	if len(c.notices) >= maxNotices {
		c.noticesDropped = true
		return
	}
	c.notices = append(c.notices, pendingNotice{key, word})
}

// Notify adds a line to the next result.
func (c *Context) Notify(text string) { c.notify("%s", text) }

func (c *Context) notify(format string, args ...any) {
	c.update(func() { c.notice(format, args...) })
}

// Notices returns what a model should hear of: what happened since it was last
// told and is still true, and every dialog that is still open.
func (c *Context) Notices() (notices []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteLoss()
	for _, t := range c.tabs {
		if t.opener != nil && !t.announced && !t.closing {
			t.announced = true
			c.notice("%s", t.popupNoticeLocked())
		}
	}
	for _, pending := range c.notices {
		if text := pending.word(); text != "" {
			notices = append(notices, text)
		}
	}
	if c.noticesDropped {
		notices = append(notices, "More happened than is listed here.")
	}
	c.notices = nil
	c.noticesDropped = false
	for _, t := range c.tabs {
		if t.dialog != nil {
			notices = append(notices, fmt.Sprintf("Tab %s has %s. %s", t.ID, t.dialog, t.dialog.advice()))
		}
	}
	return notices
}

// clip shortens text to about limit bytes.
func clip(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit], "") + "…"
}

// quote presents a page's text so that it cannot pass for our own.
func quote(text string) string { return strconv.Quote(clip(text, 500)) }
