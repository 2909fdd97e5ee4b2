package api

import (
	"cmp"
	"encoding/json"
	"slices"
	"time"
)

// An Op names a method of Operator in a Control.
type Op string

// The ops. ServeControl shows which method each stands for.
const (
	OpList     Op = "list"
	OpInstall  Op = "install"
	OpDescribe Op = "describe"
	OpPicture  Op = "picture"
	OpFile     Op = "file"
	OpBrowser  Op = "browser"
	OpPrepare  Op = "prepare"
	OpMode     Op = "mode"
	OpScene    Op = "scene"
	OpFrame    Op = "frame"
	OpWatch    Op = "watch"
	OpTake     Op = "take"
	OpRenew    Op = "renew"
	OpInput    Op = "input"
	OpAction   Op = "action"
	OpGiveBack Op = "giveback"
	OpClose    Op = "close"

	OpClosed       Op = "closed"
	OpSteps        Op = "steps"
	OpRemoveRecord Op = "removeRecord"
	OpFiles        Op = "files"
	OpFileChunk    Op = "fileChunk"
	OpRelease      Op = "release"

	OpApprovals       Op = "approvals"
	OpApprovalPicture Op = "approvalPicture"
	OpAnswer          Op = "answer"
	OpSecrets         Op = "secrets"
	OpSetSecret       Op = "setSecret"
	OpRemoveSecret    Op = "removeSecret"
	OpReadLogins      Op = "readLogins"
	OpImportLogins    Op = "importLogins"
	OpExportLogins    Op = "exportLogins"
)

// The back ends of a Control.
const (
	BrowserBackend = "managed-browser"
	DesktopBackend = "computer"
)

// HoldTime is how long a person's control lasts unless it is renewed.
const HoldTime = 30 * time.Second

// MaxNotes bounds the characters of a note that a person leaves.
const MaxNotes = 4000

// A Control is one call of an Operator's method, in the form in which it travels between processes.
type Control struct {
	Op      Op     `json:"op"`
	Session string `json:"session,omitempty"`
	// Backend is that of a Ref.
	Backend string `json:"backend,omitempty"`
	Request
	// Entry is the id of an Activity that has a picture.
	Entry int64  `json:"entry,omitempty"`
	Path  string `json:"path,omitempty"`
	// After is the Sequence of the frame, or the Cursor of the scene or of the approvals, that the viewer has.
	After uint64 `json:"after,omitempty"`
	// Install holds the source and the network of an installation.
	Install *SessionSpec `json:"install,omitempty"`
	Steps   StepQuery    `json:"steps,omitzero"`
	Closed  ClosedQuery  `json:"closed,omitzero"`
	// FileID and Offset name a part of a SessionFile.
	FileID string `json:"fileId,omitempty"`
	Offset int64  `json:"offset,omitempty"`
	// Holder describes the person who takes control.
	Holder string `json:"holder,omitempty"`
	// ApprovalID names the Approval that Answer is for.
	ApprovalID string         `json:"approvalId,omitempty"`
	Answer     ApprovalAnswer `json:"answer,omitzero"`
	Secret     Secret         `json:"secret,omitzero"`
	Transfer   LoginTransfer  `json:"transfer,omitzero"`
	// IsForPerson lets OpFile read while the agent is locked out, and OpAnswer answer what needs a person.
	// Only a fleet's server sets it.
	IsForPerson bool `json:"isForPerson,omitempty"`
}

// A Request is the part of a Control that comes in the body of an HTTP request.
type Request struct {
	Credential
	RequestID  string          `json:"requestId,omitempty"`
	Generation uint64          `json:"generation,omitempty"`
	FrameID    string          `json:"frameId,omitempty"`
	Action     json.RawMessage `json:"action,omitempty"`
	Notes      string          `json:"notes,omitempty"`
	Retry      bool            `json:"retry,omitempty"`
	// Withhold has the ids of the person's downloads that a handback must keep from the agent.
	Withhold []string `json:"withhold,omitempty"`
}

// A Credential proves that a person has control.
type Credential struct {
	ControlID string `json:"controlId,omitempty"`
	Token     string `json:"token,omitempty"`
}

// An Answer is the reply to a Control. Data has a picture or a file, and Body has any other result.
type Answer struct {
	Body json.RawMessage `json:"body,omitempty"`
	Data []byte          `json:"data,omitempty"`
}

// Mode says who has control of a session.
type Mode struct {
	Backend    string `json:"backend"`
	HostName   string `json:"hostName"`
	Mode       string `json:"mode"`
	Generation uint64 `json:"generation"`
	ControlID  string `json:"controlId,omitempty"`
	// Holder describes the person who has control, such as "Firefox, Linux".
	Holder string `json:"holder,omitempty"`
	// CanResume is set while an agent's turn is open.
	CanResume bool `json:"canResume"`
	// Request is why the agent is asking for a person, if it is.
	Request string `json:"request,omitempty"`
}

// A Hold is a person's control, until ExpiresAt. Times here are milliseconds since 1970.
type Hold struct {
	Mode
	Token     string `json:"token"`
	ExpiresAt int64  `json:"expiresAt"`
}

