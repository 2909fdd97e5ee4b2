package browser

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/chromedp/cdproto/target"

	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

// Chromium puts every popup in front and raises its window, and has no switch against it. So we put back what it covered.

const (
	// frontAge is how old our knowledge of the tabs in front may be when a command is sent.
	frontAge = 200 * time.Millisecond
	// raiseTime is how long a popup may take to come to the front.
	raiseTime = time.Second
)

var onlyTabs = target.GetTargetsParams{Filter: target.Filter{{Type: "tab"}}}

func isInFront(tab *target.Info) bool {
	var data struct {
		TabActive bool `json:"tabActive"`
	}
	return json.Unmarshal(tab.EmbedderData, &data) == nil && data.TabActive
}

// noteFront asks which tabs are in front, ahead of a command that may open a popup. The extension does this itself.
func (b *Browser) noteFront() {
	if b.Kind != Window && b.Kind != Attached {
		return
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.frontAsked) < frontAge || b.uncovering > 0 {
		return
	}
	b.frontAsked = time.Now()
	cdp.Then(b.root, target.GetTargets, onlyTabs, func(got target.GetTargetsResult) {
		b.mu.Lock()
		defer b.mu.Unlock()
		if b.uncovering == 0 {
			b.front = slices.DeleteFunc(got.TargetInfos, func(tab *target.Info) bool { return !isInFront(tab) })
		}
	})
}

// uncover gives the person their tab and their focus back after a popup. If they were watching its opener, a new tab stays in front of that.
func (b *Browser) uncover(openerURL string) {
	b.mu.Lock()
	covered := slices.DeleteFunc(slices.Clone(b.front), func(tab *target.Info) bool { return tab.URL == openerURL })
	b.uncovering++
	b.mu.Unlock()
	began := time.Now()
	task.Go(func() {
		ctx, cancel := context.WithTimeout(context.Background(), raiseTime)
		defer cancel()
		for len(covered) > 0 && !b.bringBack(ctx, covered) && sleep(ctx, recheck) == nil {
			continue
		}
		b.mu.Lock()
		b.uncovering--
		b.mu.Unlock()
		if b.Refocus != nil {
			b.Refocus(began)
		}
	})
}

// bringBack reports whether one of the tabs had been covered.
func (b *Browser) bringBack(ctx context.Context, tabs []*target.Info) bool {
	now, _ := ask(ctx, b, target.GetTargets, onlyTabs) // with no answer, none is found
	for _, tab := range now.TargetInfos {
		if !isInFront(tab) &&
			slices.ContainsFunc(tabs, func(was *target.Info) bool { return was.TargetID == tab.TargetID }) {
			_, err := ask(ctx, b, target.ActivateTarget, target.ActivateTargetParams{TargetID: tab.TargetID})
			return err == nil
		}
	}
	return false
}
