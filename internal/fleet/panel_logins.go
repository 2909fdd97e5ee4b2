package fleet

import (
	"cmp"
	"context"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
)

// maxPanelLogins bounds the browsers that are signed in to one account. A new one replaces the oldest.
const maxPanelLogins = 64

// loginIDLength is how much of a login's hash names it to the admin, as in the audit trail.
const loginIDLength = 8

// A LoginInfo describes a browser that is signed in to the panel.
type LoginInfo struct {
	Account string    `json:"account"`
	ID      string    `json:"id"`
	Device  string    `json:"device"`
	At      time.Time `json:"at"`
	// PersonName is set after single sign-on.
	PersonName string `json:"person,omitempty"`
}

// SignIn returns the token for the cookie of a browser in which a person has given theirs.
func (p *Principal) SignIn(ctx context.Context, device string) (cookie string, _ error) {
	cookie = newToken("whs")
	err := p.server.admin.updateAccount(ctx, p.Name, func(account *state.Account) error {
		if !slices.Contains(account.Logins, p.hash) {
			return api.Errorf(api.Unauthorized, "that is not a login token")
		}
		login := state.PanelLogin{Hash: state.Hash(cookie), Parent: p.hash, Device: device, At: time.Now()}
		addPanelLogin(account, login)
		return nil
	})
	return cookie, err
}

func addPanelLogin(account *state.Account, login state.PanelLogin) {
	valid := account.ValidPanelLogins()
	account.PanelLogins = append(valid[max(0, len(valid)+1-maxPanelLogins):], login)
}

// SignOut ends the panel login whose cookie the principal has.
func (p *Principal) SignOut(ctx context.Context) error {
	return p.server.admin.updateAccount(ctx, p.Name, func(account *state.Account) error {
		account.PanelLogins = slices.DeleteFunc(
			account.ValidPanelLogins(),
			func(login state.PanelLogin) bool { return login.Hash == p.hash },
		)
		return nil
	})
}

func (a *admin) panelLogins(accountName string) ([]LoginInfo, error) {
	if accountName != "" {
		if _, err := a.accountNamed(accountName); err != nil {
			return nil, err
		}
	}
	all := []LoginInfo{}
	for name, row := range a.state.Accounts.In("") {
		for _, login := range row.Value.ValidPanelLogins() {
			if accountName == "" || accountName == name {
				all = append(all, LoginInfo{name, login.Hash[:loginIDLength], login.Device, login.At, login.PersonName})
			}
		}
	}
	slices.SortFunc(
		all,
		func(x, y LoginInfo) int { return cmp.Or(cmp.Compare(x.Account, y.Account), x.At.Compare(y.At)) },
	)
	return all, nil
}

// revokePanelLogin signs a browser out. After single sign-on, its cookie can be an admin's too.
func (a *admin) revokePanelLogin(ctx context.Context, req AdminRequest) (string, error) {
	var hash string
	err := a.updateAccount(ctx, req.Account, func(account *state.Account) error {
		valid := account.ValidPanelLogins()
		i := slices.IndexFunc(
			valid,
			func(login state.PanelLogin) bool { return login.Hash[:loginIDLength] == req.Name },
		)
		if i < 0 {
			return errMissing("login", req.Name)
		}
		hash = valid[i].Hash
		account.PanelLogins = slices.Delete(valid, i, i+1)
		return nil
	})
	if err != nil {
		return "", err
	}
	return "", a.removeAdminBrowser(ctx, hash)
}
