package driver

import (
	"encoding/json"
	"time"
)

// This file has the types of what a browser's developer tools measure.

// A Profiler samples a page's JavaScript until it is stopped.
type Profiler interface {
	// Stop ends the sampling, even if it returns an error.
	Stop(w Waiter) (Profile, error)
}

// A Profile is what a page's main thread did.
type Profile struct {
	Samples []Sample
	// Trace is the JSON that Chrome's DevTools opens, if it was asked for.
	Trace []byte
}

// A Sample is a stretch of time in which the main thread did one thing.
type Sample struct {
	Duration time.Duration
	IsIdle   bool
	// Frame is the innermost function that is not built in. It is nil while no script runs, as in layout.
	Frame *StackFrame
}

// A StackFrame is a function that is running. Line and Column count from zero, and say where it begins.
// URL is empty for code that was evaluated.
type StackFrame struct {
	Function, URL string
	Line, Column  int64
	Caller        *StackFrame
}

// CoverageOptions are Playwright's options for measuring which code a page uses.
type CoverageOptions struct {
	// Language is "js" or "css".
	Language               string `json:"language"`
	ResetOnNavigation      *bool  `json:"resetOnNavigation"`
	ReportAnonymousScripts bool   `json:"reportAnonymousScripts"`
}

// A CoverageEntry is one script or style sheet, in Playwright's form.
type CoverageEntry struct {
	URL string `json:"url"`
	// These are for a script. Functions is V8's own list.
	ScriptID  string          `json:"scriptId,omitempty"`
	Source    *string         `json:"source,omitempty"`
	Functions json.RawMessage `json:"functions,omitempty"`
	// These are for a style sheet. Ranges are the parts of Text that were used.
	Text   *string     `json:"text,omitempty"`
	Ranges []TextRange `json:"ranges,omitzero"`
}

// A TextRange is from Start up to End.
type TextRange struct {
	Start int `json:"start"`
	End   int `json:"end"`
}

// A Tool is a function that a page offers to agents through WebMCP.
type Tool struct {
	Name        string          `json:"name"`
	Description string          `json:"description"`
	InputSchema json.RawMessage `json:"inputSchema,omitempty"`
	Annotations json.RawMessage `json:"annotations,omitempty"`
}
