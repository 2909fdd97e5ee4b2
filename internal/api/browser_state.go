package api

// A BrowserState describes a session's browser at one moment, for the managed_browser tools.
type BrowserState struct {
	Open       bool   `json:"open"`
	Generation uint64 `json:"generation"`
	// Profile is "persistent" or "temporary".
	Profile     string     `json:"profile"`
	ProfileName string     `json:"profileName,omitempty"`
	Tabs        []Tab      `json:"tabs"`
	Downloads   []Download `json:"downloads"`
}

// A Download describes a file that has been downloaded. CreatedAt is in milliseconds since 1970.
type Download struct {
	ID        string `json:"id"`
	Name      string `json:"name"`
	MimeType  string `json:"mimeType"`
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	URL       string `json:"url"`
	CreatedAt int64  `json:"createdAt"`
}

// A BrowserReport is a BrowserState, and whether a browser can be had.
type BrowserReport struct {
	BrowserState
	Enabled           bool         `json:"enabled"`
	Available         bool         `json:"available"`
	Installation      Installation `json:"installation"`
	SupportsRetention bool         `json:"supportsRetention"`
	// Reason says why it is not available.
	Reason string `json:"reason,omitempty"`
}
