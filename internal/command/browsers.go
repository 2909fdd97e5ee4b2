package command

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/policy"
)

// This file has the commands that choose a browser, or deal with it as a whole.

// These bound a search of the user's history.
const (
	maxVisits         = 1000
	maxHistoryQueries = 20
)

// ChooseBrowserParams are those of ChooseBrowser.
type ChooseBrowserParams struct {
	// By is "name" or "url", which Text gives, or "default". Anything else is the current browser.
	By   string `json:"by"`
	Text string `json:"text"`
}

// ChooseBrowser returns the id of one of the session's browsers.
var ChooseBrowser = define(Spec{Name: "browsers.choose", Scope: BrowserScope},
	func(r *Request, p ChooseBrowserParams) (string, error) {
		switch p.By {
		case "name":
			chosen, err := r.Browsers.Get(r.Ctx, p.Text)
			if err != nil {
				return "", err
			}
			r.Browser = chosen
		case "url":
			r.Browser = r.Browsers.ForURL(r.Ctx, p.Text)
		case "default":
			r.Browser = r.Browsers.Default(r.Ctx)
		default:
			r.Browser = r.Browsers.Current(r.Ctx)
		}
		return r.Browser.ID, nil
	})

// BrowserVersion starts the browser if it must, and returns its version.
var BrowserVersion = define(Spec{Name: "browser.version", Scope: BrowserScope},
	func(r *Request, _ None) (string, error) { return r.Browser.Version(r.Ctx) })

// IsWindowVisible reports whether a window is open, and not minimised.
var IsWindowVisible = define(Spec{Name: "visibility.get", Scope: BrowserScope, Needs: policy.Visibility},
	func(r *Request, _ None) (bool, error) { return r.Browser.IsVisible(r.Ctx) })

// VisibilityParams are those of SetWindowVisible.
type VisibilityParams struct {
	Visible bool `json:"visible"`
}

// SetWindowVisible shows or hides the browser's window.
var SetWindowVisible = define(
	Spec{Name: "visibility.set", Scope: BrowserScope, Effect: Write, Needs: policy.Visibility},
	func(r *Request, p VisibilityParams) (None, error) {
		return None{}, r.Browser.SetVisible(r.Ctx, p.Visible)
	})

// SearchHistory returns pages that the user has visited.
var SearchHistory = define(Spec{Name: "user.history", Scope: BrowserScope, Needs: policy.History},
	func(r *Request, search driver.HistorySearch) ([]driver.Visit, error) {
		if search.Limit < 1 || search.Limit > maxVisits || len(search.Queries) > maxHistoryQueries {
			return nil, api.Errorf(api.InvalidArgument,
				"the limit must be 1 to %d, with at most %d queries", maxVisits, maxHistoryQueries)
		}
		return r.Browser.SearchHistory(r.Ctx, search)
	})
