// Package node defines the one interface between front ends and whatever runs
// their calls, with its requests, replies and error codes.
//
//	result, err := n.Run(ctx, node.Cell{Session: node.SessionSpec{ID: "s"}, Code: "6 * 7"})
//
// The runner implements Node, and the broker carries it over a socket. Every
// type here survives a JSON round trip, so a front end cannot tell which it has.
package node

import (
	"context"
	"encoding/json"
	"time"
)

// A Node is one client's connection to a runner. It is safe for concurrent use.
type Node interface {
	// Run runs a cell after those already queued in its session. A cell that
	// fails gives a Result with IsError; an error means that there is no result.
	Run(ctx context.Context, cell Cell) (*Result, error)
	// Status describes the runner and its sessions.
	Status(ctx context.Context) (*Status, error)
	// End ends a session's turn, or the session.
	End(ctx context.Context, end End) error
	// Close says that the client has left, and cancels its calls.
	Close() error
}

// Limits on a cell's input.
const (
	MaxCodeBytes     = 1 << 20
	DefaultTimeout   = 60 * time.Second
	MaxTimeout       = 120 * time.Second
	DefaultMaxOutput = 40_000
	// MinMaxOutput leaves room to say what was cut and where the rest is.
	MinMaxOutput      = 1000
	MaxSessionIDBytes = 256
)

// A Cell is one call of the js tool.
type Cell struct {
	Session SessionSpec    `json:"session"`
	Context RequestContext `json:"context,omitempty"`
	Code    string         `json:"code"`
	Title   string         `json:"title,omitempty"`
	// Timeout counts from when the cell leaves its queue. Zero means DefaultTimeout.
	Timeout   time.Duration `json:"timeout,omitempty"`
	Workspace Workspace     `json:"workspace"`
	// MaxOutput bounds the bytes of text in the result. Zero means no bound.
	MaxOutput      int  `json:"maxOutput,omitempty"`
	AllowSubagents bool `json:"allowSubagents,omitempty"`
	// SaveImages asks for every image to be saved, for a client that cannot show one.
	SaveImages bool `json:"saveImages,omitempty"`
}

// Check refuses a cell that cannot run, before it waits in any queue.
func (c *Cell) Check() error {
	switch {
	case c.Code == "":
		return Errorf(InvalidArgument, "js expects non-empty JavaScript source")
	case len(c.Code) > MaxCodeBytes:
		return Errorf(InvalidArgument, "the code is %d bytes, over the limit of 1 MiB. "+
			"Put large data in a workspace file and read it with node:fs", len(c.Code))
	case c.Timeout < 0 || c.Timeout > MaxTimeout:
		return Errorf(InvalidArgument, "the timeout must be between 1 and %d ms", MaxTimeout.Milliseconds())
	case c.Session.ID == "" || len(c.Session.ID) > MaxSessionIDBytes:
		return Errorf(InvalidArgument, "a session's name must be 1 to %d bytes long", MaxSessionIDBytes)
	case c.MaxOutput != 0 && c.MaxOutput < MinMaxOutput:
		return Errorf(InvalidArgument, "the output limit must be 0 (none) or at least %d bytes", MinMaxOutput)
	}
	return nil
}

// A SessionSpec names a session, and says how to open it if it is not open.
type SessionSpec struct {
	ID string `json:"id"`
	// Keep parks the session when its last client leaves, instead of closing it.
	Keep bool `json:"keep,omitempty"`
	// Temporary closes the session when its turn ends.
	Temporary bool   `json:"temporary,omitempty"`
	Launch    Launch `json:"launch"`
}

// Launch says how to start a browser. Sessions with equal values share one.
type Launch struct {
	// Executable is an absolute path, or empty to search for a browser.
	Executable string `json:"executable,omitempty"`
	NoSandbox  bool   `json:"noSandbox,omitempty"`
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

// End asks for the end of a session's turn.
type End struct {
	Session string `json:"session"`
	// Close ends the session too.
	Close bool `json:"close,omitempty"`
}

// Status describes a runner. It is also the output of `wheelhouse status --json`.
type Status struct {
	// Runner is nil when none is running.
	Runner   *RunnerStatus   `json:"runner"`
	Sessions []SessionStatus `json:"sessions"`
}

// RunnerStatus describes the runner's process.
type RunnerStatus struct {
	PID      int             `json:"pid"`
	Version  string          `json:"version"`
	Browsers []BrowserStatus `json:"browsers"`
}

// BrowserStatus describes a running browser.
type BrowserStatus struct {
	Executable string `json:"executable"`
	Version    string `json:"version"`
	Sandboxed  bool   `json:"sandboxed"`
}

// SessionStatus describes an open session.
type SessionStatus struct {
	ID         string `json:"id"`
	Mode       string `json:"mode"`
	Generation uint64 `json:"generation"`
	// Profile is nil for a session whose logins are thrown away with it.
	Profile  *string   `json:"profile"`
	Clients  int       `json:"clients"`
	Tabs     int       `json:"tabs"`
	LastUsed time.Time `json:"lastUsed"`
	// Screenshot is the path of the picture taken when the last turn ended.
	Screenshot string `json:"screenshot,omitempty"`
}
