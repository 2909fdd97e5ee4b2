package cdpdriver

// In CDP, a setting is a command that affects only the session to which it is sent. This file keeps
// every target of a page in step with the page's driver.Settings: a change goes to all of them, and
// a new frame or worker gets the current settings before its first script runs.

import (
	"github.com/chromedp/cdproto/emulation"
	cdppage "github.com/chromedp/cdproto/page"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// sendSettings sends a target the commands that take it from one set of settings to another.
// A new target has the zero Settings. Workers come here too, but no setting concerns them yet.
// To add a setting, add its case here.
func (t *target) sendSettings(from, to driver.Settings) (sent []driver.Pending) {
	if to.Viewport != from.Viewport && t.targetType == pageTarget {
		sent = append(sent, t.sendViewport(to.Viewport))
	}
	if to.Media != from.Media && t.hasFrames() {
		sent = append(sent, t.sendMedia(to.Media))
	}
	if to.InterceptFileChoosers != from.InterceptFileChoosers && t.hasFrames() {
		params := cdppage.SetInterceptFileChooserDialogParams{Enabled: to.InterceptFileChoosers}
		sent = append(sent, send(t, cdppage.SetInterceptFileChooserDialog, params))
	}
	return sent
}

// Apply implements driver.Page. It returns the last command that it sent to the main frame. A
// cross-site frame is not waited for, because it runs its later commands after these in any case.
func (p *page) Apply(settings driver.Settings) driver.Pending {
	p.mu.Lock()
	defer p.mu.Unlock()
	previous := p.settings
	p.settings = settings
	for _, child := range p.children {
		forgetAll(child.sendSettings(previous, settings))
	}
	sent := p.sendSettings(previous, settings)
	if len(sent) == 0 {
		return driver.Answered(p, struct{}{}, nil)
	}
	last := len(sent) - 1
	forgetAll(sent[:last])
	return sent[last]
}

// applySettingsTo gives a new target the current settings, and includes it in later changes.
func (p *page) applySettingsTo(t *target) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if t != p.target {
		p.children[t.session] = t
	}
	forgetAll(t.sendSettings(driver.Settings{}, p.settings))
}

func forgetAll(commands []driver.Pending) {
	for _, command := range commands {
		command.Forget()
	}
}

func (t *target) sendViewport(size driver.Size) driver.Pending {
	if size == (driver.Size{}) {
		return send(t, emulation.ClearDeviceMetricsOverride, cdp.None{})
	}
	return send(t, emulation.SetDeviceMetricsOverride, emulation.SetDeviceMetricsOverrideParams{
		Width:             size.Width,
		Height:            size.Height,
		ScreenWidth:       size.Width,
		ScreenHeight:      size.Height,
		DeviceScaleFactor: 1,
	})
}

func (t *target) sendMedia(media driver.Media) driver.Pending {
	return send(t, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media.Type,
		Features: []*emulation.MediaFeature{
			{Name: "prefers-color-scheme", Value: media.ColorScheme},
			{Name: "prefers-reduced-motion", Value: media.ReducedMotion},
			{Name: "forced-colors", Value: media.ForcedColors},
			{Name: "prefers-contrast", Value: media.Contrast},
		},
	})
}

func (p *page) followsWindow() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.settings.Viewport == (driver.Size{})
}

// measureWindow sends a Resized event, if the page has the size of its window.
func (p *page) measureWindow() {
	if !p.followsWindow() {
		return
	}
	cdp.Then(p.session, cdppage.GetLayoutMetrics, cdp.None{}, func(metrics cdppage.GetLayoutMetricsResult) {
		view := metrics.CSSLayoutViewport
		if view != nil && view.ClientWidth > 0 && p.followsWindow() {
			p.emit(driver.Resized{Size: driver.Size{Width: view.ClientWidth, Height: view.ClientHeight}})
		}
	})
}
