// Package policy says what a session's policy and its browser together allow.
//
//	features := policy.FeaturesOf(policy.Browser{IsOurs: true}, isManaged)
//	if !features.Has(policy.Script) { ... }
//
// Three things follow that one answer: the command pipeline refuses a command that needs a missing
// feature, a cell's objects lack the method, and the manual leaves it out.
package policy

import (
	"slices"
)

// The features. A command's Needs, and a @needs tag in api.d.ts, name one of these.
const (
	// Script allows running a cell's code in a page.
	Script = "script"
	// Secrets allows reading cookies, credentials in headers, request bodies and passwords.
	Secrets = "secrets"
	// Cookies allows changing cookies.
	Cookies = "cookies"
	// Downloads allows reading downloaded files.
	Downloads = "downloads"
	// History allows reading the user's browsing history.
	History = "history"
	// Visibility allows showing and hiding the browser's window.
	Visibility = "visibility"
)

// Features is a set of features.
type Features []string

// All lists every feature. No single browser has them all.
var All = Features{Script, Secrets, Cookies, Downloads, History, Visibility}

// Has reports whether a feature is available. The empty feature always is.
func (f Features) Has(feature string) bool { return feature == "" || slices.Contains(f, feature) }

// Browser is what the features depend on in a browser.
type Browser struct {
	// IsOurs is set if wheelhouse started it. Otherwise its cookies and downloads are the user's.
	IsOurs bool
	// HasHistory is set if it is reached through the extension.
	HasHistory bool
	// HasOwnWindow is set if it is a visible browser that wheelhouse started.
	HasOwnWindow bool
}

// FeaturesOf returns the features of a browser, under the managed policy or the local one.
func FeaturesOf(b Browser, isManaged bool) Features {
	has := map[string]bool{
		Script:     !isManaged,
		Secrets:    !isManaged && b.IsOurs,
		Cookies:    b.IsOurs,
		Downloads:  b.IsOurs,
		History:    b.HasHistory,
		Visibility: b.HasOwnWindow,
	}
	return slices.DeleteFunc(slices.Clone(All), func(feature string) bool { return !has[feature] })
}
