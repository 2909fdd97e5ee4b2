package fleet

import (
	"cmp"
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// maxEvents bounds those of the audit trail that are read at once.
const maxEvents = 100_000

// AccountInfo describes an account to the admin.
type AccountInfo struct {
	Name     string      `json:"name"`
	ID       string      `json:"id"`
	Sessions int         `json:"sessions"`
	Logins   int         `json:"logins"`
	Quota    state.Quota `json:"quota"`
	// Runners is empty for all.
	Runners []string `json:"runners"`
}

// PlacedItem is a session, a profile or a desktop, and where it is.
type PlacedItem struct {
	Account string `json:"account"`
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Runner  string `json:"runner"`
	// Lost is set while that runner is offline.
	Lost bool `json:"lost"`
}

// Accounts lists them, by name.
func (f *Server) Accounts() []AccountInfo {
	all := []AccountInfo{}
	for name, row := range f.state.Accounts.In("") {
		a := row.Value
		all = append(
			all,
			AccountInfo{name, a.ID, f.state.CountOpenOf(a.ID), len(a.Logins), a.Quota, append([]string{}, a.Runners...)},
		)
	}
	slices.SortFunc(all, func(a, b AccountInfo) int { return cmp.Compare(a.Name, b.Name) })
	return all
}

// placed lists what of gives for one account, or with no name for all.
func (f *Server) placed(of func(id string) []PlacedItem) func(context.Context, rpc.Route, AdminRequest) ([]PlacedItem, error) {
	return func(_ context.Context, _ rpc.Route, o AdminRequest) ([]PlacedItem, error) {
		if _, err := f.accountNamed(o.Account); err != nil && o.Account != "" {
			return nil, err
		}
		all := []PlacedItem{}
		for _, a := range f.Accounts() {
			if o.Account != "" && o.Account != a.Name {
				continue
			}
			for _, p := range slices.SortedFunc(slices.Values(of(a.ID)), func(a, b PlacedItem) int { return cmp.Compare(a.Name+"\x00"+a.Kind, b.Name+"\x00"+b.Kind) }) {
				p.Account, p.Lost = a.Name, f.serverOf(p.Runner) == ""
				all = append(all, p)
			}
		}
		return all, nil
	}
}

func (f *Server) answerLists(h rpc.Handler) rpc.Handler {
	h = ListAccounts.Handle(
		h,
		func(context.Context, rpc.Route, AdminRequest) ([]AccountInfo, error) { return f.Accounts(), nil },
	)
	h = ListRunners.Handle(
		h,
		func(context.Context, rpc.Route, AdminRequest) ([]api.FleetRunner, error) { return f.Runners(), nil },
	)
	h = ListSessions.Handle(h, f.placed(func(id string) (all []PlacedItem) {
		for _, s := range f.state.OpenOf(id) {
			row, _ := f.state.Placements.Get(id, s.Name)
			all = append(all, PlacedItem{Kind: "session", Name: s.Name, Runner: row.Value.Runner})
		}
		return all
	}))
	h = ListResources.Handle(h, f.placed(func(id string) (all []PlacedItem) {
		for _, row := range f.state.Pins.In(id) {
			all = append(all, PlacedItem{Kind: row.Value.Kind, Name: row.Value.Name, Runner: row.Value.Runner})
		}
		return all
	}))
	h = ListSwitches.Handle(h, func(context.Context, rpc.Route, AdminRequest) (map[string]bool, error) {
		row, _ := f.state.Settings.Get("", "")
		return map[string]bool{BrowserSwitch: !row.Value.Off.Browser, ComputerSwitch: !row.Value.Off.Computer}, nil
	})
	return ListEvents.Handle(h, func(ctx context.Context, _ rpc.Route, o AdminRequest) ([]state.Event, error) {
		if o.Count < 1 || o.Count > maxEvents {
			return nil, invalid("the count must be from 1 to %d", maxEvents)
		}
		return f.state.Events(ctx, o.Count)
	})
}
