package runner

import (
	"cmp"
	"context"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/session"
)

// An operator implements api.Operator. Each method finds a session, and passes the request on to it.
type operator struct{ *Runner }

// openSession returns the session that a request needs to be open.
func (o operator) openSession(ctx context.Context, ref api.Ref, credential api.Credential) (*session.Session, error) {
	s, err := o.findOrReopen(ctx, ref.Session)
	if s != nil || err != nil {
		return s, err
	}
	if _, err := o.cardOf(ctx, ref.Session); err != nil {
		return nil, err
	}
	return nil, api.NotOpenError(credential)
}

var offMode = control.State{Mode: control.Off}

func (o operator) List(ctx context.Context) (api.Listing, error) { return o.list(ctx), nil }

func (o operator) Install(ctx context.Context, settings *api.SessionSpec) (api.Installation, error) {
	return o.host.Installer.InstallNow(ctx, *cmp.Or(settings, &o.machine.options.Defaults))
}

func (o operator) File(ctx context.Context, ref api.Ref, path string, isForPerson bool) ([]byte, error) {
	s, err := o.openSession(ctx, ref, api.Credential{})
	if err != nil {
		return nil, err
	}
	return s.File(path, isForPerson)
}

func (o operator) Browser(ctx context.Context, ref api.Ref) (api.BrowserReport, error) {
	s, err := o.findOrReopen(ctx, ref.Session)
	if err != nil {
		return api.BrowserReport{}, err
	}
	if s == nil {
		return o.host.BrowserReport(ctx, o.machine.options.Defaults), nil
	}
	return s.BrowserReport(ctx), nil
}

func (o operator) PrepareBrowser(ctx context.Context, ref api.Ref, retry bool) (api.BrowserReport, error) {
	s, err := o.findOrReopen(ctx, ref.Session)
	if err != nil {
		return api.BrowserReport{}, err
	}
	if o.host.NoBrowser != nil {
		return api.BrowserReport{}, api.Errorf(api.Disabled, "%v", o.host.NoBrowser)
	}
	spec := o.machine.options.Defaults
	if s != nil {
		spec = s.Settings()
	}
	if err := o.host.Installer.InstallInBackground(o.life, spec, retry); err != nil {
		return api.BrowserReport{}, err
	}
	return o.Browser(ctx, ref)
}

func (o operator) Mode(ctx context.Context, ref api.Ref) (api.Mode, error) {
	s, err := o.findOrReopen(ctx, ref.Session)
	if s == nil {
		return session.ModeOf(offMode), err
	}
	return s.Mode(ref.Backend), nil
}

func (o operator) NextScene(ctx context.Context, ref api.Ref, cursor uint64) (api.Scene, error) {
	s, err := o.findOrReopen(ctx, ref.Session)
	if s == nil {
		return api.Scene{Mode: session.ModeOf(offMode)}, err
	}
	return s.NextScene(ctx, cursor), nil
}

func (o operator) NextFrame(ctx context.Context, ref api.Ref, sequence uint64) (api.Frame, error) {
	s, err := o.openSession(ctx, ref, api.Credential{})
	if err != nil {
		return api.Frame{}, err
	}
	return s.NextFrame(ctx, ref.Backend, sequence)
}

func (o operator) Frame(ctx context.Context, ref api.Ref) (api.Frame, error) {
	s, err := o.openSession(ctx, ref, api.Credential{})
	if err != nil {
		return api.Frame{}, err
	}
	return s.Frame(ctx, ref.Backend)
}

func (o operator) Take(ctx context.Context, ref api.Ref, requestID, holder string) (api.Hold, error) {
	s, err := o.openSession(ctx, ref, api.Credential{})
	if err != nil {
		return api.Hold{}, err
	}
	return s.Take(ctx, ref.Backend, requestID, holder)
}

func (o operator) Renew(ctx context.Context, ref api.Ref, credential api.Credential) (api.Hold, error) {
	s, err := o.openSession(ctx, ref, credential)
	if err != nil {
		return api.Hold{}, err
	}
	return s.Renew(credential)
}

func (o operator) Input(ctx context.Context, ref api.Ref, request api.Request) (json.RawMessage, error) {
	s, err := o.openSession(ctx, ref, request.Credential)
	if err != nil {
		return nil, err
	}
	return s.Input(ctx, ref.Backend, request)
}

func (o operator) Act(ctx context.Context, ref api.Ref, request api.Request) (json.RawMessage, error) {
	s, err := o.openSession(ctx, ref, request.Credential)
	if err != nil {
		return nil, err
	}
	return s.Act(ctx, request)
}

func (o operator) Release(ctx context.Context, ref api.Ref, credential api.Credential) (api.Mode, error) {
	s, err := o.openSession(ctx, ref, credential)
	if err != nil {
		return api.Mode{}, err
	}
	err = s.Control.Release(credential)
	s.SavePause()
	return session.ModeOf(s.Control.State()), err
}

func (o operator) GiveBack(ctx context.Context, ref api.Ref, request api.Request) (api.Mode, error) {
	s, err := o.openSession(ctx, ref, request.Credential)
	if err != nil {
		return api.Mode{}, err
	}
	if err := s.GiveBack(request.Credential, request.Notes, request.Withhold...); err != nil {
		return api.Mode{}, err
	}
	o.afterHandback(s)
	return session.ModeOf(s.Control.State()), nil
}

// afterHandback closes a session that was kept open only for the person.
func (r *Runner) afterHandback(s *session.Session) { r.ifNotInUse(s, func() { r.closeIfFinished(s) }) }

func (o operator) CloseSession(ctx context.Context, ref api.Ref, credential api.Credential) (api.Mode, error) {
	s, err := o.openSession(ctx, ref, credential)
	if err != nil {
		return api.Mode{}, err
	}
	if err := s.Control.Check(credential); err != nil {
		return api.Mode{}, err
	}
	// The first test spares a wait behind the agent's call. The second is for a call that has come since.
	if !s.Control.State().Turn {
		o.withExclusiveUse(s, func() {
			if !s.Control.State().Turn {
				o.close(s, "a person closed it", session.EndPause)
			}
		})
	}
	state := s.Control.State()
	if state.Turn {
		return api.Mode{}, api.Errorf(
			api.Busy, "an agent's turn is open in this session. Hand back, or end the turn first",
		)
	}
	return session.ModeOf(state), nil
}
