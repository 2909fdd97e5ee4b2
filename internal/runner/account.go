package runner

import (
	"context"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/home"
	"wheelhouse/internal/profile"
)

// This file has what a runner does only for an account of a fleet.

// settingsFor returns the settings for a call. On a fleet they are the machine's, of which a call can
// choose only names, secrets, rules and a narrower network. It needs exclusive use of the session.
func (r *Runner) settingsFor(asked api.SessionSpec) (spec api.SessionSpec, err error) {
	if r.account.ID == "" {
		return asked, nil
	}
	spec = r.machine.options.Defaults
	spec.ID = asked.ID
	spec.Named = asked.Named
	spec.Keep = asked.Keep
	spec.Temporary = asked.Temporary
	spec.Profile = asked.Profile
	spec.Secrets, spec.Passkeys = asked.Secrets, asked.Passkeys
	// The machine's own rules count as an admin's.
	spec.AdminConfirm = slices.Compact(slices.Sorted(slices.Values(slices.Concat(spec.Confirm, asked.AdminConfirm))))
	spec.Confirm = asked.Confirm
	spec.Page = asked.Page
	spec.Page.InitScript, spec.Page.StorageState = "", "" // a client of a server may name no file of the runner's
	spec.Computer.Desktop = asked.Computer.Desktop
	if provider := asked.Computer.Provider; provider != "" && provider != spec.Computer.Provider {
		return spec, api.Errorf(api.Forbidden, "this session's runner does not offer --computer %.20s. "+
			"Leave that flag out, to get the desktop that it offers, if any", provider)
	}
	spec.Network, err = egress.Narrow(spec.Network, asked.Network)
	if err != nil {
		return spec, err
	}

	// What a call leaves out, it takes from its session.
	if s := r.find(asked.ID); s != nil {
		own := s.Settings().Network
		if asked.Network.Policy == "" {
			spec.Network.Policy = own.Policy
		}
		if len(asked.Network.Allow) == 0 {
			spec.Network.Allow = own.Allow
		}
		if len(asked.Network.Only) == 0 {
			spec.Network.Only = own.Only
		}
		if len(asked.Network.Block) == 0 {
			spec.Network.Block = own.Block
		}
	}
	return spec, nil
}

// checkPlacement refuses to open a session with another profile or desktop than the server has placed
// on this runner.
func (r *Runner) checkPlacement(spec api.SessionSpec, placed api.FleetOverrides) error {
	profileName, desktopName := spec.StorageNames()
	if r.account.ID != "" && (profileName != placed.Profile || desktopName != placed.Desktop) {
		return api.ErrMisplaced
	}
	return nil
}

// settingsChosenByClient returns a session's settings without those that belong to the machine.
func settingsChosenByClient(spec api.SessionSpec) api.SessionSpec {
	network := spec.Network
	spec.Network = api.Network{Policy: network.Policy, Allow: network.Allow, Only: network.Only, Block: network.Block}
	spec.Launch, spec.Source = api.Launch{}, api.Source{}
	spec.Computer = api.Computer{Desktop: spec.Computer.Desktop}
	return spec
}

// applyLimits gives an account's browsers the limits that came with its latest call.
func (r *Runner) applyLimits(limits api.BrowserLimits) {
	if r.host.IsInFleet {
		r.host.Browsers.SetLimits(limits.CPUs, limits.MemoryMiB)
		r.disk.limitMiB.Store(int64(limits.DiskMiB))
	}
}

// ParkedFor returns how long a session has been parked. isParked is false if the session is not open,
// or if an agent or a person is using it or waiting on it.
func (r *Runner) ParkedFor(id string) (_ time.Duration, isParked bool) {
	s := r.find(id)
	if s == nil {
		return 0, false
	}
	state := s.Control.State()
	return r.host.Now().Sub(state.LastUsed), state.Mode == control.Idle && s.Approvals.FirstHeadline() == ""
}

// Remains returns what is kept of a closed session: its card, if it has one, and whether it has receipts
// or a pause that only this runner knows of. Either of those ties the session to this runner.
func (r *Runner) Remains(id string) (card *api.Card, isTied bool) {
	if found, err := r.cardOf(r.life, id); err == nil {
		card = &found
	}
	_, isPaused := r.host.Pauses.Get(id)
	return card, isPaused && r.copies == nil || r.db.HasReceipts(id)
}

// RemoveProfile removes the saved logins of that name, if there are any.
func (r *Runner) RemoveProfile(ctx context.Context, name string) error {
	return r.withoutCopy(ctx, name, func() error { return removeProfile(ctx, r.profiles(), name) })
}

func removeProfile(ctx context.Context, profiles profile.Store, name string) error {
	err := profiles.Remove(ctx, name)
	if api.HasCode(err, api.InvalidArgument) { // there is no such profile
		return nil
	}
	return err
}

// RemoveDesktop removes the files of the desktop of that name.
func (r *Runner) RemoveDesktop(name string) error {
	dir, err := r.host.Desktops.Vacate(r.host.DesktopOwner, name)
	if err != nil {
		return err
	}
	return home.RemoveAll(dir)
}
