package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

const (
	// adminActor is the Actor of the admin's events in the audit trail.
	adminActor   = "admin"
	maxNameBytes = 64
	maxAccounts  = 2000
	maxRunners   = 2000
	// maxLogins bounds the tokens of an account's people. A new login replaces the oldest.
	maxLogins = 32
)

// DefaultQuota is the quota of a new account.
var DefaultQuota = state.Quota{
	Sessions: 32, Profiles: 10_000, AttachmentMiB: 1024, Rate: 200, CPUs: 8, MemoryMiB: 16 << 10, DiskMiB: 20 << 10,
}

// An AdminRequest is the argument of every admin method. Each method reads the fields that it needs.
type AdminRequest struct {
	Account string `json:"account,omitempty"`
	// Name names what the method acts on, unless that is the account: a runner, a pool, a session, a
	// profile, a desktop, released files, a login, an admin's token or a switch.
	Name string `json:"name,omitempty"`
	// To is a runner's new state, a switch's position, or the kind of resource to remove.
	To string `json:"to,omitempty"`
	// A zero field of Quota, and a nil Runners or Confirm, leave the account's current value unchanged.
	Quota   state.Quota `json:"quota,omitzero"`
	Runners *[]string   `json:"runners,omitempty"`
	Confirm *[]string   `json:"confirm,omitempty"`
	// Pools goes with Runners: together they are all that the account may use.
	Pools *[]string `json:"pools,omitempty"`
	// Pool is the pool that a new runner joins.
	Pool string `json:"pool,omitempty"`
	// Count is how many audit events to list.
	Count int `json:"count,omitempty"`
}

// The admin methods. Those that return a string change something, and are audited.
const (
	AddAccount     = rpc.Method[AdminRequest, string]("account-add")
	AddLogin       = rpc.Method[AdminRequest, string]("account-login")
	RotateTokens   = rpc.Method[AdminRequest, string]("account-rotate")
	SetAccount     = rpc.Method[AdminRequest, string]("account-set")
	RemoveAccount  = rpc.Method[AdminRequest, string]("account-remove")
	AddRunner      = rpc.Method[AdminRequest, string]("runner-add")
	SetRunner      = rpc.Method[AdminRequest, string]("runner-set")
	RemoveRunner   = rpc.Method[AdminRequest, string]("runner-remove")
	ReleaseRunner  = rpc.Method[AdminRequest, string]("runner-release")
	ReleaseSession = rpc.Method[AdminRequest, string]("session-release")
	RemoveResource = rpc.Method[AdminRequest, string]("profile-remove")
	SetSwitch      = rpc.Method[AdminRequest, string]("switch-set")
	RevokeLogin    = rpc.Method[AdminRequest, string]("login-revoke")

	ListAccounts  = rpc.Method[AdminRequest, []AccountInfo]("account-list")
	ListRunners   = rpc.Method[AdminRequest, []api.FleetRunner]("runner-list")
	ListLogins    = rpc.Method[AdminRequest, []LoginInfo]("login-list")
	ListSessions  = rpc.Method[AdminRequest, []PlacedItem]("session-list")
	ListResources = rpc.Method[AdminRequest, []PlacedItem]("profile-list")
	ListSwitches  = rpc.Method[AdminRequest, map[string]bool]("switch-list")
	ListEvents    = rpc.Method[AdminRequest, []state.Event]("audit")
)

// The states that an admin can give a runner, and the names of the switches.
const (
	Enabled        = "enabled"
	Draining       = draining
	Disabled       = disabled
	BrowserSwitch  = "managedBrowser"
	ComputerSwitch = "computer"
)

// admin implements the admin methods. It has no state of its own.
type admin struct {
	state       *state.State
	runners     *runnerDirectory
	router      *router
	fence       *fence
	copies      *copyStore
	mover       *mover
	housekeeper *housekeeper
	audit       *auditLog
	tasks       *backgroundTasks
	publicURL   string
	now         func() time.Time
}

// Admin returns the Handler of the admin methods. It authenticates nobody: whoever can reach it is
// the admin.
func (s *Server) Admin() rpc.Handler { return askAsAdmin.Handle(s.admin.handler(), s.answerAdmin) }

func (a *admin) handler() rpc.Handler {
	h := rpc.Handler(rpc.Unknown)
	h = a.handleAudited(h, AddAccount, a.addAccount)
	h = a.handleAudited(h, AddLogin, a.addLogin)
	h = a.handleAudited(h, RotateTokens, a.rotateTokens)
	h = a.handleAudited(h, SetAccount, a.setAccount)
	h = a.handleAudited(h, RemoveAccount, a.removeAccount)
	h = a.handleAudited(h, AddRunner, a.addRunner)
	h = a.handleAudited(h, SetRunner, a.setRunner)
	h = a.handleAudited(h, RemoveRunner, a.removeRunner)
	h = a.handleAudited(h, ReleaseRunner, a.releaseRunner)
	h = a.handleAudited(h, ReleaseSession, a.releaseSession)
	h = a.handleAudited(h, RemoveResource, a.removeResource)
	h = a.handleAudited(h, SetSwitch, a.setSwitch)
	h = a.handleAudited(h, RevokeLogin, a.revokePanelLogin)
	h = a.handlePools(h)
	h = a.handleLists(h)
	h = a.handleTokens(h)
	return func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		// Sync first, so that the admin sees what was just done through another server.
		if err := a.state.Sync(ctx); err != nil {
			return rpc.Reply{}, err
		}
		return h(ctx, req)
	}
}

