package service

import (
	"net/http"

	"wheelhouse/internal/api"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/sso"
)

// This file signs browsers in to a server's panel, and out of it.

// A Caller says what a request's token is good for. The panel chooses its pages by it.
type Caller struct {
	// Account is set for a person who may watch that account's sessions.
	Account string `json:"account,omitempty"`
	// Admin is the name of an admin.
	Admin string `json:"admin,omitempty"`
	// SSOURL starts a sign-in through the server's OpenID provider, if the panel has one.
	SSOURL string `json:"ssoUrl,omitempty"`
}

func (s *service) hostedPanel() panel.Hosted {
	hosted := panel.Hosted{PublicURL: s.PublicURL, Loopback: s.Loopback, SignIn: s.signIn, SignOut: s.signOut}
	if s.hasPanelSSO() {
		hosted.Issuer = s.Issuer
		hosted.SignInWithSSO = func(r *http.Request, identity sso.Identity) (string, error) {
			return s.fleet.SignInWithSSO(r.Context(), identity, httpapi.DeviceOf(r))
		}
	}
	return hosted
}

func (s *service) hasPanelSSO() bool { return s.Issuer != nil && s.Issuer.Options().ClientID != "" }

func (s *service) describeCaller(w http.ResponseWriter, r *http.Request) {
	var described Caller
	if principal, err := s.fleet.Admit(panel.Bearer(r)); err == nil && principal.Person {
		described.Account = principal.Name
	}
	if admin, err := s.fleet.AdmitAdmin(panel.Bearer(r)); err == nil {
		described.Admin = admin.Name
	}
	if s.hasPanelSSO() {
		described.SSOURL = s.PublicURL + panel.SSOPath
	}
	reply(w, described, nil)
}

// signIn counts as a request of a person's token, and so has that token's rate limit.
func (s *service) signIn(r *http.Request, token string) (cookie string, err error) {
	if _, err := s.fleet.AdmitAdmin(token); err == nil {
		return s.fleet.SignInAdmin(r.Context(), token, httpapi.DeviceOf(r))
	}
	principal, err := s.admit(r, token, people)
	if err != nil {
		return "", err
	}
	ctx, done, err := principal.BeginRequest(r.Context())
	if err != nil {
		return "", err
	}
	defer done()
	return principal.SignIn(ctx, httpapi.DeviceOf(r))
}

func (s *service) signOut(r *http.Request) error {
	if err := s.fleet.SignOutAdmin(r.Context(), panel.Bearer(r)); err != nil {
		return err
	}
	principal, err := s.fleet.Admit(panel.Bearer(r))
	if api.HasCode(err, api.Unauthorized) { // it has ended already, or was only an admin's
		return nil
	}
	if err != nil {
		return err
	}
	return principal.SignOut(r.Context())
}
