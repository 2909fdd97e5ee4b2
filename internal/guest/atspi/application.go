package atspi

import (
	"errors"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"
)

// A toolkit is a kind of application that needs handling of its own.
type toolkit int

const (
	// otherToolkit is mostly GTK 3.
	otherToolkit toolkit = iota
	// libreOffice draws some elements itself, and leaves the rest to GTK 3.
	libreOffice
	gtk4
	qt
	chromium
	gecko
	java
)

func toolkitOf(program, name, version string) toolkit {
	switch name = strings.ToLower(name); {
	case name == "gtk" && strings.HasPrefix(version, "4."):
		return gtk4
	case name == "gtk" && program == "soffice":
		return libreOffice
	case name == "qt":
		return qt
	case name == "chromium":
		return chromium
	case name == "gecko":
		return gecko
	case strings.HasPrefix(name, "j2se"):
		return java
	}
	return otherToolkit
}

// isBrowser reports whether the toolkit's trees are those of web pages.
func (t toolkit) isBrowser() bool { return t == chromium || t == gecko }

// An application is a process that offers a tree.
type application struct {
	root    ref
	toolkit toolkit
	bus     *dbus.Conn
	// direct is the connection to its own socket, or nil if it has none. It bypasses the bus
	// daemon, so it is faster, and it outlasts the bus.
	direct *dbus.Conn
	slots  chan struct{}
	// formulaBars has the *formulaBar of each window that has a sheet, by the window's ID.
	formulaBars sync.Map
}

// newApplication asks an application, whose root is reached over the bus, what it is.
func newApplication(root object) (*application, error) {
	var name, version string
	if err := root.get("Application", "ToolkitName", &name); errors.Is(err, errNoAnswer) {
		return nil, err
	}
	_ = root.get("Application", "Version", &version) // only GTK's matters
	direct, err := root.dialOwnSocket()
	return &application{
		root:    root.ref,
		toolkit: toolkitOf(root.name(), name, version),
		bus:     root.app.bus,
		direct:  direct,
		slots:   root.app.slots,
	}, err
}

// asGTK returns the application as one of GTK 3, for the dialogs that Chromium opens with that.
func (a *application) asGTK() *application {
	return &application{root: a.root, toolkit: otherToolkit, bus: a.bus, direct: a.direct, slots: a.slots}
}

func (a *application) isConnected() bool { return a.connectionTo(a.root.Name).Connected() }

// connectionTo returns the connection for a name on the bus. Part of a tree may belong to another
// process, as a WebKit view's does.
func (a *application) connectionTo(name string) *dbus.Conn {
	if name == a.root.Name && a.direct != nil && a.direct.Connected() {
		return a.direct
	}
	return a.bus
}

// dialOwnSocket returns a new connection to the object's application, or nil if it offers none.
func (o object) dialOwnSocket() (*dbus.Conn, error) {
	var address string
	err := o.at(ref{o.Name, rootPath}).call("Application.GetApplicationBusAddress", &address)
	if errors.Is(err, errNoAnswer) {
		return nil, err
	}
	if !strings.HasPrefix(address, "unix:") {
		return nil, nil
	}
	conn, err := dial(address, func(*dbus.Conn) error { return nil })
	if err != nil {
		return nil, nil //nolint:nilerr // the bus serves instead
	}
	return conn, nil
}

func dialBus(address string) (*dbus.Conn, error) { return dial(address, (*dbus.Conn).Hello) }

// dial connects and authenticates, and gives up on a peer that does not answer.
func dial(address string, greet func(*dbus.Conn) error) (*dbus.Conn, error) {
	conn, err := dbus.Dial(address)
	if err != nil {
		return nil, err
	}
	stuck := time.AfterFunc(callTimeout, func() { conn.Close() })
	err = conn.Auth(nil)
	if err == nil {
		err = greet(conn)
	}
	if !stuck.Stop() {
		err = errNoAnswer
	}
	if err != nil {
		conn.Close()
		return nil, err
	}
	return conn, nil
}
