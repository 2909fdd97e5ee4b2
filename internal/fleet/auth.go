package fleet

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
)

const (
	// burstSeconds is how many seconds' worth of its rate limit a token may use in one burst.
	burstSeconds = 5
	// minConcurrencyLimit is the lowest limit on a token's open requests, and on its open
	// connections. The limit is twice the account's session quota if that is more.
	minConcurrencyLimit = 64
	// maxActiveTokens bounds the tokens that a server remembers, when an OAuth token would add one. Nothing
	// else limits how many people an issuer has.
	maxActiveTokens = 50_000
	// oauthIdleTimeout is how long a server remembers a person whose OAuth tokens are not used.
	oauthIdleTimeout = 10 * time.Minute
)

// The errors for a valid token of the wrong kind.
var (
	ErrNotAPerson = api.Errorf(api.Forbidden,
		"an agent's token cannot watch or take over. That needs a person's, from `wheelhouse admin account login`")
	ErrNotAnAgent = api.Errorf(api.Forbidden,
		"this is a person's token, which watches and takes over. "+
			"Calls need the agent's, from `wheelhouse admin account add`")
)

var errRevoked = &api.Error{
	Code:    api.Revoked,
	Message: "this token has been revoked, or its account removed. Ask the server's admin",
}

// An authenticator checks the tokens of agents and people. It keeps an activeToken for each token
// that this server has accepted, so that all of a token's requests share one rate limit, and can be
// cancelled when the token is revoked.
type authenticator struct {
	serverCtx context.Context // ends when the server closes
	state     *state.State

	mu     sync.Mutex              // guards tokens
	tokens map[string]*activeToken // by the token's hash
}

func newAuthenticator(serverCtx context.Context, records *state.State) *authenticator {
	return &authenticator{serverCtx: serverCtx, state: records, tokens: map[string]*activeToken{}}
}

func (a *authenticator) authenticate(token string) (*activeToken, error) {
	hash := state.Hash(token)
	owner, known := a.state.OwnerOfToken(hash)
	row, _ := a.state.Accounts.Get("", owner.Name)
	t := &activeToken{
		Account: row.Value.Account, Person: owner.Person, PersonName: owner.PersonName, state: a.state, hash: hash,
	}
	if !known || owner.Runner || t.isRevoked() {
		if _, isAdmin := a.state.ValidAdminToken(hash); isAdmin {
			return nil, errOnlyAnAdmin
		}
		return nil, api.Errorf(api.Unauthorized,
			"the token is missing, wrong or revoked. The server's admin gets an agent's with `wheelhouse admin "+
				"account add`, and a person's with `wheelhouse admin account login`")
	}
	return a.activate(row.Value, t)
}

// activate returns the activeToken that has the hash of t. That is t itself at the token's first use.
func (a *authenticator) activate(account state.Account, t *activeToken) (*activeToken, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if existing := a.tokens[t.hash]; existing != nil {
		existing.admittedAt = time.Now()
		return existing, nil
	}
	if t.isOAuth && len(a.tokens) >= maxActiveTokens {
		return nil, api.Errorf(api.RunnerBusy,
			"%d tokens are in use at this server, which is its limit, so nothing ran. Try again later", len(a.tokens))
	}
	t.ctx, t.cancel = context.WithCancelCause(a.serverCtx)
	t.limiter = newRateLimiter(account.Quota.Rate)
	t.admittedAt = time.Now()
	a.tokens[t.hash] = t
	return t, nil
}

// cancelRevoked cancels the requests and connections of every token that is no longer valid. It also
// forgets the OAuth tokens that are idle.
func (a *authenticator) cancelRevoked() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for hash, t := range a.tokens {
		isIdle := t.isOAuth && t.requests.Load() == 0 && time.Since(t.admittedAt) > oauthIdleTimeout
		if isIdle || t.isRevoked() {
			delete(a.tokens, hash)
			t.cancel(errRevoked)
		}
	}
}

// cancelAll cancels the requests and connections of every token.
func (a *authenticator) cancelAll(cause error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for _, t := range a.tokens {
		t.cancel(cause)
	}
	clear(a.tokens)
}

