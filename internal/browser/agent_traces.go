package browser

import "wheelhouse/internal/browser/driver"

// agentTraces records what an agent has left in a tab's page. Script that is in a page cannot be taken
// out again, and a mocked page has the real address, so a person who takes over is warned of both. A
// reload during the takeover gives a page with neither.
type agentTraces struct {
	hasScript, isMocked bool
	// scriptsApply is set while new documents get startup scripts.
	scriptsApply bool
	// mockedLoader is that of the last navigation of the main frame that a route answered.
	mockedLoader driver.LoaderID
}

func (a *agentTraces) noteSettings(settings driver.Settings) {
	a.scriptsApply = len(settings.Scripts) > 0
	// A script that was added just now may be in the document already, or in a frame that loads later.
	a.hasScript = a.hasScript || a.scriptsApply
}

func (a *agentTraces) noteNewDocument(loader driver.LoaderID) {
	a.hasScript = a.scriptsApply
	a.isMocked = a.mockedLoader == loader && loader != ""
}

// noteMockedLocked records that a route has answered or changed a request.
func (t *Tab) noteMockedLocked(r *Request) {
	if t.isMainDocumentLocked(r) {
		t.traces.mockedLoader = r.loader
	} else {
		t.traces.isMocked = true
	}
}
