package cdpdriver

// Chromium puts every popup in front and raises its window, and has no switch against that. This
// file remembers which tabs were in front, and puts them back after an agent's popup.

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"time"

	cdptarget "github.com/chromedp/cdproto/target"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

const (
	// frontTabsMaxAge is how old the list of tabs in front may be when a command is sent.
	frontTabsMaxAge = 200 * time.Millisecond
	// raiseTimeout is how long a popup may take to come to the front, and raisePollInterval is how
	// often that is checked.
	raiseTimeout      = time.Second
	raisePollInterval = 25 * time.Millisecond
)

// frontTabs is the tab in front of each window.
type frontTabs struct {
	// mu guards the fields below.
	mu      sync.Mutex
	tabs    []*cdptarget.Info
	askedAt time.Time
	// restoring counts the popups that are being put behind. Meanwhile tabs is not updated.
	restoring int
}

var onlyTabs = cdptarget.GetTargetsParams{Filter: cdptarget.Filter{{Type: "tab"}}}

func isInFront(tab *cdptarget.Info) bool {
	var data struct {
		TabActive bool `json:"tabActive"`
	}
	return json.Unmarshal(tab.EmbedderData, &data) == nil && data.TabActive
}

// BeforeCommand implements driver.Page. It asks which tabs are in front. Our extension keeps
// popups behind by itself.
func (p *page) BeforeCommand() {
	b := p.browser
	if b.options.Kind != driver.Window && b.options.Kind != driver.Attached {
		return
	}
	front := &b.frontTabs
	front.mu.Lock()
	defer front.mu.Unlock()
	if time.Since(front.askedAt) < frontTabsMaxAge || front.restoring > 0 {
		return
	}
	front.askedAt = time.Now()
	cdp.Then(b.root, cdptarget.GetTargets, onlyTabs, func(found cdptarget.GetTargetsResult) {
		front.mu.Lock()
		defer front.mu.Unlock()
		if front.restoring == 0 {
			front.tabs = slices.DeleteFunc(found.TargetInfos, func(tab *cdptarget.Info) bool { return !isInFront(tab) })
		}
	})
}

// restoreFrontTabs gives the user their tab and their focus back after a popup. If they were
// watching the popup's opener, the popup stays in front of it.
func (b *Browser) restoreFrontTabs(openerURL string) {
	front := &b.frontTabs
	front.mu.Lock()
	covered := slices.DeleteFunc(slices.Clone(front.tabs), func(tab *cdptarget.Info) bool {
		return tab.URL == openerURL
	})
	front.restoring++
	front.mu.Unlock()

	began := time.Now()
	task.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), raiseTimeout)
		defer cancel()
		for len(covered) > 0 && !b.activateIfCovered(ctx, covered) {
			if sleep(ctx, raisePollInterval) != nil {
				break
			}
		}
		front.mu.Lock()
		front.restoring--
		front.mu.Unlock()
		if b.options.RestoreFocus != nil {
			b.options.RestoreFocus(began)
		}
	})
}

// activateIfCovered activates the first of the tabs that is no longer in front, and reports whether
// there was one.
func (b *Browser) activateIfCovered(ctx context.Context, tabs []*cdptarget.Info) bool {
	now, _ := callBrowser(ctx, b, cdptarget.GetTargets, onlyTabs) // with no answer, no tab is found
	for _, tab := range now.TargetInfos {
		wasInFront := slices.ContainsFunc(tabs, func(was *cdptarget.Info) bool { return was.TargetID == tab.TargetID })
		if wasInFront && !isInFront(tab) {
			_, err := callBrowser(
				ctx,
				b,
				cdptarget.ActivateTarget,
				cdptarget.ActivateTargetParams{TargetID: tab.TargetID},
			)
			return err == nil
		}
	}
	return false
}
