package runner

import (
	"context"
	"encoding/json"
	"os"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/task"
	"wheelhouse/internal/tools"
)

const (
	// settleTime is how long the agent's running command may go on once a person asks for control.
	settleTime = time.Second
	// watchPatience is how long a viewer of a still page goes without an answer.
	watchPatience = 2 * time.Second
	// prepareTime is how long an installation that a person asked for goes on with nobody waiting.
	prepareTime = 10 * time.Minute
)

// control does what a person or an operator asks, and returns a value for JSON or a *api.Answer.
func (r *Runner) control(ctx context.Context, c api.Control) (any, error) {
	switch c.Op {
	case api.OpList:
		return r.list(ctx), nil
	case api.OpInstall:
		return r.installNow(ctx, c.Install)
	}
	s, err := r.findOrReopen(ctx, c.Session)
	switch {
	case err != nil:
		return nil, err
	case c.Op == api.OpDescribe:
		return r.describe(ctx, c.Session)
	case s == nil:
		return r.controlClosed(ctx, c)
	}
	onDesktop := s.onDesktop(c)
	switch {
	case onDesktop && c.Op == api.OpFrame:
		return s.desktopStill(ctx)
	case onDesktop && c.Op == api.OpWatch:
		return s.watchDesktop(ctx, c.After)
	}
	switch c.Op {
	case api.OpMode:
		mode := modeOf(s.state.State())
		if onDesktop {
			mode.Backend = api.DesktopBackend
		}
		return mode, nil
	case api.OpBrowser, api.OpPrepare:
		if err := r.prepareFor(c, s.settings()); err != nil {
			return nil, err
		}
		return tools.Describe(ctx, s.world()), nil
	case api.OpScene:
		return s.scene(ctx), nil
	case api.OpPicture:
		return s.picture(ctx, c.Entry)
	case api.OpFile:
		return s.file(c.Path)
	case api.OpFrame:
		return s.still(ctx)
	case api.OpWatch:
		return s.watch(ctx, c.After)
	case api.OpTake:
		return s.take(ctx, c.RequestID, onDesktop)
	case api.OpRenew:
		hold, err := s.state.Renew(c.Credential)
		return holdOf(hold), err
	case api.OpInput, api.OpAction:
		return s.drive(ctx, c)
	case api.OpGiveBack:
		return s.giveBack(c.Request)
	case api.OpClose:
		return s.closeByHand(c.Credential)
	}
	return nil, api.Errorf(
		api.RunnerVersion,
		"the runner does not know this request. Restart it with this wheelhouse: locally, run `wheelhouse stop`",
	)
}

// controlClosed answers for a session that is not open.
func (r *Runner) controlClosed(ctx context.Context, c api.Control) (any, error) {
	switch c.Op {
	case api.OpMode, api.OpScene:
		return modeOf(control.State{Mode: control.Off}), nil
	case api.OpBrowser, api.OpPrepare:
		if err := r.prepareFor(c, r.options.Defaults); err != nil {
			return nil, err
		}
		return tools.Describe(ctx, tools.World{
			NoBrowser:  r.options.NoBrowser,
			Generation: func() uint64 { return 0 },
			Readiness:  func(ctx context.Context) (api.Installation, error) { return r.readiness(ctx, r.options.Defaults) },
		}), nil
	}
	if _, err := r.describe(ctx, c.Session); err != nil {
		return nil, err
	}
	if c.ControlID != "" {
		return nil, api.ErrHoldClosed
	}
	return nil, api.ErrSessionClosed
}

// prepareFor starts the installation that an OpPrepare asks for, and does not wait.
func (r *Runner) prepareFor(c api.Control, spec api.SessionSpec) error {
	if c.Op != api.OpPrepare {
		return nil
	}
	if r.options.NoBrowser != nil {
		return api.Errorf(api.Disabled, "%v", r.options.NoBrowser)
	}
	failed := r.installer.State().Status == api.Failed
	if !r.needsInstall(spec.Launch) && (!failed || !c.Retry) {
		return nil
	}
	requester, cancel := context.WithTimeout(r.life, prepareTime)
	job, err := r.install(requester, spec, c.Retry)
	if err != nil {
		cancel()
		if failed && !c.Retry { // the status has the reason
			return nil
		}
		return err
	}
	task.Go(func() { // it ends with the runner's life at the latest
		defer cancel()
		_ = job.Wait(requester)
	})
	return nil
}

func (r *Runner) installNow(ctx context.Context, spec *api.SessionSpec) (any, error) {
	if spec == nil {
		spec = &r.options.Defaults
	}
	job, err := r.install(ctx, *spec, true)
	if err == nil {
		err = job.Wait(ctx)
	}
	return r.installer.State(), err
}

func modeOf(state control.State) api.Mode {
	host, _ := os.Hostname() // it is only shown
	return api.Mode{
		Backend: api.BrowserBackend, HostName: host, Mode: string(state.Mode), Generation: state.Generation,
		ControlID: state.ControlID, CanResume: state.Turn, Request: state.Request,
	}
}

func holdOf(hold control.Hold) api.Hold {
	return api.Hold{Mode: modeOf(hold.State), Token: hold.Token, ExpiresAt: hold.Expires.UnixMilli()}
}

func (s *live) scene(ctx context.Context) any {
	scene := struct {
		api.Mode
		Tabs []tools.Tab `json:"tabs"`
		// Desktop is running or stopped, for a session that has one.
		Desktop string `json:"desktop,omitempty"`
		browser.Surroundings
	}{Mode: modeOf(s.state.State()), Tabs: tools.Tabs(ctx, s.browser())}
	if s.holder.Load() != nil {
		scene.Desktop = map[bool]string{true: "running", false: "stopped"}[s.desktopRunning()]
	}
	if t := s.browser().Shown(); t != nil {
		scene.Surroundings = t.Surroundings()
	}
	return scene
}

