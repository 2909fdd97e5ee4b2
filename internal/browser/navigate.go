package browser

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// A Navigation says how long to wait for a new page, and for what.
type Navigation struct {
	// WaitUntil is commit, domcontentloaded, load or networkidle. Empty is load.
	WaitUntil string  `json:"waitUntil"`
	Timeout   Timeout `json:"timeout"`
	// Frame is the frame to wait for. Empty is the main frame.
	Frame string `json:"frame"`
	// Lenient has WaitForLoad settle for a usable page, as a navigation does.
	Lenient bool `json:"lenient"`
	// byAddress is set if where it leads does not depend on the tab's history.
	byAddress bool
}

// A prospect is what a navigation that has started will bring.
type prospect int

const (
	nothingComes   prospect = iota
	addressChanges          // within the document, or not
	documentComes
)

// stuckAfter is how long a page that is being left may take to answer before it is ended.
const stuckAfter = 1500 * time.Millisecond

// Goto opens an address. It returns the response, or nil if there was none.
func (t *Tab) Goto(ctx context.Context, address string, n Navigation) (*Request, error) {
	address, err := Address(address, t.Info().URL)
	if err != nil {
		return nil, err
	}
	if err := t.context.checkAddress(ctx, address); err != nil {
		return nil, err
	}
	address, done := offerLogin(t.session, address)
	defer done()
	n.byAddress = true
	return t.navigate(ctx, n, address, func(ctx context.Context, f *frame) (prospect, error) {
		s := locked(t.context, func() *cdp.Session { return f.session })
		reply := cdp.Send(s, page.Navigate, page.NavigateParams{URL: address, FrameID: f.id})
		result, err := await(ctx, t, reply)
		switch {
		case err != nil || result.LoaderID == "":
			return addressChanges, err
		case result.IsDownload:
			t.awaitDownloads(ctx, true)
			return nothingComes, nil
		case result.ErrorText == "net::ERR_ABORTED":
			return nothingComes, t.aborted(address, result)
		case result.ErrorText != "": // the error page follows, and would interrupt the next navigation
			t.context.update(func() { f.failure = result.ErrorText })
		}
		return documentComes, nil
	})
}

// aborted explains a navigation that ended with neither a page nor an error page.
func (t *Tab) aborted(address string, result page.NavigateResult) error {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	why := "the page cancelled it, or began another navigation"
	if r := t.network.byID(string(result.LoaderID)); r != nil && r.Response != nil {
		why = "the server answered " + r.Response.String() + ", with no page to show"
	}
	return api.Errorf(
		api.ExecutionError,
		"did not open %s: %s. The tab is at %s",
		clip(address, 300),
		why,
		clip(t.destination(), 300),
	)
}

// Reload loads the tab's page again.
func (t *Tab) Reload(ctx context.Context, n Navigation) (*Request, error) {
	return t.navigate(ctx, n, t.Info().URL, func(ctx context.Context, _ *frame) (prospect, error) {
		_, err := await(ctx, t, cdp.Send(t.session, page.Reload, page.ReloadParams{}))
		return documentComes, err
	})
}

// Go moves through the tab's history: -1 is back, and 1 is forward.
func (t *Tab) Go(ctx context.Context, delta int, n Navigation) (*Request, error) {
	return t.navigate(ctx, n, "the page in the history", func(ctx context.Context, _ *frame) (prospect, error) {
		history, err := await(ctx, t, cdp.Send(t.session, page.GetNavigationHistory, cdp.None{}))
		if err != nil {
			return nothingComes, err
		}
		index := int(history.CurrentIndex) + delta
		if index < 0 || index >= len(history.Entries) {
			t.context.notify(
				"Tab %s has no page to go %s to, and stayed where it was.",
				t.ID,
				map[bool]string{true: "back", false: "forward"}[delta < 0],
			)
			return nothingComes, nil
		}
		_, err = await(
			ctx,
			t,
			cdp.Send(
				t.session,
				page.NavigateToHistoryEntry,
				page.NavigateToHistoryEntryParams{EntryID: history.Entries[index].ID},
			),
		)
		return addressChanges, err
	})
}

