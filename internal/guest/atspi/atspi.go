// Package atspi reads and operates applications through AT-SPI, Linux's accessibility API on D-Bus.
//
//	bus, err := atspi.Open(ctx, sessionBusAddress)
//	tree, err := bus.Tree(ctx, window)
//
// Nothing is cached, so every result is current. Calls run concurrently, and use the application's
// own socket if it offers one.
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
	// callTimeout is how long an application has to answer one D-Bus call.
	callTimeout = 3 * time.Second
	// maxInFlight bounds the concurrent D-Bus calls.
	maxInFlight = 96
)

// A Bus is the accessibility bus. It is safe for concurrent use.
type Bus struct {
	conn  *dbus.Conn
	slots chan struct{}

	mu sync.Mutex // guards direct
	// direct has the connection to each application's own socket, or nil if it has none, by bus
	// name.
	direct map[string]*dbus.Conn
}

// Open gets the accessibility bus's address from the session bus, which starts it if needed.
func Open(ctx context.Context, sessionBus string) (*Bus, error) {
	session, err := dbus.Connect(sessionBus)
	if err != nil {
		return nil, err
	}
	defer session.Close()
	var address string
	launcher := session.Object("org.a11y.Bus", "/org/a11y/bus")
	if err := launcher.CallWithContext(ctx, "org.a11y.Bus.GetAddress", 0).Store(&address); err != nil {
		return nil, err
	}
	conn, err := dbus.Connect(address)
	return &Bus{
		conn:   conn,
		slots:  make(chan struct{}, maxInFlight),
		direct: map[string]*dbus.Conn{},
	}, err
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

// An object is a ref, with the bus and the context for calling it.
type object struct {
	ref
	bus *Bus
	ctx context.Context
}

var errNoAnswer = api.Errorf(
	api.AppTimeout,
	"the application did not answer for its accessibility tree within %s. It may be busy or stopped. "+
		"Try again, or use getScreenshot() and [x, y]",
	callTimeout,
)

// multiResult receives the results of a method that has more than one.
type multiResult []any

// call calls a D-Bus method. The name of an AT-SPI method is given without its prefix.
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
	ctx, cancel := context.WithTimeout(o.ctx, callTimeout)
	defer cancel()
	call := conn.Object(o.Name, o.Path).CallWithContext(ctx, method, 0, args...)
	switch {
	case errors.Is(call.Err, context.DeadlineExceeded):
		return errNoAnswer
	case call.Err != nil || result == nil:
		return call.Err
	}
	if parts, isSeveral := result.(multiResult); isSeveral {
		return call.Store(parts...)
	}
	return call.Store(result)
}

func (o object) get(iface, property string, result any) error {
	return o.call("org.freedesktop.DBus.Properties.Get", result, prefix+iface, property)
}

func (o object) at(r ref) object { return object{r, o.bus, o.ctx} }

// application returns the root of a process's tree, and false if it has none.
func (b *Bus) application(ctx context.Context, pid int) (object, bool, error) {
	registry := object{ref{prefix + "Registry", rootPath}, b, ctx}
	daemon := object{ref{"org.freedesktop.DBus", "/"}, b, ctx}
	var roots []ref
	if err := registry.call("Accessible.GetChildren", &roots); err != nil {
		return object{}, false, err
	}
	for _, root := range roots {
		var owner uint32
		if daemon.call("org.freedesktop.DBus.GetConnectionUnixProcessID", &owner, root.Name) == nil &&
			int(owner) == pid {
			return registry.at(root), true, b.connectDirectly(registry.at(root))
		}
	}
	return object{}, false, nil
}

// connectDirectly connects to an application's own socket, if it has one, so that calls bypass the
// bus daemon.
func (b *Bus) connectDirectly(app object) error {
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
	if errors.Is(err, errNoAnswer) {
		return nil, err
	}
	if !strings.HasPrefix(address, "unix:") {
		return nil, nil
	}
	conn, err := dbus.Dial(address)
	if err != nil {
		return nil, nil //nolint:nilerr // the bus serves instead
	}
	stuck := time.AfterFunc(callTimeout, func() { conn.Close() })
	if err := conn.Auth(nil); !stuck.Stop() || err != nil {
		conn.Close()
		return nil, nil //nolint:nilerr // as above
	}
	return conn, nil
}

// doAction performs an action, over a new connection. An action that opens a modal dialog does not
// return until the dialog closes, and blocks every other call on its connection meanwhile.
func (o object) doAction(index int) (done bool, err error) {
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
