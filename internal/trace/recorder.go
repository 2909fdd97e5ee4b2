// Package trace writes a session's record.
//
//	recorder := trace.Open(options) // a hook on the command pipeline
//	defer recorder.Close("the user closed it")
//
// It records what the agent does, and when control changes. It never records what a person does or sees.
// A step that cannot be written fails nothing: the record then has a gap, which it notes.
package trace

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/store"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

// The limits on the text of one step.
const (
	maxCodeBytes   = 64 << 10
	maxResultBytes = 16 << 10
	maxTitleBytes  = 4 * api.MaxNotes
	maxURLBytes    = 2000
	// maxActionBytes bounds an action's code, and maxActionTitleBytes how much of that a list shows.
	maxActionBytes      = 512 << 10
	maxActionTitleBytes = 500
)

const (
	// writeDelay is how long a step that is no action may wait to be written, so that no call waits for it.
	writeDelay = 100 * time.Millisecond
	// maxUnwritten bounds the steps that wait for a slow disk.
	maxUnwritten = 1000
)

// Options connect a Recorder to its session.
type Options struct {
	Session string
	Store   *store.Steps
	Level   api.RecordLevel
	Now     func() time.Time
	// Emulation has the options of the session's own context, from its flags.
	Emulation       browser.OptionChanges
	TestIDAttribute string
	// Redactor, if set, has the session's secrets.
	Redactor *secrets.Redactor
	// DesktopMayHavePasswordField reports false only if it is known that text on the desktop is no password.
	DesktopMayHavePasswordField func() bool
	// TakePicture returns a JPEG of a tab or, for nil, of the desktop. It fails once a takeover has begun.
	TakePicture func(context.Context, *browser.Tab) ([]byte, error)
}

// A Recorder records one session from its opening to its close. It is safe for concurrent use.
type Recorder struct {
	options Options
	// openingID is that of the first step.
	openingID int64
	pictures  *pictureQueue

	// writing is held while steps are written, and guards the two fields below it.
	writing sync.Mutex
	// hasWritten is set once the end of the session's last opening has been checked.
	hasWritten bool
	// redactedVersion is that of the passwords with which the stored steps were redacted.
	redactedVersion int

	// mu guards the fields below. The only lock that is taken under it is the one in Store.NextID.
	mu        sync.Mutex
	unwritten []api.Step
	// gap counts the steps that were lost since the last one was written, and gapCause says why.
	gap      int
	gapCause string
	// gapID is that of the first step that was lost, which is where the record notes the gap.
	gapID     int64
	passwords passwords
	calls     map[*command.Call]*runningCall
	actions   map[*command.Request]*runningAction
	// answers counts the answers of routes.
	answers int
	// tracing has the start of each context's trace that is running. See tracing.go.
	tracing map[string]tracingState
}

// A runningCall is guarded by its recorder's mutex.
type runningCall struct {
	step api.Step
	// changedTab is the last tab that the call changed, unless it changed the desktop later.
	changedTab     *browser.Tab
	changedDesktop bool
	lastTab        *browser.Tab
	// lastAction is the code of its last action, and "" if it has had none.
	lastAction string
	// passwordKeys are the characters that it has pressed in password fields, one at a time.
	passwordKeys string
}

// Open begins a new part of a session's record. It does not wait for the disk.
func Open(options Options) *Recorder {
	r := &Recorder{
		options: options,
		calls:   map[*command.Call]*runningCall{},
		actions: map[*command.Request]*runningAction{},
		tracing: map[string]tracingState{},
	}
	r.pictures = newPictureQueue(options)
	opening := r.newStep(api.StepOpen, "")
	r.openingID = opening.ID
	if len(options.Emulation) > 0 {
		opening.Action = &api.Action{On: api.OnPage, Method: "emulate", Args: emulationArgs(options.Emulation)}
	}
	r.add(opening)
	return r
}

// IsOn reports false if nothing is recorded.
func (r *Recorder) IsOn() bool { return r.options.Level != api.RecordOff }

// OpeningID returns the ID of the first step since the session opened.
func (r *Recorder) OpeningID() int64 { return r.openingID }

func (r *Recorder) newStep(kind, title string) api.Step {
	return api.Step{ID: r.options.Store.NextID(), Kind: kind, Title: title, At: r.options.Now().UnixMilli()}
}

