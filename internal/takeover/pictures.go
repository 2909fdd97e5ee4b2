package takeover

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/guest/link"
)

const (
	// nextFrameTimeout is how long a viewer of a still page goes without an answer.
	nextFrameTimeout = 2 * time.Second
	// maxCaptureTries bounds the tries at a picture, during each of which control may change.
	maxCaptureTries = 3
	// thumbnailTimeout bounds the wait for a page that does not paint.
	thumbnailTimeout = 3 * time.Second
)

// Frame takes one picture, as a PNG.
func (r *Remote) Frame(ctx context.Context, surface Surface) (api.Frame, error) {
	if surface == OnDesktop {
		frame, err := r.captureDesktop(ctx, link.Shot{})
		frame.Sequence = 0
		return frame, err
	}
	tab, data, generation, err := captureTab(ctx, r, command.Capture, browser.ScreenshotOptions{})
	if err != nil {
		return api.Frame{}, err
	}
	frame, err := r.newFrame(generation, subject(tab.ID), tab.Info().Viewport, false)
	frame.Data = data
	return frame, err
}

// Thumbnail returns a JPEG of the shown tab or, if there is only a running desktop, of that.
func (r *Remote) Thumbnail(ctx context.Context) ([]byte, error) {
	lease, _ := r.options.Desktop()
	if tab, _ := r.shownTab(); tab == nil && lease != nil && lease.Running() {
		_, data, err := lease.Capture(ctx, link.Shot{JPEG: true})
		return data, err
	}
	late := api.Errorf(api.RendererUnreachable, "the page gave no picture within %s", thumbnailTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, thumbnailTimeout, late)
	defer cancel()
	_, data, _, err := captureTab(ctx, r, command.CaptureAsItIs, command.None{})
	return data, err
}

// captureTab takes a picture of the shown tab, and returns the generation in which it was taken.
func captureTab[P any](
	ctx context.Context, r *Remote, capture *command.Typed[P, command.Bytes], params P,
) (tab *browser.Tab, data []byte, generation uint64, err error) {
	for range maxCaptureTries {
		generation = r.generation()
		tab, err = r.shownTab()
		if err != nil {
			break
		}
		data, err = runCall(ctx, r, r.options.Control.ViewerGate(generation), capture, command.OnTab(tab), params)
		if !api.HasCode(err, api.StaleGeneration) {
			break
		}
	}
	return tab, data, generation, err
}

// NextFrame waits for a picture whose Sequence is not after, and returns it as a JPEG. It returns a
// frame with no picture if control changes, or if none comes within nextFrameTimeout.
func (r *Remote) NextFrame(ctx context.Context, surface Surface, after uint64) (api.Frame, error) {
	if surface == OnDesktop {
		return r.captureDesktop(ctx, link.Shot{JPEG: true, Unlike: uint32(after)})
	}
	// The wait is no command: it does nothing to the page, and a hook would see thirty a second.
	waiting, leave, err := r.options.Control.ViewerGate(r.generation()).Pass(ctx)
	picture := browser.ScreencastFrame{Sequence: after}
	if err == nil {
		picture, err = r.options.Browsers.Shown().NextScreencastFrame(waiting, after, nextFrameTimeout)
		leave()
	}
	if err != nil && !api.HasCode(err, api.StaleGeneration) {
		return api.Frame{}, err
	}

	frame := api.Frame{Generation: r.generation()}
	if picture.Tab != nil {
		// If control has just changed again the frame has no id, and the viewer waits for the next.
		frame, _ = r.newFrame(frame.Generation, subject(picture.Tab.ID), picture.Size, true)
	}
	frame.Sequence = picture.Sequence
	frame.Data = picture.JPEG
	return frame, nil
}

var startDesktop = command.New(
	command.Spec{Name: "person.startDesktop", Scope: command.DesktopScope, Effect: command.Write},
	func(r *command.Request, _ command.None) (command.None, error) {
		return command.None{}, r.Desktop.Start(r.Ctx)
	})

// captureDesktop starts the desktop only for a person who has control.
func (r *Remote) captureDesktop(ctx context.Context, shot link.Shot) (api.Frame, error) {
	lease, err := r.options.Desktop()
	if err != nil {
		return api.Frame{}, err
	}
	if state := r.options.Control.State(); state.Mode == control.Human && !lease.Running() {
		gate := r.options.Control.ViewerGate(state.Generation)
		if _, err := runCall(ctx, r, gate, startDesktop, command.Target{}, command.None{}); err != nil {
			return api.Frame{}, err
		}
	}
	picture, data, err := lease.Capture(ctx, shot)
	if err != nil {
		return api.Frame{}, err
	}
	r.mu.Lock()
	r.desktopArea = &picture.Area
	r.mu.Unlock()

	size := browser.Size{Width: int64(picture.Area.Width), Height: int64(picture.Area.Height)}
	frame, err := r.newFrame(r.generation(), desktopSubject, size, shot.JPEG)
	frame.Sequence = uint64(picture.Hash)
	frame.Data = data
	return frame, err
}
