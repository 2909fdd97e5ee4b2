package fleet

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

const (
	maxNameBytes = 64
	maxAccounts  = 2000
	maxRunners   = 2000
	// maxLogins bounds an account's. The oldest goes first.
	maxLogins = 32
)

// DefaultQuota is that of a new account.
var DefaultQuota = state.Quota{Sessions: 32, Profiles: 10_000, AttachmentMiB: 1024, Rate: 200}

// An AdminRequest is the argument of all that an admin asks. Each act reads the fields that it needs.
type AdminRequest struct {
	Account string `json:"account,omitempty"`
	// Name is that of a runner, a session, a profile, a desktop or a switch.
	Name string `json:"name,omitempty"`
	// To is a runner's new state, a switch's position, or the kind of what is removed.
	To string `json:"to,omitempty"`
	// These two leave as it is what they leave empty.
	Quota   state.Quota `json:"quota,omitzero"`
	Runners *[]string   `json:"runners,omitempty"`
	Count   int         `json:"count,omitempty"`
}

// What an admin can ask. Those that answer with a text change something, and are audited.
const (
	AddAccount    = rpc.Method[AdminRequest, string]("account-add")
	AddLogin         = rpc.Method[AdminRequest, string]("account-login")
	RotateTokens  = rpc.Method[AdminRequest, string]("account-rotate")
	SetAccount    = rpc.Method[AdminRequest, string]("account-set")
	RemoveAccount = rpc.Method[AdminRequest, string]("account-remove")
	AddRunner     = rpc.Method[AdminRequest, string]("runner-add")
	SetRunner     = rpc.Method[AdminRequest, string]("runner-set")
	RemoveRunner  = rpc.Method[AdminRequest, string]("runner-remove")
	ReleaseRunner = rpc.Method[AdminRequest, string]("runner-release")
	ReleaseSession       = rpc.Method[AdminRequest, string]("session-release")
	RemoveResource    = rpc.Method[AdminRequest, string]("profile-remove")
	SetSwitch     = rpc.Method[AdminRequest, string]("switch-set")

	ListAccounts = rpc.Method[AdminRequest, []AccountInfo]("account-list")
	ListRunners  = rpc.Method[AdminRequest, []api.FleetRunner]("runner-list")
	ListSessions = rpc.Method[AdminRequest, []PlacedItem]("session-list")
	ListResources     = rpc.Method[AdminRequest, []PlacedItem]("profile-list")
	ListSwitches = rpc.Method[AdminRequest, map[string]bool]("switch-list")
	ListEvents   = rpc.Method[AdminRequest, []state.Event]("audit")
)

// The states that an admin can give a runner, and the switches.
const (
	Enabled        = "enabled"
	Draining       = draining
	Disabled       = disabled
	BrowserSwitch  = "managedBrowser"
	ComputerSwitch = "computer"
)

// Admin returns the Handler of those questions. Whoever can reach it is the admin.
func (f *Server) Admin() rpc.Handler {
	h := rpc.Handler(rpc.Unknown)
	for question, do := range map[rpc.Method[AdminRequest, string]]func(context.Context, AdminRequest) (string, error){
		AddAccount: f.addAccount, AddLogin: f.login, RotateTokens: f.rotateTokens, SetAccount: f.setAccount, RemoveAccount: f.removeAccount,
		AddRunner: f.addRunner, SetRunner: f.setRunner, RemoveRunner: f.removeRunner, ReleaseRunner: f.releaseRunner,
		ReleaseSession: f.release, RemoveResource: f.removeKept, SetSwitch: f.setSwitch,
	} {
		h = question.Handle(h, func(ctx context.Context, _ rpc.Route, order AdminRequest) (string, error) {
			text, err := do(ctx, order)
			event := state.Event{Actor: "admin", Act: string(question), Account: order.Account, Subject: order.Name}
			order.Account, order.Name = "", ""
			if order != (AdminRequest{}) {
				detail, _ := json.Marshal(order) // plain data cannot fail
				event.Detail = string(detail)
			}
			f.audit(event, err)
			return text, err
		})
	}
	h = f.answerLists(h)
	return func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		if err := f.state.Sync(ctx); err != nil {
			return rpc.Reply{}, err
		}
		return h(ctx, req)
	}
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, format, args...)
}

func missing(kind, name string) error {
	return api.Errorf(
		api.NotFound,
		"there is no %s %.300q. `wheelhouse admin %[1]s list` shows those that there are",
		kind,
		name,
	)
}

// checkNew refuses a name for a new account or runner.
func checkNew(kind, name string, exists bool, count, most int) error {
	switch {
	case name == "" || name != strings.TrimSpace(name) || !isName(name, maxNameBytes):
		return invalid(
			"a name must be 1 to %d bytes of text, with no control characters, and no space at either end",
			maxNameBytes,
		)
	case exists:
		return invalid("%s %q exists already. Choose another name, or remove that one first", kind, name)
	case count >= most:
		return invalid("there are %d %ss, which is the limit. Remove one first", count, kind)
	}
	return nil
}

// newToken returns one whose prefix says what it is, to a person and to a scanner for leaked secrets.
func newToken(prefix string) string { return prefix + "_" + strings.ToLower(rand.Text()+rand.Text()) }

