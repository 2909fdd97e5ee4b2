package jsapi

import (
	"cmp"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/textutil"
)

// maxMetaURLBytes bounds the URL in a result's _meta.
const maxMetaURLBytes = 2000

// browserUsage is a hook that remembers what a cell did with the browser. ZCode's _meta keys are made
// from it, and so is the look that follows a failure.
type browserUsage struct {
	command.NopHook

	// mu guards the fields below while commands are running.
	mu sync.Mutex
	// wasUsed is set by any browser command, and lastBrowser is that of the last.
	wasUsed     bool
	lastBrowser *browser.Context
	// lastTab is that of the last command that succeeded on a tab.
	lastTab *browser.Tab
	// hasChanged is set if a page was changed or a tab opened, and wasFinalized by tabs.finalize().
	hasChanged, wasFinalized bool
	// lastPageFailure is the last command that the state of its page made fail.
	lastPageFailure *pageFailure
}

type pageFailure struct {
	tab     *browser.Tab
	message string
}

// AfterCommand implements command.Hook.
func (u *browserUsage) AfterCommand(r *command.Request, err error) {
	spec := r.Command.Spec()
	if spec.Scope != command.BrowserScope && spec.Scope != command.TabScope {
		return
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	u.wasUsed = true
	u.lastBrowser = cmp.Or(r.Browser, u.lastBrowser)

	if err != nil {
		actionFailed := spec.Effect == command.Input && api.HasCode(err, api.ExecutionError)
		if r.Tab != nil && (actionFailed || api.HasCode(err, api.Timeout) || api.HasCode(err, api.RefNotFound)) {
			u.lastPageFailure = &pageFailure{r.Tab, api.AsError(err, api.CommandFailed).Message}
		}
		return
	}
	u.lastTab = cmp.Or(r.Tab, u.lastTab)
	if spec.Scope == command.TabScope && spec.Effect != command.Read || r.Command == command.NewTab {
		u.hasChanged = true
	}
	if r.Command == command.FinalizeTabs {
		u.wasFinalized = true
	}
}

// meta returns the result's _meta, or nil if the cell used no browser. No command may be running.
func (u *browserUsage) meta(browsers *browser.Set) map[string]any {
	if !u.wasUsed {
		return nil
	}
	c := cmp.Or(u.lastBrowser, browsers.Shown())
	surface := map[string]any{"kind": "browserUse", "backend": c.Type(), "browserId": c.ID}
	use := map[string]any{}
	meta := map[string]any{
		"zcode/nodeReplBrowserUse": true,
		"zcode/browserUse":         true,
		"browser_use":              use,
		"zcode/toolSurface":        surface,
	}
	if tab := u.lastTab; tab != nil {
		use["url"] = textutil.Truncate(tab.Info().URL, maxMetaURLBytes)
		meta["zcode/browserTurnScreenshot"] = map[string]any{
			"browserId":         tab.Context().ID,
			"browserGeneration": tab.Context().Generation(),
			"tabId":             tab.ID,
		}
	}
	if u.hasChanged || u.wasFinalized {
		ids := []string{}
		for _, tab := range c.AgentTabs() {
			ids = append(ids, tab.ID)
		}
		surface["openTabIds"] = ids
	}
	if u.wasFinalized {
		surface["sessionEnded"] = true
	}
	return meta
}
