// Package desktop keeps desktops, and the sessions that hold them.
//
//	holder, err := pool.Hold(owner, "session", spec, network)
//	grip := holder.Grip() // one for each call
//	defer grip.End()
//	result, err := grip.Shell(ctx, desktop.Command{Text: "ls"})
//
// A desktop is any place where a guest runs. It starts at its first use and again after a
// loss, stops when idle, and keeps its workspace. Nothing that its guest sends is trusted.
package desktop

import (
	"cmp"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

const (
	// maxKept bounds the named desktops that have files.
	maxKept     = 32
	maxCommands = 8
)

// Options configure a Pool.
type Options struct {
	// Scratch holds the workspaces of desktops with no name.
	Scratch string
	// Hidden lists folders that no sandbox may see.
	Hidden     []string
	Ports      *egress.Ports
	MaxRunning int
	// IdleTimeout is zero for a desktop that is never stopped.
	IdleTimeout time.Duration
	Now         func() time.Time
}

// An Owner has desktops that no other can name.
type Owner struct {
	// Account is its id, which is empty on a local runner.
	Account string
	// Dir holds the workspaces of its named desktops.
	Dir string
}

// A Pool is safe for concurrent use. One mutex guards all of its desktops and holders.
type Pool struct {
	options Options
	tasks   task.Group

	mu       sync.Mutex
	desktops map[string]*desktop
}

type desktop struct {
	pool  *Pool
	owner Owner
	// key is where its workspace would be kept.
	key     string
	spec    api.Computer
	network api.Network
	dir     string
	// temporary has its workspace go with its last holder.
	temporary bool
	// life orders its starts and stops, and screen all that uses its screen.
	life, screen queue.Keyed[struct{}]
	commands     chan struct{}

	guest *guest
	// running is set from before it starts until it has stopped.
	running bool
	holders []*Lease
	// persons are the holders whose session a person has taken, the first of whom may drive.
	persons []*Lease
	// unsettled is set until the guest has been told of a change of those.
	unsettled bool
	// controller is the call that has sent input, until it ends.
	controller *CallHandle
	// epoch rises at each start and takeover, which outdate all that was seen before.
	epoch    uint64
	inFlight map[*operation]bool
	used     time.Time
	changed  chan struct{} // closed, and replaced, when a person hands back
}

// NewPool returns a Pool with no desktops.
func NewPool(options Options) *Pool { return &Pool{options: options, desktops: map[string]*desktop{}} }

var unsafeInName = regexp.MustCompile(`[^a-z0-9_-]+`)

func folderFor(name string) string {
	sum := sha256.Sum256([]byte(name))
	return fmt.Sprintf("%.24s-%x", unsafeInName.ReplaceAllString(strings.ToLower(name), "_"), sum[:8])
}

// Acquire makes a session a holder of the desktop that spec names, or with no name of one of its own. It starts nothing.
func (p *Pool) Acquire(owner Owner, session string, spec api.Computer, network api.Network) (*Lease, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if spec.Provider == api.Host && network.Policy == api.Managed {
		return nil, api.Errorf(
			api.ConfigurationUnsafe,
			"the host provider gives the agent the user's own shell and screen, which the managed policy forbids. "+
				"Use another provider, or --policy local",
		)
	}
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
			pool: p, owner: owner, key: key, spec: spec, network: network, temporary: spec.Desktop == "", dir: key,
			commands: make(chan struct{}, maxCommands), inFlight: map[*operation]bool{}, changed: make(chan struct{}),
		}
		if d.temporary {
			d.dir = filepath.Join(p.options.Scratch, "desktop-"+folderFor(name)[:8])
		}
		p.desktops[key] = d
	}
	h := &Lease{desktop: d, session: session, id: rand.Text(), networked: true}
	d.holders = append(d.holders, h)
	return h, nil
}

