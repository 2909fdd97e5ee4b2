package session

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/memory"
	"wheelhouse/internal/tools"
)

const (
	// toolTimeout ends before the 60 s at which many clients give up on a call.
	toolTimeout = 57 * time.Second
	// maxPlainShellTimeout is the longest timeout that a shell command can ask for within toolTimeout. A
	// longer one is added to toolTimeout.
	maxPlainShellTimeout = 30 * time.Second
)

var errBrowserTurnedOff = api.Errorf(api.BackendUnavailable, "the server's admin has turned the browser off")

// RunOptions connect one call to the runner's queue.
type RunOptions struct {
	// Notices are the runner's notices for the agent.
	Notices []string
	// LeaveQueue gives up exclusive use. A shell command calls it, so that other calls can run meanwhile.
	LeaveQueue func()
	// IsQueueBusy reports whether anybody has exclusive use now.
	IsQueueBusy func() bool
}

// Run runs one call of the agent's, and returns what the model reads. It needs exclusive use.
func (s *Session) Run(ctx context.Context, request api.Call, options RunOptions) (answer *api.Result) {
	defer memory.ReleaseWhenIdle()
	traits := tools.TraitsOf(request)
	isSubagent := request.Context.Subagent()
	s.secrets.Prepare(request.Fleet.Secrets)
	if traits.IsStatus && !isSubagent {
		if status := s.statusWhileParked(ctx); status != nil {
			s.finishResult(status)
			return status
		}
	}
	s.Control.BeginTurn()
	s.SetDisplay(request.Display)
	if !isSubagent { // a subagent works within the main agent's turn
		s.turnID = cmp.Or(request.Context.TurnID(), s.turnID)
	}
	if !traits.OnlyReads {
		s.Control.Touch()
		defer s.Control.Touch()
	}

	grant := s.Control.Grant()
	call := command.BeginCall(command.CallOptions{
		Env:        s.agentEnv(request),
		Actor:      api.ByAgent,
		Gate:       grant,
		Hooks:      s.hooks,
		Title:      cmp.Or(traits.Title, request.Title),
		TurnID:     s.turnID,
		IsSubagent: isSubagent,
		Tool:       request.Tool,
		Code:       cmp.Or(request.Code, string(request.Arguments)),
	})
	defer func() {
		if answer != nil {
			s.finishResult(answer)
		}
		call.Result = answer
		call.End(answer == nil || answer.IsError)
	}()
	if call.Desktop != nil {
		defer call.Desktop.End()
	}
	ctx, finish, err := s.limitCall(ctx, call, request, traits)
	if err != nil {
		return request.Failure(err)
	}
	defer finish()
	for _, attachment := range request.Fleet.Attachments {
		if err := s.folder.Place(attachment.FileID, attachment.Data); err != nil {
			return request.Failure(api.Errorf(api.FileInvalid,
				"nothing was done, because an attachment could not be saved: %v", err))
		}
	}

	if request.Tool == "" {
		return s.runCell(ctx, call, grant, request, options.Notices)
	}
	s.usedTab = true
	toolOptions := tools.RunOptions{Grant: grant, Notices: options.Notices}
	if traits.IsShell {
		s.shellCalls.Add(1)
		defer s.shellCalls.Done()
		options.LeaveQueue()
		toolOptions.IsOtherCallRunning = options.IsQueueBusy
	}
	return s.tools.Run(ctx, call, request, toolOptions)
}

// statusWhileParked answers managed_browser_state without beginning a turn. It returns nil unless the
// session is parked.
func (s *Session) statusWhileParked(ctx context.Context) *api.Result {
	before := s.Control.State()
	if before.Mode != control.Idle {
		return nil
	}
	report := s.BrowserReport(ctx)
	if s.Control.State().Generation != before.Generation { // a person has taken over meanwhile
		return nil
	}
	return tools.StatusResult(report)
}

// baseEnv returns what every call may use. It has no desktop and no files.
func (s *Session) baseEnv() command.Env {
	return command.Env{
		Browsers:     s.browsers,
		NoBrowser:    s.host.NoBrowser,
		NoDesktop:    errNoDesktop,
		IsManaged:    s.IsManaged,
		MaxFileBytes: s.host.MaxFileBytes,
		Secrets:      s.secrets,
		Approvals:    s.Approvals,
	}
}

