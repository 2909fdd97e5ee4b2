package fleet

import (
	"cmp"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// The states of a runner.
const (
	online     = "online"
	offline    = "offline"
	tooOld     = "too-old"
	disabled   = "disabled"
	draining   = "draining"
	installing = "installing"
	failed     = "failed"
)

// RunnerStates lists those that a runner can be in.
var RunnerStates = []string{online, offline, tooOld, disabled, draining, installing, failed}

// A runner is one as this server knows it now.
type runner struct {
	api.FleetRunner
	presence state.Presence
	removed  bool
}

func (r runner) has(feature string) bool { return slices.Contains(r.Features, feature) }

func (f *Server) runner(name string) runner {
	record, known := f.state.Runners.Get("", name)
	row, _ := f.state.Presence.Get("", name)
	p := row.Value
	r := runner{presence: p, removed: !known, FleetRunner: api.FleetRunner{
		Name:         name,
		Online:       f.serverOf(name) != "",
		State:        online,
		Sessions:     f.state.CountOpenOn(name),
		MaxSessions:  p.MaxSessions,
		Version:      p.Version,
		Features:     append([]string{}, p.Features...),
		Installation: p.Installation,
	}}
	switch {
	case p.Incompatible:
		r.State = tooOld
	case record.Value.Disabled || r.Online && !r.has(protocol.Browser) && !r.has(protocol.Computer):
		r.State = disabled
	case !r.Online:
		r.State = offline
	case record.Value.Draining || p.Stopping:
		r.State = draining
	case p.Installation.Status == api.Installing:
		r.State = installing
	case p.Installation.Status == api.Failed && r.has(protocol.Browser):
		r.State = failed
	}
	return r
}

// runnersOf returns those that an account may use, in no order. The zero account may use all.
func (f *Server) runnersOf(account state.Account) (runners []runner) {
	for name := range f.state.Runners.In("") {
		if account.MayUse(name) {
			runners = append(runners, f.runner(name))
		}
	}
	return runners
}

func listed(runners []runner) []api.FleetRunner {
	all := []api.FleetRunner{}
	for _, r := range runners {
		all = append(all, r.FleetRunner)
	}
	slices.SortFunc(all, func(a, b api.FleetRunner) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// Runners lists them all, by name.
func (f *Server) Runners() []api.FleetRunner { return listed(f.runnersOf(state.Account{})) }

// installationOf sums up runners' installations: it is the one that is furthest on, of those that are online.
func installationOf(runners []runner) api.Installation {
	order := []api.InstallState{api.Failed, api.Missing, api.Checking, api.Installing, api.Ready}
	best, rank := api.Installation{Status: api.Checking, Message: "No runner is online"}, -1
	for _, r := range runners {
		if at := slices.Index(order, r.Installation.Status); r.Online && at > rank {
			best, rank = r.Installation, at
		}
	}
	return best
}

// offerOf says what a new session has: a desktop if any runner has one, and script unless every runner forbids it.
func (f *Server) offerOf(runners []runner) api.Offer {
	settings, _ := f.state.Settings.Get("", "")
	offer := api.Offer{Off: settings.Value.Off, Managed: true}
	for _, r := range runners {
		offer.Desktop = offer.Desktop || r.has(protocol.Computer) && !offer.Off.Computer
		offer.Managed = offer.Managed && cmp.Or(f.options.Network.Policy, r.presence.Policy) != api.Local
	}
	return offer
}
