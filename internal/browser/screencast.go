package browser

import (
	"context"
	"time"

	"wheelhouse/internal/browser/driver"
)

const (
	// screencastLinger is how long a screencast goes on with no viewer.
	screencastLinger = 5 * time.Second
	// burstSilence is the silence after which a burst of frames is taken to be over.
	burstSilence = 300 * time.Millisecond
	// maxUndroppedFrames is how many frames can be on their way before the browser drops one.
	maxUndroppedFrames = 2
)

// A ScreencastFrame is one picture of the tab that a person sees.
type ScreencastFrame struct {
	// Tab is nil if there is none.
	Tab *Tab
	// JPEG is nil if the viewer already has the newest picture.
	JPEG []byte
	Size Size
	// Sequence rises with every picture.
	Sequence uint64
}

// A screencast is a context's one stream of pictures. It keeps only the newest, so a slow viewer holds
// nothing up.
type screencast struct {
	ScreencastFrame
	// lastWanted is when a viewer last asked for a frame.
	lastWanted time.Time
	// framesSinceStart counts the frames since the screencast was last started.
	framesSinceStart int
}

// NextScreencastFrame waits for a picture of the shown tab whose Sequence is not after. If none comes
// within the timeout, the frame has no JPEG.
func (c *Context) NextScreencastFrame(
	ctx context.Context, after uint64, timeout time.Duration,
) (frame ScreencastFrame, err error) {
	cast := &c.screencast
	hasNewFrame := func() bool { return cast.JPEG != nil && cast.Sequence != after }
	deadline := time.Now().Add(timeout)
	for {
		c.mu.Lock()
		cast.lastWanted = time.Now()
		if shown := c.shownLocked(); cast.Tab != shown {
			c.startScreencastLocked(shown)
		}
		c.mu.Unlock()

		hasChanged, err := c.waitUntil(ctx, min(burstSilence, time.Until(deadline)), func() bool {
			return hasNewFrame() || cast.Tab != c.shownLocked()
		})
		isOver := err != nil || time.Now().After(deadline)

		c.mu.Lock()
		frame = cast.ScreencastFrame
		if !hasNewFrame() {
			frame.JPEG = nil
			frame.Sequence = after
		}
		// The browser drops a frame while others are on their way, even the last of a burst. Starting
		// again sends the page as it is now.
		mayHaveMissedFrame := cast.framesSinceStart > maxUndroppedFrames || cast.JPEG == nil && isOver
		if !hasChanged && cast.Tab != nil && mayHaveMissedFrame {
			c.startScreencastLocked(cast.Tab)
		}
		c.mu.Unlock()
		if isOver || frame.JPEG != nil {
			return frame, err
		}
	}
}

// startScreencastLocked starts the screencast again, in that tab. With nil, it ends the screencast.
func (c *Context) startScreencastLocked(t *Tab) {
	cast := &c.screencast
	if cast.Tab != t {
		if cast.Tab != nil {
			cast.Tab.page.StopScreencast()
		}
		cast.Tab = t
		cast.JPEG = nil
	}
	cast.framesSinceStart = 0
	if t != nil {
		cast.Size = t.viewportLocked()
		t.page.StartScreencast()
	}
}

func (t *Tab) onScreencastFrameLocked(e driver.ScreencastFrame) {
	cast := &t.context.screencast
	if cast.Tab != t {
		return
	}
	if time.Since(cast.lastWanted) > screencastLinger {
		t.context.startScreencastLocked(nil)
		return
	}
	cast.JPEG = e.JPEG
	cast.Size = t.viewportLocked()
	cast.Sequence++
	cast.framesSinceStart++
}