// Vacate stops a named desktop that nobody holds, and returns its folder.
func (p *Pool) Vacate(owner Owner, name string) (dir string, err error) {
	dir = filepath.Join(owner.Dir, folderFor(name))
	for _, g := range p.guests(func(d *desktop) bool { return d.key == dir && len(d.holders) == 0 }) {
		g.desktop.stop(g, "it was removed")
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.desktops[dir] != nil {
		return "", api.Errorf(api.ComputerBusy, "desktop %q is in use. Close its sessions first", name)
	}
	return dir, nil
}

func (d *desktop) workspace() string { return filepath.Join(d.dir, "workspace") }

// isIdle reports whether no holder has a turn or a person. The lock must be held.
func (d *desktop) isIdle() bool {
	return len(d.inFlight) == 0 && !slices.ContainsFunc(d.holders, func(h *Lease) bool { return h.active })
}

// connect returns the desktop's guest, starting one if it must.
func (d *desktop) connect(ctx context.Context) (*guest, error) {
	p := d.pool
	ticket := d.life.Join(struct{}{})
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return nil, err
	}
	if g := d.current(); g != nil {
		return g, nil
	}
	if err := d.stopNow("it ended"); err != nil {
		return nil, err
	}
	if err := p.makeRoom(d); err != nil {
		return nil, err
	}
	g, err := d.start(ctx)
	p.mu.Lock()
	defer p.mu.Unlock()
	d.running = err == nil
	if err != nil {
		return nil, err
	}
	d.guest, d.unsettled, d.used = g, len(d.persons) > 0, p.options.Now()
	d.epoch++
	d.followNetwork()
	p.tasks.Go(func() { // a guest that stalled or sent garbage is still there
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
	kept, _ := os.ReadDir(d.owner.Dir)
	if len(kept) >= maxKept && !d.temporary &&
		!slices.ContainsFunc(kept, func(e os.DirEntry) bool { return e.Name() == filepath.Base(d.dir) }) {
		return api.Errorf(
			api.ComputerQuota,
			"%d desktops have files, which is the limit. The user can remove one from %s",
			maxKept,
			d.owner.Dir,
		)
	}
	for {
		var running int
		var idle *guest
		p.mu.Lock()
		for _, other := range p.desktops {
			if other.running {
				running++
			}
			if other.guest != nil && other.isIdle() && (idle == nil || other.used.Before(idle.desktop.used)) {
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

// stop ends a guest, unless another has replaced it.
func (d *desktop) stop(g *guest, why string) {
	ticket := d.life.Join(struct{}{})
	defer ticket.Leave()
	_ = ticket.Wait(context.Background()) // it has no end
	d.pool.mu.Lock()
	same := d.guest == g
	d.pool.mu.Unlock()
	if same {
		_ = d.stopNow(why) // the next start tries again, and reports it
	}
}

// stopNow is for whoever is first in the life line.
func (d *desktop) stopNow(why string) (err error) {
	p := d.pool
	p.mu.Lock()
	g := d.guest
	p.mu.Unlock()
	if g == nil {
		return nil
	}
	g.client.Close(why)
	err = g.close()
	if os.Remove(d.workspace()) == nil { // an empty one need not count as kept
		_ = os.Remove(d.dir)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	d.guest, d.running = nil, false
	for _, h := range d.holders {
		if h.hasUsed {
			h.notice = fmt.Sprintf(
				"The desktop was stopped, because %v. Its programs have ended, and its workspace is as it was.",
				g.client.Err(),
			)
		}
	}
	d.forget()
	return err
}

// forget drops a desktop that nobody holds and that is not running. The lock must be held.
func (d *desktop) forget() {
	if len(d.holders) == 0 && !d.running && d.pool.desktops[d.key] == d {
		delete(d.pool.desktops, d.key)
	}
}

func (d *desktop) followNetwork() {
	if d.guest != nil && d.guest.proxy != nil {
		d.guest.proxy.SetNetworkWanted(d, slices.ContainsFunc(d.holders, func(h *Lease) bool { return h.networked }))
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
	for _, g := range p.guests(func(d *desktop) bool { return limit > 0 && d.isIdle() && p.options.Now().Sub(d.used) >= limit }) {
		g.client.Close("it was idle")
	}
}

// StopAll stops an owner's desktops, whose holders must have been released.
func (p *Pool) StopAll(owner Owner) {
	for _, g := range p.guests(func(d *desktop) bool { return d.owner == owner }) {
		g.desktop.stop(g, "the runner stopped")
	}
}

// Close waits for all that the desktops, which must have been stopped, left to do.
func (p *Pool) Close() { p.tasks.Wait() }
