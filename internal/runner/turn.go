package runner

import (
	"bytes"
	"cmp"
	"context"
	"log/slog"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/result"
	"wheelhouse/internal/tools"
)

const (
	// toolTimeout ends before the 60 s at which many clients give up on a call.
	toolTimeout = 57 * time.Second
	// plainCommand is the longest timeout of a shell command's that fits in that.
	plainCommand = 30 * time.Second
	// lastLookTimeout bounds the screenshot at the end of a turn, which the next turn waits for.
	lastLookTimeout = time.Second
)

// run runs one call of an agent's. The caller has the session's turn, which a shell command gives up through stepAside.
func (s *live) run(ctx context.Context, call api.Call, notices []string, stepAside func()) (r *api.Result) {
	parked := s.state.State()
	if parked.Mode == control.Idle && tools.IsStatus(call) && !call.Context.Subagent() { // asking must not wake it
		if r := tools.Report(ctx, s.world()); s.state.State().Generation == parked.Generation {
			return r
		}
	}
	s.state.BeginTurn()
	s.locked(func() { s.display = call.Display })
	if !call.Context.Subagent() { // which works within the main agent's turn
		s.turnID = cmp.Or(call.Context.TurnID(), s.turnID)
	}
	if !tools.Observes(call) {
		s.state.Touch()
		defer s.state.Touch()
	}

	title, timeout := call.Title, cmp.Or(call.Timeout, api.DefaultTimeout)
	expired := api.Errorf(
		api.Timeout,
		"the cell timed out after %d ms; kernel reset. Its tabs are still open. "+
			"Do less in one cell, or raise timeout_ms",
		timeout.Milliseconds(),
	)
	aside, needs := tools.RunsAside(call)
	if call.Tool != "" {
		title, timeout = tools.Title(call), toolTimeout
		if needs > plainCommand {
			timeout += needs
		}
		expired = api.Errorf(
			api.Timeout,
			"the call did not end within %s. Look at what it did before repeating it",
			timeout,
		)
	}
	finished := s.diary.call(s.turnID, title)
	defer func() { finished(r != nil && !r.IsError) }()

	// A call that has waited for a person behind another must not run when its caller has given up.
	if waited := s.state.PausedDuring(call.Queued); waited >= timeout {
		return call.Failure(control.ErrPaused)
	} else if s.state.State().Paused() {
		timeout -= waited
	}
	ctx, expire := context.WithTimeoutCause(ctx, timeout, expired)
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	s.locked(func() { s.calls[&cancel] = true })
	defer s.locked(func() { delete(s.calls, &cancel) })

	options, grant, world := s.runner.options, s.state.Grant(), s.world()
	world.Files, world.Notices = s.folder.View(call.Workspace, string(options.Home), options.Scratch), notices
	if call.Context.Subagent() && !call.AllowSubagents {
		world.NoBrowser = jsapi.ErrSubagent
	} else if call.Fleet.Off.Browser {
		world.NoBrowser = errBrowserOff
	}
	for _, a := range call.Fleet.Attachments {
		if err := s.folder.Place(a.FileID, a.Data); err != nil {
			return call.Failure(
				api.Errorf(api.FileInvalid, "nothing was done, because an attachment could not be saved: %v", err),
			)
		}
	}
	if s.runner.account.ID != "" {
		world.Exports = new([]api.Attachment)
	}
	world.Desktop, world.NoDesktop = s.gripFor(call)
	if world.Desktop != nil {
		defer world.Desktop.End()
	}
	if call.Tool != "" {
		s.usedTab = true
		if aside {
			s.aside.Add(1)
			defer s.aside.Done()
			stepAside()
			world.CellIsRunning = s.turnIsTaken
		}
		return tools.Run(ctx, call, world, grant)
	}
	r, usedTab := jsapi.Run(ctx, s.kernel, call, jsapi.World{
		Browsers:  s.browsers,
		NoBrowser: world.NoBrowser,
		Managed:   s.managed,
		Grant:     grant,
		PDFs:      s.runner.pdfs,
		Ask: func(ctx context.Context, reason string) (string, error) {
			return s.ask(ctx, grant, reason, call.Display)
		},
		Desktop:      world.Desktop,
		NoDesktop:    world.NoDesktop,
		Seen:         &s.seen,
		Files:        world.Files,
		Store:        &s.store,
		MaxFileBytes: options.MaxFileBytes,
		Notices:      notices,
	})
	s.usedTab = s.usedTab || usedTab
	return r
}

// world returns what the tools may use of the session, but for files.
func (s *live) world() tools.World {
	return tools.World{
		Browser:      s.browser(),
		NoBrowser:    s.runner.options.NoBrowser,
		MaxFileBytes: s.runner.options.MaxFileBytes,
		Snapshots:    &s.snapshots,
		Profile:      s.profile,
		Desk:         &s.desk,
		Generation:   func() uint64 { return s.state.State().Generation },
		Readiness:    func(ctx context.Context) (api.Installation, error) { return s.runner.readiness(ctx, s.settings()) },
	}
}

// ask pauses the session for a person, and calls for one.
func (s *live) ask(ctx context.Context, grant *control.Grant, reason string, display []string) (string, error) {
	panel := s.runner.options.Panel
	url, err := panel.URL(s.id)
	if err != nil {
		return "", err
	}
	alreadyPaused := s.state.State().Paused()
	if err := grant.Ask(ctx, reason); err != nil {
		return "", err
	}
	s.savePause()
	if !alreadyPaused {
		panel.Summon(s.id, display)
	}
	return url, nil
}

// finishTurn ends the agent's turn. The caller has the session's turn.
func (s *live) finishTurn(ctx context.Context, byUser bool) {
	if s.state.State().Turn {
		var picture string
		if tab := s.browser().Selected(); tab != nil && s.usedTab && !s.temporary && !s.orphaned() {
			picture = s.takeLastLook(ctx, tab)
		}
		s.diary.endTurn(picture)
		s.browsers.Each((*browser.Context).EndTurn)
		s.desk.EndTurn()
		s.turnID, s.usedTab = "", false
	}
	s.state.EndTurn(byUser)
}

// takeLastLook saves the picture that shows a person where a turn ended, and returns its path. No model sees it.
func (s *live) takeLastLook(ctx context.Context, tab *browser.Tab) (path string) {
	if s.state.State().Mode != control.Agent {
		return ""
	}
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	ctx, leave, err := s.state.Grant().Pass(ctx)
	if err != nil {
		return ""
	}
	defer leave()
	data, err := tab.Screenshot(ctx, browser.Shot{Type: "jpeg", Quality: new(int64(60))})
	if err == nil {
		var image api.Image
		image, _, err = result.Shrink(ctx, api.Image{Data: data})
		if err == nil {
			path, err = s.folder.SaveUnique("turn-end.jpg", bytes.NewReader(image.Data))
		}
	}
	if err != nil {
		slog.Info("no screenshot of the turn's end", "session", s.id, "error", err)
	}
	return path
}

// stopRecordings cancels the session's recordings, and returns once none can send input.
func (s *live) stopRecordings(ctx context.Context) {
	s.browsers.Each((*browser.Context).CancelRecordings)
	s.browsers.Each(func(c *browser.Context) { c.AwaitRecordings(ctx) })
}

// turnIsTaken reports whether a call has the session's turn now.
func (s *live) turnIsTaken() bool {
	ticket := s.runner.turns.Join(s.id)
	defer ticket.Leave()
	return !ticket.IsFirst()
}
