// Package desktop starts and stops desktops, and shares them between sessions.
//
//	lease, err := pool.Acquire(owner, "session", spec, network)
//	defer lease.Release()
//	call := lease.ForAgent() // one for each call
//	defer call.End()
//	outcome, err := call.Shell(ctx, desktop.Command{Text: "ls"})
//
// A desktop is any place where a guest (package guest) runs. It starts at its first use and again
// after a loss, stops when idle, and keeps its files. Nothing that a guest sends is trusted.
//
// The order of locks is desktop.screenMu or desktop.lifecycleMu first, then limitWatcher.mu, and
// Pool.mu last.
package desktop

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

const maxCommands = 8

// Options configure a Pool.
type Options struct {
	// Scratch holds the files of desktops with no name.
	Scratch string
	// Hidden lists folders that no sandbox may see.
	Hidden     []string
	Ports      *egress.Ports
	MaxRunning int
	// IdleTimeout is zero for a desktop that is never stopped.
	IdleTimeout time.Duration
	Now         func() time.Time
}

// An Owner is an account. No owner can name another's desktops.
type Owner struct {
	// Account is the account's ID, which is empty on a local runner.
	Account string
	// Dir holds the files of its named desktops.
	Dir string
}

// A Pool holds a machine's desktops. It is safe for concurrent use.
type Pool struct {
	options Options
	tasks   task.Group
	// sandboxLimits is what the last sandbox to start was given.
	sandboxLimits atomic.Pointer[api.SandboxLimits]

	mu       sync.Mutex // guards desktops, and the marked fields of each desktop and Lease
	desktops map[string]*desktop
}

type desktop struct {
	pool  *Pool
	owner Owner
	// key is the desktop's key in Pool.desktops: the folder that it has, or would have if named.
	key     string
	spec    api.Computer
	network api.Network
	dir     string
	// temporary is set for an unnamed desktop, whose files are deleted with its lease.
	temporary bool
	// lifecycleMu is held while the desktop starts or stops.
	lifecycleMu queue.Mutex
	// screenMu is held by whoever is using the screen.
	screenMu     queue.Mutex
	commandSlots chan struct{}
	// controlChanged is notified at each takeover and handback.
	controlChanged queue.Signal

	// Pool.mu guards the fields below.
	guest *guest
	// running is set from before it starts until it has stopped.
	running bool
	leases  []*Lease
	// takenOver lists the leases whose session a person has taken over. Only the first may send
	// input.
	takenOver []*Lease
	// handoverPending is set until the guest has been told of a change to takenOver.
	handoverPending bool
	// inputOwner is the agent's call that has sent input, until that call ends.
	inputOwner *CallHandle
	// epoch increases at each start and each change of control. See Screen.Epoch.
	epoch    uint64
	inFlight map[*operation]bool
	lastUsed time.Time
}

// NewPool returns a Pool with no desktops.
func NewPool(options Options) *Pool { return &Pool{options: options, desktops: map[string]*desktop{}} }

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

func folderFor(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.24s-%x", unsafeInName.ReplaceAllString(strings.ToLower(name), "_"), sum[:8])
}

// Acquire gives a session a lease on the desktop that spec names, or on a temporary one if spec
// names none. It does not start the desktop.
func (p *Pool) Acquire(
	owner Owner, session string, spec api.Computer, network api.Network,
) (*Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if spec.Provider == api.Host && network.Policy == api.Managed {
		return nil, api.Errorf(
			api.ConfigurationUnsafe,
			"the host provider gives the agent the user's own shell and screen, which the managed policy forbids. "+
				"Use another provider, or --policy local",
		)
	}
	// A session that an earlier release paused has no quota in its stored settings. Its limit on
	// processes was for a container only, and its default is too low for a sandbox's applications.
	if spec.DiskMiB == 0 && spec.Provider == api.Sandbox {
		spec.PIDs = api.DefaultPIDs
	}
	spec.DiskMiB = cmp.Or(spec.DiskMiB, api.DefaultDiskMiB)
	name := cmp.Or(spec.Desktop, rand.Text())
	key := filepath.Join(owner.Dir, folderFor(name))
	d := p.desktops[key]
	if d != nil && (!d.spec.Same(spec) || !d.network.Serves(network)) {
		return nil, api.Errorf(
			api.SessionConflict,
			"desktop %q is in use with another provider or policy. Use the same, or another --desktop",
			name,
		)
	}
	if d == nil {
		d = &desktop{
			pool:         p,
			owner:        owner,
			key:          key,
			spec:         spec,
			network:      network,
			temporary:    spec.Desktop == "",
			dir:          key,
			commandSlots: make(chan struct{}, maxCommands),
			inFlight:     map[*operation]bool{},
		}
		if d.temporary {
			d.dir = filepath.Join(p.options.Scratch, "desktop-"+folderFor(name)[:8])
		}
		p.desktops[key] = d
	}
	l := &Lease{desktop: d, session: session, id: rand.Text(), networked: true}
	d.leases = append(d.leases, l)
	return l, nil
}