// navigate leaves the page by start, and waits for what comes.
func (t *Tab) navigate(
	ctx context.Context,
	n Navigation,
	address string,
	start func(context.Context, *frame) (prospect, error),
) (*Request, error) {
	c := t.context
	f, err := t.frame(n.Frame)
	if err == nil {
		err = checkLoadState(n.WaitUntil)
	}
	if err == nil && f == t.main {
		err = t.freeToLeave(ctx, n.byAddress)
	} else if err == nil {
		err = t.ready(ctx)
	}
	if err != nil {
		return nil, err
	}
	limit := limitOf(n.Timeout, waitTimeout)
	deadline := time.Now().Add(limit)
	var before, asked int
	var left protocol.LoaderID
	var crashed bool
	c.update(func() {
		before, asked, left, crashed = t.moves, f.asked, f.document.loader, t.crashed
		f.failure, t.crashed, t.acted = "", false, time.Now()
	})

	outcome, err := start(withPatience(ctx, limit), f)
	coming, newDocument := outcome != nothingComes, outcome == documentComes
	if crashed && (!coming || err != nil) {
		c.update(func() { t.crashed = t.crashed || f.document.loader == left })
	}
	arrived := false
	if coming && err == nil {
		arrived, err = c.until(ctx, time.Until(deadline), func() bool {
			if f.document.loader != left || t.blocked(false) != nil {
				return true
			}
			// With no new document, it stayed within the old one, moved only a frame inside, or was given up.
			return f.pending == nil && f.failure == "" && (f.asked != asked || !newDocument && t.moves != before)
		})
	}
	if err == nil {
		err = locked(c, func() error { return t.blocked(false) })
	}
	switch {
	case api.HasCode(err, api.DialogOpen):
		return nil, nil // a notice names it
	case ctx.Err() != nil:
		cdp.Send(t.session, page.StopLoading, cdp.None{}).Forget()
		return nil, uncertain(err)
	case api.HasCode(err, api.Timeout) || api.HasCode(err, api.RendererUnreachable) && !locked(c, func() bool { return t.crashed }) || coming && !arrived && err == nil:
		cdp.Send(t.session, page.StopLoading, cdp.None{}).Forget() // or it would hold back every later command
		return nil, uncertain(
			api.Errorf(api.Timeout, "could not open %s: no answer came within %s, so loading was stopped. "+
				"Check the address, or pass a longer timeout", clip(address, 300), seconds(limit)),
		)
	case err != nil || !coming:
		return nil, err
	}

	if err := locked(c, func() error { return t.loadFailure(f) }); err != nil {
		return nil, err
	}
	if locked(c, func() bool { return f.document.loader == left }) {
		t.awaitView(ctx, f, before, left)
		return nil, nil // the same document
	}
	if err := t.awaitUsable(ctx, f, n, time.Until(deadline)); err != nil {
		return nil, err
	}
	return locked(c, func() *Request { return t.network.byID(string(f.document.loader)).copy() }), nil
}

// freeToLeave makes sure that nothing in the old page can hold up a navigation.
// The process of a page that is stuck is ended, which keeps the tab and its history.
func (t *Tab) freeToLeave(ctx context.Context, byAddress bool) error {
	c := t.context
	if locked(c, func() bool { return t.crashed && t.gone == nil }) {
		return nil
	}
	if locked(c, func() bool { return t.main.pending != nil && t.dialog == nil }) {
		_, err := call(ctx, t, t.session, page.StopLoading, cdp.None{})
		if err != nil && !api.HasCode(err, api.ExecutionError) {
			return err
		}
	}
	if err := t.ready(ctx); err != nil {
		return err
	}
	err := t.ping(withPatience(ctx, stuckAfter), t.session)
	if api.HasCode(err, api.RendererUnreachable) { // the page is at fault only if the browser answers
		if _, err := ask(ctx, t.browser, cdpbrowser.GetVersion, cdp.None{}); err != nil {
			return err
		}
	}
	if errors.Is(err, errNavigated) {
		return nil
	}
	// A dialog in another tab can block the process that they share, which is then not ours to end.
	if !api.HasCode(err, api.RendererUnreachable) || locked(c, c.tabInDialog) != nil {
		return err
	}
	if t.killFrozenRenderers(ctx) {
		return nil
	}
	if c.Kind == Extension { // which may end no script. A blank page has another process
		if !byAddress {
			return api.Errorf(
				api.RendererUnreachable,
				"the page is not responding, and the extension cannot stop it. Leave with goto() or tab.close()",
			)
		}
		if _, err := await(ctx, t, cdp.Send(t.session, page.Navigate, page.NavigateParams{URL: blank})); err != nil {
			return err
		}
		_, err := c.until(
			ctx,
			pagePatience,
			func() bool { return t.main.url == blank && t.main.pending == nil || t.gone != nil },
		)
		return err
	}
	if c.Kind != Headless { // its process may have tabs of the person's too, so only the script is ended
		cdp.Send(t.session, runtime.TerminateExecution, cdp.None{}).Forget()
		return t.ping(withPatience(ctx, stuckAfter), t.session)
	}
	c.update(func() { t.ending = true })
	cdp.Send(t.session, page.Crash, cdp.None{}).Forget()
	ended, waitErr := c.until(ctx, pagePatience, func() bool { return t.crashed || t.gone != nil })
	c.update(func() { t.ending = false })
	if waitErr != nil || ended {
		return cmp.Or(waitErr, locked(c, func() error { return t.gone }))
	}
	return t.ping(ctx, t.session) // which finds out why
}

