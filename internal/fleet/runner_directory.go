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

// RunnerStates lists the states that a runner can be in.
var RunnerStates = []string{online, offline, tooOld, disabled, draining, installing, failed}

// A runner is a snapshot of one runner's registration, presence and load.
type runner struct {
	api.FleetRunner
	presence state.Presence
	removed  bool // set if the runner is not registered
	// registeredPool is Pool, even if the runner is too old to be in one.
	registeredPool string
}

func (r runner) has(feature string) bool { return slices.Contains(r.Features, feature) }

// A runnerDirectory answers questions about all the fleet's runners, whichever server they are
// connected to. It only reads the state.
type runnerDirectory struct {
	state *state.State
	// policy is the server's network policy, which overrides the runners' own. It may be empty.
	policy api.Policy
}

// serverOf returns the ID of the server that a runner is connected to, or "" if it is offline.
func (d *runnerDirectory) serverOf(runner string) string {
	presence, _ := d.state.Presence.Get("", runner)
	_, registered := d.state.Runners.Get("", runner)
	if !registered || presence.Value.Server == "" || !d.state.IsAlive(presence.Value.Server) {
		return ""
	}
	return presence.Value.Server
}

func (d *runnerDirectory) isOnline(runner string) bool { return d.serverOf(runner) != "" }

// get returns a snapshot of the runner with that name, even if there is no such runner.
func (d *runnerDirectory) get(name string) runner {
	record, known := d.state.Runners.Get("", name)
	row, _ := d.state.Presence.Get("", name)
	p := row.Value
	r := runner{presence: p, removed: !known, registeredPool: record.Value.Pool, FleetRunner: api.FleetRunner{
		Name:         name,
		Online:       d.isOnline(name),
		State:        online,
		Sessions:     d.state.CountOpenOn(name),
		MaxSessions:  p.MaxSessions,
		Version:      p.Version,
		Features:     append([]string{}, p.Features...),
		Installation: p.Installation,
		Pool:         record.Value.Pool,
	}}
	if p.Instance != "" && !r.has(protocol.Pools) { // a runner of an earlier release is in no pool
		r.Pool = ""
	}
	switch {
	case p.Incompatible:
		r.State = tooOld
	case record.Value.Disabled || (r.Online && !r.has(protocol.Browser) && !r.has(protocol.Computer)):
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

// usableBy returns the runners that an account may use, in no order. The zero Account may use all.
func (d *runnerDirectory) usableBy(account state.Account) (runners []runner) {
	for name, row := range d.state.Runners.In("") {
		if account.MayUse(name, row.Value.Pool) {
			runners = append(runners, d.get(name))
		}
	}
	return runners
}

// inPool returns those of usableBy that are in a pool.
func (d *runnerDirectory) inPool(pool string, account state.Account) []runner {
	return slices.DeleteFunc(d.usableBy(account), func(r runner) bool { return r.Pool != pool })
}

// listed returns the public descriptions of runners, sorted by name.
func listed(runners []runner) []api.FleetRunner {
	all := []api.FleetRunner{}
	for _, r := range runners {
		all = append(all, r.FleetRunner)
	}
	slices.SortFunc(all, func(a, b api.FleetRunner) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// all lists every runner, sorted by name.
func (d *runnerDirectory) all() []api.FleetRunner { return listed(d.usableBy(state.Account{})) }

// Runners lists every runner, sorted by name.
func (s *Server) Runners() []api.FleetRunner { return s.runners.all() }

// installationOf returns the browser installation that is closest to ready among the online runners.
func installationOf(runners []runner) api.Installation {
	worstToBest := []api.InstallState{api.Failed, api.Missing, api.Checking, api.Installing, api.Ready}
	best := api.Installation{Status: api.Checking, Message: "No runner is online"}
	bestRank := -1
	for _, r := range runners {
		rank := slices.Index(worstToBest, r.Installation.Status)
		if r.Online && rank > bestRank {
			best = r.Installation
			bestRank = rank
		}
	}
	return best
}

// offer says what a new session on one of these runners can have. It has a desktop if any runner
// has one. It is managed, and so runs no page script, only if every runner's policy is.
func (d *runnerDirectory) offer(runners []runner) api.Offer {
	settings, _ := d.state.Settings.Get("", "")
	offer := api.Offer{Off: settings.Value.Off, Managed: true, SecretsAndRules: true}
	for _, r := range runners {
		if r.has(protocol.Computer) && !offer.Off.Computer {
			offer.Desktop = true
		}
		if cmp.Or(d.policy, r.presence.Policy) == api.Local {
			offer.Managed = false
		}
	}
	return offer
}
