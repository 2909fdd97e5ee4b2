package cdpdriver

import (
	"cmp"
	"slices"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/css"
	"github.com/chromedp/cdproto/debugger"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/profiler"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// maxCoveredBytes bounds the text of the scripts, or of the style sheets, that a page's coverage holds.
const maxCoveredBytes = 32 << 20

// A coverage collects the sources of one language while their use is measured. The page's mutex guards it.
type coverage struct {
	options driver.CoverageOptions
	sources []coveredSource
	bytes   int
}

type coveredSource struct{ id, url, text string }

// listenToSources reads each script and style sheet as it loads, since a navigation would discard it.
func (p *page) listenToSources() {
	s := p.session
	cdp.On(s, debugger.ScriptParsed, func(e *debugger.EventScriptParsed) {
		params := debugger.GetScriptSourceParams{ScriptID: e.ScriptID}
		cdp.Then(s, debugger.GetScriptSource, params, func(found debugger.GetScriptSourceResult) {
			p.addSource("js", coveredSource{string(e.ScriptID), e.URL, found.ScriptSource})
		})
	})
	cdp.On(s, css.StyleSheetAdded, func(e *css.EventStyleSheetAdded) {
		params := css.GetStyleSheetTextParams{StyleSheetID: e.Header.StyleSheetID}
		cdp.Then(s, css.GetStyleSheetText, params, func(found css.GetStyleSheetTextResult) {
			p.addSource("css", coveredSource{string(e.Header.StyleSheetID), e.Header.SourceURL, found.Text})
		})
	})
}

func (p *page) addSource(language string, source coveredSource) {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := p.coverage[language]
	if c == nil || source.url == "" && !c.options.ReportAnonymousScripts {
		return
	}
	c.bytes += len(source.text)
	if c.bytes <= maxCoveredBytes {
		c.sources = append(c.sources, source)
	}
}

// resetCoverage is called when the main frame's document has gone.
func (p *page) resetCoverage() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, c := range p.coverage {
		if c.options.ResetOnNavigation == nil || *c.options.ResetOnNavigation {
			*c = coverage{options: c.options}
		}
	}
}

// StartCoverage implements driver.Page.
func (p *page) StartCoverage(w driver.Waiter, options driver.CoverageOptions) error {
	p.mu.Lock()
	isRunning := p.coverage[options.Language] != nil
	if !isRunning {
		p.coverage[options.Language] = &coverage{options: options}
	}
	p.mu.Unlock()
	if isRunning {
		return api.Errorf(
			api.ExecutionError,
			"%s coverage is already enabled. Stop it first",
			strings.ToUpper(options.Language),
		)
	}
	if options.Language == "css" {
		cdp.Send(p.session, dom.Enable, dom.EnableParams{}).Forget()
		cdp.Send(p.session, css.Enable, cdp.None{}).Forget()
		return w.Wait(send(p.target, css.StartRuleUsageTracking, cdp.None{}))
	}
	cdp.Send(p.session, profiler.Enable, cdp.None{}).Forget()
	precise := profiler.StartPreciseCoverageParams{CallCount: new(true), Detailed: new(true)}
	cdp.Send(p.session, profiler.StartPreciseCoverage, precise).Forget()
	cdp.Send(p.session, debugger.Enable, debugger.EnableParams{}).Forget()
	return w.Wait(send(p.target, debugger.SetSkipAllPauses, debugger.SetSkipAllPausesParams{Skip: true}))
}

// StopCoverage implements driver.Page.
func (p *page) StopCoverage(w driver.Waiter, language string) ([]driver.CoverageEntry, error) {
	p.mu.Lock()
	c := p.coverage[language]
	p.mu.Unlock()
	if c == nil {
		return []driver.CoverageEntry{}, nil
	}
	measure := p.measureScripts
	if language == "css" {
		measure = p.measureStyleSheets
	}
	entryOf, err := measure(w)

	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.coverage, language)
	if err != nil {
		return nil, err
	}
	if c.bytes > maxCoveredBytes {
		return nil, api.Errorf(api.OutputLimit,
			"the page loaded over %d MiB of code, which is the limit for coverage. Measure fewer pages at a time",
			maxCoveredBytes>>20)
	}
	entries := []driver.CoverageEntry{}
	for _, source := range c.sources {
		if entry, isMeasured := entryOf(source); isMeasured {
			entries = append(entries, entry)
		}
	}
	return entries, nil
}

// AbandonCoverage implements driver.Page.
func (p *page) AbandonCoverage() bool {
	p.mu.Lock()
	running := p.coverage
	p.coverage = map[string]*coverage{}
	p.mu.Unlock()
	for language := range running {
		p.disableCoverage(language)
	}
	return len(running) > 0
}

func (p *page) disableCoverage(language string) {
	if language == "css" {
		cdp.Send(p.session, css.Disable, cdp.None{}).Forget()
		cdp.Send(p.session, dom.Disable, cdp.None{}).Forget()
		return
	}
	cdp.Send(p.session, profiler.StopPreciseCoverage, cdp.None{}).Forget()
	cdp.Send(p.session, debugger.Disable, cdp.None{}).Forget()
}

// An entryFunc returns the coverage of one source, if there is any.
type entryFunc func(coveredSource) (entry driver.CoverageEntry, isMeasured bool)

// takePreciseCoverage leaves each script's functions as JSON.
var takePreciseCoverage = protocol.Command[cdp.None, struct {
	Result []driver.CoverageEntry `json:"result"`
}]{Method: profiler.TakePreciseCoverage.Method}

func (p *page) measureScripts(w driver.Waiter) (entryFunc, error) {
	taken, err := call(w, p.target, takePreciseCoverage, cdp.None{})
	p.disableCoverage("js")
	byID := map[string]driver.CoverageEntry{}
	for _, entry := range taken.Result {
		byID[entry.ScriptID] = entry
	}
	return func(source coveredSource) (driver.CoverageEntry, bool) {
		entry, isMeasured := byID[source.id]
		entry.Source = &source.text
		return entry, isMeasured && entry.URL == source.url
	}, err
}

func (p *page) measureStyleSheets(w driver.Waiter) (entryFunc, error) {
	stopped, err := call(w, p.target, css.StopRuleUsageTracking, cdp.None{})
	p.disableCoverage("css")
	slices.SortFunc(
		stopped.RuleUsage,
		func(a, b *css.RuleUsage) int { return cmp.Compare(a.StartOffset, b.StartOffset) },
	)
	return func(source coveredSource) (driver.CoverageEntry, bool) {
		used := []driver.TextRange{}
		for _, rule := range stopped.RuleUsage {
			if string(rule.StyleSheetID) != source.id || !rule.Used {
				continue
			}
			start, end := int(rule.StartOffset), int(rule.EndOffset)
			if last := len(used) - 1; last >= 0 && start <= used[last].End {
				used[last].End = max(used[last].End, end)
			} else {
				used = append(used, driver.TextRange{Start: start, End: end})
			}
		}
		return driver.CoverageEntry{URL: source.url, Text: &source.text, Ranges: used}, true
	}, err
}
