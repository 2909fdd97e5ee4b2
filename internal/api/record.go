package api

import "strings"

// This file has the types of a session's record, and of its files.

// A RecordLevel says how much of a session is recorded. Empty is RecordPictures.
type RecordLevel string

// The levels.
const (
	RecordOff      RecordLevel = "off"
	RecordActions  RecordLevel = "actions"
	RecordPictures RecordLevel = "pictures"
)

// The kinds of Step.
const (
	StepOpen     = "open"
	StepCall     = "call"
	StepAction   = "action"
	StepAsk      = "ask"
	StepTake     = "take"
	StepLapse    = "lapse"
	StepGiveBack = "giveback"
	StepDownload = "download"
	StepTurn     = "turn"
	StepClose    = "close"
	// StepApproval is the request for an approval. One of the next two follows, unless the runner ended.
	StepApproval = "approval"
	StepApproved = "approved"
	StepDeclined = "declined"
	// StepAnswer is what a route answered to one request. Only an export uses it.
	StepAnswer = "answer"
	// StepGap stands for steps that could not be written.
	StepGap = "gap"
)

// The outcomes of a Step.
const (
	OutcomeRunning = "running"
	OutcomeOK      = "ok"
	OutcomeError   = "error"
)

// A Step is one entry of a session's record. It is stored as JSON, so its field names are part of the format.
type Step struct {
	// ID is the time at which the step was added, in microseconds since 1970. No two are the same.
	ID   int64  `json:"id"`
	Kind string `json:"kind"`
	// Parent is the call of an action, or the opening of an answer. Other steps have none.
	Parent int64 `json:"parent,omitempty"`
	// At is when it began, in milliseconds since 1970.
	At         int64 `json:"at"`
	DurationMs int64 `json:"durationMs,omitempty"`
	// Title is a call's title, an action as code, a reason, a person's note, or a file's name.
	Title   string `json:"title,omitempty"`
	Outcome string `json:"outcome,omitempty"`
	// Tool is empty for a cell. Code is the cell's, or the tool's arguments.
	Tool string `json:"tool,omitempty"`
	Code string `json:"code,omitempty"`
	// Result is the text of a call's result, or of an error.
	Result string `json:"result,omitempty"`
	// URL is the address of the page afterwards.
	URL     string  `json:"url,omitempty"`
	Picture bool    `json:"picture,omitempty"`
	Action  *Action `json:"action,omitempty"`
	// Rule is what held an approval that has ended. Its DurationMs is the wait that came before At.
	Rule string `json:"rule,omitempty"`
}

// What an Action is done on.
const (
	OnPage        = "page"
	OnContext     = "context"
	OnBrowser     = "browser"
	OnExpect      = "expect"
	OnDialog      = "dialog"
	OnFileChooser = "chooser"
	OnDownload    = "download"
	OnRoute       = "route"
	OnDesktop     = "desktop"
	// OnGroup is the start or the end of a group of actions in a trace.
	OnGroup = "tracing"
)

// An Action is one call of a Playwright method. Its Locator and its Args are JavaScript from package jscode.
type Action struct {
	On      string   `json:"on"`
	Locator string   `json:"locator,omitempty"`
	Method  string   `json:"method"`
	Args    []string `json:"args,omitempty"`
	// Route names the route that it adds, or that gave an answer.
	Route string `json:"route,omitempty"`

	// Context is empty for the session's own. Opener is the tab that opened Tab, if one did.
	Context string `json:"context,omitempty"`
	Tab     string `json:"tab,omitempty"`
	Opener  string `json:"opener,omitempty"`
	// From is the address of the page before the action.
	From string `json:"from,omitempty"`
	// These times are in microseconds since 1970. EventAt is when the dialog, the file picker or the
	// download that the action deals with appeared.
	BeganAt     int64 `json:"beganAt"`
	TabOpenedAt int64 `json:"tabOpenedAt,omitempty"`
	EventAt     int64 `json:"eventAt,omitempty"`

	// Unrepeatable says why no script can do the action again. IsOptional lets a script go on without it.
	Unrepeatable string `json:"unrepeatable,omitempty"`
	IsOptional   bool   `json:"isOptional,omitempty"`
}

