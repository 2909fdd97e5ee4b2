package session

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"os"
	"slices"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/files"
	"wheelhouse/internal/takeover"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

// This file has the requests of api.Operator on an open session. All but File are a person's. Their
// `backend` is api.BrowserBackend, api.DesktopBackend or empty, as in the HTTP API's query.

const (
	// takeoverGrace is how long the agent's running command may go on once a person asks for control.
	takeoverGrace = time.Second
	// maxHolderChars bounds the description of a person.
	maxHolderChars = 80
)

func (s *Session) personCallOptions() command.CallOptions {
	env := s.baseEnv()
	if lease := s.desktop.Load(); lease != nil {
		env.Desktop = lease.ForPerson()
		env.NoDesktop = nil
	}
	return command.CallOptions{Env: env, Actor: api.ByPerson, Hooks: s.hooks}
}

// surfaceOf returns the surface that a request's backend names. An empty backend means the desktop if the
// session has one, and otherwise the browser.
func (s *Session) surfaceOf(backend string) takeover.Surface {
	if backend == api.DesktopBackend || backend == "" && s.desktop.Load() != nil {
		return takeover.OnDesktop
	}
	return takeover.OnBrowser
}

// ModeOf describes who has control, for a person's client.
func ModeOf(state control.State) api.Mode {
	hostName, _ := os.Hostname() // it is only shown
	return api.Mode{
		Backend:    api.BrowserBackend,
		HostName:   hostName,
		Mode:       string(state.Mode),
		Generation: state.Generation,
		ControlID:  state.ControlID,
		Holder:     state.Holder,
		CanResume:  state.Turn,
		Request:    state.Request,
	}
}

func holdOf(hold control.Hold) api.Hold {
	return api.Hold{Mode: ModeOf(hold.State), Token: hold.Token, ExpiresAt: hold.Expires.UnixMilli()}
}

// Mode says who has control, and which surface the backend stands for.
func (s *Session) Mode(backend string) api.Mode {
	mode := ModeOf(s.Control.State())
	if s.surfaceOf(backend) == takeover.OnDesktop {
		mode.Backend = api.DesktopBackend
	}
	return mode
}

// Take gives control to a person in the panel.
func (s *Session) Take(ctx context.Context, backend, requestID, holder string) (api.Hold, error) {
	if err := takeover.CheckRequestID(requestID); err != nil {
		return api.Hold{}, err
	}
	// The surface comes first, so that a takeover that cannot work changes nothing.
	surface := s.surfaceOf(backend)
	if err := s.prepareSurface(ctx, surface); err != nil {
		return api.Hold{}, err
	}
	hold, err := s.takeControl(ctx, requestID, textutil.Truncate(holder, maxHolderChars), takeoverGrace)
	if err != nil {
		return api.Hold{}, err
	}
	s.awaitDesktopHandover(ctx)
	if surface == takeover.OnBrowser {
		s.remote.OpenFirstTab(ctx, hold)
	}
	return holdOf(hold), nil
}

func (s *Session) prepareSurface(ctx context.Context, surface takeover.Surface) error {
	if surface == takeover.OnDesktop {
		_, err := s.desktopLease()
		return err
	}
	if s.host.NoBrowser != nil {
		return api.Errorf(api.Disabled, "%v", s.host.NoBrowser)
	}
	return s.remote.StartBrowser(ctx)
}

// takeControl carries out a takeover, from the panel or from the extension's popup. It returns once the
// agent and its recordings can send nothing more.
func (s *Session) takeControl(
	ctx context.Context,
	requestID, holder string,
	grace time.Duration,
) (control.Hold, error) {
	graceTime, cancel := context.WithTimeout(ctx, grace)
	defer cancel()
	hold, err := s.Control.Take(ctx, requestID, holder, graceTime.Done())
	s.SavePause()
	if err != nil {
		return hold, err
	}
	s.recorder.StopAll(ctx)
	return hold, nil
}

// awaitDesktopHandover waits until the desktop, if there is one, has suspended the agent's commands and
// released its keys and buttons.
func (s *Session) awaitDesktopHandover(ctx context.Context) {
	if lease := s.desktop.Load(); lease != nil {
		lease.AwaitHandover(ctx)
	}
}