// add queues a step, which is written within writeDelay. It does not wait.
func (r *Recorder) add(step api.Step) {
	if !r.IsOn() {
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.unwritten) >= maxUnwritten {
		r.noteLostLocked("the disk was too slow", step)
		return
	}
	r.unwritten = append(r.unwritten, step)
	if len(r.unwritten) == 1 {
		time.AfterFunc(writeDelay, func() { task.Run(r.Flush) })
	}
}

func (r *Recorder) noteLostLocked(cause string, lost ...api.Step) {
	if r.gap == 0 && len(lost) > 0 {
		r.gapID = r.options.Store.NextID()
		if first := lost[0]; first.Kind != api.StepCall { // the end of a call would replace a step with its ID
			r.gapID = first.ID
		}
	}
	r.gap += len(lost)
	r.gapCause = cause
}

// Flush returns once every step so far has been written, or lost.
func (r *Recorder) Flush() {
	r.writing.Lock()
	defer r.writing.Unlock()
	r.mu.Lock()
	steps, gap, gapID, gapCause, known := r.unwritten, r.gap, r.gapID, r.gapCause, r.passwords
	r.unwritten = nil
	r.mu.Unlock()
	lost := len(steps)
	if lost+gap == 0 {
		return
	}
	for i, step := range steps {
		if redactor := r.options.Redactor; !redactor.IsEmpty() {
			step = redactStep(step, redactor.Text)
		}
		steps[i] = withinLimits(known.redactStep(step))
	}
	if gap > 0 {
		note := r.newStep(api.StepGap, fmt.Sprintf("%d steps were not recorded: %s", gap, gapCause))
		note.ID = gapID
		steps = append(steps, note)
	}
	err := r.options.Store.Save(r.options.Session, append(r.missingClose(), steps...)...)
	if err == nil && known.version != r.redactedVersion {
		r.redactEarlierSteps(known)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	if err == nil {
		r.gap -= gap
		r.gapID = r.options.Store.NextID() // for any steps that were lost meanwhile
		return
	}
	if r.gap == 0 {
		slog.Warn("a session's record has a gap", "session", r.options.Session, "error", err)
	}
	r.noteLostLocked(err.Error(), steps[:lost]...)
}

// missingClose returns the step that a killed runner could not write, the first time that it is called.
func (r *Recorder) missingClose() []api.Step {
	if r.hasWritten {
		return nil
	}
	r.hasWritten = true
	earlier, _ := r.options.Store.Read(
		r.options.Session,
		api.StepQuery{Before: r.openingID, Limit: 1, Everything: true},
	)
	if len(earlier.Steps) == 0 || earlier.Steps[0].Kind == api.StepClose {
		return nil
	}
	last := earlier.Steps[0]
	return []api.Step{{ID: last.ID + 1, Kind: api.StepClose, At: last.At, Title: "the runner ended"}}
}

// withinLimits cuts a step's text. It comes after the redaction, which would miss a password that is cut in two.
func withinLimits(step api.Step) api.Step {
	step.Title = textutil.Ellipsize(step.Title, maxTitleBytes)
	step.Code = textutil.Ellipsize(step.Code, maxCodeBytes)
	step.Result = textutil.Ellipsize(step.Result, maxResultBytes)
	step.URL = textutil.Ellipsize(step.URL, maxURLBytes)
	if step.Action == nil {
		return step
	}
	action := *step.Action
	code := action.Code(objectOf(action))
	if step.Kind == api.StepAction {
		step.Title = textutil.Ellipsize(code, maxActionTitleBytes)
	}
	if len(code) > maxActionBytes {
		action.Locator, action.Args = "", nil
		action.Unrepeatable = fmt.Sprintf("it is over the record's limit of %d KiB", maxActionBytes>>10)
	}
	action.From = textutil.Ellipsize(action.From, maxURLBytes)
	step.Action = &action
	return step
}

// objectOf returns the name by which a list of actions shows what one is done on.
func objectOf(action api.Action) string {
	if action.On == api.OnExpect {
		return api.OnPage
	}
	return action.On
}

// BeforeCall implements command.Hook. The call's code is stored only at its end, when its passwords are known.
func (r *Recorder) BeforeCall(call *command.Call) {
	if call.Actor != api.ByAgent || !r.IsOn() {
		return
	}
	step := r.newStep(api.StepCall, call.Title)
	step.Tool, step.Outcome = call.Tool, api.OutcomeRunning
	r.mu.Lock()
	r.calls[call] = &runningCall{step: step}
	r.mu.Unlock()
	r.add(step)
}

// AfterCall implements command.Hook.
func (r *Recorder) AfterCall(call *command.Call, failed bool) {
	r.mu.Lock()
	running := r.calls[call]
	delete(r.calls, call)
	if running != nil && utf8.RuneCountInString(running.passwordKeys) > 1 {
		r.passwords = r.passwords.with(running.passwordKeys)
	}
	r.mu.Unlock()
	if running == nil {
		return
	}
	step := running.step
	step.DurationMs = r.options.Now().UnixMilli() - step.At
	step.Code, step.Result, step.Outcome = call.Code, textOf(call.Result), outcomeOf(failed)
	r.add(step)
	if running.lastAction != "" {
		r.Flush()
	}
	switch {
	case running.changedDesktop:
		r.pictures.request(step.ID, nil)
	case running.changedTab != nil:
		r.pictures.request(step.ID, running.changedTab)
	case failed && running.lastTab != nil:
		r.pictures.request(step.ID, running.lastTab)
	}
}

func outcomeOf(failed bool) string {
	if failed {
		return api.OutcomeError
	}
	return api.OutcomeOK
}

func textOf(result *api.Result) string {
	if result == nil {
		return ""
	}
	var lines []string
	for _, block := range result.Content {
		if block.Image != nil {
			lines = append(lines, "(an image)")
		} else {
			lines = append(lines, textutil.Ellipsize(block.Text+string(block.Raw), 2*maxResultBytes))
		}
	}
	return strings.Join(lines, "\n")
}

// ControlChanged records a request for a person, a takeover or its end. It does not wait.
func (r *Recorder) ControlChanged(change control.Change) {
	if change.State.Paused() {
		r.pictures.forgetNext()
	}
	switch change.Event {
	case control.Ask, control.Restore:
		if change.State.Request != "" {
			r.add(r.newStep(api.StepAsk, change.State.Request))
		}
	case control.Take:
		r.add(r.newStep(api.StepTake, change.State.Holder))
	case control.Lapse:
		r.add(r.newStep(api.StepLapse, ""))
	case control.HandBack:
		r.add(r.newStep(api.StepGiveBack, change.Notes))
	}
}

// ApprovalAsked records that something waits for a person's answer.
func (r *Recorder) ApprovalAsked(a api.Approval) { r.add(r.newStep(api.StepApproval, a.Summary)) }

// ApprovalEnded records an answer, or why there was none.
func (r *Recorder) ApprovalEnded(a api.Approval, outcome approval.Outcome) {
	step := r.newStep(api.StepDeclined, a.Summary)
	step.Rule, step.DurationMs = a.Rule, step.At-(a.ExpiresAt-approval.Lifetime.Milliseconds())
	if outcome.IsApproved {
		step.Kind = api.StepApproved
	}
	step.Result = strings.Join(
		slices.DeleteFunc([]string{outcome.Why, outcome.Note}, func(s string) bool { return s == "" }),
		": ",
	)
	r.add(step)
}

// TurnEnded records the end of a turn. jpeg is nil if there is no screenshot of it.
func (r *Recorder) TurnEnded(jpeg []byte) {
	step := r.newStep(api.StepTurn, "")
	r.add(step)
	r.pictures.save(step.ID, jpeg)
}

// DownloadEnded implements browser.Observer.
func (r *Recorder) DownloadEnded(d browser.Download) {
	step := r.newStep(api.StepDownload, d.Name)
	step.Outcome, step.Result = outcomeOf(d.Failure != ""), d.Failure
	r.add(step)
}

// AwaitPictures gives the picture of the last call a moment, before the session's browsers close.
func (r *Recorder) AwaitPictures() { r.pictures.close() }

// Close records why the session closed.
func (r *Recorder) Close(why string) {
	r.add(r.newStep(api.StepClose, why))
	r.Flush()
}
