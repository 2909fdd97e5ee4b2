package browser

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

const maxNotices = 20

// notice adds a line to the next result. The lock must be held.
func (c *Context) notice(format string, args ...any) {
	text := fmt.Sprintf(format, args...)
	switch {
	case slices.Contains(c.notices, text):
	case len(c.notices) < maxNotices:
		c.notices = append(c.notices, text)
	case len(c.notices) == maxNotices:
		c.notices = append(c.notices, "More happened than is listed here.")
	}
}

// Notify adds a line to the next result.
func (c *Context) Notify(text string) { c.notify("%s", text) }

func (c *Context) notify(format string, args ...any) {
	c.update(func() { c.notice(format, args...) })
}

// Notices returns what a model should hear of: what happened since it was last
// told, and every dialog that is still open.
func (c *Context) Notices() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.noteLoss()
	for _, t := range c.tabs {
		if t.opener != nil && !t.announced {
			t.announced = true
			c.notice("Tab %s opened tab %s at %s. It is not selected: use await browser.tabs.get('%[2]s')", t.opener.ID, t.ID, clip(t.destination(), 300))
		}
	}
	notices := c.notices
	c.notices = nil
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
