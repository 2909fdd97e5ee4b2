package runner

import (
	"context"
	"errors"
	"maps"
	"os"
	"os/exec"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/home"
	"wheelhouse/internal/install"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/pdf"
	"wheelhouse/internal/task"
)

// Options configure a Machine.
type Options struct {
	Home home.Dir
	// Browsers is the folder into which a browser is installed.
	Browsers string
	// Scratch is a private temporary folder with a short path.
	Scratch string
	// Worker returns the command that runs worker.Main.
	Worker       func() (*exec.Cmd, error)
	MaxSessions  int
	IdleTimeout  time.Duration
	MaxFileBytes int64
	// PDFWorker returns the command that runs the Main of pdf/worker.
	PDFWorker func() (*exec.Cmd, error)
	// NoBrowser, if set, is why no cell may use a browser.
	NoBrowser error
	// Defaults holds the source and the network for an installation that no session asked for,
	// and all the settings of an account's sessions, which its calls can only narrow.
	Defaults api.SessionSpec
	// Ports are wheelhouse's own, which no page may reach.
	Ports *egress.Ports
	Panel Panel
	// OwnOrigins are those by which its pages are reached from elsewhere.
	OwnOrigins []string
	// Extension is nil on a fleet's runner.
	Extension *extension.Listener
	// MaxDesktops bounds those that run at once, each of which stops after DesktopIdleTimeout unless that is zero.
	MaxDesktops        int
	DesktopIdleTimeout time.Duration
	// Changed, if set, is told when a session closes. It must not wait.
	Changed func()
	// Now is the clock. Nil is time.Now.
	Now func() time.Time
}

// A Panel is where a person takes over.
type Panel interface {
	// URL returns the address of a session there, with no credential in it.
	URL(session string) (string, error)
	// Summon shows it to the person at a display, if there is one. It does not wait.
	Summon(session string, display []string)
}

// common is all that the runners of a machine share.
type common struct {
	options   Options
	workers   *jsvm.Pool
	pdfs      *pdf.Reader
	desktops  *desktop.Pool
	installer *install.Installer
	// opened counts the sessions of them all.
	opened atomic.Int64
}

// A Machine has one Runner for each account, with a home of its own. It is safe for concurrent use.
type Machine struct {
	common

	mu      sync.Mutex
	runners map[string]*Runner
	closed  bool
}

// NewMachine returns one that holds no browser until a cell needs one.
func NewMachine(options Options) *Machine {
	if options.Now == nil {
		options.Now = time.Now
	}
	m := &Machine{runners: map[string]*Runner{}}
	m.options, m.workers = options, jsvm.NewPool(options.Worker)
	m.pdfs = pdf.NewReader(options.PDFWorker, options.Home.PDFCache())
	trial := &browsers{scratch: options.Scratch}
	m.installer = install.New(
		install.Options{
			Dir:   options.Browsers,
			Probe: trial.probe,
			Found: func() bool { return len(chromium.Find()) > 0 },
			Now:   options.Now,
		},
	)
	trial.installer = m.installer
	user, _ := os.UserHomeDir() // with none, there is none to hide
	m.desktops = desktop.NewPool(desktop.Options{
		Scratch: options.Scratch, Hidden: []string{user, string(options.Home)}, Ports: options.Ports,
		MaxRunning: options.MaxDesktops, IdleTimeout: options.DesktopIdleTimeout, Now: options.Now,
	})
	return m
}

// For returns an account's runner.
func (m *Machine) For(account api.Account) (*Runner, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r := m.runners[account.ID]; r != nil {
		return r, nil
	}
	if m.closed {
		return nil, api.Errorf(api.RunnerOffline, "the runner is stopping, so nothing ran")
	}
	dir, err := m.options.Home.Account(account.ID)
	if err == nil {
		err = os.MkdirAll(string(dir), 0o700)
	}
	if err != nil {
		return nil, m.options.Home.Unwritable(err)
	}
	m.runners[account.ID] = newRunner(&m.common, account, dir)
	return m.runners[account.ID], nil
}

// Accounts lists the ids of those that have anything on this machine.
func (m *Machine) Accounts() []string { return m.options.Home.Accounts() }

// Forget closes an account's sessions, gives up what only it wanted, and removes all that it stored.
func (m *Machine) Forget(id string) error {
	if id == "" {
		return errors.New("that is not an account's id")
	}
	r, err := m.For(api.Account{ID: id})
	if err != nil {
		return err
	}
	r.shutDown()
	err = home.RemoveAll(string(r.home)) // while it is still listed, so that no second one starts there
	m.mu.Lock()
	defer m.mu.Unlock()
	delete(m.runners, id)
	return err
}

// Installation says whether there is a browser that starts. It does not wait for a trial.
func (c *common) Installation() api.Installation {
	checking, cancel := context.WithTimeout(context.Background(), 0)
	defer cancel()
	state, _ := sandboxed(c.installer.Check(checking), c.options.Defaults) // the state has the reason
	return state
}

// Close cancels every cell and closes every session. When it returns, no child process is left.
func (m *Machine) Close() {
	m.mu.Lock()
	m.closed = true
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