// handleAudited adds a method to next, and records each call of it in the audit trail.
func (a *admin) handleAudited(
	next rpc.Handler,
	method rpc.Method[AdminRequest, string],
	do func(context.Context, AdminRequest) (string, error),
) rpc.Handler {
	return method.Handle(next, func(ctx context.Context, route rpc.Route, req AdminRequest) (string, error) {
		text, err := do(ctx, req)
		event := state.Event{
			Actor:   adminActorOf(route),
			Act:     string(method),
			Account: req.Account,
			Subject: req.Name,
		}
		rest := req
		rest.Account = ""
		rest.Name = ""
		if rest != (AdminRequest{}) {
			detail, _ := json.Marshal(rest) // plain data cannot fail
			event.Detail = string(detail)
		}
		a.audit.record(event, err)
		return text, err
	})
}

func errInvalid(format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, format, args...)
}

func errMissing(kind, name string) error {
	return api.Errorf(api.NotFound,
		"there is no %s %.300q. `wheelhouse admin %[1]s list` shows those that there are", kind, name)
}

// checkNew checks the name of a new account or runner, and that there is room for one more.
func checkNew(kind, name string, exists bool, count, limit int) error {
	switch {
	case name == "" || name != strings.TrimSpace(name) || !isValidName(name, maxNameBytes):
		return errInvalid(
			"a name must be 1 to %d bytes of text, with no control characters, and no space at either end",
			maxNameBytes,
		)
	case exists:
		return errInvalid(
			"%s %q exists already. Choose another name, or remove that one first", kind, name,
		)
	case count >= limit:
		return errInvalid("there are %d %ss, which is the limit. Remove one first", count, kind)
	}
	return nil
}

// newToken returns a random token. The prefix tells a person, or a scanner for leaked secrets,
// which kind of token it is.
func newToken(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()+rand.Text()) }

func (a *admin) addAccount(ctx context.Context, req AdminRequest) (string, error) {
	token := newToken("wha")
	err := a.state.Accounts.Update(ctx, "", req.Account, func(account *state.Account, exists bool) error {
		if err := checkNew("account", req.Account, exists, a.state.Accounts.Count(""), maxAccounts); err != nil {
			return err
		}
		*account = state.Account{
			Account: api.Account{ID: strings.ToLower(rand.Text()), Name: req.Account},
			Token:   state.Hash(token),
			Quota:   DefaultQuota,
		}
		return a.applyLimits(account, req)
	})
	return token, err
}

// applyLimits copies the quotas, the rules and the list of runners that a request sets to an account.
func (a *admin) applyLimits(account *state.Account, req AdminRequest) error {
	q := req.Quota
	numbers := []int{q.Sessions, q.Profiles, q.AttachmentMiB, q.Rate, q.CPUs, q.MemoryMiB, q.DiskMiB}
	if slices.Min(numbers) < 0 || slices.Max(numbers) > 1_000_000 {
		return errInvalid("a quota must be from 1 to 1000000")
	}
	account.Quota = state.Quota{
		Sessions:      cmp.Or(q.Sessions, account.Quota.Sessions),
		Profiles:      cmp.Or(q.Profiles, account.Quota.Profiles),
		AttachmentMiB: cmp.Or(q.AttachmentMiB, account.Quota.AttachmentMiB),
		Rate:          cmp.Or(q.Rate, account.Quota.Rate),
		CPUs:          cmp.Or(q.CPUs, account.Quota.CPUs),
		MemoryMiB:     cmp.Or(q.MemoryMiB, account.Quota.MemoryMiB),
		DiskMiB:       cmp.Or(q.DiskMiB, account.Quota.DiskMiB),
	}
	if req.Confirm != nil {
		if _, err := approval.ParseRules(*req.Confirm, nil); err != nil {
			return err
		}
		account.Confirm = *req.Confirm
	}
	if req.Runners == nil {
		return nil
	}
	account.Runners, account.Pools = *req.Runners, nil
	if req.Pools != nil {
		account.Pools = *req.Pools
	}
	for _, name := range account.Pools {
		if _, known := a.state.Pools.Get("", name); !known {
			return errMissing("pool", name)
		}
	}
	for _, name := range account.Runners {
		if _, known := a.state.Runners.Get("", name); !known {
			return errMissing("runner", name)
		}
	}
	return nil
}

