package runner

import (
	"cmp"
	"errors"
	"maps"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/home"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/pdf"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/session"
	"wheelhouse/internal/store"
	"wheelhouse/internal/task"
)

// A Panel is where a person takes over.
type Panel = session.Panel

// Options configure a Machine.
type Options struct {
	Home home.Dir
	// Browsers is the folder into which a browser is installed.
	Browsers string
	// Scratch is a private temporary folder with a short path.
	Scratch string
	// Worker returns the command that runs the Main of jsvm/worker, and PDFWorker that of pdf/worker.
	Worker, PDFWorker func() (*exec.Cmd, error)

	// MaxSessions bounds the open sessions of all accounts together.
	MaxSessions  int
	IdleTimeout  time.Duration
	MaxFileBytes int64
	// RecordLimits bound the records of each account. A field that is zero has its default.
	RecordLimits store.StepLimits
	// KeepsDownloads keeps those of a session under the managed policy when it closes.
	KeepsDownloads bool
	// NotifyURL, if set, gets a POST when an agent wants a person.
	NotifyURL string
	// SecretKey encrypts secrets and passkeys.
	SecretKey secrets.Key
	// NoSecretCommands, if set, is why no secret's command may run on this machine.
	NoSecretCommands error
	// MaxDesktops bounds the desktops that run at once. Each stops after DesktopIdleTimeout, unless that is zero.
	MaxDesktops        int
	DesktopIdleTimeout time.Duration

	// NoBrowser, if set, is why no call may use a browser.
	NoBrowser error
	// Defaults has the source and the network for an installation that no session asked for. On a fleet
	// it has all the settings of every session, which a call can only narrow.
	Defaults api.SessionSpec
	// Ports are wheelhouse's own, which no page may reach. OwnOrigins are those by which wheelhouse's
	// pages are reached from other machines.
	Ports      *egress.Ports
	OwnOrigins []string
	Panel      Panel
	// Extension is nil on a fleet's runner.
	Extension *extension.Listener

	// PoolStore, if set, returns the fleet's store if the machine is in a pool, and otherwise nil.
	PoolStore func() *copysync.Store

	// Changed, if set, is called when a session closes. It must not wait.
	Changed func()
	// Now is the clock. Nil is time.Now.
	Now func() time.Time
}

// A Machine has one Runner for each account, and what they all share. It is safe for concurrent use.
type Machine struct {
	options   Options
	workers   *jsvm.Pool
	pdfs      *pdf.Reader
	desktops  *desktop.Pool
	installer *browserpool.Installer
	// openSessions counts those of all the runners.
	openSessions atomic.Int64

	// mu guards the fields below.
	mu       sync.Mutex
	runners  map[string]*Runner
	isClosed bool
}

// NewMachine returns a Machine that starts no browser until a call needs one.
func NewMachine(options Options) *Machine {
	if options.Now == nil {
		options.Now = time.Now
	}
	options.RecordLimits.MaxBytes = cmp.Or(options.RecordLimits.MaxBytes, store.DefaultStepLimits.MaxBytes)
	options.RecordLimits.MaxAge = cmp.Or(options.RecordLimits.MaxAge, store.DefaultStepLimits.MaxAge)
	userHome, _ := os.UserHomeDir() // if there is none, there is none to hide
	return &Machine{
		options:   options,
		workers:   jsvm.NewPool(options.Worker),
		pdfs:      pdf.NewReader(options.PDFWorker, options.Home.PDFCache()),
		installer: browserpool.NewInstaller(options.Browsers, options.Scratch, options.Now),
		desktops: desktop.NewPool(desktop.Options{
			Scratch:     options.Scratch,
			Hidden:      []string{userHome, string(options.Home)},
			Ports:       options.Ports,
			MaxRunning:  options.MaxDesktops,
			IdleTimeout: options.DesktopIdleTimeout,
			Now:         options.Now,
		}),
		runners: map[string]*Runner{},
	}
}

// For returns an account's runner, which has a home folder of its own.
func (m *Machine) For(account api.Account) (*Runner, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.runners[account.ID]; r != nil {
		return r, nil
	}
	if m.isClosed {
		return nil, api.Errorf(api.RunnerOffline, "the runner is stopping, so nothing ran")
	}
	dir, err := m.options.Home.Account(account.ID)
	if err == nil {
		err = os.MkdirAll(string(dir), 0o700)
	}
	if err != nil {
		return nil, m.options.Home.Unwritable(err)
	}
	r := newRunner(m, account, dir)
	m.runners[account.ID] = r
	return r, nil
}

// Accounts lists the ids of the accounts that have stored anything on this machine.
func (m *Machine) Accounts() []string { return m.options.Home.Accounts() }

// Forget closes an account's sessions, and removes all that it stored.
func (m *Machine) Forget(id string) error {
	if id == "" {
		return errors.New("that is not an account's id")
	}
	r, err := m.For(api.Account{ID: id})
	if err != nil {
		return err
	}
	r.shutDown()
	err = home.RemoveAll(string(r.home)) // the runner is still listed, so no second one can start there
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.runners, id)
	return err
}

// Installation says whether the machine has a browser that starts. It does not wait for a trial.
func (m *Machine) Installation() api.Installation { return m.installer.Current(m.options.Defaults) }

// reserveSession counts a new session, unless the machine is full.
func (m *Machine) reserveSession() (hasRoom bool) {
	if m.openSessions.Add(1) <= int64(m.options.MaxSessions) {
		return true
	}
	m.releaseSession()
	return false
}

func (m *Machine) releaseSession() { m.openSessions.Add(-1) }

func (m *Machine) isOwnPage(address string) bool {
	u, err := url.Parse(address)
	if err != nil {
		return false
	}
	return m.options.Ports.Serves(u) || slices.Contains(m.options.OwnOrigins, strings.ToLower(u.Scheme+"://"+u.Host))
}

// Close cancels every call and closes every session. When it returns, no child process is left.
func (m *Machine) Close() {
	m.mu.Lock()
	m.isClosed = true
	runners := slices.Collect(maps.Values(m.runners))
	m.mu.Unlock()
	var closing task.Group
	for _, r := range runners {
		closing.Go(r.shutDown)
	}
	closing.Wait()
	m.desktops.Close()
	m.workers.Close()
	m.installer.Close()
}
