// Package catalog describes the tools other than js, as a client sees them.
package catalog

import (
	_ "embed"
	"encoding/json"
	"slices"
	"sync"
)

// The sets of tools that --tools names.
const (
	JS       = "js"
	Managed  = "managed"
	Computer = "computer"
)

// Bridge is the set of those Managed tools that need a desktop.
const Bridge = "bridge"

// Shell is the one tool whose calls hold up no others.
const Shell = "computer_shell"

// Sets lists the sets that --tools can name.
var Sets = []string{JS, Managed, Computer}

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

var all = sync.OnceValue(func() (tools []Tool) {
	_ = json.Unmarshal(source, &tools) // a test holds the list to its golden file
	return tools
})

// Tools returns the tools of those sets.
func Tools(sets ...string) []Tool {
	return slices.DeleteFunc(slices.Clone(all()), func(t Tool) bool { return !slices.Contains(sets, t.Set) })
}

// Has reports whether any set has a tool of that name.
func Has(name string) bool {
	return slices.ContainsFunc(all(), func(t Tool) bool { return t.Name == name })
}