// ping waits until the page has dealt with all that was sent before.
func (t *Tab) ping(ctx context.Context, s *cdp.Session) error {
	_, err := await(ctx, t, cdp.Send(s, runtime.Evaluate, runtime.EvaluateParams{Expression: "0"}))
	if api.HasCode(err, api.CommandFailed) {
		return nil // a refusal is an answer too
	}
	return err
}

var loadFailures = map[string]string{
	"CONNECTION_REFUSED":       "the connection was refused. Check the port, and that the server is running",
	"NAME_NOT_RESOLVED":        "no such host was found. Check its spelling",
	"INTERNET_DISCONNECTED":    "this machine is offline",
	"SSL_PROTOCOL_ERROR":       "the server does not speak HTTPS there. Try http://",
	"EMPTY_RESPONSE":           "the server closed the connection without an answer",
	"TOO_MANY_REDIRECTS":       "it redirects in a loop",
	"UNSAFE_PORT":              "browsers refuse that port. Serve it on another",
	"UNSAFE_REDIRECT":          "it redirects to an address that is not on the web",
	"INVALID_AUTH_CREDENTIALS": "it asks for a user name and password. Give them as https://user:password@host/",
}

// loadFailure returns why a frame shows Chromium's error page, if it does.
// The page that stands in for an HTTP error with no body is no failure: there was a response.
func (t *Tab) loadFailure(f *frame) error {
	r := t.network.byID(string(f.document.loader))
	if r != nil && r.Response != nil && r.Response.Status == 407 && t.proxy != nil { // no site's gets through
		return errUngreeted
	}
	if !f.document.errorPage || f.failure == "net::ERR_HTTP_RESPONSE_CODE_FAILURE" {
		return nil
	}
	failure, cause := t.explain(f.url, f.failure)
	why, known := loadFailures[strings.TrimPrefix(failure, "net::ERR_")]
	switch {
	case cause.Blocked:
		return api.Errorf(api.NavigationBlocked, "did not open %s: %s", clip(f.url, 300), cause.Reason)
	case cause.Reason != "":
		why = cause.Reason
	case strings.Contains(failure, "_CERT_"):
		why = "its certificate is not trusted. If a private CA signed it, the user can name that with --ca"
	case !known:
		why = "the page failed to load"
	}
	if failure != "" {
		why += " (" + failure + ")"
	}
	return api.Errorf(api.ExecutionError, "could not open %s: %s", clip(f.url, 300), why)
}

// SetContent replaces a frame's document with one parsed from html, and waits for it to load.
func (t *Tab) SetContent(ctx context.Context, frame, html string) error {
	f, err := t.frame(frame)
	if err != nil {
		return err
	}
	s := locked(t.context, func() *cdp.Session { t.filled = true; return f.session })
	if err := t.ready(ctx); err != nil {
		return err
	}
	_, err = await(
		ctx,
		t,
		cdp.Send(s, page.SetDocumentContent, page.SetDocumentContentParams{FrameID: f.id, HTML: html}),
	)
	if err == nil {
		err = t.inFrame(
			ctx,
			Query{Frame: frame},
			"load",
			func(ctx context.Context, r *realm) error { return r.run(ctx, "loaded", nil, nil) },
		)
	}
	if api.HasCode(err, api.DialogOpen) {
		return nil // a notice names it
	}
	return err
}
