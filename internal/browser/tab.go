package browser

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/go-sourcemap/sourcemap"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/outline"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/textutil"
)

// A Tab is one page.
type Tab struct {
	ID string

	context   *Context
	partition *Partition
	browser   driver.Browser
	page      driver.Page
	main      *frame
	// requestedURL is the URL that a popup's opener asked for.
	requestedURL string
	// inputMutex lets one action at a time send input, whoever it comes from.
	inputMutex queue.Mutex
	// lastLooks is guarded by the mutex of the set's lookMemory.
	lastLooks [lookHistories]outline.LastLook

	// context.mu guards the fields below.

	// gone is why the tab can no longer be used, or nil.
	gone error
	// isOpening is set until the driver has prepared a tab that was asked for.
	isOpening bool
	isClosing bool
	isCrashed bool
	// isBeingKilled is set while we end the page's process on purpose.
	isBeingKilled bool
	ownership
	popups
	settings tabSettings
	traces   agentTraces
	login    *loginPrompt
	history  TabHistory
	// lostCoverage is set from a takeover that ended a measurement of coverage until the next one starts.
	lostCoverage bool

	frames   map[driver.FrameID]*frame
	contexts map[driver.World]*executionContext
	workers  map[driver.Target]*worker
	// urlChanges counts the changes of URL in all frames, and documentCount the main frame's documents.
	urlChanges, documentCount int

	dialog  *Dialog
	chooser *FileChooser
	print   printState

	network    networkLog
	console    ring[Message]
	errors     ring[Message]
	pageErrors *pageErrors
	activity   networkActivity
	// These two are of shared workers and service workers, which are no part of the page.
	workerNetwork networkLog
	workerConsole ring[Message]
	heldRequests  []*heldRequest
	// heldNavigation is the last approval that a navigation of the main frame had to wait for, or nil.
	heldNavigation *approval.Ticket
	// sourceMaps has the map of a script by the id of its Request, or nil for a script with none.
	sourceMaps map[string]*sourcemap.Consumer

	// These are nil except while a locator handler runs, a profile is taken, or a tool is called.
	runningLocatorHandler *handler
	profile               *runningProfile
	toolAnswers           map[string]driver.ToolAnswered

	input inputState
	// guards has the guards of the actions that are running, by id.
	guards map[int64]*guard
	// abandonedGuard is the disarming that was sent after an action had stopped waiting for the page.
	abandonedGuard *disarming
	counts         actionCounts
	// lastAction is when the last action began, and lastActor is who made it.
	lastAction time.Time
	lastActor  api.Actor
	// lastCommand is when the last command of any kind was sent.
	lastCommand  time.Time
	lastSnapshot []outline.Line
}

// A tabOrigin says how a tab came to be the session's.
type tabOrigin struct {
	// opener is set for a popup, isClaimed for a tab of the user's, and isOpening for a new blank tab.
	opener               *Tab
	isClaimed, isOpening bool
}

// addTabLocked starts to drive a page. A tab that was claimed from the user keeps its window's size.
func (conn *connection) addTabLocked(page driver.Page, origin tabOrigin) *Tab {
	c := conn.context
	t := &Tab{
		ID:        c.takeTabIDLocked(page.ID()),
		context:   c,
		partition: conn.partition,
		browser:   conn.Browser,
		page:      page,
		isOpening: origin.isOpening,
		ownership: ownership{isClaimed: origin.isClaimed, isKept: c.isPaused()},
		popups:    popups{opener: origin.opener},
		settings:  tabSettings{followsWindow: origin.isClaimed, windowSize: defaultViewport},
		frames:    map[driver.FrameID]*frame{},
		contexts:  map[driver.World]*executionContext{},
		workers:   map[driver.Target]*worker{},
		guards:    map[int64]*guard{},
	}
	t.main = t.addFrameLocked(driver.FrameID(page.ID()), nil, page)
	c.tabs = append(c.tabs, t)
	settings := t.driverSettingsLocked()
	t.history.OpenedAt = time.Now()
	if origin.opener != nil {
		t.history.Opener = origin.opener.ID
	}
	t.traces.inheritLocked(origin.opener)
	t.traces.noteSettings(settings)
	page.Start(settings, t.handleEvent)
	return t
}

// Context returns the context that the tab is in.
func (t *Tab) Context() *Context { return t.context }

// TabInfo describes a tab.
type TabInfo struct {
	ID       string `json:"id"`
	Viewport Size   `json:"viewport"`
	Active   bool   `json:"active,omitempty"`
	Title    string `json:"title,omitempty"`
	URL      string `json:"url,omitempty"`
	// Partition is empty for the default one. The other two are its options that a cell's own code obeys.
	Partition       string `json:"context,omitempty"`
	BaseURL         string `json:"baseURL,omitempty"`
	StrictSelectors bool   `json:"strictSelectors,omitempty"`
}

// maxTitleBytes bounds the title in a TabInfo.
const maxTitleBytes = 300

