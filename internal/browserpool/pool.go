// Package browserpool starts browsers, or connects to them, and shares them among sessions.
//
//	pool := browserpool.New(options)
//	defer pool.Close()
//	lease, err := pool.Acquire(ctx, request, user)
//	defer lease.Release()
//
// It owns the processes, their proxies, the leases on profiles, and the saving of cookies. Sessions
// share a browser as follows:
//   - The sessions of one profile share one Chromium.
//   - Headless sessions with no profile share one if they have the same launch settings. Each has its
//     own cookies and its own proxy in it.
//   - A window with no profile belongs to one session, and so does a headless browser that holds its requests
//     for approval.
//   - A browser that is not ours has one connection, which all sessions share.
//
// A browser ends when its last session releases it, unless it is a window that still has tabs.
package browserpool

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/secrets"
)

// hasPagesTimeout keeps a window that is stuck from holding up a release, or a sweep.
const hasPagesTimeout = 500 * time.Millisecond

// Options configure a Pool.
type Options struct {
	// Scratch is a private temporary folder with a short path.
	Scratch  string
	Profiles profile.Store
	// Ports are wheelhouse's own, which no page may reach.
	Ports     *egress.Ports
	Installer *Installer
	// Extension is nil where no session can ask for it.
	Extension *extension.Listener
	// MaxWindows bounds the windows that closed sessions have left open.
	MaxWindows int
	// SecretKey encrypts the passkeys of profiles.
	SecretKey secrets.Key
}

// A Pool has the browsers of one account. It is safe for concurrent use.
type Pool struct {
	options Options
	// identity returns the key with which proxies pass on the traffic of sites that --ca vouches for.
	identity func() (*egress.Identity, error)
	// starting lets one request at a time start or join the browser of each key.
	starting queue.Keyed[shareKey]
	limited  sharedGroup

	// mu guards running, and the users of each instance.
	mu      sync.Mutex
	running []*instance
}

// New returns a Pool with no browser.
func New(options Options) *Pool {
	return &Pool{options: options, identity: sync.OnceValues(egress.NewIdentity)}
}

// Acquire returns a running browser for one session's Context, which is told of any trouble with
// the profile.
func (p *Pool) Acquire(ctx context.Context, request Request, user *browser.Context) (browser.Lease, error) {
	place := p.starting.Join(request.key())
	defer place.Leave()
	if err := place.Wait(ctx); err != nil {
		return browser.Lease{}, err
	}
	return p.acquireInTurn(ctx, request, user)
}

// acquireInTurn is Acquire for a caller that is first in the queue for the request's key.
func (p *Pool) acquireInTurn(ctx context.Context, request Request, user *browser.Context) (browser.Lease, error) {
	in, err := p.join(request, user)
	if in == nil && err == nil {
		in, err = p.start(ctx, request, user)
	}
	if err != nil {
		return browser.Lease{}, err
	}
	if err := p.enablePasskeys(in, request.Spec.Passkeys); err != nil {
		user.NotifyNextCall(fmt.Sprintf("This browser has no passkeys, because %v. Tell the user.", err))
	}
	lease := browser.Lease{Browser: in.browser, Release: func() { p.release(in, user) }}
	if in.process != nil {
		lease.StartProxy = func() (*egress.Proxy, func(), error) {
			proxy, err := p.startProxy(request.Spec.Network)
			return proxy, proxy.Close, err
		}
	}

	// Every browser but a headless one with no profile puts all its sessions in one set of cookies.
	if in.proxy != nil || in.process == nil {
		lease.Proxy, lease.InProfile = in.proxy, true
		return lease, nil
	}
	ownProxy, closeProxy, err := lease.StartProxy()
	if err != nil {
		lease.Release()
		return browser.Lease{}, err
	}
	lease.Proxy = ownProxy
	lease.Release = func() {
		closeProxy()
		p.release(in, user)
	}
	return lease, nil
}

// join adds a user to the running browser that a request may share. It returns nil if there is none.
func (p *Pool) join(request Request, user *browser.Context) (*instance, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	in := p.findLocked(request.key())
	if in == nil {
		return nil, nil
	}
	if err := request.checkCanShare(in.request); err != nil {
		return nil, err
	}
	in.users[user]++
	return in, nil
}

// find returns the running browser with that key, or nil.
func (p *Pool) find(key shareKey) *instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.findLocked(key)
}

func (p *Pool) findLocked(key shareKey) *instance {
	for _, in := range p.running {
		if in.request.key() == key && !in.browser.IsLost() {
			return in
		}
	}
	return nil
}

func (p *Pool) release(in *instance, user *browser.Context) {
	p.mu.Lock()
	in.users[user]--
	if in.users[user] == 0 {
		delete(in.users, user)
	}
	p.mu.Unlock()
	if !in.request.isWindow() || !in.hasPages(context.Background()) {
		p.endIfUnused(in)
	}
}

func (p *Pool) endIfUnused(in *instance) {
	p.mu.Lock()
	i := slices.Index(p.running, in)
	isUnused := i >= 0 && len(in.users) == 0
	if isUnused {
		p.running = slices.Delete(p.running, i, i+1)
	}
	p.mu.Unlock()
	if isUnused {
		slog.Info("browser ended", "browser", in.request.Backend.String(), "crashed", in.browser.IsLost())
		in.close()
	}
}

// warn logs a problem with a browser, and tells the agents that use it.
func (p *Pool) warn(in *instance, text string) {
	slog.Warn(text)
	p.mu.Lock()
	users := slices.Collect(maps.Keys(in.users))
	p.mu.Unlock()
	for _, user := range users {
		user.NotifyNextCall(text)
	}
}

// leftWindows returns the windows that no session uses any more, which have been left to the user.
func (p *Pool) leftWindows() []*instance {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.running), func(in *instance) bool { return len(in.users) > 0 })
}

// LeftWindows counts the windows that sessions have left to the user.
func (p *Pool) LeftWindows() int { return len(p.leftWindows()) }

// EndEmptyWindows ends the left windows whose last tab the user has closed.
func (p *Pool) EndEmptyWindows(ctx context.Context) {
	for _, in := range p.leftWindows() {
		if !in.hasPages(ctx) {
			p.endIfUnused(in)
		}
	}
}

// Close ends the left windows. Every lease must have been released.
func (p *Pool) Close() {
	for _, in := range p.leftWindows() {
		p.endIfUnused(in)
	}
}

// Status describes the running browsers that wheelhouse started.
func (p *Pool) Status() []api.BrowserStatus {
	p.mu.Lock()
	defer p.mu.Unlock()
	statuses := []api.BrowserStatus{}
	for _, in := range p.running {
		if in.process != nil {
			statuses = append(statuses, in.process.BrowserStatus)
		}
	}
	return statuses
}
