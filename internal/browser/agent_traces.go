package browser

import (
	"strings"

	"wheelhouse/internal/browser/driver"
)

// agentTraces records what an agent has left in a tab's page. Script that is in a page cannot be taken
// out again, and a mocked page has the real address, so a person who takes over is warned of both. A
// reload during the takeover gives a page with neither.
type agentTraces struct {
	hasScript, isMocked bool
	// anyHadScript and anyWasMocked are about the tab's earlier documents. One of those can return from the
	// back/forward cache, with all that was in it.
	anyHadScript, anyWasMocked bool
	// scriptsApply is set while new documents get startup scripts.
	scriptsApply bool
	// mockedLoader is that of the last navigation of the main frame that a route answered.
	mockedLoader driver.LoaderID
	// openerOrigin is set in a new popup whose opener has a script, which can reach a page of its own origin.
	openerOrigin string
}

func (a *agentTraces) noteSettings(settings driver.Settings) {
	a.scriptsApply = len(settings.Scripts) > 0
	// A script that was added just now may be in the document already, or in a frame that loads later.
	a.hasScript = a.hasScript || a.scriptsApply
}

// inheritLocked is called for a new popup.
func (a *agentTraces) inheritLocked(opener *Tab) {
	if opener != nil && opener.traces.hasScript {
		a.hasScript = true
		a.openerOrigin = driver.OriginOf(opener.main.url)
	}
}

func (a *agentTraces) noteNewDocument(e driver.NavigationCommitted) {
	loader, url := e.Frame.Loader, e.Frame.URL
	origin := driver.OriginOf(url)
	isInReachOfOpener := a.openerOrigin != "" && (origin == "" || origin == a.openerOrigin)
	if origin != "" {
		a.openerOrigin = ""
	}
	a.anyHadScript = a.anyHadScript || a.hasScript
	a.anyWasMocked = a.anyWasMocked || a.isMocked
	a.hasScript = a.scriptsApply || isInReachOfOpener || strings.HasPrefix(url, "data:")
	a.isMocked = a.mockedLoader == loader && loader != ""
	if e.IsRestored {
		a.hasScript = a.hasScript || a.anyHadScript
		a.isMocked = a.anyWasMocked
	}
}

// noteMockedLocked records that a route has answered or changed a request.
func (t *Tab) noteMockedLocked(r *Request) {
	if t.isMainDocumentLocked(r) {
		t.traces.mockedLoader = r.loader
	} else {
		t.traces.isMocked = true
	}
}