// Code returns the action as an expression, on the object of that name.
func (a *Action) Code(object string) string {
	if a.Locator != "" {
		object += "." + a.Locator
	}
	if a.On == OnExpect {
		object = "expect(" + object + ")"
	}
	return object + "." + a.Method + "(" + strings.Join(a.Args, ", ") + ")"
}

// MaxStepsInPage bounds a StepPage.
const MaxStepsInPage = 1000

// A StepQuery chooses steps of a record. Unless it has Call or Everything, it gives those with no
// Parent, and cuts their code and their result short.
type StepQuery struct {
	// Before, if set, gives only steps with a lower ID.
	Before int64 `json:"before,omitempty"`
	Limit  int   `json:"limit,omitempty"`
	// Call, if set, gives that call and its actions.
	Call       int64 `json:"call,omitempty"`
	Everything bool  `json:"everything,omitempty"`
	// These give only the steps that have the text, or that failed, themselves or in an action.
	Search       string `json:"search,omitempty"`
	OnlyFailures bool   `json:"onlyFailures,omitempty"`
	// Cursor, if it is that of the last page, has the answer wait a few seconds for a change.
	Cursor int64 `json:"cursor,omitempty"`
}

// A StepPage has the newest steps that a StepQuery chooses, oldest first.
type StepPage struct {
	Steps []Step `json:"steps"`
	// More is set if there are older ones.
	More   bool  `json:"more"`
	Cursor int64 `json:"cursor,omitempty"`
	// Offline names the runners of a fleet that have a part of the record, and did not answer.
	Offline []string `json:"offline,omitempty"`
}

// A ClosedQuery chooses among the sessions that have closed.
type ClosedQuery struct {
	// Search is text in a session's name, or in its last title or address.
	Search string `json:"search,omitempty"`
	Skip   int    `json:"skip,omitempty"`
}

// MaxClosedInPage bounds a ClosedPage, and the closed sessions of a Listing.
const MaxClosedInPage = 30

// A ClosedPage has cards of closed sessions, newest first.
type ClosedPage struct {
	Cards []Card `json:"cards"`
	More  bool   `json:"more"`
}

// Page returns the part that the query chooses of all the cards.
func (q ClosedQuery) Page(newestFirst []Card) ClosedPage {
	found := []Card{}
	for _, card := range newestFirst {
		text := card.AgentID + "\n" + card.Title + "\n" + card.URL
		if strings.Contains(strings.ToLower(text), strings.ToLower(q.Search)) {
			found = append(found, card)
		}
	}
	found = found[min(max(q.Skip, 0), len(found)):]
	return ClosedPage{found[:min(len(found), MaxClosedInPage)], len(found) > MaxClosedInPage}
}

// A SessionFile is a download or an output that a session has kept.
type SessionFile struct {
	ID   string `json:"id"`
	Name string `json:"name"`
	Size int64  `json:"size"`
	// By is "agent" or "person".
	By Actor `json:"by"`
	// At is when it was last changed, in milliseconds since 1970.
	At int64 `json:"at"`
	// GoesAtClose is set for a download that is deleted when its session closes.
	GoesAtClose bool `json:"goesAtClose,omitempty"`
}

// A FileList has a session's files, newest first.
type FileList struct {
	Files []SessionFile `json:"files"`
}

// FileChunkBytes is the size of each part of a file but the last.
const FileChunkBytes = 512 << 10

// ErrNoSuchFile is the failure of a request for a SessionFile that is not listed.
var ErrNoSuchFile = Errorf(NotFound, "the session has no such file. It may have been removed: list the files again")
