package browser

import (
	"context"
	"slices"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/inspector"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/performance"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/queue"
)

const blank = "about:blank"

// A Size is in CSS pixels.
type Size struct {
	Width  int64 `json:"width"`
	Height int64 `json:"height"`
}

// A Tab is one page.
type Tab struct {
	ID string

	context *Context
	browser *Browser
	proxy   *egress.Proxy
	target  target.ID
	session *cdp.Session
	// wanted is the address that its opener asked for.
	wanted string
	main   *frame
	// searches keeps two searches for shadow roots out of one session.
	searches queue.Keyed[*cdp.Session]
	// actions lets one action at a time send input, whether it is a cell's, a person's or a recording's.
	actions queue.Keyed[struct{}]

	// lastLooks is guarded by the mutex of the set's lookMemory.
	lastLooks [lookHistories]outline.LastLook

	// The rest is guarded by context.mu.
	opener    *Tab
	gone      error // why the tab can no longer be used
	closing   bool
	crashed   bool
	ending    bool // its process is being ended on purpose
	moves     int  // changes of address, in any frame
	announced bool
	users     bool // it is the user's, not the agent's
	claimed   bool
	// wasSelected is for one that went with a lost connection.
	wasSelected bool
	// kept is set if it was handed off or a person has used it, so that it outlasts the session.
	kept bool
	// filled is set if it was given content with no address.
	filled bool
	// natural is set while it has the size of the person's window, and not one of ours.
	natural  bool
	mark     Mark
	viewport Size
	lent     *viewportSetting // its own viewport, while it has a person's
	media    map[string]string
	frames   map[protocol.FrameID]*frame
	realms   map[realmKey]*realm
	dialog   *Dialog
	// printing is the execution context that is between its beforeprint and afterprint events.
	printing           *realm
	closingPrintDialog bool
	chooser            *chooser
	// asked counts the popups that the page asked for, and popups those that came.
	asked, popups int
	popupURL      string
	network       traffic
	console       ring[Message]
	errors        ring[Message]
	faults        *pageFaults
	pageNumber    int // counts the main frame's documents
	counts        actionCounts
	acted         time.Time // when the last action began
	used          time.Time // when the last call of any kind did
	lastSnapshot  []outline.Line
	activity      networkActivity
	input         inputState
	// abandonedGuard is the disarming that was sent after an action had stopped waiting for the page.
	abandonedGuard *disarming
}

// newTab follows a page that is waiting at its start or, where a person has tabs, one that is running. One that is claimed keeps its size.
func (c *Context) newTab(session *cdp.Session, id target.ID, opener *Tab, claimed bool) *Tab {
	t := &Tab{
		ID: c.nameOf(
			id,
		),
		context: c,
		browser: c.browser,
		proxy:   c.seat.Proxy,
		target:  id,
		session: session,
		opener:  opener,
		claimed: claimed,
		natural: claimed,
		kept:    c.paused,
		viewport: Size{
			1280,
			720,
		},
		media:  map[string]string{},
		frames: map[protocol.FrameID]*frame{},
		realms: map[realmKey]*realm{},
	}
	t.main = t.addFrame(protocol.FrameID(id), nil, session)
	on(c, session, inspector.TargetCrashed, func(*inspector.EventTargetCrashed) {
		if !t.crashed && !t.ending {
			isCrashed := func() bool { return t.crashed && t.gone == nil }
			c.addNoticeWhileLocked(
				isCrashed,
				"Tab %s crashed at %s. goto() or reload() brings it back.",
				t.ID,
				clip(t.main.url, 300),
			)
		}
		t.crashed, t.dialog = true, nil
		t.dropRealms(nil)
		t.pageCrashedLocked()
	})
	t.watchDialogs()
	t.watchDrags()
	t.watchForeignFrames()
	if claimed {
		t.followSize()
	} else {
		cdp.Send(session, emulation.SetDeviceMetricsOverride, t.viewport.metrics())
	}
	if !c.Kind.IsOurs() {
		on(c, session, pageDownloadWillBegin, func(e *cdpbrowser.EventDownloadWillBegin) { c.downloadBegan(e) })
	}
	// A tab that believes itself focused keeps painting, and takes keys, in the background.
	cdp.Send(session, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true})
	t.watchTarget(session, true, c.Kind != Headless)
	t.keepDrawn()
	if opener != nil {
		t.wanted = opener.popupURL
		c.tasks.Go(func() { t.announceTo(opener) })
	}
	return t
}

