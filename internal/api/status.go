package api

import (
	"fmt"
	"time"
)

// Status describes a runner. It is also the output of `wheelhouse status --json`.
type Status struct {
	// Runner is nil when none is running.
	Runner   *RunnerStatus   `json:"runner"`
	Sessions []SessionStatus `json:"sessions"`
}

// RunnerStatus describes the runner's process.
type RunnerStatus struct {
	PID          int             `json:"pid"`
	Version      string          `json:"version"`
	Browsers     []BrowserStatus `json:"browsers"`
	Installation Installation    `json:"installation"`
	// Goroutines is for seeing that a runner does not grow. A server gives none.
	Goroutines int `json:"goroutines,omitempty"`
	// SandboxLimits is nil until a sandbox has started. A server gives none.
	SandboxLimits *SandboxLimits `json:"sandboxLimits,omitempty"`
	// Offer is set by a server, which stands for all the runners that the account may use.
	Offer *Offer `json:"offer,omitempty"`
}

// SandboxLimits say, in words for a person, what the last sandbox to start was given.
type SandboxLimits struct {
	InForce string `json:"inForce"`
	// Missing names the limits that the system could not give, why, and what to do.
	Missing string `json:"missing,omitempty"`
}

// An Offer is what sessions have, as far as it changes the tools that a client lists.
type Offer struct {
	Managed bool     `json:"managed,omitempty"`
	Desktop bool     `json:"desktop,omitempty"`
	Off     Switches `json:"off,omitzero"`
	// SecretsAndRules is set by a server that knows the settings of SessionSpec.UsesSecretsOrRules.
	SecretsAndRules bool `json:"trust,omitempty"`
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
	Profile *string `json:"profile"`
	Policy  Policy  `json:"policy"`
	// Request is why the agent is asking for a person, if it is.
	Request  string    `json:"request,omitempty"`
	Clients  int       `json:"clients"`
	Tabs     int       `json:"tabs"`
	LastUsed time.Time `json:"lastUsed"`
	// Screenshot is the path of the picture taken when the last turn ended.
	Screenshot string `json:"screenshot,omitempty"`
	// Approval sums up the oldest approval that is pending.
	Approval string `json:"approval,omitempty"`
}

// An InstallState is how far a runner is with having a browser.
type InstallState string

// The states.
const (
	Checking   InstallState = "checking"
	Missing    InstallState = "missing"
	Installing InstallState = "installing"
	Ready      InstallState = "ready"
	Failed     InstallState = "failed"
)

// An Installation says whether a runner has a browser that starts.
type Installation struct {
	Status  InstallState `json:"status"`
	Message string       `json:"message"`
	// Progress is that of the step that Message names, from 0 to 100.
	Progress  *int   `json:"progress,omitempty"`
	Error     string `json:"error,omitempty"`
	UpdatedAt int64  `json:"updatedAt"`
}

func (i Installation) String() string {
	if i.Progress == nil {
		return i.Message
	}
	return fmt.Sprintf("%s, %d%%", i.Message, *i.Progress)
}
