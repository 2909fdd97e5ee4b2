package api

import "encoding/json"

// A LoginTransfer is a request to read, import or export logins.
type LoginTransfer struct {
	Profile string `json:"profile,omitempty"`
	// Source is the browser to read from: Extension, or a CDP URL.
	Source string `json:"source,omitempty"`
	// Sites limit the transfer. With none, everything is transferred.
	Sites []string `json:"sites,omitempty"`
	// State is what to import, in the format of Playwright's storageState.
	State json.RawMessage `json:"state,omitempty"`
	// Settings, if set, say how the local runner starts or reaches a browser.
	Settings *SessionSpec `json:"settings,omitempty"`
	// Limits are the account's, and are set by a fleet's server.
	Limits *BrowserLimits `json:"limits,omitempty"`
}

// Logins are the result of a transfer.
type Logins struct {
	// State is what was read or exported.
	State json.RawMessage `json:"state,omitempty"`
	// Taken has a line for each site that was imported, and LeftOut one for each thing that was not transferred.
	Taken   []string `json:"taken,omitempty"`
	LeftOut []string `json:"leftOut,omitempty"`
}
