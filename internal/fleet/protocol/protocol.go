// Package protocol is what a server asks of a runner beside the methods of Node, and how either is reached.
//
// A runner dials, and from then on only answers: it can start nothing, and so speaks for no session but those sent to it.
// A question or a field may be added with no new Version. What a runner cannot do, it leaves out of its features.
package protocol

import (
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
)

const (
	// Version changes when a question changes its meaning.
	Version = 1
	// OldestVersion is the first that this build still speaks.
	OldestVersion = 1

	// RunnerPath takes a runner's WebSocket.
	RunnerPath = "/api/runner/v1"
	// ClientPath takes that of `mcp --server`.
	ClientPath = "/api/client/v1"
	// JoinInfix is between the server's origin and the credential in a join string.
	JoinInfix = "/join/"

	// SilenceTimeout is how long either end of a WebSocket may be silent.
	SilenceTimeout = 8 * time.Second
	// ReconnectGrace is how long a client whose connection ended has to come back.
	ReconnectGrace = 15 * time.Second
	// MaxServerSilence is how long a runner's sessions outlast the last word of a server. Nobody could revoke them meanwhile.
	MaxServerSilence = 35 * time.Second
	// ReportInterval is how long a runner holds back a report in which nothing has changed.
	ReportInterval = 2 * time.Second
)

// The features.
const (
	Browser     = "browser"
	Computer    = "computer"
	Attachments = "attachments"
)

// The questions. Those about a session or a profile have its account in their route.
const (
	AskHello   = rpc.Method[rpc.None, Hello]("hello")
	AskWelcome = rpc.Method[Welcome, rpc.None]("welcome")
	// AskReport is answered when the report is newer than the one with the serial that is given.
	AskReport = rpc.Method[uint64, Report]("report")
	AskVacate = rpc.Method[VacateRequest, VacateResult]("vacate")
	// AskLeave says that the route's client has left; AskAway, that it will have after the Grace, unless it calls or AskStay comes.
	AskAway  = rpc.Method[rpc.None, rpc.None]("away")
	AskStay  = rpc.Method[rpc.None, rpc.None]("stay")
	AskLeave = rpc.Method[rpc.None, rpc.None]("leave")
	// AskForget removes all that the route's account has, and AskRemove one thing.
	AskForget = rpc.Method[rpc.None, rpc.None]("forget")
	AskRemove = rpc.Method[PinnedResource, rpc.None]("remove")
)

// A Hello describes a runner.
type Hello struct {
	Protocol int    `json:"protocol"`
	Oldest   int    `json:"oldest"`
	Version  string `json:"version"`
	// Instance is new each time that its process starts.
	Instance    string     `json:"instance"`
	Features    []string   `json:"features"`
	MaxSessions int        `json:"maxSessions"`
	Policy      api.Policy `json:"policy"`
}

// A Welcome answers it.
type Welcome struct {
	Refusal *api.Error `json:"refusal,omitempty"`
	// Floor voids the tickets up to it, but for those of sessions that the runner holds.
	Floor    uint64 `json:"floor"`
	PanelURL string `json:"panelUrl"`
}

// A Report is how a runner is now.
type Report struct {
	Serial       uint64            `json:"serial"`
	Installation api.Installation  `json:"installation"`
	Stopping     bool              `json:"stopping,omitempty"`
	Sessions         []AdmittedSession `json:"held"`
	// Accounts are the ids of those that have anything there.
	Accounts []string `json:"accounts"`
}

// AdmittedSession is a session that a runner has admitted, and not vacated.
type AdmittedSession struct {
	Account api.Account `json:"account"`
	Session string      `json:"session"`
	Ticket  uint64      `json:"ticket"`
	InUse   bool        `json:"inUse"`
}

// VacateRequest asks a runner to give up a session, and to promise that no call with a ticket up to this one opens it again.
// Only after that may its placement change, which is what keeps a session from having two runners.
type VacateRequest struct {
	Session string `json:"session"`
	Ticket  uint64 `json:"ticket"`
	// Why, if set, is the reason to close it though it is in use.
	Why string `json:"why,omitempty"`
}

// VacateResult are what a vacated session has left.
type VacateResult struct {
	// Refused is set if it is in use, or was admitted with a later ticket.
	Refused  bool      `json:"refused,omitempty"`
	Card     *api.Card `json:"card,omitempty"`
	Receipts bool      `json:"receipts,omitempty"`
}

// PinnedResource names a profile or a desktop.
type PinnedResource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// The kinds of what is Kept.
const (
	Profile = "profile"
	Desktop = "desktop"
)
