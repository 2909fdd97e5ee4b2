package jsapi

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

type tabsParams struct {
	ID, URL                   string
	Users, Brief, Open, Reuse bool
	Mark                      browser.Mark
	Keep                      []struct {
		Tab  string
		Mark browser.Mark
	}
}

// tabMethods serve a browser's list of tabs.
func tabMethods() map[string]method {
	return map[string]method{
		"tabs.list":     handle(toBrowser, listTabs),
		"tabs.new":      handle(toBrowser, newTab),
		"tabs.finalize": handle(toBrowser, finalizeTabs),
		"tabs.selected": handle(toBrowser, func(r *request, p tabsParams) (any, error) {
			// The selected tab may be one that was disconnected.
			if err := r.Browser.Recover(r.ctx); err != nil {
				return nil, err
			}
			if tab := r.Browser.Selected(); tab != nil {
				return tab.Info(), nil
			}
			if !p.Open {
				return nil, nil
			}
			return newTab(r, p)
		}),
		"tabs.claim": handle(toBrowser, func(r *request, p tabsParams) (_ any, err error) {
			r.tab, err = r.Browser.Claim(r.ctx, p.ID)
			if err != nil {
				return nil, err
			}
			return r.tab.Info(), nil
		}),
		"tab.info": handle(toTab, func(r *request, _ none) (any, error) { return r.tab.Info(), nil }),
		"tab.select": handle(toTab, func(r *request, _ none) (any, error) {
			r.tab.Select()
			return r.tab.Info(), nil
		}),
		"tab.mark": handle(toTab, func(r *request, p tabsParams) (any, error) {
			r.tab.Mark(p.Mark)
			return nil, nil
		}),
		"tab.close": handle(toPage, func(r *request, _ none) (any, error) { return nil, r.tab.Close(r.ctx) }),
	}
}

func listTabs(r *request, p tabsParams) (any, error) {
	if p.Users {
		return r.Browser.UsersTabs(r.ctx)
	}
	infos := []browser.TabInfo{}
	for _, tab := range r.Browser.Tabs(false) {
		if p.Brief {
			infos = append(infos, tab.Info())
		} else {
			infos = append(infos, tab.Describe(r.ctx))
		}
	}
	return infos, nil
}

// newTab opens a tab or, for an address, selects one that is already on its host.
func newTab(r *request, p tabsParams) (_ any, err error) {
	if p.URL != "" {
		p.URL, err = browser.Address(p.URL, "")
		if err != nil {
			return nil, err
		}
		if p.Reuse {
			r.tab = r.Browser.Nearest(p.URL)
		}
	}
	if r.tab == nil {
		r.tab, err = r.Browser.NewTab(r.ctx)
		if err != nil {
			return nil, err
		}
	}
	r.tab.Select()
	r.trail.set(&r.trail.changed)
	return r.tab.Info(), nil
}

// finalizeTabs marks all the tabs that it is given, or none.
func finalizeTabs(r *request, p tabsParams) (any, error) {
	marks := map[*browser.Tab]browser.Mark{}
	for _, kept := range p.Keep {
		tab, err := r.Browser.Tab(kept.Tab)
		if err != nil {
			return nil, err
		}
		marks[tab] = kept.Mark
		if kept.Mark != browser.Deliverable && kept.Mark != browser.Handoff {
			return nil, api.Errorf(api.InvalidArgument, "a kept tab's status must be 'handoff' or 'deliverable'")
		}
	}
	for tab, mark := range marks {
		tab.Mark(mark)
	}
	r.trail.set(&r.trail.finalized)
	return nil, nil
}
