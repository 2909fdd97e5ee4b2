package jsapi

import (
	"cmp"
	"sync"

	"wheelhouse/internal/api"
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
	// browser is that of the last command.
	browser *browser.Context
	// failed is the last command that the state of its page made fail.
	failed *failedCommand
}

type failedCommand struct {
	tab     *browser.Tab
	message string
}

func (t *trail) note(reach reach, c *browser.Context, tab *browser.Tab, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.reached, t.browser = true, cmp.Or(c, t.browser)
	if err == nil && tab != nil {
		t.tab, t.changed = tab, t.changed || reach >= toPage
	}
	isActionError := reach == toInput && api.HasCode(err, api.ExecutionError)
	if tab != nil && (isActionError || api.HasCode(err, api.Timeout) || api.HasCode(err, api.RefNotFound)) {
		t.failed = &failedCommand{tab, api.AsError(err, api.CommandFailed).Message}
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
	c := cmp.Or(t.browser, b.Browsers.Shown())
	surface := map[string]any{"kind": "browserUse", "backend": c.Type(), "browserId": c.ID}
	use := map[string]any{}
	meta := map[string]any{
		"zcode/nodeReplBrowserUse": true,
		"zcode/browserUse":         true,
		"browser_use":              use,
		"zcode/toolSurface":        surface,
	}
	if t.tab != nil {
		url := t.tab.Info().URL
		use["url"] = url[:min(len(url), 2000)]
		meta["zcode/browserTurnScreenshot"] = map[string]any{
			"browserId":         t.tab.Context().ID,
			"browserGeneration": t.tab.Context().Generation(),
			"tabId":             t.tab.ID,
		}
	}
	if t.changed || t.finalized {
		ids := []string{}
		for _, tab := range c.Tabs(false) {
			ids = append(ids, tab.ID)
		}
		surface["openTabIds"] = ids
	}
	if t.finalized {
		surface["sessionEnded"] = true
	}
	return meta
}
