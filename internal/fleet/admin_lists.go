package fleet

import (
	"cmp"
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// maxEvents bounds how many audit events one request may list.
const maxEvents = 100_000

// AccountInfo describes an account to the admin.
type AccountInfo struct {
	Name     string      `json:"name"`
	ID       string      `json:"id"`
	Sessions int         `json:"sessions"`
	Logins   int         `json:"logins"`
	Quota    state.Quota `json:"quota"`
	// Runners and Pools name those that the account may use. If both are empty, it may use all.
	Runners []string `json:"runners"`
	Pools   []string `json:"pools,omitempty"`
	Confirm []string `json:"confirm,omitempty"`
}

// A PlacedItem is a session, a profile or a desktop, with the runner that has it.
type PlacedItem struct {
	Account string `json:"account"`
	Kind    string `json:"kind"`
	Name    string `json:"name"`
	Runner  string `json:"runner"`
	// Lost is set while that runner is offline.
	Lost bool `json:"lost"`
	// Pool is set if it can move to another runner of that pool.
	Pool string `json:"pool,omitempty"`
}

// Accounts lists the accounts, sorted by name.
func (s *Server) Accounts() []AccountInfo { return s.admin.accounts() }

func (a *admin) accounts() []AccountInfo {
	all := []AccountInfo{}
	for name, row := range a.state.Accounts.In("") {
		account := row.Value
		all = append(all, AccountInfo{
			Name:     name,
			ID:       account.ID,
			Sessions: a.state.CountOpenOf(account.ID),
			Logins:   len(account.Logins),
			Quota:    account.Quota,
			Runners:  append([]string{}, account.Runners...),
			Pools:    account.Pools,
			Confirm:  account.Confirm,
		})
	}
	slices.SortFunc(all, func(x, y AccountInfo) int { return cmp.Compare(x.Name, y.Name) })
	return all
}

// listPlaced returns the items that itemsOf gives for the named account, or for every account if
// the name is empty. They are sorted by account, name and kind.
func (a *admin) listPlaced(
	accountName string, itemsOf func(accountID string) []PlacedItem,
) ([]PlacedItem, error) {
	if accountName != "" {
		if _, err := a.accountNamed(accountName); err != nil {
			return nil, err
		}
	}
	all := []PlacedItem{}
	for _, account := range a.accounts() {
		if accountName != "" && accountName != account.Name {
			continue
		}
		items := itemsOf(account.ID)
		slices.SortFunc(items, func(x, y PlacedItem) int {
			return cmp.Compare(x.Name+"\x00"+x.Kind, y.Name+"\x00"+y.Kind)
		})
		for _, item := range items {
			item.Account = account.Name
			item.Lost = !a.runners.isOnline(item.Runner)
			all = append(all, item)
		}
	}
	return all, nil
}

func (a *admin) openSessionsOf(accountID string) (items []PlacedItem) {
	for _, s := range a.state.OpenOf(accountID) {
		row, _ := a.state.Placements.Get(accountID, s.Name)
		items = append(items, PlacedItem{Kind: "session", Name: s.Name, Runner: row.Value.Runner, Pool: row.Value.Pool})
	}
	return items
}

func (a *admin) pinnedResourcesOf(accountID string) (items []PlacedItem) {
	for _, row := range a.state.Pins.In(accountID) {
		items = append(items, PlacedItem{
			Kind:   row.Value.Kind,
			Name:   row.Value.Name,
			Runner: row.Value.Runner,
			Pool:   row.Value.Pool,
		})
	}
	return items
}

// handleLists adds the methods that only read to h.
func (a *admin) handleLists(h rpc.Handler) rpc.Handler {
	h = ListAccounts.Handle(h, func(context.Context, rpc.Route, AdminRequest) ([]AccountInfo, error) {
		return a.accounts(), nil
	})
	h = ListRunners.Handle(h, func(context.Context, rpc.Route, AdminRequest) ([]api.FleetRunner, error) {
		return a.runners.all(), nil
	})
	h = ListLogins.Handle(h, func(_ context.Context, _ rpc.Route, req AdminRequest) ([]LoginInfo, error) {
		return a.panelLogins(req.Account)
	})
	h = ListSessions.Handle(h, func(_ context.Context, _ rpc.Route, req AdminRequest) ([]PlacedItem, error) {
		return a.listPlaced(req.Account, a.openSessionsOf)
	})
	h = ListResources.Handle(h, func(_ context.Context, _ rpc.Route, req AdminRequest) ([]PlacedItem, error) {
		return a.listPlaced(req.Account, a.pinnedResourcesOf)
	})
	h = ListSwitches.Handle(h, func(context.Context, rpc.Route, AdminRequest) (map[string]bool, error) {
		row, _ := a.state.Settings.Get("", "")
		off := row.Value.Off
		return map[string]bool{BrowserSwitch: !off.Browser, ComputerSwitch: !off.Computer}, nil
	})
	return ListEvents.Handle(h, func(ctx context.Context, _ rpc.Route, req AdminRequest) ([]state.Event, error) {
		if req.Count < 1 || req.Count > maxEvents {
			return nil, errInvalid("the count must be from 1 to %d", maxEvents)
		}
		return a.state.Events(ctx, req.Count)
	})
}
