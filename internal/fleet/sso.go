package fleet

import (
	"context"
	"fmt"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/sso"
)

// This file maps the people whom an OpenID provider has vouched for to accounts.

// signInAct is the Act of a sign-in by an admin, or by single sign-on, in the audit trail.
const signInAct = "sign-in"

// accountOf returns the one account that an identity names. Its other values may be groups that have
// nothing to do with wheelhouse.
func (s *Server) accountOf(identity sso.Identity) (state.Account, error) {
	var accounts []state.Account
	for _, name := range slices.Compact(slices.Sorted(slices.Values(identity.Accounts))) {
		row, found := s.state.Accounts.Get("", name)
		if _, exists := s.state.AccountByID(row.Value.ID); found && exists {
			accounts = append(accounts, row.Value)
		}
	}
	if len(accounts) == 0 {
		return state.Account{}, api.Errorf(api.Forbidden,
			"%s has no account here: the claim that names one has %.200s. "+
				"Ask the server's admin, who can check --oidc-account-claim or run `wheelhouse admin account add`",
			identity.Name, fmt.Sprintf("%q", identity.Accounts))
	}
	if len(accounts) > 1 {
		return state.Account{}, api.Errorf(api.Forbidden,
			"the token of %s names both the accounts %q and %q. Ask the admin of the OpenID provider to leave one",
			identity.Name, accounts[0].Name, accounts[1].Name)
	}
	return accounts[0], nil
}

// AdmitOAuth authenticates the agent that has an access token. All the tokens of one person share a
// rate limit, and can cancel each other's calls, so refreshing a token changes neither.
func (s *Server) AdmitOAuth(identity sso.Identity) (*Principal, error) {
	if err := s.Err(); err != nil {
		return nil, err
	}
	account, err := s.accountOf(identity)
	if err != nil {
		return nil, err
	}
	if !identity.IssuedAt.After(account.RotatedAt) {
		return nil, api.Errorf(api.Unauthorized,
			"the server's admin revoked the account's tokens after this one was issued. Sign in again")
	}
	active, err := s.auth.activate(account, &activeToken{
		Account:    account.Account,
		PersonName: identity.Name,
		state:      s.state,
		hash:       state.Hash(fmt.Sprintf("oauth %s %d %s", account.ID, account.Rotations, identity.Subject)),
		isOAuth:    true,
		rotations:  account.Rotations,
	})
	if err != nil {
		return nil, err
	}
	return &Principal{activeToken: active, server: s}, nil
}

// SignInWithSSO returns the token for the cookie of a browser in which a person has signed in at the
// issuer. An admin needs no account.
func (s *Server) SignInWithSSO(ctx context.Context, identity sso.Identity, device string) (cookie string, err error) {
	if err := s.Err(); err != nil {
		return "", err
	}
	cookie = newToken("whs")
	hash, now := state.Hash(cookie), time.Now()
	actor := personActor(hash, identity.Name)
	account, err := s.accountOf(identity)
	if err == nil {
		err = s.admin.updateAccount(ctx, account.Name, func(account *state.Account) error {
			addPanelLogin(account, state.PanelLogin{Hash: hash, PersonName: identity.Name, Device: device, At: now})
			return nil
		})
	}
	if identity.IsAdmin && (err == nil || api.HasCode(err, api.Forbidden)) {
		actor = adminActor + " " + identity.Name
		err = s.admin.addAdminBrowser(ctx, hash, state.AdminToken{
			Name: identity.Name, At: now, Device: device, Expires: now.Add(state.ShortLoginLifetime),
		})
	}
	s.audit.record(state.Event{Actor: actor, Act: signInAct, Account: account.Name, Detail: device}, err)
	return cookie, err
}