// watchTarget follows a page, one of its cross-site frames or a worker, then lets it run.
func (t *Tab) watchTarget(s *cdp.Session, hasFrames, running bool) {
	if hasFrames && running {
		t.catchUp(s)
	}
	// First, since a binding is given only to contexts that are made after this.
	cdp.Send(s, runtime.Enable, cdp.None{})
	if hasFrames {
		t.watchFrames(s)
		t.watchRealms(s)
		t.watchChoosers(s)
		cdp.Send(
			s,
			performance.Enable,
			performance.EnableParams{},
		) // for diagnose, which cannot enable it in a busy page
		if len(t.media) > 0 {
			cdp.Send(s, emulation.SetEmulatedMedia, t.mediaLocked())
		}
		on(t.context, s, page.WindowOpen, func(e *page.EventWindowOpen) { t.asked, t.popupURL = t.asked+1, e.URL })
	}
	t.watchConsole(s)
	t.watchNetwork(s)
	t.watchSockets(s)
	on(t.context, s, target.AttachedToTarget, func(e *target.EventAttachedToTarget) {
		child := s.Child(string(e.SessionID))
		isFrame := e.TargetInfo.Type == "iframe"
		if isFrame {
			on(
				t.context,
				child,
				inspector.TargetCrashed,
				func(*inspector.EventTargetCrashed) { t.frameCrashedLocked(child) },
			)
			f := t.addFrame(protocol.FrameID(e.TargetInfo.TargetID), t.frames[e.TargetInfo.ParentFrameID], child)
			// A frame that needs no network, such as a sandboxed srcdoc, commits without waiting for us.
			f.session = child
			if f.pending != nil && strings.HasPrefix(f.pending.url, "about:") {
				f.url, f.pending = f.pending.url, nil
			}
		}
		t.watchTarget(child, isFrame, !e.WaitingForDebugger && t.context.Kind != Headless)
	})
	cdp.On(s, target.DetachedFromTarget, func(e *target.EventDetachedFromTarget) {
		child := s.Child(string(e.SessionID))
		t.context.update(func() {
			t.failRequestsLocked(child, "its frame or worker has gone")
			t.frameTargetGone(child)
		})
		child.Detach()
	})
	cdp.Send(s, target.SetAutoAttach, attachTo("iframe", "worker"))
	cdp.Send(s, runtime.RunIfWaitingForDebugger, cdp.None{})
}

// announceTo tells the opener's listeners of this popup, once it has left its first blank page.
func (t *Tab) announceTo(opener *Tab) {
	c := t.context
	_, _ = c.until(c.life, 10*time.Second, func() bool { // it is announced late rather than never
		return t.gone != nil || t.dialog != nil || t.main.url != blank ||
			(t.wanted == "" || t.wanted == blank) && t.main.world != nil
	})
	c.update(func() {
		if t.gone == nil && opener.emit("popup", t.info()) != Ignoring {
			t.announced = true
		}
	})
}

// destination returns the tab's address, or the one that it is on its way to.
func (t *Tab) destination() string {
	if t.main.pending != nil {
		return t.main.pending.url
	}
	if t.main.url == blank && t.wanted != "" { // a popup whose navigation has yet to begin
		return t.wanted
	}
	return t.main.url
}

