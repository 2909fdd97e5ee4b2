package command

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

// This file has the commands that list, open, select and close tabs.

// ListTabsParams are those of ListTabs.
type ListTabsParams struct {
	// Users lists the user's tabs, and not the agent's.
	Users bool `json:"users"`
	// Brief leaves out the titles, which the browser must be asked for.
	Brief bool `json:"brief"`
	// InContext lists only the tabs of the command's Partition.
	InContext bool `json:"inContext"`
}

// ListTabs describes a browser's tabs.
var ListTabs = define(Spec{Name: "tabs.list", Scope: BrowserScope},
	func(r *Request, p ListTabsParams) ([]browser.TabInfo, error) {
		if p.Users {
			return r.Browser.UserTabs(r.Ctx)
		}
		infos := []browser.TabInfo{}
		tabs := r.Browser.AgentTabs()
		if p.InContext {
			tabs = r.Partition.Tabs()
		}
		for _, tab := range tabs {
			if p.Brief {
				infos = append(infos, tab.Info())
			} else {
				infos = append(infos, tab.Describe(r.Ctx))
			}
		}
		return infos, nil
	})

// NewTabParams are those of NewTab.
type NewTabParams struct {
	// URL is where the caller is about to go. NewTab checks it, but does not open it.
	URL string `json:"url"`
	// Reuse selects a tab that is already on the URL's host, if there is one.
	Reuse bool `json:"reuse"`
}

// NewTab opens a blank tab. It selects one of the default Partition.
var NewTab = define(Spec{Name: "tabs.new", Scope: BrowserScope, Effect: Write},
	func(r *Request, p NewTabParams) (info browser.TabInfo, err error) {
		if p.URL != "" {
			address, err := browser.NormalizeURL(p.URL, "")
			if err != nil {
				return info, err
			}
			if p.Reuse {
				r.Tab = r.Browser.Nearest(address)
			}
		}
		if r.Tab == nil {
			r.Tab, err = r.Partition.NewTab(r.Ctx)
			if err != nil {
				return info, err
			}
		}
		if r.Partition == r.Browser.DefaultPartition() {
			r.Tab.Select()
		}
		return r.Tab.Info(), nil
	})

// SelectedTabParams are those of SelectedTab.
type SelectedTabParams struct {
	// Open opens a tab if there is none.
	Open bool `json:"open"`
}

// SelectedTab describes the selected tab, or returns nil if there is none.
var SelectedTab = define(Spec{Name: "tabs.selected", Scope: BrowserScope},
	func(r *Request, p SelectedTabParams) (*browser.TabInfo, error) {
		if err := r.Browser.Reconnect(r.Ctx); err != nil { // the selected tab may have been disconnected
			return nil, err
		}
		if tab := r.Browser.Selected(); tab != nil {
			return new(tab.Info()), nil
		}
		if !p.Open {
			return nil, nil
		}
		info, err := NewTab.RunWithin(r, Target{BrowserID: r.Browser.ID}, NewTabParams{})
		return &info, err
	})

// IDParams name one thing by its id, such as a tab, a handle, a file picker or a console message.
type IDParams struct {
	ID string `json:"id"`
}

// ClaimTab takes control of one of the user's tabs, and selects it.
var ClaimTab = define(Spec{Name: "tabs.claim", Scope: BrowserScope, Effect: Write},
	func(r *Request, p IDParams) (info browser.TabInfo, err error) {
		r.Tab, err = r.Browser.Claim(r.Ctx, p.ID)
		if err != nil {
			return info, err
		}
		return r.Tab.Info(), nil
	})

// TabInfo describes a tab, without its title.
var TabInfo = define(Spec{Name: "tab.info", Scope: TabScope},
	func(r *Request, _ None) (browser.TabInfo, error) { return r.Tab.Info(), nil })

// SelectTab makes a tab the selected one.
var SelectTab = define(Spec{Name: "tab.select", Scope: TabScope},
	func(r *Request, _ None) (browser.TabInfo, error) {
		r.Tab.Select()
		return r.Tab.Info(), nil
	})

// CloseTab closes a tab. Its effect is Write and not Input, so that it can end an action that is stuck.
var CloseTab = define(Spec{Name: "tab.close", Scope: TabScope, Effect: Write},
	func(r *Request, _ None) (None, error) { return None{}, r.Tab.Close(r.Ctx) })

// AskTabToClose runs a page's beforeunload handlers, and closes its tab unless one of them objects.
var AskTabToClose = define(Spec{Name: "tab.askToClose", Scope: TabScope, Effect: Write},
	func(r *Request, _ None) (None, error) {
		r.Tab.AskToClose()
		return None{}, nil
	})

// TabOpener describes the tab that opened a tab, or returns nil.
var TabOpener = define(Spec{Name: "tab.opener", Scope: TabScope},
	func(r *Request, _ None) (*browser.TabInfo, error) { return r.Tab.Opener(), nil })

// A TabMark says what becomes of a tab when the turn ends.
type TabMark struct {
	Tab  string       `json:"tab"`
	Mark browser.Mark `json:"mark"`
}

// MarkTab sets what becomes of a tab when the turn ends.
var MarkTab = define(Spec{Name: "tab.mark", Scope: TabScope},
	func(r *Request, p TabMark) (None, error) {
		r.Tab.Mark(p.Mark)
		return None{}, nil
	})

// FinalizeTabsParams are those of FinalizeTabs.
type FinalizeTabsParams struct {
	Keep []TabMark `json:"keep"`
}

// FinalizeTabs marks all the tabs that it is given or, if any is wrong, none.
var FinalizeTabs = define(Spec{Name: "tabs.finalize", Scope: BrowserScope, Effect: Write},
	func(r *Request, p FinalizeTabsParams) (None, error) {
		marks := map[*browser.Tab]browser.Mark{}
		for _, kept := range p.Keep {
			tab, err := r.Browser.Tab(kept.Tab)
			if err != nil {
				return None{}, err
			}
			if kept.Mark != browser.Deliverable && kept.Mark != browser.Handoff {
				return None{}, api.Errorf(api.InvalidArgument, "a kept tab's status must be 'handoff' or 'deliverable'")
			}
			marks[tab] = kept.Mark
		}
		for tab, mark := range marks {
			tab.Mark(mark)
		}
		return None{}, nil
	})
