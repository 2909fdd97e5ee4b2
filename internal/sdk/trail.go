package sdk

import (
	"sync"

	"wheelhouse/internal/browser"
)

// A trail is what a cell did with the browser, from which ZCode's _meta keys are made.
type trail struct {
	mu        sync.Mutex
	reached   bool
	changed   bool
	finalized bool
	// tab is that of the last command that succeeded on one.
	tab *browser.Tab
}

func (t *trail) note(reach reach, tab *browser.Tab, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reached = true
	if err == nil && tab != nil {
		t.tab, t.changed = tab, t.changed || reach >= toPage
	}
}

func (t *trail) set(flag *bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	*flag = true
}

// meta is called once no command is running.
func (b *binding) meta() map[string]any {
	t := &b.trail
	if !t.reached {
		return nil
	}
	surface := map[string]any{"kind": "browserUse", "backend": backEndType, "browserId": b.BrowserID}
	use := map[string]any{}
	meta := map[string]any{"zcode/nodeReplBrowserUse": true, "zcode/browserUse": true, "browser_use": use, "zcode/toolSurface": surface}
	if t.tab != nil {
		url := t.tab.Info().URL
		use["url"] = url[:min(len(url), 2000)]
		meta["zcode/browserTurnScreenshot"] = map[string]any{"browserId": b.BrowserID, "browserGeneration": b.Browser.Generation(), "tabId": t.tab.ID}
	}
	if t.changed || t.finalized {
		ids := []string{}
		for _, tab := range b.Browser.Tabs(false) {
			ids = append(ids, tab.ID)
		}
		surface["openTabIds"] = ids
	}
	if t.finalized {
		surface["sessionEnded"] = true
	}
	return meta
}
