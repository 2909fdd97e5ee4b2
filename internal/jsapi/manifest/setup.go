package manifest

import (
	"wheelhouse/internal/policy"
)

// Setup is what a cell's objects are told before the cell runs. Its paths have forward slashes.
type Setup struct {
	Cwd     string `json:"cwd"`
	HomeDir string `json:"homeDir"`
	TmpDir  string `json:"tmpDir"`
	// Platform and Arch have the names that Node.js gives them.
	Platform   string `json:"platform"`
	Arch       string `json:"arch"`
	Version    string `json:"version"`
	PluginRoot string `json:"pluginRoot"`
	// RequestMeta is what the client said about the call.
	RequestMeta map[string]any `json:"requestMeta"`
	// Browsers has the features of each of the session's browsers, by its id.
	Browsers map[string]policy.Features `json:"browsers"`
	// TestIDAttribute is the attribute that getByTestId looks for.
	TestIDAttribute string `json:"testIdAttribute"`
	// Subagent is set for a subagent that may not use the browser.
	Subagent bool `json:"subagent"`
}
