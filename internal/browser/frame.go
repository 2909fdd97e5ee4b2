package browser

import (
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// A frame is the main frame of a tab, or an iframe. The context's mutex guards its fields.
type frame struct {
	id       driver.FrameID
	parent   *frame
	children []*frame
	// target changes when the frame moves to another site's process.
	target     driver.Target
	isDetached bool
	// isCrashed is set for a cross-site frame whose process has died, until it navigates again.
	isCrashed bool

	url, name string
	document  document
	// pending is the navigation under way, and navigations counts all that have begun.
	pending     *navigation
	navigations int
	// askedNavigations counts those that calls have asked for.
	askedNavigations int
	// errorCode is the driver's code for why the last navigation failed, if it did.
	errorCode string

	// mainContext is the page's own JavaScript context, and isolatedContext is the injected script's.
	mainContext, isolatedContext *executionContext
	// owner caches the frame's iframe element.
	owner element
}

// A document is what one committed navigation loaded.
type document struct {
	loader driver.LoaderID
	// isReopened is set by document.open(). A tab's first blank document can then load with no known loader.
	isReopened bool
	// These are the times of the document's stages. Each is zero until it is reached.
	committed, parsed, loaded time.Time
	isErrorPage               bool
	// tools are those that it offers through WebMCP.
	tools []Tool
}

func (d *document) isParsed() bool { return !d.parsed.IsZero() }

// A navigation has begun, and has neither committed nor been given up.
type navigation struct {
	url   string
	began time.Time
	// loader is empty while the page has asked for the navigation, but the browser has not started it.
	loader driver.LoaderID
	// isHistoryMove is set for a move back or forward, which may need no request.
	isHistoryMove bool
}

// isEndedBy reports whether a commit is this navigation's, and not that of an earlier one.
func (n *navigation) isEndedBy(commit driver.NavigationCommitted) bool {
	return n.loader == "" || n.loader == commit.Frame.Loader || n.isHistoryMove && commit.IsRestored
}

var errFrameCrashed = api.Errorf(api.RendererUnreachable, "that frame has crashed. page.reload() brings it back")

// addFrameLocked returns the frame with that id, after creating it if it is new.
func (t *Tab) addFrameLocked(id driver.FrameID, parent *frame, target driver.Target) *frame {
	f := t.frames[id]
	if f == nil {
		now := time.Now()
		blankDocument := document{committed: now, parsed: now, loaded: now}
		f = &frame{id: id, target: target, url: driver.BlankURL, document: blankDocument}
		t.frames[id] = f
	}
	if f.parent == nil && parent != nil {
		f.parent = parent
		parent.children = append(parent.children, f)
		t.emitLocked("frameattached", f.info())
	}
	return f
}

func (t *Tab) removeFrameLocked(f *frame) {
	t.removeChildrenLocked(f)
	t.dropContextLocked(f.mainContext)
	t.dropContextLocked(f.isolatedContext)
	f.isDetached = true
	f.pending = nil
	delete(t.frames, f.id)
	if f.parent != nil {
		f.parent.children = slices.DeleteFunc(f.parent.children, func(child *frame) bool { return child == f })
		t.emitLocked("framedetached", f.info())
	}
}

func (t *Tab) removeChildrenLocked(f *frame) {
	for _, child := range slices.Clone(f.children) {
		t.removeFrameLocked(child)
	}
}

func (f *frame) beginNavigation(url string, loader driver.LoaderID) {
	isKnown := f.pending != nil && loader != "" && f.pending.loader == loader
	if isKnown {
		return
	}
	f.pending = &navigation{url: url, began: time.Now(), loader: loader}
	f.errorCode = ""
	f.navigations++
}

// isLeaving reports whether a navigation of the frame is under way. A page can ask for one that never
// starts, such as a link to another application.
func (f *frame) isLeaving() bool {
	return f.pending != nil && (f.pending.loader != "" || time.Since(f.pending.began) < startTimeout)
}

// hasFailed reports whether the frame has ended at the browser's error page, which need not have
// loaded yet.
func (f *frame) hasFailed() bool { return f.document.isErrorPage && !f.isLeaving() }

// subtree returns the frame and all the frames inside it, parents first.
func (f *frame) subtree() []*frame {
	all := []*frame{f}
	for _, child := range f.children {
		all = append(all, child.subtree()...)
	}
	return all
}

// FrameInfo describes a frame.
type FrameInfo struct {
	ID     string `json:"id"`
	Parent string `json:"parent,omitempty"`
	URL    string `json:"url"`
	Name   string `json:"name"`
	// IsNewDocument is set in the event of a navigation that loaded one.
	IsNewDocument bool `json:"isNewDocument,omitempty"`
}

func (f *frame) info() FrameInfo {
	info := FrameInfo{ID: string(f.id), URL: f.url, Name: f.name}
	if f.parent != nil {
		info.Parent = string(f.parent.id)
	}
	return info
}

// Frames lists the tab's frames, parents first.
func (t *Tab) Frames() (infos []FrameInfo) {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	for _, f := range t.main.subtree() {
		infos = append(infos, f.info())
	}
	return infos
}

// frameByID returns the frame with that id, or the main frame for "".
func (t *Tab) frameByID(id string) (*frame, error) {
	if id == "" {
		return t.main, nil
	}
	f := locked(t.context, func() *frame { return t.frames[driver.FrameID(id)] })
	if f == nil {
		return nil, api.Errorf(api.ExecutionError,
			"that frame was detached, and is no longer in the page. page.frames() lists those that are")
	}
	return f, nil
}

func (t *Tab) targetOf(f *frame) driver.Target {
	return locked(t.context, func() driver.Target { return f.target })
}
