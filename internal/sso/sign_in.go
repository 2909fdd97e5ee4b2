package sso

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"errors"
	"net/url"
	"slices"

	"github.com/coreos/go-oidc/v3/oidc"
	"golang.org/x/oauth2"

	"wheelhouse/internal/api"
)

// An Attempt has the secrets of one sign-in by authorization code. The person's browser keeps it, so
// the sign-in can finish at any server.
type Attempt struct {
	State    string `json:"state"`
	Nonce    string `json:"nonce"`
	Verifier string `json:"verifier"`
}

// BeginSignIn returns a new attempt, and the issuer's URL to send the browser to.
func (i *Issuer) BeginSignIn(ctx context.Context) (_ Attempt, address string, _ error) {
	config, err := i.clientConfig(ctx)
	if err != nil {
		return Attempt{}, "", err
	}
	attempt := Attempt{State: rand.Text(), Nonce: rand.Text(), Verifier: oauth2.GenerateVerifier()}
	address = config.AuthCodeURL(attempt.State, oidc.Nonce(attempt.Nonce), oauth2.S256ChallengeOption(attempt.Verifier))
	return attempt, address, nil
}

// FinishSignIn exchanges the code in the query with which the issuer sent the browser back.
func (i *Issuer) FinishSignIn(ctx context.Context, attempt Attempt, query url.Values) (Identity, error) {
	switch {
	case !isSameSecret(attempt.State, query.Get("state")):
		return Identity{}, errSignIn("this browser did not start it, or started it too long ago")
	case query.Has("iss") && query.Get("iss") != i.options.URL:
		return Identity{}, errSignIn("the answer came from another issuer")
	case query.Has("error"):
		return Identity{}, errSignIn("the issuer answered %.80q", query.Get("error"))
	case !i.signIns.Allow():
		return Identity{}, api.Errorf(api.RunnerBusy, "too many people are signing in. Wait a second, and try again")
	}
	config, err := i.clientConfig(ctx)
	if err != nil {
		return Identity{}, err
	}
	ctx = oidc.ClientContext(ctx, i.client)
	tokens, err := config.Exchange(ctx, query.Get("code"), oauth2.VerifierOption(attempt.Verifier))
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok && refusal.ErrorCode != "" {
		return Identity{}, errSignIn("the issuer refused the code with %.80q", refusal.ErrorCode)
	}
	if err != nil {
		return Identity{}, api.Errorf(api.ServerUnavailable, "the issuer did not answer: %.300v. Try again", err)
	}
	raw, _ := tokens.Extra("id_token").(string)
	token, err := i.verify(ctx, raw, i.options.ClientID)
	if err != nil {
		return Identity{}, err
	}
	if !isSameSecret(attempt.Nonce, token.Nonce) {
		return Identity{}, errSignIn("the ID token belongs to another sign-in")
	}
	identity := i.identityOf(token)
	identity.IsAdmin = i.options.AdminClaim != "" &&
		slices.Contains(token.claims.values(i.options.AdminClaim), i.options.AdminValue)
	return identity, nil
}

func errSignIn(format string, args ...any) error {
	return api.Errorf(api.Unauthorized, "the sign-in failed, because "+format+". Start it again", args...)
}

func isSameSecret(own, given string) bool {
	return own != "" && subtle.ConstantTimeCompare([]byte(own), []byte(given)) == 1
}

func (i *Issuer) clientConfig(ctx context.Context) (*oauth2.Config, error) {
	known := i.known.Load()
	if known == nil {
		var err error
		known, err = i.refresh(context.WithoutCancel(ctx))
		if err != nil {
			return nil, err
		}
	}
	config := &oauth2.Config{
		ClientID:     i.options.ClientID,
		ClientSecret: i.options.ClientSecret,
		Endpoint:     known.endpoint,
		RedirectURL:  i.options.RedirectURL,
		Scopes:       []string{oidc.ScopeOpenID},
	}
	for _, scope := range i.options.PanelScopes {
		if scope != oidc.ScopeOpenID {
			config.Scopes = append(config.Scopes, scope)
		}
	}
	if config.ClientSecret == "" { // A public client sends only its id.
		config.Endpoint.AuthStyle = oauth2.AuthStyleInParams
	}
	return config, nil
}