// An activeToken is this server's state for one token: whose it is, and how much it is being used.
type activeToken struct {
	api.Account
	// Person is set for a person's token, which watches and takes over. An agent's token runs calls.
	Person bool
	// PersonName is set if the token comes from single sign-on, even if it is an agent's.
	PersonName string

	state *state.State
	hash  string
	// isOAuth is set if this stands for all the access tokens of one person. They are revoked when the
	// account's Rotations is no longer rotations.
	isOAuth   bool
	rotations int
	// admittedAt is when a request last came with the token. authenticator.mu guards it.
	admittedAt time.Time
	// ctx ends when the token is revoked, or the server closes or loses NATS.
	ctx    context.Context
	cancel context.CancelCauseFunc

	mu                    sync.Mutex // guards limiter, and is held while a count is raised
	limiter               *rate.Limiter
	requests, connections atomic.Int64
}

func newRateLimiter(perSecond int) *rate.Limiter {
	return rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
}

func (t *activeToken) isRevoked() bool {
	account, exists := t.state.AccountByID(t.ID)
	if t.isOAuth {
		return !exists || account.Rotations != t.rotations
	}
	_, known := t.state.OwnerOfToken(t.hash)
	return !known || !exists
}

// account returns the account's current record. It fails if the token has been revoked, or if the
// server's copy of the records is too stale to tell.
func (t *activeToken) account() (state.Account, error) {
	if err := t.state.Err(); err != nil {
		return state.Account{}, err
	}
	account, _ := t.state.AccountByID(t.ID)
	if t.isRevoked() {
		return account, errRevoked
	}
	return account, nil
}

// BeginRequest checks a request against the token's rate and concurrency limits, and counts it
// until done is called. The returned context is cancelled if the token is revoked.
func (t *activeToken) BeginRequest(ctx context.Context) (_ context.Context, done func(), _ error) {
	return t.begin(ctx, &t.requests, "requests waiting")
}

// BeginConnection is BeginRequest for a WebSocket or a stream. Connections are counted separately.
func (t *activeToken) BeginConnection(ctx context.Context) (_ context.Context, done func(), _ error) {
	return t.begin(ctx, &t.connections, "connections open")
}

// begin counts a request or a connection in open. what names that counter in the error.
func (t *activeToken) begin(
	ctx context.Context, open *atomic.Int64, what string,
) (_ context.Context, done func(), _ error) {
	account, err := t.account()
	if err != nil {
		return nil, nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.limiter.Limit() != rate.Limit(account.Quota.Rate) { // an admin has changed the rate
		t.limiter = newRateLimiter(account.Quota.Rate)
	}
	if int(open.Load()) >= max(minConcurrencyLimit, 2*account.Quota.Sessions) {
		return nil, nil, api.Errorf(api.RunnerBusy,
			"this token has %d %s, which is its limit, so nothing ran. Let some finish first",
			open.Load(), what)
	}
	if !t.limiter.AllowN(time.Now(), 1) {
		return nil, nil, api.Errorf(api.RunnerBusy,
			"this token is over its rate of %d requests a second, so nothing ran. Wait a second, and try again",
			account.Quota.Rate)
	}
	open.Add(1)
	ctx, release := t.withRevocation(ctx)
	return ctx, func() {
		release()
		open.Add(-1)
	}, nil
}

// withRevocation returns a context that is also cancelled when the token's context is. The caller
// must call release when it has finished.
func (t *activeToken) withRevocation(ctx context.Context) (_ context.Context, release func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(t.ctx, func() { cancel(t.interruptedError()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// interruptedError returns the error for a request that was running when the token's context ended.
func (t *activeToken) interruptedError() error {
	if errors.Is(context.Cause(t.ctx), errRevoked) {
		return &api.Error{
			Code:      api.Revoked,
			Uncertain: true,
			Message:   "the call was stopped, because its token was revoked or its account removed",
		}
	}
	return &api.Error{
		Code:      api.CommandUncertain,
		Uncertain: true,
		Message: "the server stopped, or lost touch with NATS, while the call ran. " +
			"It may or may not have had its effect, and was not repeated",
	}
}
