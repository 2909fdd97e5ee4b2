package cdpdriver

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/security"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

// In CDP, a setting is a command that affects only the session to which it is sent. This file keeps
// every target of a page in step with the page's driver.Settings: a change goes to all of them, and
// a new frame or worker gets the current settings before its first script runs.

// sendSettings sends a target the commands that take it from one set of settings to another.
// A new target has the zero Settings. To add a setting, add its case to one of the functions below.
func (t *target) sendSettings(from, to driver.Settings) []driver.Pending {
	sent := t.sendNetworkSettings(from, to)
	if t.hasFrames() {
		sent = append(sent, t.sendFrameSettings(from, to)...)
	}
	return append(sent, t.sendScripts(to.Scripts)...)
}

func (t *target) sendFrameSettings(from, to driver.Settings) (sent []driver.Pending) {
	if (to.Viewport != from.Viewport || to.Device != from.Device) && t.targetType == pageTarget {
		sent = append(sent, t.sendViewport(to.Viewport, to.Device))
	}
	if to.HasTouch != from.HasTouch {
		params := emulation.SetTouchEmulationEnabledParams{Enabled: to.HasTouch}
		sent = append(sent, send(t, emulation.SetTouchEmulationEnabled, params))
	}
	if to.Media != from.Media {
		sent = append(sent, t.sendMedia(to.Media))
	}
	if to.Locale != from.Locale {
		sent = append(sent, send(t, emulation.SetLocaleOverride, emulation.SetLocaleOverrideParams{Locale: to.Locale}))
	}
	if to.TimezoneID != from.TimezoneID {
		params := emulation.SetTimezoneOverrideParams{TimezoneID: to.TimezoneID}
		sent = append(sent, send(t, emulation.SetTimezoneOverride, params))
	}
	if !reflect.DeepEqual(to.Geolocation, from.Geolocation) {
		sent = append(sent, t.sendGeolocation(to.Geolocation))
	}
	if to.CPUSlowdown != from.CPUSlowdown {
		params := emulation.SetCPUThrottlingRateParams{Rate: max(to.CPUSlowdown, 1)}
		sent = append(sent, send(t, emulation.SetCPUThrottlingRate, params))
	}
	if to.DisableJavaScript != from.DisableJavaScript {
		params := emulation.SetScriptExecutionDisabledParams{Value: to.DisableJavaScript}
		sent = append(sent, send(t, emulation.SetScriptExecutionDisabled, params))
	}
	if to.BypassCSP != from.BypassCSP {
		sent = append(sent, send(t, cdppage.SetBypassCSP, cdppage.SetBypassCSPParams{Enabled: to.BypassCSP}))
	}
	if to.IgnoreHTTPSErrors != from.IgnoreHTTPSErrors {
		params := security.SetIgnoreCertificateErrorsParams{Ignore: to.IgnoreHTTPSErrors}
		sent = append(sent, send(t, security.SetIgnoreCertificateErrors, params))
	}
	if to.InterceptFileChoosers != from.InterceptFileChoosers {
		params := cdppage.SetInterceptFileChooserDialogParams{Enabled: to.InterceptFileChoosers}
		sent = append(sent, send(t, cdppage.SetInterceptFileChooserDialog, params))
	}
	return sent
}

func (t *target) sendNetworkSettings(from, to driver.Settings) (sent []driver.Pending) {
	if to.UserAgent != from.UserAgent || to.Locale != from.Locale {
		sent = append(sent, send(t, emulation.SetUserAgentOverride, emulation.SetUserAgentOverrideParams{
			UserAgent:         to.UserAgent,
			AcceptLanguage:    to.Locale,
			UserAgentMetadata: clientHintsOf(to.UserAgent),
		}))
	}
	if !maps.Equal(to.ExtraHeaders, from.ExtraHeaders) {
		headers := network.Headers{}
		for name, value := range to.ExtraHeaders {
			headers[name] = value
		}
		sent = append(sent, send(t, network.SetExtraHTTPHeaders, network.SetExtraHTTPHeadersParams{Headers: headers}))
	}
	// A dedicated worker's requests are slowed and intercepted by the session of its frame.
	if t.targetType == workerTarget {
		return sent
	}
	if to.Network != from.Network {
		sent = append(sent, t.sendNetworkConditions(to.Network))
	}
	if to.InterceptRequests != from.InterceptRequests {
		params := network.SetCacheDisabledParams{CacheDisabled: to.InterceptRequests}
		sent = append(sent, send(t, network.SetCacheDisabled, params))
	}
	if to.InterceptRequests != from.InterceptRequests || !slices.Equal(to.Logins, from.Logins) {
		sent = append(sent, reply[cdp.None]{t.interceptor.applySettings(to), t})
	}
	return sent
}

// Apply implements driver.Page. It is done when the main frame has the settings. A cross-site frame
// is not waited for, because it runs its later commands after these in any case.
func (p *page) Apply(settings driver.Settings) driver.Pending {
	p.mu.Lock()
	defer p.mu.Unlock()
	previous := p.settings
	p.settings = settings
	for _, child := range p.children {
		forgetAll(child.sendSettings(previous, settings))
	}
	return allOf(p, p.sendSettings(previous, settings))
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

// sentSettings are the commands of one change of settings. It implements driver.Pending.
type sentSettings struct {
	page     *page
	commands []driver.Pending
	done     chan struct{}
	stop     context.CancelFunc
}

func allOf(p *page, commands []driver.Pending) driver.Pending {
	if len(commands) == 0 {
		return driver.Answered(p, struct{}{}, nil)
	}
	waiting, stop := context.WithCancel(context.Background())
	all := &sentSettings{page: p, commands: commands, done: make(chan struct{}), stop: stop}
	task.Go(func() {
		for _, command := range commands {
			select {
			case <-command.Done():
			case <-waiting.Done():
				return
			}
		}
		close(all.done)
	})
	return all
}

func (s *sentSettings) Target() driver.Target { return s.page }

func (s *sentSettings) Done() <-chan struct{} { return s.done }

func (s *sentSettings) Forget() {
	s.stop()
	forgetAll(s.commands)
}

// Err ignores the refusal of a locale or a time zone that another page of the same process has set.
// Chromium keeps those two for a whole process.
func (s *sentSettings) Err() error {
	for _, command := range s.commands {
		if err := command.Err(); err != nil && !strings.Contains(err.Error(), "already in effect") {
			return err
		}
	}
	return nil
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
