// Package protocol defines the RPC methods that a server calls on a runner, in addition to those of
// api.Service, and how runners and clients connect to a server.
//
// A runner dials a server, and on that connection only answers requests. A runner of a pool opens
// others for the fleet's store; see copies.go. Either way, it can affect only the sessions and
// profiles that were sent to it.
//
// A method or a field may be added without a new Version. A runner that does not support something
// leaves it out of Hello.Features.
package protocol

import (
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/rpc"
)

const (
	// Version changes when a method changes its meaning.
	Version = 1
	// OldestVersion is the oldest version that this build still supports.
	OldestVersion = 1

	// RunnerPath is the URL path of a runner's WebSocket.
	RunnerPath = "/api/runner/v1"
	// ClientPath is the URL path of the WebSocket of a client, such as `mcp --server`.
	ClientPath = "/api/client/v1"
	// JoinInfix is between the server's origin and the credential in a join string.
	JoinInfix = "/join/"

	// SilenceTimeout is how long either end of a WebSocket may send nothing before the other end
	// closes the connection.
	SilenceTimeout = 8 * time.Second
	// ReconnectGrace is how long a runner waits for a disconnected client to reconnect.
	ReconnectGrace = 15 * time.Second
	// MaxServerSilence is how long a runner keeps its sessions open without hearing from a server.
	// It is limited because an admin cannot revoke the sessions during that time.
	MaxServerSilence = 35 * time.Second
	// ReportInterval is how long a runner delays its answer to AskReport when nothing has changed.
	ReportInterval = 2 * time.Second
)

// ClosedByStop is why a runner closes its sessions when it is stopped in an orderly way.
const ClosedByStop = "its runner was stopped"

// The values of Hello.Features.
const (
	Browser     = "browser"
	Computer    = "computer"
	Attachments = "attachments"
	// SecretsAndRules stands for secrets, approvals, passkeys, and the import and export of logins.
	SecretsAndRules = "trust"
	// Pools stands for the copies of copies.go, the methods of upkeep.go, and an account's limits.
	Pools = "pools"
)

// The RPC methods. A request about a session or a profile names the account in its rpc.Route.
const (
	// AskHello starts the handshake, and AskWelcome completes it.
	AskHello   = rpc.Method[rpc.None, Hello]("hello")
	AskWelcome = rpc.Method[Welcome, rpc.None]("welcome")
	// AskReport is a long poll. Its argument is the Serial of the last Report that the server got.
	// The runner answers when it has a newer report, or after ReportInterval.
	AskReport = rpc.Method[uint64, Report]("report")
	// AskVacate asks the runner to give up a session.
	AskVacate = rpc.Method[VacateRequest, VacateResult]("vacate")
	// AskAway says that the route's client has lost its connection. The runner drops the client
	// after ReconnectGrace, unless the client makes a call or AskStay arrives first.
	AskAway = rpc.Method[rpc.None, rpc.None]("away")
	// AskStay says that the route's client has reconnected.
	AskStay = rpc.Method[rpc.None, rpc.None]("stay")
	// AskLeave says that the route's client has left for good.
	AskLeave = rpc.Method[rpc.None, rpc.None]("leave")
	// AskForget deletes everything that the route's account has on the runner.
	AskForget = rpc.Method[rpc.None, rpc.None]("forget")
	// AskRemove deletes one of the account's profiles or desktops.
	AskRemove = rpc.Method[PinnedResource, rpc.None]("remove")
)

// A Hello describes a runner.
type Hello struct {
	// Protocol and Oldest are the newest and the oldest protocol versions that the runner supports.
	// Version is the version of its build.
	Protocol int    `json:"protocol"`
	Oldest   int    `json:"oldest"`
	Version  string `json:"version"`
	// Instance is a random ID of the runner's process, so it changes at each restart.
	Instance    string     `json:"instance"`
	Features    []string   `json:"features"`
	MaxSessions int        `json:"maxSessions"`
	Policy      api.Policy `json:"policy"`
}

// A Welcome is the server's response to a Hello. It accepts the runner unless Refusal is set.
type Welcome struct {
	Refusal *api.Error `json:"refusal,omitempty"`
	// Floor becomes the runner's floor: a call whose ticket is not above it is refused, unless the
	// runner has already admitted the call's session.
	Floor    uint64 `json:"floor"`
	PanelURL string `json:"panelUrl"`
	// Pool is the name of the runner's pool, if it is in one.
	Pool string `json:"pool,omitempty"`
}

// A Report is a runner's current state.
type Report struct {
	Serial       uint64            `json:"serial"`
	Installation api.Installation  `json:"installation"`
	Stopping     bool              `json:"stopping,omitempty"`
	Sessions     []AdmittedSession `json:"held"`
	// Accounts are the IDs of the accounts that have data on the runner.
	Accounts []string `json:"accounts"`
}

// An AdmittedSession is a session that a runner has accepted a call for, and not yet vacated.
type AdmittedSession struct {
	Account api.Account `json:"account"`
	Session string      `json:"session"`
	Ticket  uint64      `json:"ticket"`
	InUse   bool        `json:"inUse"`
}

// A VacateRequest asks a runner to give up a session, and to promise that no call with a ticket up
// to Ticket will open it again. The session's placement may change only after that promise, which
// is what keeps a session from being open on two runners.
type VacateRequest struct {
	Session string `json:"session"`
	Ticket  uint64 `json:"ticket"`
	// Why, if set, makes the runner close the session even if it is in use, and is the reason that
	// the agent is given.
	Why string `json:"why,omitempty"`
	// IfParked limits Why to a session that is parked, or that has closed.
	IfParked bool `json:"ifParked,omitempty"`
}

// A VacateResult is the runner's answer to a VacateRequest.
type VacateResult struct {
	// Refused is set if the session is in use, or was admitted with a later ticket.
	Refused bool `json:"refused,omitempty"`
	// Card is the session's last card, if the runner has one.
	Card *api.Card `json:"card,omitempty"`
	// Receipts is set if the session left receipts or a pause that only this runner has.
	Receipts bool `json:"receipts,omitempty"`
}

// A PinnedResource names a profile or a desktop. Only the runner that it is pinned to may open it.
type PinnedResource struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// The values of PinnedResource.Kind.
const (
	Profile = "profile"
	Desktop = "desktop"
)
