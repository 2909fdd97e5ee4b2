// Package atspi reads and operates applications through AT-SPI, Linux's accessibility API on D-Bus.
//
//	bus := atspi.NewBus(sessionBusAddress)
//	err := bus.Connect(ctx)
//	tree, err := bus.Tree(ctx, request)
//
// What an element shows is never cached, so every result is current. Calls run concurrently, and use the
// application's own socket if it offers one. The toolkits differ in many details, which the
// comments name where the code handles them.
package atspi

import (
	"context"
	"errors"
	"maps"
	"os"
	"strconv"
	"sync"

	"github.com/godbus/dbus/v5"

	"wheelhouse/internal/api"
)

// maxInFlight bounds the concurrent D-Bus calls.
const maxInFlight = 96

// A Bus is the accessibility bus. It connects again after a loss. It is safe for concurrent use.
type Bus struct {
	sessionBus string
	slots      chan struct{}
	activated  activatedWindows

	mu   sync.Mutex // guards the fields below
	conn *dbus.Conn
	// wasLost is set once the bus has had to be started again.
	wasLost bool
	// apps has the applications that have been found, by PID.
	apps map[int]*application
}

// NewBus returns the accessibility bus of a session bus. It does not connect yet.
func NewBus(sessionBus string) *Bus {
	return &Bus{
		sessionBus: sessionBus,
		slots:      make(chan struct{}, maxInFlight),
		apps:       map[int]*application{},
	}
}

// Connect connects to the bus, unless it is connected. The session bus starts it if needed.
func (b *Bus) Connect(ctx context.Context) error {
	_, err := b.connection(ctx)
	return err
}

func (b *Bus) connection(ctx context.Context) (*dbus.Conn, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.conn != nil && b.conn.Connected() {
		return b.conn, nil
	}
	b.wasLost = b.conn != nil

	session, err := dialBus(b.sessionBus)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	ctx, cancel := context.WithTimeout(ctx, launchTimeout)
	defer cancel()
	var address string
	launcher := session.Object("org.a11y.Bus", "/org/a11y/bus")
	if err := launcher.CallWithContext(ctx, "org.a11y.Bus.GetAddress", 0).Store(&address); err != nil {
		return nil, err
	}
	conn, err := dialBus(address)
	if err != nil {
		return nil, err
	}
	b.conn = conn
	b.activated.follow(ctx, conn)
	return conn, nil
}

func (b *Bus) hasBeenLost() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.wasLost
}

func (b *Bus) hasEverConnected() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.conn != nil
}

func busError(cause error) error {
	if errors.Is(cause, errNoAnswer) {
		cause = errors.New("it did not answer within " + callTimeout.String())
	}
	return api.Errorf(
		api.AppTimeout,
		"the desktop's accessibility bus does not work (%.200v), so no tree can be read. "+
			"Try again, or use getScreenshot() and [x, y]",
		cause,
	)
}

// registry returns the root of the bus's registry, whose children are the applications.
func (b *Bus) registry(ctx context.Context) (object, error) {
	conn, err := b.connection(ctx)
	if err != nil {
		return object{}, busError(err)
	}
	return object{ref{prefix + "Registry", rootPath}, &application{bus: conn, slots: b.slots}, ctx}, nil
}

// pidOf returns the process that has a name on the bus, or 0.
func (o object) pidOf(name string) int {
	var pid uint32
	daemon := o.at(ref{"org.freedesktop.DBus", "/"})
	_ = daemon.call("org.freedesktop.DBus.GetConnectionUnixProcessID", &pid, name) // it may have gone
	return int(pid)
}

// application returns the root of a process's tree, and false if it has none.
func (b *Bus) application(ctx context.Context, pid int) (object, bool, error) {
	b.mu.Lock()
	maps.DeleteFunc(b.apps, func(pid int, app *application) bool {
		_, err := os.Stat("/proc/" + strconv.Itoa(pid))
		return err != nil || !app.isConnected()
	})
	known := b.apps[pid]
	b.mu.Unlock()
	if known != nil {
		return object{known.root, known, ctx}, true, nil
	}

	registry, err := b.registry(ctx)
	if err != nil {
		return object{}, false, err
	}
	var roots []ref
	if err := registry.call("Accessible.GetChildren", &roots); err != nil {
		return object{}, false, busError(err)
	}
	for _, root := range roots {
		if pid == 0 || registry.pidOf(root.Name) != pid {
			continue
		}
		app, err := newApplication(registry.at(root))
		if err != nil {
			return object{}, false, err
		}
		b.mu.Lock()
		defer b.mu.Unlock()
		b.apps[pid] = app
		return object{root, app, ctx}, true, nil
	}
	return object{}, false, nil
}

// KeyListeners returns the processes that have asked the bus for the keys that applications get.
func (b *Bus) KeyListeners(ctx context.Context) (pids []int) {
	registry, err := b.registry(ctx)
	if err != nil {
		return nil
	}
	var listeners [][]any // each starts with its name on the bus
	controller := registry.at(ref{registry.Name, "/org/a11y/atspi/registry/deviceeventcontroller"})
	_ = controller.call("DeviceEventController.GetKeystrokeListeners", &listeners) // none, on failure
	for _, fields := range listeners {
		if name, isName := append(fields, nil)[0].(string); isName {
			pids = append(pids, registry.pidOf(name))
		}
	}
	return pids
}
