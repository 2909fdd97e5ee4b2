// Package sso checks the tokens of an OpenID provider, which it calls the issuer, and signs people in
// through it.
//
//	issuer := sso.New(options)
//	go issuer.Run(ctx)
//	identity, err := issuer.VerifyAccessToken(ctx, token)
//
// The issuer's keys are kept in memory, so a token is checked without a request to the issuer, and
// also while the issuer is down. This package knows no accounts, and issues no tokens.
package sso

import (
	"context"
	"crypto"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"
	"golang.org/x/oauth2"
	"golang.org/x/time/rate"

	"wheelhouse/internal/api"
)

const (
	requestTimeout = 5 * time.Second
	// refreshInterval is how soon a key that the issuer has withdrawn stops working.
	refreshInterval = 5 * time.Minute
	// retryInterval replaces refreshInterval after a fetch that failed.
	retryInterval = 30 * time.Second
	// minFetchInterval is the least time between two fetches of the keys, so that tokens with made-up
	// key ids cannot flood the issuer.
	minFetchInterval = 5 * time.Second
	maxKeySetBytes   = 1 << 20
	// Anybody can start a sign-in, and each one that returns costs a request to the issuer.
	signInsPerSecond = 20
	signInBurst      = 100
)

// Options configure an Issuer.
type Options struct {
	// URL must be exactly the iss claim of the issuer's tokens.
	URL string
	// Audience is what an access token must have in its aud claim.
	Audience string
	// Scopes are those that the resource server requires of an access token.
	Scopes []string
	// AccountClaim is the claim that names a person's account.
	AccountClaim string
	// A person who signs in to the panel is an admin if AdminClaim has AdminValue. Both may be empty.
	AdminClaim, AdminValue string

	// These describe the panel as a client of the issuer. With no ClientID, nobody can sign in.
	ClientID, ClientSecret, RedirectURL string
	// PanelScopes are asked for beside openid.
	PanelScopes []string

	Now func() time.Time
}

// An Issuer is an OpenID provider. It is safe for concurrent use.
type Issuer struct {
	options Options
	client  *http.Client
	signIns *rate.Limiter
	// known is nil until the first fetch has succeeded.
	known atomic.Pointer[metadata]

	fetchMu   sync.Mutex // guards the fields below, and is held during a fetch
	fetchedAt time.Time
	fetchErr  error
}

// metadata is what one fetch learned of the issuer.
type metadata struct {
	endpoint oauth2.Endpoint
	keys     []jose.JSONWebKey
}

// New returns an Issuer, and makes no request.
func New(options Options) *Issuer {
	return &Issuer{
		options: options,
		client:  &http.Client{Timeout: requestTimeout},
		signIns: rate.NewLimiter(signInsPerSecond, signInBurst),
	}
}

// Options returns the options that the Issuer was made with.
func (i *Issuer) Options() Options { return i.options }

// Run keeps the issuer's keys up to date until ctx ends.
func (i *Issuer) Run(ctx context.Context) {
	for {
		delay := refreshInterval
		if _, err := i.refresh(ctx); err != nil {
			delay = retryInterval
		}
		select {
		case <-time.After(delay):
		case <-ctx.Done():
			return
		}
	}
}

// refresh fetches the metadata again. If the last fetch was recent, it gives that one's outcome.
// Since others share the outcome, a request must not pass a context that ends when its client leaves.
func (i *Issuer) refresh(ctx context.Context) (*metadata, error) {
	i.fetchMu.Lock()
	defer i.fetchMu.Unlock()
	if i.options.Now().Sub(i.fetchedAt) >= minFetchInterval {
		fetched, err := i.fetch(ctx)
		i.fetchedAt = i.options.Now()
		i.fetchErr = err
		if err == nil {
			i.known.Store(fetched)
		} else {
			slog.Warn("the issuer's keys were not fetched, so only those from before are used. Check --oidc-issuer",
				"issuer", i.options.URL, "error", err)
		}
	}
	if i.fetchErr != nil {
		return nil, errUnreachable
	}
	return i.known.Load(), nil
}

var errUnreachable = api.Errorf(api.ServerUnavailable,
	"the server cannot reach its OpenID provider, so nothing was done. Try again; the server's log has the cause")

func (i *Issuer) fetch(ctx context.Context) (*metadata, error) {
	provider, err := oidc.NewProvider(oidc.ClientContext(ctx, i.client), i.options.URL)
	if err != nil {
		return nil, err
	}
	var discovered struct {
		KeysURL string `json:"jwks_uri"`
	}
	if err := provider.Claims(&discovered); err != nil {
		return nil, err
	}
	keys, err := i.fetchKeys(ctx, discovered.KeysURL)
	if err != nil {
		return nil, fmt.Errorf("reading %s: %w", discovered.KeysURL, err)
	}
	return &metadata{endpoint: provider.Endpoint(), keys: keys}, nil
}

// fetchKeys is used in place of oidc.RemoteKeySet, which asks the issuer again for every token that
// it cannot verify, and otherwise never drops a key that the issuer has withdrawn.
func (i *Issuer) fetchKeys(ctx context.Context, url string) (keys []jose.JSONWebKey, _ error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return nil, err
	}
	response, err := i.client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, errors.New(response.Status)
	}
	var set struct{ Keys []json.RawMessage }
	if err := json.NewDecoder(io.LimitReader(response.Body, maxKeySetBytes)).Decode(&set); err != nil {
		return nil, err
	}
	for _, raw := range set.Keys {
		// RFC 7517 says to ignore a key of an unknown type.
		var key jose.JSONWebKey
		if key.UnmarshalJSON(raw) == nil && key.IsPublic() && key.Use != "enc" {
			keys = append(keys, key)
		}
	}
	if len(keys) == 0 {
		return nil, errors.New("it has no public key for signatures")
	}
	return keys, nil
}

// keysFor returns the keys with that id, or all of them if the id is empty. It asks the issuer only
// if it knows none.
func (i *Issuer) keysFor(ctx context.Context, id string) ([]crypto.PublicKey, error) {
	isWanted := func(key jose.JSONWebKey) bool { return id == "" || key.KeyID == id }
	known := i.known.Load()
	if known == nil || !slices.ContainsFunc(known.keys, isWanted) {
		var err error
		known, err = i.refresh(context.WithoutCancel(ctx))
		if err != nil {
			return nil, err
		}
	}
	var keys []crypto.PublicKey
	for _, key := range known.keys {
		if isWanted(key) {
			keys = append(keys, key.Key)
		}
	}
	return keys, nil
}
