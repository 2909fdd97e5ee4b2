package browser

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// NavigateOptions say how long to wait for a new page, and for what.
type NavigateOptions struct {
	// WaitUntil is commit, domcontentloaded, load or networkidle. Empty is load.
	WaitUntil string  `json:"waitUntil"`
	Timeout   Timeout `json:"timeout"`
	// Frame is the id of the frame. Empty is the main frame.
	Frame string `json:"frame"`
	// Referer is sent with a Goto.
	Referer string `json:"referer"`
	// Lenient has WaitForLoad accept a page that is usable but not loaded, as a navigation does.
	Lenient bool `json:"lenient"`
	// Patience, if set, is after how long the call returns with no error, and leaves the page loading.
	Patience time.Duration `json:"-"`
}

// A navigationStart is what the browser's answer says about a navigation that it has been asked for.
type navigationStart int

const (
	// noPageComes is for a download, a response with no content, and an empty history.
	noPageComes navigationStart = iota
	// urlMayChange is for a navigation that may stay within the document.
	urlMayChange
	newDocumentComes
)

// A navigationRequest is one call of Goto, Reload or MoveInHistory.
type navigationRequest struct {
	NavigateOptions
	// destination is how an error names where it goes.
	destination string
	// needsHistory is set if leaving for a blank page first would change where it goes.
	needsHistory bool
	// start asks the browser to navigate.
	start func(Call, *frame) (navigationStart, error)
}

type writeDocumentParams struct {
	HTML string `json:"html"`
}

var opWriteDocument = injected.NewOp[writeDocumentParams, injected.None]("writeDocument")

// Goto opens a URL. It returns the page's request, or nil if there was none.
func (t *Tab) Goto(call Call, address string, options NavigateOptions) (*Request, error) {
	address, err := t.destinationOf(call, address)
	if err != nil {
		return nil, err
	}
	if err := t.context.checkURL(call.Actor, address); err != nil {
		return nil, err
	}
	// A Referer among the extra headers is not sent with a navigation, so it is passed by itself.
	extraHeaders := locked(t.context, t.driverSettingsLocked).ExtraHeaders
	referer := cmp.Or(options.Referer, extraHeaders["referer"])
	if referer != "" && t.context.options.Managed {
		return nil, api.Errorf(api.CapabilityUnsupported, "the managed policy has no referer. Leave it out")
	}
	address, withdrawLogin := t.offerLogin(address)
	defer withdrawLogin()
	return t.navigate(call, navigationRequest{
		NavigateOptions: options,
		destination:     address,
		start:           func(call Call, f *frame) (navigationStart, error) { return t.startGoto(call, f, address, referer) },
	})
}

// destinationOf returns the whole URL that Goto opens for a text.
func (t *Tab) destinationOf(call Call, text string) (string, error) {
	// A data URL holds a page of the agent's own making, which can have script.
	if strings.HasPrefix(text, "data:") && !t.context.options.Managed && call.Actor == api.ByAgent {
		return text, nil
	}
	info := t.Info()
	return NormalizeURL(resolveAgainstBase(text, info.BaseURL), info.URL)
}

// WholeURL returns the URL that Goto would open for a text, or the text if there is none.
func (t *Tab) WholeURL(call Call, text string) string {
	address, _ := t.destinationOf(call, text)
	return cmp.Or(address, text)
}

func (t *Tab) startGoto(call Call, f *frame, address, referer string) (navigationStart, error) {
	target, id := t.targetOf(f), locked(t.context, func() driver.FrameID { return f.id })
	result, err := driver.Await(t.waiter(call), target.Navigate(id, address, referer))
	switch {
	case err != nil || result.Loader == "":
		return urlMayChange, err
	case result.IsDownload:
		t.awaitNewDownloads(call, true)
		return noPageComes, nil
	case result.IsAborted:
		return noPageComes, t.abortedError(address, result.Loader)
	case result.ErrorCode != "": // the error page must be waited for, or it would interrupt the next navigation
		t.context.update(func() { f.errorCode = result.ErrorCode })
	}
	return newDocumentComes, nil
}

// abortedError explains a navigation that ended with neither a page nor an error page.
func (t *Tab) abortedError(address string, loader driver.LoaderID) error {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	why := "the page cancelled it, or began another navigation"
	if r := t.network.requestOfNavigation(loader); r != nil && r.Response != nil {
		why = "the server answered " + r.Response.String() + ", with no page to show"
	}
	return api.Errorf(api.ExecutionError, "did not open %s: %s (net::ERR_ABORTED). The tab is at %s",
		shortURL(address), why, shortURL(t.destinationLocked()))
}

// Reload loads the tab's page again.
func (t *Tab) Reload(call Call, options NavigateOptions) (*Request, error) {
	return t.navigate(call, navigationRequest{
		NavigateOptions: options,
		destination:     t.Info().URL,
		needsHistory:    true,
		start: func(call Call, _ *frame) (navigationStart, error) {
			return newDocumentComes, t.await(call, t.page.Reload())
		},
	})
}

// MoveInHistory goes back (-1) or forward (1).
func (t *Tab) MoveInHistory(call Call, delta int, options NavigateOptions) (*Request, error) {
	start := func(call Call, _ *frame) (navigationStart, error) {
		moved, err := t.page.MoveInHistory(t.waiter(call), delta)
		if moved {
			return urlMayChange, err
		}
		if err == nil {
			direction := "forward"
			if delta < 0 {
				direction = "back"
			}
			t.Notify(call, "Tab %s has no page to go %s to, and stayed where it was.", t.ID, direction)
		}
		return noPageComes, err
	}
	return t.navigate(call, navigationRequest{options, "the page in the history", true, start})
}

