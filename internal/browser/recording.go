package browser

import (
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// This file has what package video needs of a tab, besides the ordinary actions.

// maxVideoQuality is the highest quality of a video's frame. At 100 a WebP image is lossless, and a
// lossless image is no VP8 frame.
const maxVideoQuality = 95

// videoFrameTimeout is how long a frame after the first may take.
const videoFrameTimeout = time.Second

type cursorParams struct {
	// At is nil to remove the cursor.
	At *Point `json:"at"`
}

var opDrawCursor = injected.NewOp[cursorParams, injected.None]("drawCursor")

// CaptureVideoFrame returns the viewport as a lossy WebP image. If it may be left out of its video, it
// gives the page less time.
func (t *Tab) CaptureVideoFrame(call Call, quality int, mayBeLeftOut bool) ([]byte, error) {
	if mayBeLeftOut {
		call = call.withResponseTimeout(videoFrameTimeout)
	}
	options := driver.CaptureOptions{Format: "webp", Quality: new(int64(min(quality, maxVideoQuality)))}
	return t.page.Capture(t.waiter(call), options)
}

// DrawCursor draws a dot in the page, because a capture does not show the mouse.
func (t *Tab) DrawCursor(call Call, at Point) {
	if ec, err := t.isolatedContext(call, t.main); err == nil {
		_, _ = run(call, ec, opDrawCursor, cursorParams{&at}) // a frame without the dot is no failure
	}
}

// EndRecording removes the dot, and gives the tab its own viewport back. It does not wait.
func (t *Tab) EndRecording() {
	t.context.update(func() {
		t.settings.recordingViewport = Size{}
		t.applySettingsLocked()
		if ec := t.main.isolatedContext; ec != nil && ec.world.HasScript() {
			sendWithoutWaiting(ec, opDrawCursor, cursorParams{})
		}
	})
}

// CaptureAsItIs returns a JPEG of the viewport. It changes nothing in the page, and so can run beside an action.
// Only the call's context ends its wait, since a page that is slow to paint is not to be treated as stuck.
func (t *Tab) CaptureAsItIs(call Call) ([]byte, error) {
	if err := t.waiter(call).Ready(); err != nil {
		return nil, err
	}
	return t.page.NextFrame(call)
}