// Vacate stops a named desktop that has no lease, and returns its folder.
func (p *Pool) Vacate(owner Owner, name string) (dir string, err error) {
	dir = filepath.Join(owner.Dir, folderFor(name))
	for _, g := range p.guests(func(d *desktop) bool { return d.key == dir && len(d.leases) == 0 }) {
		g.desktop.stop(g, "it was removed")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.desktops[dir] != nil {
		return "", api.Errorf(api.ComputerBusy, "desktop %q is in use. Close its sessions first", name)
	}
	return dir, nil
}

// isIdleLocked reports whether no request is in flight and no lease is active.
func (d *desktop) isIdleLocked() bool {
	return len(d.inFlight) == 0 &&
		!slices.ContainsFunc(d.leases, func(l *Lease) bool { return l.active })
}

// connect returns the desktop's guest, and starts one if needed.
func (d *desktop) connect(ctx context.Context) (*guest, error) {
	p := d.pool
	unlock, err := d.lifecycleMu.Lock(ctx)
	if err != nil {
		return nil, err
	}
	defer unlock()
	if g := d.current(); g != nil {
		return g, nil
	}
	if err := d.stopLocked("it ended"); err != nil {
		return nil, err
	}
	if err := p.makeRoom(d); err != nil {
		return nil, err
	}
	g, err := d.start(ctx)
	if err != nil && !api.HasCode(err, api.StopUncertain) {
		d.removeIfUnused()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.running = err == nil
	if err != nil {
		return nil, err
	}
	d.guest, d.handoverPending, d.lastUsed = g, len(d.takenOver) > 0, p.options.Now()
	d.epoch++
	d.updateNetworkLocked()
	// The link also ends if the guest stalls or sends garbage, and then its process still runs.
	p.tasks.Go(func() {
		<-g.client.Done()
		d.stop(g, "")
	})
	return g, nil
}

// current returns the guest if it is answering, or nil.
func (d *desktop) current() *guest {
	d.pool.mu.Lock()
	defer d.pool.mu.Unlock()
	if d.guest == nil || d.guest.client.Err() != nil {
		return nil
	}
	return d.guest
}

// makeRoom counts d as running, after stopping an idle desktop if there are too many.
func (p *Pool) makeRoom(d *desktop) error {
	if err := d.checkCount(); err != nil {
		return err
	}
	for {
		var running int
		var idle *guest
		p.mu.Lock()
		for _, other := range p.desktops {
			if other.running {
				running++
			}
			if other.guest != nil && other.isIdleLocked() &&
				(idle == nil || other.lastUsed.Before(idle.desktop.lastUsed)) {
				idle = other.guest
			}
		}
		d.running = running < p.options.MaxRunning
		p.mu.Unlock()
		if running < p.options.MaxRunning {
			return nil
		}
		if idle == nil {
			return api.Errorf(
				api.ComputerQuota,
				"%d desktops are in use, which is the limit. Share one with --desktop NAME, end another "+
					"session's turn, "+
					"or raise computers.maxConcurrent in config.json",
				running,
			)
		}
		idle.desktop.stop(idle, "it was idle, and another needed its place")
	}
}

// stop stops a guest, unless another has replaced it.
func (d *desktop) stop(g *guest, why string) {
	unlock, _ := d.lifecycleMu.Lock(context.Background()) // fails only if the context ends
	defer unlock()
	d.pool.mu.Lock()
	same := d.guest == g
	d.pool.mu.Unlock()
	if same {
		_ = d.stopLocked(why) // the next start tries again, and reports it
	}
}

// stopLocked stops the guest, if there is one. The caller must hold lifecycleMu, and not Pool.mu.
func (d *desktop) stopLocked(why string) (err error) {
	p := d.pool
	p.mu.Lock()
	g := d.guest
	p.mu.Unlock()
	if g == nil {
		return nil
	}
	g.client.Close(why)
	err = g.close()
	if err == nil { // otherwise its programs may still be writing
		d.removeIfUnused()
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.guest, d.running = nil, false
	for _, l := range d.leases {
		if l.hasUsed {
			l.notice = fmt.Sprintf(
				"The desktop was stopped, because %v. Its programs have ended, and its workspace is as it was.",
				g.client.Err(),
			)
		}
	}
	d.forgetLocked()
	return err
}

// forgetLocked removes the desktop from the pool if it has no lease and is not running.
func (d *desktop) forgetLocked() {
	if len(d.leases) == 0 && !d.running && d.pool.desktops[d.key] == d {
		delete(d.pool.desktops, d.key)
	}
}

func (d *desktop) updateNetworkLocked() {
	if d.guest != nil && d.guest.proxy != nil {
		d.guest.proxy.SetNetworkWanted(
			d, slices.ContainsFunc(d.leases, func(l *Lease) bool { return l.networked }),
		)
	}
}

func (p *Pool) guests(wanted func(*desktop) bool) (guests []*guest) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, d := range p.desktops {
		if d.guest != nil && wanted(d) {
			guests = append(guests, d.guest)
		}
	}
	return guests
}

// Expire stops the desktops that have been idle for the idle timeout.
func (p *Pool) Expire() {
	limit := p.options.IdleTimeout
	for _, g := range p.guests(func(d *desktop) bool {
		return limit > 0 && d.isIdleLocked() && p.options.Now().Sub(d.lastUsed) >= limit
	}) {
		g.client.Close("it was idle")
	}
}

// StopAll stops an owner's desktops, whose leases must have been released.
func (p *Pool) StopAll(owner Owner) {
	for _, g := range p.guests(func(d *desktop) bool { return d.owner == owner }) {
		g.desktop.stop(g, "the runner stopped")
	}
}

// Close waits for the pool's goroutines. Every desktop must have been stopped.
func (p *Pool) Close() { p.tasks.Wait() }