// navigate leaves the page, and waits for what comes.
func (t *Tab) navigate(call Call, request navigationRequest) (*Request, error) {
	c := t.context
	f, err := t.frameByID(request.Frame)
	if err != nil {
		return nil, err
	}
	if err := checkLoadState(request.WaitUntil); err != nil {
		return nil, err
	}
	if f == t.main {
		err = t.makeFreeToLeave(call, request.needsHistory)
	} else {
		err = t.ready(call)
	}
	if err != nil {
		return nil, err
	}
	limit := durationOr(request.Timeout, waitTimeout)
	deadline := time.Now().Add(limit)
	if request.Patience > 0 {
		patient, cancel := context.WithTimeoutCause(call, request.Patience, errOutOfPatience)
		defer cancel()
		call = call.WithContext(patient)
	}

	// Start the navigation. It brings a crashed page back, unless it brings no new document.
	c.mu.Lock()
	oldLoader, oldNavigations, oldURLChanges := f.document.loader, f.navigations, t.urlChanges
	wasCrashed, heldBefore := t.isCrashed, t.heldNavigation
	t.isCrashed = false
	f.errorCode = ""
	t.noteActionLocked(call.Actor, time.Now())
	f.askedNavigations++
	asked := f.askedNavigations
	c.mu.Unlock()
	started, err := request.start(call.withResponseTimeout(limit), f)
	if wasCrashed && (started == noPageComes || err != nil) {
		c.update(func() { t.isCrashed = t.isCrashed || f.document.loader == oldLoader })
	}

	// Wait for its commit.
	isOver := true
	if err == nil && started != noPageComes {
		isOver, err = c.waitUntil(call, time.Until(deadline), func() bool {
			if f.document.loader != oldLoader || t.isBlockedLocked() {
				return true
			}
			// With no new document, it stayed within the old one, moved only an iframe, or was given up.
			hasBegun := f.navigations != oldNavigations || started == urlMayChange && t.urlChanges != oldURLChanges
			return hasBegun && f.pending == nil && f.errorCode == ""
		})
	}
	if err == nil {
		err = locked(c, t.blockedLocked)
	}
	isSilent := api.HasCode(err, api.RendererUnreachable) && !locked(c, func() bool { return t.isCrashed })
	wasReplaced := func() bool { return locked(c, func() bool { return f.askedNavigations != asked }) }
	heldErr := t.heldNavigationError(heldBefore)
	switch {
	case wasReplaced():
		return nil, request.interrupted()
	case heldErr != nil: // loading is not stopped, so that a request which is held goes when it is approved
		return nil, heldErr
	case api.HasCode(err, api.DialogOpen):
		return nil, nil // a notice names the dialog
	case errors.Is(err, errOutOfPatience):
		return nil, nil
	case call.Err() != nil:
		t.page.StopLoading().Forget()
		return nil, uncertain(err)
	case api.HasCode(err, api.Timeout) || isSilent || err == nil && !isOver:
		t.page.StopLoading().Forget() // otherwise it would hold back every later command
		return nil, uncertain(api.Errorf(api.Timeout,
			"could not open %s: no answer came within %s, so loading was stopped. "+
				"Check the address, or pass a longer timeout", shortURL(request.destination), formatDuration(limit)))
	case err != nil || started == noPageComes:
		return nil, err
	}

	// Wait for the page that it brought.
	if err := locked(c, func() error { return t.loadFailureLocked(f) }); err != nil {
		return nil, err
	}
	if locked(c, func() bool { return f.document.loader == oldLoader }) {
		t.awaitSameDocumentView(call, f, oldLoader, oldURLChanges)
		c.update(func() { t.addStayedNoticeLocked(call, f, oldURLChanges) })
		return nil, nil
	}
	err = t.awaitUsable(call, f, request.NavigateOptions, time.Until(deadline))
	if wasReplaced() {
		return nil, request.interrupted()
	}
	if err != nil && !errors.Is(err, errOutOfPatience) {
		return nil, err
	}
	return t.DocumentRequest(request.Frame), nil
}

// addStayedNoticeLocked reports a navigation that was given up, unless a frame has moved by the time of
// the result.
func (t *Tab) addStayedNoticeLocked(call Call, f *frame, urlChangesBefore int) {
	stayed := noticef("Tab %s stayed at %s: the navigation brought no page.", t.ID, shortURL(f.url))
	hasNotMoved := func() bool { return t.gone == nil && t.urlChanges == urlChangesBefore }
	if hasNotMoved() {
		t.context.addCallNoticeLocked(call, stayed.while(hasNotMoved))
	}
}

func (r navigationRequest) interrupted() error {
	return api.Errorf(
		api.ExecutionError,
		"the navigation to %s is interrupted by another navigation",
		shortURL(r.destination),
	)
}

// SetContent replaces a frame's document with one parsed from html, and waits for it as Goto does.
func (t *Tab) SetContent(call Call, html string, options NavigateOptions) error {
	f, err := t.frameByID(options.Frame)
	if err != nil {
		return err
	}
	if err := checkLoadState(options.WaitUntil); err != nil {
		return err
	}
	t.context.update(func() {
		t.hasContent = true
		t.traces.hasScript, t.traces.isMocked = true, true
	})
	limit := durationOr(options.Timeout, waitTimeout)
	_, err = RunInFrame(call, t, options.Frame, "replace", opWriteDocument, writeDocumentParams{html})
	if api.HasCode(err, api.DialogOpen) {
		return nil // a notice names the dialog
	}
	if err != nil {
		return err
	}
	return t.awaitUsable(call, f, options, limit)
}

var errOutOfPatience = errors.New("the page is still loading")

// StopLoading stops the tab's navigation, and whatever its page is still loading.
func (t *Tab) StopLoading(call Call) error { return t.await(call, t.page.StopLoading()) }