// Info describes the tab as it was last seen, without its title.
func (t *Tab) Info() TabInfo { return locked(t.context, t.infoLocked) }

func (t *Tab) infoLocked() TabInfo {
	info := TabInfo{ID: t.ID, Viewport: t.viewportLocked(), Active: t == t.context.selectedLocked(), URL: t.main.url}
	info.BaseURL, info.StrictSelectors = t.partition.options.BaseURL, t.partition.options.StrictSelectors
	if !t.partition.isDefault() {
		info.Partition = t.partition.ID
	}
	return info
}

// Describe is Info with the title. It works even if the page is stuck.
func (t *Tab) Describe(ctx context.Context) TabInfo {
	info := t.Info()
	title, err := t.page.Title(ctx)
	if err == nil && info.URL != driver.BlankURL {
		info.Title = textutil.Ellipsize(title, maxTitleBytes)
	}
	return info
}

// noteActionLocked records that somebody has begun to change the page.
func (t *Tab) noteActionLocked(actor api.Actor, at time.Time) {
	t.lastAction = at
	t.lastActor = actor
	t.context.lastAction.Store(at.UnixNano())
}

func (t *Tab) goneError() error { return locked(t.context, func() error { return t.gone }) }

// closeRetryDelay is longer than the half second that Chromium gives a page's unload handlers.
const closeRetryDelay = 700 * time.Millisecond

// Close closes the tab, whatever its page is doing.
func (t *Tab) Close(ctx context.Context) error {
	c := t.context
	c.update(func() { t.isClosing = true })
	err := t.page.Close(ctx)
	if err != nil && !c.Kind.IsOurs() && (isClosed(t.browser.Done()) || t.goneError() == nil) {
		// A tab in another's browser outlives our connection, so it may well be open still.
		c.update(func() { t.isClosing = false })
		return err
	}
	// Chromium forgets a request to close if a navigation commits before it is carried out.
	for range defaultResponseTimeout / closeRetryDelay {
		hasClosed, waitErr := c.waitUntil(ctx, closeRetryDelay, func() bool { return t.gone != nil })
		switch {
		case hasClosed:
			return nil
		case waitErr != nil:
			return cmp.Or(err, waitErr)
		case err == nil:
			err = t.page.Close(ctx)
		}
	}
	return cmp.Or(err, error(driver.ErrBrowserStuck))
}

// AskToClose lets the page's beforeunload handlers decide whether the tab closes. It does not wait.
func (t *Tab) AskToClose() { t.page.AskToClose() }

// onClosedLocked handles a page that has closed, or that the user has taken back.
func (t *Tab) onClosedLocked() {
	c := t.context
	why := api.Errorf(api.BackendUnavailable,
		"Browser tab '%s' is unavailable: it has closed. browser.tabs.list() shows the open ones", t.ID)
	how := "closed itself"
	if c.Kind.HasUserTabs() && !t.isClosing {
		why = api.Errorf(api.BackendUnavailable, "Browser tab '%s' is unavailable: it has closed, "+
			"or the user took it back. browser.tabs.list() shows the open ones", t.ID)
		why.Uncertain = true
		how = "has closed, or the user took it back"
	}
	isKnownToAgent := t.opener == nil || t.isAnnounced
	if !t.isClosing && isKnownToAgent {
		c.addTabLostNoticeLocked(t.ID, noticef("Tab %s %s.", t.ID, how))
	}
	t.removeLocked(why)
}

// onCrashedLocked handles the death of the main frame's process.
func (t *Tab) onCrashedLocked() {
	if !t.isCrashed && !t.isBeingKilled {
		crash := noticef("Tab %s crashed at %s. goto() or reload() brings it back.", t.ID, shortURL(t.main.url))
		t.context.addNoticeLocked(crash.while(func() bool { return t.isCrashed && t.gone == nil }))
	}
	t.isCrashed = true
	t.dialog = nil
	t.dropContextsLocked(nil)
	t.removeWorkersLocked(nil)
	t.failRequestsLocked(nil, "the page crashed")
	if !t.isBeingKilled {
		t.emitLocked("crash", nil)
	}
}

// removeLocked takes the tab out of its context. Every later use of the tab fails with why.
func (t *Tab) removeLocked(why error) {
	c := t.context
	if t.gone != nil {
		return
	}
	t.gone = why
	c.tabs = slices.DeleteFunc(c.tabs, func(other *Tab) bool { return other == t })
	t.dialog = nil
	t.removeFrameLocked(t.main)
	t.removeWorkersLocked(nil)
	c.removeHandlersLocked(func(h *handler) bool { return h.tab == t })
	c.endInvocationsLocked(func(in *invocation) bool { return in.tab == t }, "its tab closed")
	t.emitLocked("close", nil)
	if c.selected == t {
		c.selected = nil
		if t.opener != nil && t.opener.gone == nil {
			c.selected = t.opener
		}
	}
	t.opener = nil // otherwise a chain of popups would keep all its tabs in memory
}
