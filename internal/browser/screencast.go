package browser

import (
	"context"
	"time"

	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/cdp"
)

const (
	// castLinger is how long a screencast goes on with no viewer.
	castLinger = 5 * time.Second
	// castQuiet is the silence after which a burst of frames is taken to be over.
	castQuiet = 300 * time.Millisecond
)

// A Picture is one frame of a tab's screencast.
type Picture struct {
	Tab *Tab
	// JPEG is nil if the viewer has the newest already.
	JPEG []byte
	Size Size
	// Sequence rises with every frame.
	Sequence uint64
}

// A cast is a context's one screencast. It keeps only the newest frame, so a slow viewer holds nothing up.
type cast struct {
	Picture
	wanted time.Time
	// burst counts the frames since it was last started.
	burst int
}

// Look returns the shown tab's picture once there is one other than after, or without one when patience has run out.
func (c *Context) Look(ctx context.Context, after uint64, patience time.Duration) (picture Picture, err error) {
	s := &c.cast
	fresh := func() bool { return s.JPEG != nil && s.Sequence != after }
	for deadline := time.Now().Add(patience); ; {
		c.update(func() {
			s.wanted = time.Now()
			if s.Tab != c.shownTab() {
				c.startCast(c.shownTab())
			}
		})
		came, err := c.until(
			ctx,
			min(castQuiet, time.Until(deadline)),
			func() bool { return fresh() || s.Tab != c.shownTab() },
		)
		over := err != nil || time.Now().After(deadline)
		c.update(func() {
			picture = s.Picture
			if !fresh() {
				picture.JPEG, picture.Sequence = nil, after
			}
			// Chromium drops a frame while others are on their way, even the last. Starting again sends the page as it is.
			if !came && s.Tab != nil && (s.burst > 2 || s.JPEG == nil && over) {
				c.startCast(s.Tab)
			}
		})
		if over || picture.JPEG != nil {
			return picture, err
		}
	}
}

// startCast moves the screencast to a tab, or with nil ends it. The lock must be held.
func (c *Context) startCast(t *Tab) {
	s := &c.cast
	if s.Tab != nil {
		cdp.Send(s.Tab.session, page.StopScreencast, cdp.None{}).Forget()
		s.Tab.keepDrawn()
	}
	s.burst = 0
	if s.Tab != t {
		s.Tab, s.JPEG = t, nil
	}
	if t == nil {
		return
	}
	s.Size = t.viewport
	on(c, t.session, page.ScreencastFrame, func(e *page.EventScreencastFrame) {
		cdp.Send(t.session, page.ScreencastFrameAck, page.ScreencastFrameAckParams{SessionID: e.SessionID}).Forget()
		if s.Tab == t && time.Since(s.wanted) > castLinger {
			c.startCast(nil)
		} else if s.Tab == t {
			s.JPEG, s.Size = e.Data, t.viewport
			s.Sequence++
			s.burst++
		}
	})
	if c.Kind != Headless {
		cdp.Send(t.session, page.StopScreencast, cdp.None{}).Forget()
	}
	cdp.Send(
		t.session,
		page.StartScreencast,
		page.StartScreencastParams{Format: "jpeg", Quality: new(int64(75))},
	).Forget()
}

// keepDrawn starts a screencast that sends nothing. Without one, a tab that is behind another gets one frame a second.
func (t *Tab) keepDrawn() {
	if t.context.Kind != Headless {
		cdp.Send(
			t.session,
			page.StartScreencast,
			page.StartScreencastParams{MaxWidth: 16, MaxHeight: 16, EveryNthFrame: 1 << 30},
		).Forget()
	}
}

// redraw has the tab drawn again, as starting a screencast does. The lock must be held.
func (t *Tab) redraw() {
	if t.context.cast.Tab == t {
		t.context.startCast(t)
		return
	}
	cdp.Send(t.session, page.StopScreencast, cdp.None{}).Forget()
	t.keepDrawn()
}