func (a *admin) updateAccount(
	ctx context.Context, name string, change func(*state.Account) error,
) error {
	return a.state.Accounts.Update(ctx, "", name, func(account *state.Account, exists bool) error {
		if !exists {
			return errMissing("account", name)
		}
		return change(account)
	})
}

func (a *admin) addLogin(ctx context.Context, req AdminRequest) (string, error) {
	token := newToken("whp")
	return token, a.updateAccount(ctx, req.Account, func(account *state.Account) error {
		newest := account.Logins[max(0, len(account.Logins)+1-maxLogins):]
		account.Logins = append(slices.Clone(newest), state.Hash(token))
		return nil
	})
}

func (a *admin) rotateTokens(ctx context.Context, req AdminRequest) (string, error) {
	token := newToken("wha")
	return token, a.updateAccount(ctx, req.Account, func(account *state.Account) error {
		account.Token = state.Hash(token)
		account.Logins = nil
		account.PanelLogins = nil
		account.Rotations++
		account.RotatedAt = a.now()
		return nil
	})
}

func (a *admin) setAccount(ctx context.Context, req AdminRequest) (string, error) {
	return "", a.updateAccount(ctx, req.Account, func(account *state.Account) error {
		return a.applyLimits(account, req)
	})
}

func (a *admin) accountNamed(name string) (state.Row[state.Account], error) {
	row, exists := a.state.Accounts.Get("", name)
	if !exists {
		return row, errMissing("account", name)
	}
	return row, nil
}

// removeAccount marks the account's ID as removed, and then deletes the account. Runners delete an
// account's files only because of that mark, never because the account is missing, so an empty
// store or an old backup cannot make them delete anything.
func (a *admin) removeAccount(ctx context.Context, req AdminRequest) (string, error) {
	row, err := a.accountNamed(req.Account)
	if err != nil {
		return "", err
	}
	id := row.Value.ID
	err = a.state.Removed.Update(ctx, "", id, func(*struct{}, bool) error { return nil })
	if err != nil {
		return "", err
	}
	if err := a.state.Accounts.Delete(ctx, "", req.Account, row.Rev); err != nil {
		return "", err
	}
	a.tasks.spawn(func() {
		_ = a.housekeeper.sweepAccount(a.tasks.ctx, id) // the next periodic sweep tries again
	})
	return "", nil
}

// addRunner registers a runner, and returns its join string.
func (a *admin) addRunner(ctx context.Context, req AdminRequest) (string, error) {
	_, exists := a.state.Runners.Get("", req.Name)
	if err := checkNew("runner", req.Name, exists, a.state.Runners.Count(""), maxRunners); err != nil {
		return "", err
	}
	if err := a.prepareForRunner(ctx, req.Name, req.Pool); err != nil {
		return "", err
	}
	token := newToken("whr")
	err := a.state.Runners.Update(ctx, "", req.Name, func(r *state.Runner, exists bool) error {
		r.Token, r.Pool = state.Hash(token), req.Pool
		return checkNew("runner", req.Name, exists, a.state.Runners.Count(""), maxRunners)
	})
	return a.publicURL + protocol.JoinInfix + token, err
}

func (a *admin) setRunner(ctx context.Context, req AdminRequest) (string, error) {
	return "", a.state.Runners.Update(ctx, "", req.Name, func(r *state.Runner, exists bool) error {
		if !exists {
			return errMissing("runner", req.Name)
		}
		r.Draining = req.To == Draining
		r.Disabled = req.To == Disabled
		return nil
	})
}

func (a *admin) removeRunner(ctx context.Context, req AdminRequest) (string, error) {
	row, exists := a.state.Runners.Get("", req.Name)
	if !exists {
		return "", errMissing("runner", req.Name)
	}
	if row.Value.JoinedByPool && a.runners.isOnline(req.Name) {
		return "", errInvalid("runner %q has the join string of pool %q, and would join again. Disable it, or revoke "+
			"that string with `wheelhouse admin pool rotate`", req.Name, row.Value.Pool)
	}
	return "", a.state.Runners.Delete(ctx, "", req.Name, row.Rev)
}

func (a *admin) setSwitch(ctx context.Context, req AdminRequest) (string, error) {
	return "", a.state.Settings.Update(ctx, "", "", func(s *state.Settings, _ bool) error {
		var off *bool
		switch req.Name {
		case BrowserSwitch:
			off = &s.Off.Browser
		case ComputerSwitch:
			off = &s.Off.Computer
		}
		if off == nil || (req.To != "on" && req.To != "off") {
			return errInvalid(
				"the switches are %s and %s, and each is on or off", BrowserSwitch, ComputerSwitch,
			)
		}
		if req.To == "off" && !*off {
			s.Epoch++
		}
		*off = req.To == "off"
		return nil
	})
}