// Renew extends a person's control.
func (s *Session) Renew(credential api.Credential) (api.Hold, error) {
	hold, err := s.Control.Renew(credential)
	return holdOf(hold), err
}

// GiveBack ends a person's control. The agent is told of it, with the notes, and gets each of
// the person's downloads whose id is not in withheld.
func (s *Session) GiveBack(credential api.Credential, notes string, withheld ...string) error {
	if utf8.RuneCountInString(notes) > api.MaxNotes {
		return api.Errorf(api.InvalidArgument,
			"a note can have at most %d characters. Control was not handed back", api.MaxNotes)
	}
	if err := s.Control.Check(credential); err != nil {
		return err
	}
	for _, c := range s.browsers.All {
		c.ShareDownloads(func(id, path string) bool {
			return slices.Contains(withheld, id) || slices.Contains(withheld, files.IDOf(path))
		})
	}
	if err := s.Control.HandBack(credential, notes); err != nil {
		return err
	}
	s.SavePause()
	return nil
}

// FollowExtensionPopup takes over or hands back, to match the Take over button in the extension's popup.
// It reports whether it handed back. Only one goroutine at a time may call it.
func (s *Session) FollowExtensionPopup(isTaken bool, note string) (handedBack bool) {
	_, err := s.Control.Renew(s.popupHold)
	hasHold := err == nil
	if !isTaken && hasHold {
		_ = s.GiveBack(s.popupHold, textutil.Truncate(note, api.MaxNotes)) // the hold has just been renewed
		return true
	}
	if isTaken && s.Control.State().ControlID == "" {
		// The agent gets no grace, because the person is already using the page. If this fails,
		// somebody has just taken over in the panel.
		hold, _ := s.takeControl(s.life, rand.Text(), "wheelhouse extension", 0)
		s.popupHold = hold.Credential()
		// A desktop that is stuck must not delay the renewal of the popup's holds.
		task.Go(func() { s.awaitDesktopHandover(s.life) })
	}
	return false
}

// Input sends the mouse or keyboard input of the person who has control.
func (s *Session) Input(ctx context.Context, backend string, request api.Request) (json.RawMessage, error) {
	return s.remote.Input(ctx, s.surfaceOf(backend), request)
}

// Act does an action of the person who has control, such as opening a tab.
func (s *Session) Act(ctx context.Context, request api.Request) (json.RawMessage, error) {
	return s.remote.Act(ctx, request)
}

// Frame takes one picture that input can cite.
func (s *Session) Frame(ctx context.Context, backend string) (api.Frame, error) {
	return s.remote.Frame(ctx, s.surfaceOf(backend))
}

// NextFrame waits for the live view's next picture.
func (s *Session) NextFrame(ctx context.Context, backend string, sequence uint64) (api.Frame, error) {
	return s.remote.NextFrame(ctx, s.surfaceOf(backend), sequence)
}

// Thumbnail returns a JPEG of the page as it is now.
func (s *Session) Thumbnail(ctx context.Context) ([]byte, error) { return s.remote.Thumbnail(ctx) }

// File reads a file from the session's folder, for a client that is on another machine.
func (s *Session) File(path string, isForPerson bool) ([]byte, error) {
	if s.Control.State().Paused() && !isForPerson {
		return nil, control.ErrPaused
	}
	data, err := s.folder.View(api.Workspace{}).ReadFile(path, s.host.MaxFileBytes)
	if api.HasCode(err, "EFBIG") {
		return nil, api.Errorf(api.FileLimit, "%v", err)
	}
	if err != nil {
		return nil, api.Errorf(api.NotFound, "%v", err)
	}
	return data, nil
}

// ExpireDragAndHold ends a person's drag that has had no input for a while, and their hold if it has gone
// unused for idleTimeout.
func (s *Session) ExpireDragAndHold(idleTimeout time.Duration) {
	s.remote.ExpireDrag(s.life)
	if s.Control.State().Mode == control.Human && s.Control.IdleFor(idleTimeout) {
		s.Control.Revoke()
	}
	s.SavePause() // a hold may also have lapsed by itself
}
