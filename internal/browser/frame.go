package browser

import (
	"slices"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// A frame is the main frame of a tab, or an iframe. Its fields are guarded by the context's lock.
type frame struct {
	id       protocol.FrameID
	parent   *frame
	children []*frame
	// session changes when the frame moves to another site's process.
	session  *cdp.Session
	detached bool
	// crashed is set for a cross-site frame whose process has died, until it navigates again.
	crashed bool

	url, name string
	document  document
	// pending is the navigation under way, and asked counts those that began.
	pending *navigation
	asked   int
	// failure is why the last navigation failed, if it did.
	failure string

	page, world *realm // the page's own, and ours
	// owner is the iframe element, by its number in the parent's world.
	owner      int
	ownerWorld *realm
}

// A document is what one committed navigation loaded.
type document struct {
	loader protocol.LoaderID
	// When it was committed, parsed and loaded; zero until then.
	committed, parsed, loaded time.Time
	errorPage                 bool
}

// A navigation has begun, and has neither committed nor been given up.
type navigation struct {
	url   string
	began time.Time
	// loader is empty while the page has asked, but the browser has not started.
	loader protocol.LoaderID
}

func (t *Tab) addFrame(id protocol.FrameID, parent *frame, session *cdp.Session) *frame {
	f := t.frames[id]
	if f == nil {
		now := time.Now()
		f = &frame{id: id, session: session, url: blank, document: document{committed: now, parsed: now, loaded: now}}
		t.frames[id] = f
	}
	if f.parent == nil && parent != nil {
		f.parent = parent
		parent.children = append(parent.children, f)
	}
	return f
}

func (t *Tab) removeFrame(f *frame) {
	t.removeChildren(f)
	t.dropRealm(f.page)
	t.dropRealm(f.world)
	f.detached, f.pending = true, nil
	delete(t.frames, f.id)
	if f.parent != nil {
		f.parent.children = slices.DeleteFunc(f.parent.children, func(child *frame) bool { return child == f })
	}
}

func (t *Tab) removeChildren(f *frame) {
	for _, child := range slices.Clone(f.children) {
		t.removeFrame(child)
	}
}

// frameTargetGone handles the end of a cross-site frame's own session. The frame
// itself may live on in its parent's process; if not, the parent says so.
func (t *Tab) frameTargetGone(session *cdp.Session) {
	t.dropRealms(session)
	for _, f := range t.frames {
		if f.session == session && f.parent != nil && f.parent.session != session {
			f.session = f.parent.session
			t.removeChildren(f)
		}
	}
}

func (t *Tab) watchFrames(s *cdp.Session) {
	c := t.context
	// inFrame runs an event's handler if its frame is known.
	inFrame := func(id protocol.FrameID, handle func(*frame)) {
		if f := t.frames[id]; f != nil {
			handle(f)
		}
	}
	on(c, s, page.FrameAttached, func(e *page.EventFrameAttached) {
		inFrame(e.ParentFrameID, func(parent *frame) { t.addFrame(e.FrameID, parent, s) })
	})
	on(c, s, page.FrameDetached, func(e *page.EventFrameDetached) {
		if e.Reason != "swap" { // a swap only moves it to another process
			inFrame(e.FrameID, t.removeFrame)
		}
	})
	on(c, s, page.FrameRequestedNavigation, func(e *page.EventFrameRequestedNavigation) {
		if e.Disposition == "currentTab" {
			inFrame(e.FrameID, func(f *frame) { f.begin(e.URL, "") })
		}
	})
	on(c, s, page.FrameStartedNavigating, func(e *page.EventFrameStartedNavigating) {
		if e.NavigationType != "sameDocument" && e.NavigationType != "historySameDocument" {
			inFrame(e.FrameID, func(f *frame) { f.begin(e.URL, e.LoaderID) })
		}
	})
	on(c, s, page.FrameNavigated, func(e *page.EventFrameNavigated) {
		t.commit(t.addFrame(e.Frame.ID, t.frames[e.Frame.ParentID], s), e.Frame, s)
	})
	on(c, s, page.NavigatedWithinDocument, func(e *page.EventNavigatedWithinDocument) {
		inFrame(e.FrameID, func(f *frame) {
			if f.pending != nil && f.pending.loader == "" {
				f.pending = nil
			}
			t.moved(f, e.URL)
		})
	})
	on(c, s, page.FrameStoppedLoading, func(e *page.EventFrameStoppedLoading) {
		inFrame(e.FrameID, func(f *frame) {
			if f.pending != nil && f.pending.loader != "" {
				f.pending = nil
			}
			if f.pending == nil { // window.stop() ends a load without its events
				t.reach(f, "load")
			}
		})
	})
	on(c, s, page.LifecycleEvent, func(e *page.EventLifecycleEvent) {
		inFrame(e.FrameID, func(f *frame) {
			if e.LoaderID == f.document.loader {
				t.reach(f, e.Name)
			}
		})
	})
	cdp.Send(s, page.Enable, page.EnableParams{})
	cdp.Send(s, page.SetLifecycleEventsEnabled, page.SetLifecycleEventsEnabledParams{Enabled: true})
}

func (f *frame) begin(url string, loader protocol.LoaderID) {
	if f.pending == nil || loader == "" || f.pending.loader != loader {
		f.pending, f.failure = &navigation{url: url, began: time.Now(), loader: loader}, ""
		f.asked++
	}
}

func (t *Tab) commit(f *frame, info *protocol.Frame, s *cdp.Session) {
	t.removeChildren(f)
	if f.pending != nil && (f.pending.loader == "" || f.pending.loader == info.LoaderID) {
		f.pending = nil
	}
	f.session, f.name, f.crashed = s, info.Name, false
	f.document = document{loader: info.LoaderID, committed: time.Now(), errorPage: info.UnreachableURL != ""}
	if f == t.main {
		t.beginPageVisitLocked(info.LoaderID)
		t.crashed, t.chooser = false, nil
		if t.input.gesture != "" {
			t.letGo()
		}
	}
	t.network.abandon(f, info.LoaderID)
	if f.document.errorPage {
		t.moved(f, info.UnreachableURL)
	} else {
		t.moved(f, info.URL+info.URLFragment)
	}
}

func (t *Tab) moved(f *frame, url string) {
	f.url = url
	t.moves++
	if f == t.main && t.context.Kind != Headless && !t.context.mayDrive(url) {
		t.giveUp("it went to a page of the browser's or of wheelhouse's own, so it is the user's again")
		return
	}
	t.emit("framenavigated", f.info())
}

func (t *Tab) reach(f *frame, stage string) {
	for _, step := range []struct {
		at      *time.Time
		reached bool
		event   string
	}{
		{&f.document.parsed, stage == "DOMContentLoaded" || stage == "load", "domcontentloaded"},
		{&f.document.loaded, stage == "load", "load"},
	} {
		if step.reached && step.at.IsZero() {
			*step.at = time.Now()
			if f == t.main {
				t.emit(step.event, nil)
			}
		}
	}
}

// FrameInfo describes a frame.
type FrameInfo struct {
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	URL    string `json:"url"`
	Name   string `json:"name"`
}

func (f *frame) info() FrameInfo {
	info := FrameInfo{ID: string(f.id), URL: f.url, Name: f.name}
	if f.parent != nil {
		info.Parent = string(f.parent.id)
	}
	return info
}

// Frames lists the tab's frames, each before those inside it.
func (t *Tab) Frames() []FrameInfo {
	return locked(t.context, func() (infos []FrameInfo) {
		for _, f := range t.main.subtree() {
			infos = append(infos, f.info())
		}
		return infos
	})
}

func (f *frame) subtree() []*frame {
	all := []*frame{f}
	for _, child := range f.children {
		all = append(all, child.subtree()...)
	}
	return all
}

// frame returns the frame with that id, or the main frame for "".
func (t *Tab) frame(id string) (*frame, error) {
	if id == "" {
		return t.main, nil
	}
	if f := locked(t.context, func() *frame { return t.frames[protocol.FrameID(id)] }); f != nil {
		return f, nil
	}
	return nil, api.Errorf(
		api.ExecutionError,
		"that frame is no longer in the page. page.frames() lists those that are",
	)
}