var errNoPage = api.Errorf(api.Closed, "this session has no page open")

// capture takes a picture of the shown tab. The generation is the one that it was taken in.
func (s *live) capture(
	ctx context.Context,
	shot browser.Shot,
) (t *browser.Tab, data []byte, generation uint64, err error) {
	for range 3 { // control may change meanwhile
		generation = s.state.State().Generation
		t = s.browser().Shown()
		if t == nil {
			return nil, nil, 0, errNoPage
		}
		during, leave := s.state.Until(ctx, generation)
		data, err = t.Screenshot(during, shot)
		leave()
		if !api.HasCode(err, api.StaleGeneration) {
			break
		}
	}
	return t, data, generation, err
}

func (s *live) picture(ctx context.Context, entry int64) (_ *api.Answer, err error) {
	var data []byte
	if entry == 0 && s.browser().Shown() == nil && s.desktopRunning() {
		_, data, err = s.holder.Load().Capture(ctx, link.Shot{JPEG: true})
	} else if entry == 0 {
		_, data, _, err = s.capture(ctx, browser.Shot{Type: "jpeg", Quality: new(int64(50))})
	} else if data, err = s.folder.View(api.Workspace{}).ReadFile(s.diary.picture(entry), 1<<20); err != nil {
		err = api.Errorf(api.SessionNotFound, "that screenshot is no longer kept")
	}
	return &api.Answer{Data: data}, err
}

func (s *live) frame(generation uint64, t *browser.Tab, size browser.Size, streamed bool) (api.Frame, error) {
	id, err := s.state.Frame(generation, t.ID, streamed)
	return api.Frame{
		ID:         id,
		Generation: generation,
		Width:      size.Width,
		Height:     size.Height,
		CapturedAt: s.runner.options.Now().UnixMilli(),
	}, err
}

func (s *live) still(ctx context.Context) (any, error) {
	t, data, generation, err := s.capture(ctx, browser.Shot{})
	if err != nil {
		return nil, err
	}
	frame, err := s.frame(generation, t, t.Info().Viewport, false)
	frame.Data = data
	return frame, err
}

// watch answers when there is a new picture, when control changes, or after watchPatience.
func (s *live) watch(ctx context.Context, after uint64) (*api.Answer, error) {
	during, leave := s.state.Until(ctx, s.state.State().Generation)
	picture, err := s.browser().Look(during, after, watchPatience)
	leave()
	if err != nil && !api.HasCode(err, api.StaleGeneration) {
		return nil, err
	}
	frame := api.Frame{Generation: s.state.State().Generation}
	if picture.Tab != nil {
		frame, _ = s.frame(
			frame.Generation,
			picture.Tab,
			picture.Size,
			true,
		) // with no id, the viewer waits for the next
	}
	frame.Sequence = picture.Sequence
	body, err := json.Marshal(frame)
	return &api.Answer{Body: body, Data: picture.JPEG}, err
}

func (s *live) take(ctx context.Context, request string, onDesktop bool) (any, error) {
	if err := checkRequestID(request); err != nil {
		return nil, err
	}
	if onDesktop && s.holder.Load() == nil {
		return nil, tools.ErrNoComputer
	}
	if err := s.runner.options.NoBrowser; err != nil && !onDesktop {
		return nil, api.Errorf(api.Disabled, "%v", err)
	}
	// The browser comes first, so that a takeover that cannot work changes nothing.
	if !onDesktop && !s.browser().IsOpen() {
		during, leave := s.state.Until(ctx, s.state.State().Generation)
		_, err := s.browser().Version(during)
		leave()
		if err != nil && !api.HasCode(err, api.StaleGeneration) {
			return nil, err
		}
	}
	impatient, cancel := context.WithTimeout(ctx, settleTime)
	defer cancel()
	hold, err := s.state.Take(ctx, request, impatient.Done())
	s.savePause()
	if err != nil {
		return nil, err
	}
	s.stopRecordings(ctx)
	if holder := s.holder.Load(); holder != nil {
		holder.AwaitHandover(ctx)
	}
	ticket := s.hands.line.Join(struct{}{})
	defer ticket.Leave()
	if ticket.Wait(ctx) == nil && !onDesktop && s.browser().Shown() == nil {
		ctx, leave, err := s.state.Drive(
			ctx,
			api.Credential{ControlID: hold.ControlID, Token: hold.Token},
			hold.Generation,
		)
		if err == nil {
			_, _ = s.browser().NewTab(ctx) // the person has control either way, and the address bar says what is wrong
			leave()
		}
	}
	return holdOf(hold), nil
}

func (s *live) giveBack(request api.Request) (any, error) {
	if utf8.RuneCountInString(request.Notes) > api.MaxNotes {
		return nil, api.Errorf(
			api.InvalidArgument,
			"a note can have at most %d characters. Control was not handed back",
			api.MaxNotes,
		)
	}
	if err := s.state.HandBack(request.Credential, request.Notes); err != nil {
		return nil, err
	}
	s.savePause()
	s.runner.ifFree(s, func() { s.runner.reap(s) })
	return modeOf(s.state.State()), nil
}

func (s *live) closeByHand(credential api.Credential) (any, error) {
	if err := s.state.Check(credential); err != nil {
		return nil, err
	}
	busy := func() bool { return s.state.State().Turn }
	if !busy() {
		s.runner.inTurn(s, func() {
			if !busy() {
				s.runner.closeAndEndPause(s, "a person closed it")
			}
		})
	}
	if busy() {
		return nil, api.Errorf(api.Busy, "an agent's turn is open in this session. Hand back, or end the turn first")
	}
	return modeOf(s.state.State()), nil
}
