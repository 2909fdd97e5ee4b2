// Package atspi reads and works applications through their accessibility tree.
//
//	bus, err := atspi.Open(ctx, sessionBusAddress)
//	tree, err := bus.Tree(ctx, window)
//
// Every question goes to the application, and none to a cache, so what is read is what is
// there. They are asked side by side, and over the application's own socket if it offers one.
package atspi

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"wheelhouse/internal/api"
)

const (
	prefix   = "org.a11y.atspi."
	rootPath = "/org/a11y/atspi/accessible/root"
	// patience is how long an application may leave one question unanswered.
	patience = 3 * time.Second
	// inFlight bounds the questions that wait for an answer.
	inFlight = 96
)

// A Bus is the accessibility bus. It is safe for concurrent use.
type Bus struct {
	conn  *dbus.Conn
	slots chan struct{}

	mu     sync.Mutex
	direct map[string]*dbus.Conn
}

// Open finds the accessibility bus through a session's, which starts it if need be.
func Open(ctx context.Context, sessionBus string) (*Bus, error) {
	session, err := dbus.Connect(sessionBus)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var address string
	if err := session.Object(
		"org.a11y.Bus",
		"/org/a11y/bus",
	).CallWithContext(
		ctx,
		"org.a11y.Bus.GetAddress",
		0,
	).Store(
		&address,
	); err != nil {
		return nil, err
	}
	conn, err := dbus.Connect(address)
	return &Bus{conn: conn, slots: make(chan struct{}, inFlight), direct: map[string]*dbus.Conn{}}, err
}

// A ref names an object on the bus.
type ref struct {
	Name string
	Path dbus.ObjectPath
}

func (r ref) id() string { return r.Name + string(r.Path) }

func refOf(id string) ref {
	name, path, _ := strings.Cut(id, "/")
	return ref{name, dbus.ObjectPath("/" + path)}
}

// An object is a ref, with the way to it.
type object struct {
	ref
	bus *Bus
	ctx context.Context
}

var errSilent = api.Errorf(
	api.AppTimeout,
	"the application did not answer for its accessibility tree within %s. It may be busy or stopped. "+
		"Try again, or use getScreenshot() and [x, y]",
	patience,
)

// several takes the results of a method that has more than one.
type several []any

// call asks a question, of an interface that is named without its prefix.
func (o object) call(method string, result any, args ...any) error {
	o.bus.mu.Lock()
	conn := o.bus.direct[o.Name]
	o.bus.mu.Unlock()
	if conn == nil || !conn.Connected() {
		conn = o.bus.conn
	}
	if !strings.HasPrefix(method, "org.") {
		method = prefix + method
	}
	select {
	case o.bus.slots <- struct{}{}:
		defer func() { <-o.bus.slots }()
	case <-o.ctx.Done():
		return context.Cause(o.ctx)
	}
	ctx, cancel := context.WithTimeout(o.ctx, patience)
	defer cancel()
	call := conn.Object(o.Name, o.Path).CallWithContext(ctx, method, 0, args...)
	switch {
	case errors.Is(call.Err, context.DeadlineExceeded):
		return errSilent
	case call.Err != nil || result == nil:
		return call.Err
	}
	if parts, isSeveral := result.(several); isSeveral {
		return call.Store(parts...)
	}
	return call.Store(result)
}

func (o object) get(face, property string, result any) error {
	return o.call("org.freedesktop.DBus.Properties.Get", result, prefix+face, property)
}

func (o object) at(r ref) object { return object{r, o.bus, o.ctx} }

// application returns the root of a process's tree, and false if it has none.
func (b *Bus) application(ctx context.Context, pid int) (object, bool, error) {
	registry, daemon := object{
		ref{prefix + "Registry", rootPath},
		b,
		ctx,
	}, object{
		ref{"org.freedesktop.DBus", "/"},
		b,
		ctx,
	}
	var roots []ref
	if err := registry.call("Accessible.GetChildren", &roots); err != nil {
		return object{}, false, err
	}
	for _, root := range roots {
		var owner uint32
		if daemon.call("org.freedesktop.DBus.GetConnectionUnixProcessID", &owner, root.Name) == nil &&
			int(owner) == pid {
			return registry.at(root), true, b.shortCut(registry.at(root))
		}
	}
	return object{}, false, nil
}

// shortCut connects to an application's own socket, if it has one, which spares each question the bus's daemon.
func (b *Bus) shortCut(app object) error {
	b.mu.Lock()
	for name, conn := range b.direct {
		if conn != nil && !conn.Connected() {
			delete(b.direct, name)
		}
	}
	_, tried := b.direct[app.Name]
	b.mu.Unlock()
	if tried {
		return nil
	}
	conn, err := app.dial()
	if err == nil {
		b.mu.Lock()
		defer b.mu.Unlock()
		b.direct[app.Name] = conn
	}
	return err
}

// dial returns a new connection to the object's application, or nil if it offers none.
func (o object) dial() (*dbus.Conn, error) {
	var address string
	err := o.at(ref{o.Name, rootPath}).call("Application.GetApplicationBusAddress", &address)
	if errors.Is(err, errSilent) {
		return nil, err
	}
	if !strings.HasPrefix(address, "unix:") {
		return nil, nil
	}
	conn, err := dbus.Dial(address)
	if err != nil {
		return nil, nil //nolint:nilerr // the bus serves instead
	}
	stuck := time.AfterFunc(patience, func() { conn.Close() })
	if err := conn.Auth(nil); !stuck.Stop() || err != nil {
		conn.Close()
		return nil, nil //nolint:nilerr // as above
	}
	return conn, nil
}

// act does an action, over a connection of its own. One that opens a modal dialog runs
// inside the request until that closes, and nothing else on its connection is answered meanwhile.
func (o object) act(index int) (done bool, err error) {
	conn, err := o.dial()
	if err != nil {
		return false, err
	}
	if conn != nil {
		defer conn.Close()
		o.bus = &Bus{conn: conn, slots: o.bus.slots}
	}
	err = o.call("Action.DoAction", &done, int32(index))
	return done, err
}