func (f *Server) addAccount(ctx context.Context, o AdminRequest) (string, error) {
	token := newToken("wha")
	return token, f.state.Accounts.Update(ctx, "", o.Account, func(a *state.Account, exists bool) error {
		*a = state.Account{
			Account: api.Account{ID: strings.ToLower(rand.Text()), Name: o.Account},
			Token:   state.Hash(token),
			Quota:   DefaultQuota,
		}
		return cmp.Or(checkNew("account", o.Account, exists, f.state.Accounts.Count(""), maxAccounts), f.applyTo(a, o))
	})
}

func (f *Server) applyTo(a *state.Account, o AdminRequest) error {
	q := o.Quota
	if min(q.Sessions, q.Profiles, q.AttachmentMiB, q.Rate) < 0 ||
		max(q.Sessions, q.Profiles, q.AttachmentMiB, q.Rate) > 1_000_000 {
		return invalid("a quota must be from 1 to 1000000")
	}
	a.Quota = state.Quota{
		Sessions:      cmp.Or(q.Sessions, a.Quota.Sessions),
		Profiles:      cmp.Or(q.Profiles, a.Quota.Profiles),
		AttachmentMiB: cmp.Or(q.AttachmentMiB, a.Quota.AttachmentMiB),
		Rate:          cmp.Or(q.Rate, a.Quota.Rate),
	}
	if o.Runners == nil {
		return nil
	}
	a.Runners = *o.Runners
	for _, name := range a.Runners {
		if _, known := f.state.Runners.Get("", name); !known {
			return missing("runner", name)
		}
	}
	return nil
}

func (f *Server) changeAccount(ctx context.Context, name string, change func(*state.Account) error) error {
	return f.state.Accounts.Update(ctx, "", name, func(a *state.Account, exists bool) error {
		if !exists {
			return missing("account", name)
		}
		return change(a)
	})
}

func (f *Server) login(ctx context.Context, o AdminRequest) (string, error) {
	token := newToken("whp")
	return token, f.changeAccount(ctx, o.Account, func(a *state.Account) error {
		a.Logins = append(slices.Clone(a.Logins[max(0, len(a.Logins)+1-maxLogins):]), state.Hash(token))
		return nil
	})
}

func (f *Server) rotateTokens(ctx context.Context, o AdminRequest) (string, error) {
	token := newToken("wha")
	return token, f.changeAccount(ctx, o.Account, func(a *state.Account) error {
		a.Token, a.Logins, a.Rotations = state.Hash(token), nil, a.Rotations+1
		return nil
	})
}

func (f *Server) setAccount(ctx context.Context, o AdminRequest) (string, error) {
	return "", f.changeAccount(ctx, o.Account, func(a *state.Account) error { return f.applyTo(a, o) })
}

func (f *Server) accountNamed(name string) (state.Row[state.Account], error) {
	row, exists := f.state.Accounts.Get("", name)
	if !exists {
		return row, missing("account", name)
	}
	return row, nil
}

// removeAccount first marks its id as removed. Only that mark has runners delete files, so that an empty or an old store cannot.
func (f *Server) removeAccount(ctx context.Context, o AdminRequest) (string, error) {
	row, err := f.accountNamed(o.Account)
	if err == nil {
		err = f.state.Removed.Update(ctx, "", row.Value.ID, func(*struct{}, bool) error { return nil })
	}
	if err == nil {
		err = f.state.Accounts.Delete(ctx, "", o.Account, row.Rev)
	}
	if err == nil {
		f.spawn(func() { _ = f.sweepAccount(f.life, row.Value.ID) }) // or the next sweep does it
	}
	return "", err
}

func (f *Server) addRunner(ctx context.Context, o AdminRequest) (string, error) {
	token := newToken("whr")
	return f.options.PublicURL + protocol.JoinInfix + token, f.state.Runners.Update(
		ctx,
		"",
		o.Name,
		func(r *state.Runner, exists bool) error {
			r.Token = state.Hash(token)
			return checkNew("runner", o.Name, exists, f.state.Runners.Count(""), maxRunners)
		},
	)
}

func (f *Server) setRunner(ctx context.Context, o AdminRequest) (string, error) {
	return "", f.state.Runners.Update(ctx, "", o.Name, func(r *state.Runner, exists bool) error {
		r.Draining, r.Disabled = o.To == Draining, o.To == Disabled
		if !exists {
			return missing("runner", o.Name)
		}
		return nil
	})
}

func (f *Server) removeRunner(ctx context.Context, o AdminRequest) (string, error) {
	row, exists := f.state.Runners.Get("", o.Name)
	if !exists {
		return "", missing("runner", o.Name)
	}
	return "", f.state.Runners.Delete(ctx, "", o.Name, row.Rev)
}

func (f *Server) setSwitch(ctx context.Context, o AdminRequest) (string, error) {
	return "", f.state.Settings.Update(ctx, "", "", func(s *state.Settings, _ bool) error {
		off := map[string]*bool{BrowserSwitch: &s.Off.Browser, ComputerSwitch: &s.Off.Computer}[o.Name]
		if off == nil || o.To != "on" && o.To != "off" {
			return invalid("the switches are %s and %s, and each is on or off", BrowserSwitch, ComputerSwitch)
		}
		if o.To == "off" && !*off {
			s.Epoch++
		}
		*off = o.To == "off"
		return nil
	})
}
