package tools

import (
	"cmp"
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/textutil"
)

// maxURLChars bounds a URL in a tool's result.
const maxURLChars = 8192

func urlOf(info browser.TabInfo) string { return textutil.Truncate(info.URL, maxURLChars) }

// Report describes a session's browser, and whether one can be had. c is nil for a session that is not
// open. noBrowser, if set, is why the browser may not be used. Report starts nothing.
func (t *Tools) Report(ctx context.Context, c *browser.Context, noBrowser error) api.BrowserReport {
	installation, notReady := t.options.Readiness(ctx)
	report := api.BrowserReport{
		BrowserState:      t.state(ctx, c, api.ByAgent),
		Enabled:           noBrowser == nil,
		Available:         true,
		Installation:      installation,
		SupportsRetention: true,
	}
	if err := cmp.Or(noBrowser, notReady); err != nil {
		report.Available = false
		report.Reason = err.Error()
	}
	return report
}

func (t *Tools) state(ctx context.Context, c *browser.Context, actor api.Actor) api.BrowserState {
	state := api.BrowserState{
		Generation:  t.options.Generation(),
		Profile:     "temporary",
		ProfileName: t.options.Profile,
		Tabs:        []api.Tab{},
		Downloads:   []api.Download{},
	}
	if t.options.Profile != "" {
		state.Profile = "persistent"
	}
	if c != nil {
		state.Open = c.IsOpen()
		state.Tabs = ListTabs(ctx, c, actor)
		state.Downloads = listDownloads(c).Downloads
	}
	return state
}

func (t *Tools) currentState(r *command.Request) api.BrowserState {
	return t.state(r.Ctx, r.Browsers.Shown(), r.Actor)
}

// tabsOf returns the tabs that an actor can reach, and the active one, which may be nil. A person can
// also reach the tabs that have been given to the user.
func tabsOf(c *browser.Context, actor api.Actor) (all []*browser.Tab, active *browser.Tab) {
	if actor == api.ByPerson {
		return c.AllTabs(), c.Shown()
	}
	return c.AgentTabs(), c.Selected()
}

// ListTabs describes the tabs that an actor can reach.
func ListTabs(ctx context.Context, c *browser.Context, actor api.Actor) []api.Tab {
	all, active := tabsOf(c, actor)
	listed := []api.Tab{}
	for _, tab := range all {
		info := tab.Describe(ctx)
		listed = append(listed, api.Tab{ID: info.ID, URL: urlOf(info), Title: info.Title, Active: tab == active})
	}
	return listed
}

// ActiveTab returns the tab that a request's actions go to.
func ActiveTab(r *command.Request) (*browser.Tab, error) {
	_, active := tabsOf(r.Browsers.Shown(), r.Actor)
	if active == nil {
		return nil, api.Errorf(api.Closed, "the browser has no tab open. Open one with %sopen", browserPrefix)
	}
	return active, nil
}

func tabByID(r *command.Request, id string) (*browser.Tab, error) {
	all, _ := tabsOf(r.Browsers.Shown(), r.Actor)
	for _, tab := range all {
		if tab.ID == id {
			return tab, nil
		}
	}
	return nil, api.Errorf(api.TabMissing, "there is no tab %.40q. %s lists those that are open", id, stateTool)
}

// An Ack says that an action was done.
type Ack struct {
	OK         bool   `json:"ok"`
	Generation uint64 `json:"generation"`
	// URL is that of the tab afterwards.
	URL string `json:"url"`
}

// OnActiveTab runs a command on the request's active tab, and acknowledges it.
func OnActiveTab[P, R any](t *Tools, r *command.Request, c *command.Typed[P, R], params P) (*Ack, error) {
	tab, err := ActiveTab(r)
	if err != nil {
		return nil, err
	}
	return onTab(t, r, tab, c, params)
}

func onTab[P, R any](t *Tools, r *command.Request, tab *browser.Tab, c *command.Typed[P, R], params P) (*Ack, error) {
	if _, err := c.RunWithin(r, command.OnTab(tab), params); err != nil {
		return nil, err
	}
	return t.ack(tab), nil
}

func (t *Tools) ack(tab *browser.Tab) *Ack {
	return &Ack{OK: true, Generation: t.options.Generation(), URL: urlOf(tab.Info())}
}