// A Frame is a picture of a page that input can cite.
type Frame struct {
	ID         string `json:"id"`
	Generation uint64 `json:"generation"`
	Data       []byte `json:"data,omitempty"`
	Width      int64  `json:"width"`
	Height     int64  `json:"height"`
	CapturedAt int64  `json:"capturedAt"`
	Sequence   uint64 `json:"sequence,omitempty"`
}

// OffMode is the Mode of a session that is not open.
const OffMode = "off"

// A Card sums up a session. It is made from what happened, never from what a model says.
type Card struct {
	// ID is that of the turn.
	ID        string `json:"id"`
	AgentID   string `json:"agentId"`
	AgentName string `json:"agentName"`
	// Status is preparing, ready, active, idle, closed or failed; or lost, if its runner is offline.
	Status string `json:"status"`
	Title  string `json:"title,omitempty"`
	// URL has no credentials, query or fragment.
	URL          string        `json:"url,omitempty"`
	Message      string        `json:"message,omitempty"`
	Installation *Installation `json:"installation,omitempty"`
	UpdatedAt    int64         `json:"updatedAt"`

	Mode    string      `json:"mode"`
	Request string      `json:"request,omitempty"`
	Profile string      `json:"profile,omitempty"`
	Policy  Policy      `json:"policy"`
	Record  RecordLevel `json:"record,omitempty"`
	// Approval sums up the oldest approval that is pending.
	Approval string `json:"approval,omitempty"`
}

// An Activity is a Step in the shorter form that a Record has.
type Activity struct {
	ID int64 `json:"id"`
	// Kind is call, ask, take, lapse, giveback, turn or close.
	Kind  string `json:"kind"`
	Title string `json:"title,omitempty"`
	// Outcome is a call's: running, ok or error.
	Outcome    string `json:"outcome,omitempty"`
	At         int64  `json:"at"`
	DurationMs int64  `json:"durationMs,omitempty"`
	// Screenshot is set while OpPicture has one for this entry.
	Screenshot bool `json:"screenshot,omitempty"`
}

// MaxActivity bounds the activity of a Record.
const MaxActivity = 200

// ActivityOf returns the Activity of each step that has one.
func ActivityOf(steps []Step) []Activity {
	kinds := []string{StepCall, StepAsk, StepTake, StepLapse, StepGiveBack, StepTurn, StepClose}
	activity := []Activity{}
	for _, s := range steps {
		if slices.Contains(kinds, s.Kind) {
			activity = append(activity, Activity{s.ID, s.Kind, s.Title, s.Outcome, s.At, s.DurationMs, s.Picture})
		}
	}
	return activity
}

// StepsOf returns the steps for activity from a release that kept no record.
func StepsOf(activity []Activity) []Step {
	steps := []Step{}
	var lastID int64
	for _, a := range activity {
		lastID = max(lastID+1, a.At*1000)
		steps = append(
			steps,
			Step{ID: lastID, Kind: a.Kind, Title: a.Title, Outcome: a.Outcome, At: a.At, DurationMs: a.DurationMs},
		)
	}
	return steps
}

// A Record is a session's card and its newest activity, oldest first.
type Record struct {
	Card     Card       `json:"card"`
	Activity []Activity `json:"activity"`
}

// A Listing is every open session, those that want a person first, and then those that have closed.
type Listing struct {
	Agents       []Listed     `json:"agents"`
	Installation Installation `json:"installation"`
	// Fleet is set by a server.
	Fleet *Fleet `json:"fleet,omitempty"`
}

// NewListing returns a Listing of those cards, in their order.
func NewListing(cards []Card, installation Installation) Listing {
	listing := Listing{Agents: []Listed{}, Installation: installation}
	for _, card := range cards {
		listing.Agents = append(listing.Agents, Listed{ID: card.AgentID, Mode: card.Mode, Card: card})
	}
	return listing
}

// CompareCards orders the cards of open sessions: first those that want a person, and then by name.
func CompareCards(a, b Card) int {
	rank := func(c Card) int {
		if c.Mode == "pausing" || c.Mode == "human" || c.Approval != "" {
			return 0
		}
		return 1
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(a.AgentID, b.AgentID))
}

// Fleet describes a server to one of its accounts.
type Fleet struct {
	Account string `json:"account"`
	// Runners are those that the account may use.
	Runners []FleetRunner `json:"runners"`
}

// A FleetRunner is one of a server's runners.
type FleetRunner struct {
	Name   string `json:"name"`
	Online bool   `json:"online"`
	// State is online, offline, too-old, disabled, draining, installing or failed.
	State        string       `json:"state"`
	Sessions     int          `json:"sessions"`
	MaxSessions  int          `json:"maxSessions"`
	Version      string       `json:"version,omitempty"`
	Features     []string     `json:"features"`
	Installation Installation `json:"installation"`
	// Pool is the name of the runner's pool, if it is in one.
	Pool string `json:"pool,omitempty"`
}

// Listed is one session of a Listing.
type Listed struct {
	ID   string `json:"id"`
	Mode string `json:"mode"`
	Card Card   `json:"card"`
}
