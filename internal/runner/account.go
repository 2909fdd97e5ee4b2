package runner

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/home"
)

// confine returns the settings for a call. An account's call gets those of the machine, of which it can
// choose only names and a narrower network. The caller has the session's turn.
func (r *Runner) confine(asked api.SessionSpec) (spec api.SessionSpec, err error) {
	if r.account.ID == "" {
		return asked, nil
	}
	spec = r.options.Defaults
	spec.ID, spec.Named, spec.Keep, spec.Temporary, spec.Profile, spec.Computer.Desktop = asked.ID, asked.Named, asked.Keep, asked.Temporary, asked.Profile, asked.Computer.Desktop
	if wanted := asked.Computer.Provider; wanted != "" && wanted != spec.Computer.Provider {
		return spec, api.Errorf(
			api.Forbidden,
			"this session's runner does not offer --computer %.20s. "+
				"Leave that flag out, to get the desktop that it offers, if any",
			wanted,
		)
	}
	spec.Network, err = egress.Narrow(spec.Network, asked.Network)
	if err != nil {
		return spec, err
	}
	if s := r.find(asked.ID); s != nil { // what a call leaves out, it takes from the session
		own := s.settings().Network
		if asked.Network.Policy == "" {
			spec.Network.Policy = own.Policy
		}
		if len(asked.Network.Allow) == 0 {
			spec.Network.Allow = own.Allow
		}
		if len(asked.Network.Only) == 0 {
			spec.Network.Only = own.Only
		}
	}
	return spec, nil
}

// IsOpen reports whether a session is.
func (r *Runner) IsOpen(id string) bool { return r.find(id) != nil }

// Remains returns what is kept of a closed session: its card, if any, and whether it has
// receipts or a pause, either of which ties it to this runner.
func (r *Runner) Remains(id string) (card *api.Card, tied bool) {
	if record, err := r.describe(r.life, id); err == nil {
		card = &record.Card
	}
	_, paused := r.pauses.get(id)
	return card, paused || r.db.HasReceipts(id)
}

// RemoveProfile removes the saved logins of that name, if there are any.
func (r *Runner) RemoveProfile(ctx context.Context, name string) error {
	if err := r.browsers.profiles.Remove(ctx, name); !api.HasCode(err, api.InvalidArgument) {
		return err
	}
	return nil
}

// RemoveDesktop removes the workspace of the desktop of that name.
func (r *Runner) RemoveDesktop(name string) error {
	dir, err := r.desktops.Vacate(r.owner(), name)
	if err != nil {
		return err
	}
	return home.RemoveAll(dir)
}

func (r *Runner) owner() desktop.Owner {
	return desktop.Owner{Account: r.account.ID, Dir: r.home.Desktops()}
}

// file reads one from the session's folder, for a client that is on another machine.
func (s *live) file(path string) (*api.Answer, error) {
	if s.state.State().Paused() {
		return nil, control.ErrPaused
	}
	data, err := s.folder.View(api.Workspace{}).ReadFile(path, s.runner.options.MaxFileBytes)
	if err != nil {
		return nil, api.Errorf(
			map[bool]api.Code{true: api.FileLimit, false: api.NotFound}[api.HasCode(err, "EFBIG")],
			"%v",
			err,
		)
	}
	return &api.Answer{Data: data}, nil
}

var (
	errBrowserOff  = api.Errorf(api.BackendUnavailable, "the server's admin has turned the browser off")
	errComputerOff = api.Errorf(
		api.ComputerUnavailable,
		"Computer Use is unavailable for this session: the server's admin has turned it off",
	)
	errNoProvider = api.Errorf(
		api.ComputerUnavailable,
		"Computer Use is unavailable for this session: its runner has no desktop. "+
			"The server's admin can start one with --computer sandbox",
	)
)