func (s Size) metrics() emulation.SetDeviceMetricsOverrideParams {
	return emulation.SetDeviceMetricsOverrideParams{
		Width:             s.Width,
		Height:            s.Height,
		ScreenWidth:       s.Width,
		ScreenHeight:      s.Height,
		DeviceScaleFactor: 1,
	}
}

// Check refuses a size that no screen has.
func (s Size) Check() error {
	if s.Width < 320 || s.Width > 3840 || s.Height < 320 || s.Height > 2160 {
		return api.Errorf(api.InvalidArgument, "a viewport must be 320 to 3840 pixels wide and 320 to 2160 high")
	}
	return nil
}

// SetViewport resizes the tab.
func (t *Tab) SetViewport(ctx context.Context, size Size) error {
	if err := size.Check(); err != nil {
		return err
	}
	_, err := call(ctx, t, t.session, emulation.SetDeviceMetricsOverride, size.metrics())
	if err == nil {
		t.context.update(func() { t.viewport, t.natural = size, false })
	}
	return err
}

// A viewportSetting is a tab's viewport, saved while another is in use.
type viewportSetting struct {
	size Size
	// natural is set if the tab followed the size of its window.
	natural bool
}

func (t *Tab) viewportSettingLocked() viewportSetting { return viewportSetting{t.viewport, t.natural} }

// restoreViewportLocked puts back a saved viewport. It does not wait for the page.
func (t *Tab) restoreViewportLocked(saved viewportSetting) {
	t.viewport, t.natural = saved.size, saved.natural
	if saved.natural {
		cdp.Send(t.session, emulation.ClearDeviceMetricsOverride, cdp.None{}).Forget()
	} else {
		cdp.Send(t.session, emulation.SetDeviceMetricsOverride, saved.size.metrics()).Forget()
	}
}

// EmulateMedia sets the media type (under the key "media") and media features.
// An empty value restores the default; keys that are left out keep their value.
func (t *Tab) EmulateMedia(ctx context.Context, changes map[string]string) error {
	if err := t.ready(ctx); err != nil {
		return err
	}
	var top *cdp.Reply[cdp.None]
	t.context.update(func() {
		for name, value := range changes {
			if name == "media" || slices.Contains(mediaFeatures, name) {
				t.media[name] = clip(value, 32)
			}
		}
		// A cross-site frame has a session of its own, which runs its later commands after this one.
		sent := map[*cdp.Session]bool{t.session: true}
		for _, f := range t.frames {
			if !sent[f.session] {
				sent[f.session] = true
				cdp.Send(f.session, emulation.SetEmulatedMedia, t.mediaLocked()).Forget()
			}
		}
		top = cdp.Send(t.session, emulation.SetEmulatedMedia, t.mediaLocked())
	})
	_, err := await(ctx, t, top)
	return err
}

var mediaFeatures = []string{"prefers-color-scheme", "prefers-reduced-motion", "forced-colors", "prefers-contrast"}

func (t *Tab) mediaLocked() emulation.SetEmulatedMediaParams {
	params := emulation.SetEmulatedMediaParams{Media: t.media["media"]}
	for _, name := range mediaFeatures {
		params.Features = append(params.Features, &emulation.MediaFeature{Name: name, Value: t.media[name]})
	}
	return params
}

// Close closes the tab, whatever its page is doing.
func (t *Tab) Close(ctx context.Context) error {
	t.browser.syncCookies(ctx)
	t.context.update(func() { t.closing = true })
	_, err := ask(ctx, t.browser, target.CloseTarget, target.CloseTargetParams{TargetID: t.target})
	if err != nil && !t.context.Kind.IsOurs() &&
		(t.browser.Lost() || locked(t.context, func() bool { return t.gone == nil })) {
		t.context.update(func() { t.closing = false })
		return err // it outlives our connection
	}
	closed, waitErr := t.context.until(ctx, pagePatience, func() bool { return t.gone != nil })
	switch {
	case closed:
		return nil
	case err != nil:
		return err
	case waitErr != nil:
		return waitErr
	}
	return errBrowserStuck
}
