package sso

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/go-jose/go-jose/v4"

	"wheelhouse/internal/api"
)

const audience = "https://wheelhouse.example/mcp"

// A provider is an OpenID provider whose keys, clock and answers a test controls.
// test/node/sso.test.mjs uses a real one.
type provider struct {
	t      *testing.T
	url    string
	issuer *Issuer

	mu       sync.Mutex // guards the fields below
	now      time.Time
	key      jose.JSONWebKey
	isDown   bool
	requests int
	idToken  string
}

func newProvider(t *testing.T) *provider {
	p := &provider{t: t, now: time.Now(), key: newKey(t, "first")}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.url = server.URL
	p.issuer = New(Options{
		URL: p.url, Audience: audience, AccountClaim: "team", ClientID: "panel",
		AdminClaim: "realm.roles", AdminValue: "admin",
		Now: func() (now time.Time) {
			p.locked(func() { now = p.now })
			return now
		},
	})
	return p
}

func newKey(t *testing.T, id string) jose.JSONWebKey {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	return jose.JSONWebKey{Key: key, KeyID: id, Algorithm: string(jose.ES256)}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (p *provider) locked(do func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	do()
}

func (p *provider) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.requests++
	if p.isDown {
		w.WriteHeader(http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_ = json.NewEncoder(w).Encode(map[string]claims{
		"/.well-known/openid-configuration": {
			"issuer": p.url, "jwks_uri": p.url + "/keys",
			"authorization_endpoint": p.url + "/auth", "token_endpoint": p.url + "/token",
		},
		"/keys":  {"keys": []any{claims{"kty": "unknown"}, p.key.Public()}},
		"/token": {"access_token": "opaque", "token_type": "Bearer", "id_token": p.idToken},
	}[r.URL.Path])
}

// sign returns a valid access token with those changes. A nil value leaves its claim out.
func (p *provider) sign(key jose.JSONWebKey, changes claims) string {
	all := claims{"iss": p.url, "aud": audience, "sub": "u1", "iat": p.now.Unix(), "exp": p.now.Unix() + 3600}
	maps.Copy(all, changes)
	maps.DeleteFunc(all, func(_ string, value any) bool { return value == nil })
	payload, err := json.Marshal(all)
	must(p.t, err)
	signer, err := jose.NewSigner(jose.SigningKey{Algorithm: jose.SignatureAlgorithm(key.Algorithm), Key: key}, nil)
	must(p.t, err)
	signed, err := signer.Sign(payload)
	must(p.t, err)
	token, err := signed.CompactSerialize()
	must(p.t, err)
	return token
}

// expect checks the code with which a token is refused. An empty code means that it is accepted.
func (p *provider) expect(what, token string, want api.Code) {
	p.t.Helper()
	_, err := p.issuer.VerifyAccessToken(p.t.Context(), token)
	if want == "" && err != nil || want != "" && !api.HasCode(err, want) {
		p.t.Errorf("%s: got %v, want the code %q", what, err, want)
	}
}

func TestABadAccessTokenIsRefused(t *testing.T) {
	p := newProvider(t)
	p.expect("a good token", p.sign(p.key, nil), "")
	p.expect("one of two audiences", p.sign(p.key, claims{"aud": []string{"other", audience}}), "")
	for what, changes := range map[string]claims{
		"another audience":       {"aud": "https://other.example/mcp"},
		"no audience":            {"aud": nil},
		"another issuer":         {"iss": p.url + "/other"},
		"expired":                {"exp": p.now.Unix() - 1},
		"no expiry":              {"exp": nil},
		"not valid yet":          {"nbf": p.now.Unix() + 3000},
		"issued in the future":   {"iat": p.now.Unix() + 3000},
		"no time of issue":       {"iat": nil},
		"no subject":             {"sub": nil},
		"the panel's ID token":   {"aud": []string{"panel", audience}},
		"another ID token":       {"nonce": "n"},
		"an ID token by its use": {"token_use": "id"},
	} {
		p.expect(what, p.sign(p.key, changes), api.Unauthorized)
	}
	p.expect("another key of the same id", p.sign(newKey(t, "first"), nil), api.Unauthorized)
	shared := jose.JSONWebKey{Key: make([]byte, 32), KeyID: "first", Algorithm: string(jose.HS256)}
	p.expect("a shared secret", p.sign(shared, nil), api.Unauthorized)
	payload := strings.Split(p.sign(p.key, nil), ".")[1]
	unsigned := base64.RawURLEncoding.EncodeToString([]byte(`{"alg":"none"}`)) + "." + payload + "."
	p.expect("no signature", unsigned, api.Unauthorized)
	p.expect("no JWT", "a.b.c", api.Unauthorized)
}

func TestKeysOutlastAnOutageAndAreFetchedRarely(t *testing.T) {
	p := newProvider(t)
	first := p.sign(p.key, nil)
	later := func(isDown bool) {
		p.locked(func() { p.now, p.isDown, p.requests = p.now.Add(minFetchInterval), isDown, 0 })
	}
	later(true)
	p.expect("before any key is known", first, api.ServerUnavailable)
	later(false)
	for i := range 50 {
		p.expect("an unknown key", p.sign(newKey(t, fmt.Sprint(i)), nil), api.Unauthorized)
	}
	p.locked(func() {
		if p.requests != 2 {
			t.Errorf("the issuer got %d requests, want one for its metadata and one for its keys", p.requests)
		}
	})

	later(true)
	p.locked(func() { p.key = newKey(t, "second") })
	p.expect("a new key during an outage", p.sign(p.key, nil), api.ServerUnavailable)
	p.expect("a known key during an outage", first, "")
	later(false)
	p.expect("a new key", p.sign(p.key, nil), "")
	p.expect("a withdrawn key", first, api.Unauthorized)
}

func TestTheValuesOfAClaim(t *testing.T) {
	for _, c := range []struct{ token, name, want string }{
		{`{"team": "north"}`, "team", "north"},
		{`{"groups": ["a", 1, "b"]}`, "groups", "a b"},
		{`{"realm": {"roles": ["a"]}}`, "realm.roles", "a"},
		{`{"https://a.example/team": "north"}`, "https://a.example/team", "north"},
		{`{"admin": true}`, "admin", "true"},
		{`{"team": {"": 1}}`, "team", ""},
		{`{"email": "a@b.example", "email_verified": true}`, "email", "a@b.example"},
		{`{"email": "a@b.example", "email_verified": false}`, "email", ""},
		{`{"email": "a@b.example"}`, "email", ""},
	} {
		var token claims
		must(t, json.Unmarshal([]byte(c.token), &token))
		if got := strings.Join(token.values(c.name), " "); got != c.want {
			t.Errorf("%s of %s: got %q, want %q", c.name, c.token, got, c.want)
		}
	}
}

func TestASignInIsTiedToItsAttempt(t *testing.T) {
	p := newProvider(t)
	attempt, _, err := p.issuer.BeginSignIn(t.Context())
	must(t, err)
	good := claims{"aud": "panel", "nonce": attempt.Nonce, "team": "north", "realm": claims{"roles": []string{"admin"}}}
	finish := func(attempt Attempt, query string, changes claims) (Identity, error) {
		all := maps.Clone(good)
		maps.Copy(all, changes)
		p.locked(func() { p.idToken = p.sign(p.key, all) })
		values, err := url.ParseQuery("code=c&" + query)
		must(t, err)
		return p.issuer.FinishSignIn(t.Context(), attempt, values)
	}
	state := "state=" + attempt.State
	identity, err := finish(attempt, state, nil)
	if err != nil || !identity.IsAdmin || fmt.Sprint(identity.Accounts) != "[north]" {
		t.Errorf("a good sign-in gave %+v, %v", identity, err)
	}
	for what, c := range map[string]struct {
		attempt Attempt
		query   string
		changes claims
	}{
		"another state":   {attempt, "state=other", nil},
		"no attempt":      {Attempt{}, "state=", claims{"nonce": nil}},
		"another issuer":  {attempt, state + "&iss=https://other.example", nil},
		"a refusal":       {attempt, state + "&error=access_denied", nil},
		"another nonce":   {attempt, state, claims{"nonce": "other"}},
		"an access token": {attempt, state, claims{"aud": audience}},
	} {
		if _, err := finish(c.attempt, c.query, c.changes); !api.HasCode(err, api.Unauthorized) {
			t.Errorf("%s: got %v", what, err)
		}
	}
}
