// Package catalog describes the tools beside js, as a client sees them.
package catalog

import (
	_ "embed"
	"encoding/json"
	"slices"
)

// The sets of tools that --tools names.
const (
	JS      = "js"
	Managed = "managed"
)

// Sets lists them.
var Sets = []string{JS, Managed}

// A Tool is one entry of the catalog.
type Tool struct {
	Set         string          `json:"set"`
	Name        string          `json:"name"`
	Title       string          `json:"title"`
	Description string          `json:"description"`
	ReadOnly    bool            `json:"readOnly"`
	InputSchema json.RawMessage `json:"inputSchema"`
}

//go:embed catalog.json
var source []byte

// Tools returns the tools of those sets.
func Tools(sets ...string) (tools []Tool) {
	_ = json.Unmarshal(source, &tools) // a test holds the list to its golden file
	return slices.DeleteFunc(tools, func(t Tool) bool { return !slices.Contains(sets, t.Set) })
}
