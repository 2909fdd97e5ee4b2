package api

import "encoding/json"

// A Scene is all that a viewer shows around the picture of a page.
type Scene struct {
	Mode
	// Viewable is nil for a session that is not open.
	*Viewable
	// Cursor stands for this scene. A viewer that passes it back is answered when the scene has
	// changed. A runner of the first release gives none.
	Cursor uint64 `json:"cursor,omitempty"`
}

// Viewable is the part of a Scene that only an open session has.
type Viewable struct {
	Tabs []Tab `json:"tabs"`
	// Desktop is "running" or "stopped", for a session that has one.
	Desktop string `json:"desktop,omitempty"`
	// AgentIsOnDesktop is set if the agent used the desktop after it last used the browser.
	AgentIsOnDesktop bool `json:"agentIsOnDesktop,omitempty"`
	// Downloads are the newest, oldest first.
	Downloads []DownloadView `json:"downloads,omitempty"`
	// Copies counts the times that a person has copied something in a page.
	Copies int `json:"copies,omitempty"`
	PageView
}

// A DownloadView is the state of a download.
type DownloadView struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	// Once it has ended, it has either the id of a SessionFile or a Failure.
	FileID  string `json:"fileId,omitempty"`
	Failure string `json:"failure,omitempty"`
	// AwaitsHandback is set for a person's download that the agent has not got yet.
	AwaitsHandback bool `json:"awaitsHandback,omitempty"`
}

// A Tab is one entry in a list of tabs.
type Tab struct {
	ID     string `json:"id"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Active bool   `json:"active"`
}

// A PageView is the state of the tab that a person sees.
type PageView struct {
	Viewport Size `json:"viewport"`
	Loading  bool `json:"loading"`
	// HasAgentScript is set if the agent has run script in the page, and IsMocked if it has answered or
	// changed one of the page's requests.
	HasAgentScript bool `json:"hasAgentScript,omitempty"`
	IsMocked       bool `json:"isMocked,omitempty"`
	// Failure says why there is no page to show, if there is none.
	Failure string       `json:"failure,omitempty"`
	Dialog  *Dialog      `json:"dialog,omitempty"`
	Chooser *FileChooser `json:"chooser,omitempty"`
	// Login is set while the page is a server's demand for a name and a password.
	Login *LoginPrompt `json:"login,omitempty"`
}

// A LoginPrompt is an HTTP authentication challenge.
type LoginPrompt struct {
	// ID is new for each attempt.
	ID     string `json:"id"`
	Origin string `json:"origin"`
}

// A Size is in CSS pixels.
type Size struct {
	Width  int64 `json:"width"`
	Height int64 `json:"height"`
}

// A Dialog is an alert, confirm, prompt or beforeunload dialog that is open.
type Dialog struct {
	ID           string `json:"id"`
	Type         string `json:"type"`
	Message      string `json:"message"`
	DefaultValue string `json:"defaultValue"`
}

// A FileChooser is a file picker that a page has asked for.
type FileChooser struct {
	ID       string `json:"id"`
	Multiple bool   `json:"multiple"`
}

// A StreamUpdate is one message of the live view's WebSocket: a scene, a frame, or the outcome of an
// input. If Picture is set, the frame's image follows as a binary message.
type StreamUpdate struct {
	Scene   *Scene `json:"scene,omitempty"`
	Frame   *Frame `json:"frame,omitempty"`
	Picture bool   `json:"picture,omitempty"`
	// Done is the requestId of an input, which comes with its Result or its Error.
	Done   string          `json:"done,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *Error          `json:"error,omitempty"`
}