func (s *Session) agentEnv(request api.Call) command.Env {
	env := s.baseEnv()
	env.Files = s.folder.View(request.Workspace, s.host.HiddenDirs...)
	env.Desktop, env.NoDesktop = s.desktopForAgent(request)
	if request.Context.Subagent() && !request.AllowSubagents {
		env.NoBrowser = jsapi.ErrSubagent
	} else if request.Fleet.Off.Browser {
		env.NoBrowser = errBrowserTurnedOff
	}
	if s.host.IsInFleet {
		env.Exports = new([]api.Attachment)
	}
	return env
}

// timeoutOf returns how long a call may run, and its error if it runs for longer.
func timeoutOf(request api.Call, traits tools.Traits) (time.Duration, error) {
	if request.Tool == "" {
		timeout := cmp.Or(request.Timeout, api.DefaultTimeout)
		return timeout, api.Errorf(api.Timeout, "the cell timed out after %d ms; kernel reset. "+
			"Its tabs are still open. Do less in one cell, or raise timeout_ms", timeout.Milliseconds())
	}
	timeout := toolTimeout
	if traits.ShellTimeout > maxPlainShellTimeout {
		timeout += traits.ShellTimeout
	}
	return timeout, api.Errorf(api.Timeout,
		"the call did not end within %s. Look at what it did before repeating it", timeout)
}

// limitCall returns a context that ends at the call's timeout, or at Interrupt.
func (s *Session) limitCall(
	ctx context.Context, call *command.Call, request api.Call, traits tools.Traits,
) (_ context.Context, finish func(), err error) {
	timeout, timedOut := timeoutOf(request, traits)
	// Time that the call has spent behind another, waiting for a person, counts toward its timeout.
	// Otherwise it could run after its client has given up on it.
	waitedForPerson := s.Control.PausedDuring(request.Queued)
	if waitedForPerson >= timeout {
		return nil, nil, control.ErrPaused
	}
	if s.Control.State().Paused() {
		timeout -= waitedForPerson
	}
	ctx, stopTimer := context.WithTimeoutCause(ctx, timeout, timedOut)
	ctx, cancel := context.WithCancelCause(ctx)

	s.mu.Lock()
	defer s.mu.Unlock()
	s.calls[call] = cancel
	return ctx, func() {
		cancel(nil)
		stopTimer()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.calls, call)
	}, nil
}

// Interrupt stops the agent's running calls, which fail with why, and its recordings.
func (s *Session) Interrupt(why error) {
	s.mu.Lock()
	cancels := slices.Collect(maps.Values(s.calls))
	s.mu.Unlock()
	for _, cancel := range cancels {
		cancel(why)
	}
	s.recorder.CancelAll()
}

// IsBusy reports whether a call of the agent's is running.
func (s *Session) IsBusy() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.calls) > 0
}

func (s *Session) runCell(
	ctx context.Context, call *command.Call, grant *control.Grant, request api.Call, notices []string,
) *api.Result {
	answer, usedTab := jsapi.Run(ctx, call, request, jsapi.Session{
		VM:              s.vm,
		Engines:         &s.engines,
		IsPaused:        s.Control.IsPaused,
		TestIDAttribute: s.Settings().Page.TestIDAttribute,
		Grant:           grant,
		AskPerson: func(ctx context.Context, reason string) (string, error) {
			return s.askPerson(ctx, grant, reason, request.Display)
		},
		Store:         &s.store,
		Recorder:      s.recorder,
		Record:        s.record,
		PDFs:          s.host.PDFs,
		DesktopMemory: &s.desktopMemory,
		Notices:       notices,
	})
	s.usedTab = s.usedTab || usedTab
	return answer
}

// askPerson pauses the session, shows the panel to the user, and returns its URL.
func (s *Session) askPerson(
	ctx context.Context, grant *control.Grant, reason string, display []string,
) (string, error) {
	panelURL, err := s.host.Panel.URL(s.ID)
	if err != nil {
		return "", err
	}
	before := s.Control.State()
	if err := grant.Ask(ctx, reason); err != nil {
		return "", err
	}
	s.SavePause()
	if !before.Paused() {
		s.host.Panel.Summon(s.ID, display)
	}
	if before.Request != reason && s.host.Notify != nil {
		s.host.Notify(s.ID, reason, panelURL)
	}
	return panelURL, nil
}

// beginRecordingCall returns nil while the agent is locked out.
func (s *Session) beginRecordingCall() *command.Call {
	gate := s.Control.RecordingGate()
	if gate == nil {
		return nil
	}
	return command.BeginCall(command.CallOptions{Env: s.baseEnv(), Actor: api.ByRecording, Gate: gate, Hooks: s.hooks})
}
