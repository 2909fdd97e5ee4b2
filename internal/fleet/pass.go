package fleet

import (
	"context"
	"errors"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
)

const (
	// burstSeconds is how many seconds of its rate a token may spend at once.
	burstSeconds = 5
	// leastAtOnce is how many requests, and how many connections, a token may have open. A large quota gives two for each session.
	leastAtOnce = 64
)

// A Principal is one token's right to an account, until it is revoked.
type Principal struct {
	api.Account
	// Person is set for a login, which watches and takes over. An agent's token runs calls.
	Person bool

	server  *Server
	hash    string
	life    context.Context
	end     context.CancelCauseFunc
	limiter *rate.Limiter

	mu                    sync.Mutex
	requests, connections int
}

// The refusals of a token of the wrong kind.
var (
	ErrNotAPerson = api.Errorf(
		api.Forbidden,
		"an agent's token cannot watch or take over. That needs a person's, from `wheelhouse admin account login`",
	)
	ErrNotAnAgent = api.Errorf(
		api.Forbidden,
		"this is a person's token, which watches and takes over. "+
			"Calls need the agent's, from `wheelhouse admin account add`",
	)
)

var errRevoked = &api.Error{
	Code:    api.Revoked,
	Message: "this token has been revoked, or its account removed. Ask the server's admin",
}

// Admit checks a token.
func (f *Server) Admit(token string) (*Principal, error) {
	if err := f.Err(); err != nil {
		return nil, err
	}
	hash := state.Hash(token)
	bearer, known := f.state.OwnerOfToken(hash)
	record, _ := f.state.Accounts.Get("", bearer.Name)
	p := &Principal{Account: record.Value.Account, Person: bearer.Person, server: f, hash: hash}
	if !known || bearer.Runner || p.check() != nil {
		return nil, api.Errorf(
			api.Unauthorized,
			"the token is missing, wrong or revoked. The server's admin gets an agent's with `wheelhouse admin "+
				"account add`, and a person's with `wheelhouse admin account login`",
		)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.passes[hash] == nil {
		perSecond := record.Value.Quota.Rate
		p.life, p.end = context.WithCancelCause(f.life)
		p.limiter, f.passes[hash] = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond), p
	}
	return f.passes[hash], nil
}

func (p *Principal) check() error {
	_, known := p.server.state.OwnerOfToken(p.hash)
	if _, exists := p.server.state.AccountByID(p.ID); !known || !exists {
		return errRevoked
	}
	return nil
}

// account returns the record as it is now, if the server may act on it.
func (p *Principal) account() (state.Account, error) {
	if err := p.server.state.Err(); err != nil {
		return state.Account{}, err
	}
	account, _ := p.server.state.AccountByID(p.ID)
	return account, p.check()
}

// BeginRequest admits one, within the account's rate. Its context ends with the pass.
func (p *Principal) BeginRequest(ctx context.Context) (_ context.Context, done func(), _ error) {
	return p.enter(ctx, &p.requests, "requests waiting")
}

// BeginConnection is Request for one that stays open.
func (p *Principal) BeginConnection(ctx context.Context) (_ context.Context, done func(), _ error) {
	return p.enter(ctx, &p.connections, "connections open")
}

func (p *Principal) enter(ctx context.Context, open *int, what string) (_ context.Context, done func(), _ error) {
	account, err := p.account()
	if err != nil {
		return nil, nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if perSecond := account.Quota.Rate; p.limiter.Limit() != rate.Limit(perSecond) {
		p.limiter = rate.NewLimiter(rate.Limit(perSecond), burstSeconds*perSecond)
	}
	if *open >= max(leastAtOnce, 2*account.Quota.Sessions) {
		return nil, nil, api.Errorf(
			api.RunnerBusy,
			"this token has %d %s, which is its limit, so nothing ran. Let some finish first",
			*open,
			what,
		)
	}
	if !p.limiter.AllowN(time.Now(), 1) {
		return nil, nil, api.Errorf(
			api.RunnerBusy,
			"this token is over its rate of %d requests a second, so nothing ran. Wait a second, and try again",
			account.Quota.Rate,
		)
	}
	*open++
	ctx, leave := p.during(ctx)
	return ctx, func() {
		leave()
		p.mu.Lock()
		defer p.mu.Unlock()
		*open--
	}, nil
}

// during returns a context that ends with the pass too.
func (p *Principal) during(ctx context.Context) (_ context.Context, leave func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(p.life, func() { cancel(p.errCut()) })
	return ctx, func() {
		stop()
		cancel(nil)
	}
}

// errCut is the failure of what was under way when the pass ended.
func (p *Principal) errCut() error {
	if errors.Is(context.Cause(p.life), errRevoked) {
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

// Offer says what the account's new sessions have.
func (p *Principal) Offer() api.Offer {
	account, _ := p.server.state.AccountByID(p.ID)
	return p.server.offerOf(p.server.runnersOf(account))
}
