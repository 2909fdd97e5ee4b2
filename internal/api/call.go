package api

import (
	"encoding/json"
	"time"
	"unicode/utf8"
)

// Limits on a call's input.
const (
	MaxCodeBytes     = 1 << 20
	DefaultTimeout   = 60 * time.Second
	MaxTimeout       = 120 * time.Second
	DefaultMaxOutput = 40_000
	// MinMaxOutput leaves room to say what was cut and where the rest is.
	MinMaxOutput      = 1000
	MaxSessionIDBytes = 256
	MaxOperationID    = 512
	// MaxRequestBytes bounds a call that comes to a server.
	MaxRequestBytes = 8 << 20
)

// A Call is one call of a tool. A call of the js tool is a cell.
type Call struct {
	Session SessionSpec    `json:"session"`
	Context RequestContext `json:"context,omitempty"`
	// Tool is empty for js, which takes Code. The others take Arguments.
	Tool      string          `json:"tool,omitempty"`
	Arguments json.RawMessage `json:"arguments,omitempty"`
	Code      string          `json:"code"`
	// OperationID, if set, makes a repeat of the call answer from its receipt.
	OperationID string `json:"operationId,omitempty"`
	Title       string `json:"title,omitempty"`
	// Timeout counts from when the cell leaves its queue. Zero means DefaultTimeout.
	Timeout time.Duration `json:"timeout,omitempty"`
	// Queued is how long the call has already waited behind others. The part of that during which a
	// person had control counts toward its timeout.
	Queued    time.Duration `json:"queued,omitempty"`
	Workspace Workspace     `json:"workspace"`
	// MaxOutput bounds the bytes of text in the result. Zero means no bound.
	MaxOutput      int  `json:"maxOutput,omitempty"`
	AllowSubagents bool `json:"allowSubagents,omitempty"`
	// SaveImages asks for every image to be saved, for a client that cannot show one.
	SaveImages bool `json:"saveImages,omitempty"`
	// Display holds the client's variables that lead to its screen, as NAME=value.
	Display []string `json:"display,omitempty"`
	// LastAnswered is when the session last answered this client, if the client has connected
	// again since. A session that opened after that time is not the one that the client had.
	LastAnswered time.Time `json:"lastAnswered,omitzero"`
	// Fleet is set by a fleet's server, and never by its client.
	Fleet FleetOverrides `json:"terms,omitzero"`
}

// FleetOverrides are what a fleet's server adds to a call.
type FleetOverrides struct {
	Off Switches `json:"off,omitzero"`
	// ClosedFor is why the last session of this name closed, perhaps on another runner.
	ClosedFor string `json:"closedFor,omitempty"`
	// Profile and Desktop are what the session's placement allows it to open with.
	Profile string `json:"profile,omitempty"`
	Desktop string `json:"desktop,omitempty"`
	// Attachments are put in the session's folder before the call runs.
	Attachments []Attachment `json:"attachments,omitempty"`
	// Secrets are those that the session was opened with, as they are now.
	Secrets []SentSecret `json:"secrets,omitempty"`
	// Limits are the account's.
	Limits BrowserLimits `json:"limits,omitzero"`
}

// BrowserLimits are what all the browsers of one account may use on one runner. Zero means no limit.
type BrowserLimits struct {
	CPUs      int `json:"cpus,omitempty"`
	MemoryMiB int `json:"memoryMiB,omitempty"`
	// DiskMiB is for the account's profiles.
	DiskMiB int `json:"diskMiB,omitempty"`
}

// ErrMisplaced is the failure of a call that did not run, since its placement is out of date. No client sees it.
var ErrMisplaced = Errorf("misplaced", "the session must be placed again")

// Switches says of the browser and of the desktop whether an admin has turned it off.
type Switches struct {
	Browser  bool `json:"browser,omitempty"`
	Computer bool `json:"computer,omitempty"`
}

// Check refuses a call that cannot run, before it waits in any queue.
func (c *Call) Check() error {
	switch {
	case c.Code == "" && c.Tool == "":
		return Errorf(InvalidArgument, "js expects non-empty JavaScript source")
	case len(c.Code) > MaxCodeBytes:
		return Errorf(InvalidArgument, "the code is %d bytes, over the limit of 1 MiB. "+
			"Put large data in a workspace file and read it with node:fs", len(c.Code))
	case c.Timeout < 0 || c.Timeout > MaxTimeout:
		return Errorf(InvalidArgument, "the timeout must be between 1 and %d ms", MaxTimeout.Milliseconds())
	case c.Session.ID == "" || len(c.Session.ID) > MaxSessionIDBytes || !utf8.ValidString(c.Session.ID):
		return Errorf(InvalidArgument, "a session's name must be 1 to %d bytes of text", MaxSessionIDBytes)
	case len(c.OperationID) > MaxOperationID:
		return Errorf(InvalidOperationID, "an operation id must be a string of 1 to %d bytes", MaxOperationID)
	case c.MaxOutput != 0 && c.MaxOutput < MinMaxOutput:
		return Errorf(InvalidArgument, "the output limit must be 0 (none) or at least %d bytes", MinMaxOutput)
	}
	return nil
}

// A Workspace is the folder whose files a cell may use.
type Workspace struct {
	// Dir is absolute. Empty means the session's own folder.
	Dir string `json:"dir,omitempty"`
	// Trusted opens dot files, and lets a cell change files that it did not create.
	Trusted bool `json:"trusted,omitempty"`
}

// A RequestContext is what an MCP client says about the origin of a call.
type RequestContext map[string]any

func (c RequestContext) text(key string) string {
	s, _ := c[key].(string)
	return s
}

// SessionID returns the session that the client names, if any.
func (c RequestContext) SessionID() string { return c.text("session_id") }

// TurnID returns the turn that the client names, if any.
func (c RequestContext) TurnID() string { return c.text("turn_id") }

// Subagent reports whether the call comes from a subagent.
func (c RequestContext) Subagent() bool { return c.text("runtime_scope") == "subagent" }

// A Result is what a model reads, in the shape of an MCP tool result.
type Result struct {
	Content    []Block         `json:"content"`
	IsError    bool            `json:"isError,omitempty"`
	Structured json.RawMessage `json:"structured,omitempty"`
	Meta       map[string]any  `json:"meta,omitempty"`
	// Attachments are the files that a call exported, on their way to a fleet's store.
	Attachments []Attachment `json:"attachments,omitempty"`
	// HasApprovals is set if any was pending when the call ended.
	HasApprovals bool `json:"hasApprovals,omitempty"`
}

// A Block is text, an image, or any other MCP content block.
type Block struct {
	Text  string `json:"text,omitempty"`
	Image *Image `json:"image,omitempty"`
	// Raw is a block that the cell wrote itself, passed on as it is.
	Raw json.RawMessage `json:"raw,omitempty"`
}

// An Image is a picture in a result.
type Image struct {
	MimeType string `json:"mimeType"`
	Data     []byte `json:"data"`
	// Path is where the original was saved, if it was.
	Path string `json:"path,omitempty"`
}
