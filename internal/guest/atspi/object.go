package atspi

import (
	"context"
	"errors"
	"io"
	"strings"
	"sync"
	"time"

	"github.com/godbus/dbus/v5"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	prefix   = "org.a11y.atspi."
	rootPath = "/org/a11y/atspi/accessible/root"
	nullPath = "/org/a11y/atspi/null"
	// callTimeout is how long an application has to answer one D-Bus call.
	callTimeout = 3 * time.Second
	// launchTimeout is how long the session bus has to start the accessibility bus.
	launchTimeout = 12 * time.Second

	screenCoordinates = uint32(0)
	windowCoordinates = uint32(1)
)

// A ref names an object on the bus.
type ref struct {
	Name string
	Path dbus.ObjectPath
}

func (r ref) id() string { return r.Name + string(r.Path) }

func (r ref) isNull() bool { return r.Path == "" || r.Path == nullPath }

func refOf(id string) ref {
	name, path, _ := strings.Cut(id, "/")
	return ref{name, dbus.ObjectPath("/" + path)}
}

// An object is a ref, with the application and the context for calling it.
type object struct {
	ref
	app *application
	ctx context.Context
}

var errNoAnswer = errors.New("no answer")

// named words an application's silence for the agent. It returns any other error as it is.
func named(err error, w link.Window) error {
	if _, isWorded := errors.AsType[*api.Error](err); isWorded || !errors.Is(err, errNoAnswer) {
		return err
	}
	return api.Errorf(
		api.AppTimeout,
		"%.100s (pid %d) did not answer for its accessibility tree within %s. It may be busy or stopped. "+
			"Try again, or use getScreenshot() and [x, y]",
		w.Name,
		w.PID,
		callTimeout,
	)
}

// isDisconnection reports whether a call failed because the application left before it answered.
func isDisconnection(err error) bool {
	failure, isFromBus := errors.AsType[dbus.Error](err)
	return isFromBus && failure.Name == "org.freedesktop.DBus.Error.NoReply" ||
		errors.Is(err, dbus.ErrClosed) || errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF)
}

// multiResult receives the results of a method that has more than one.
type multiResult []any

// call calls a D-Bus method. The name of an AT-SPI method is given without its prefix.
func (o object) call(method string, result any, args ...any) error {
	if !strings.HasPrefix(method, "org.") {
		method = prefix + method
	}
	select {
	case o.app.slots <- struct{}{}:
		defer func() { <-o.app.slots }()
	case <-o.ctx.Done():
		return context.Cause(o.ctx)
	}
	ctx, cancel := context.WithTimeout(o.ctx, callTimeout)
	defer cancel()
	call := o.app.connectionTo(o.Name).Object(o.Name, o.Path).CallWithContext(ctx, method, 0, args...)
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

func (o object) at(r ref) object { return object{r, o.app, o.ctx} }

// related calls a method that returns another object.
func (o object) related(method string, args ...any) (object, error) {
	var other ref
	err := o.call(method, &other, args...)
	if err == nil && other.isNull() {
		err = errors.New("there is no such element")
	}
	return o.at(other), err
}

func (o object) parent() (object, error) {
	var parent ref
	err := o.get("Accessible", "Parent", &parent)
	return o.at(parent), err
}

// siblings returns the children of the element's parent that have a role.
func (o object) siblings(role string) (found []object) {
	var all []ref
	if parent, err := o.parent(); err == nil {
		_ = parent.call("Accessible.GetChildren", &all) // on failure, there are none
	}
	for _, sibling := range all {
		if o.at(sibling).hasRole(role) {
			found = append(found, o.at(sibling))
		}
	}
	return found
}

func (o object) name() (name string) {
	_ = o.get("Accessible", "Name", &name) // an element that has gone has none
	return name
}

// The kinds of relation that matter here, by AT-SPI's numbers.
const (
	labelledBy = 2
	flowsTo    = 10
	flowsFrom  = 11
)

var errNoRelation = errors.New("the element has no such relation")

// relation returns the first target of a relation.
func (o object) relation(kind uint32) (object, error) {
	var relations []struct {
		Kind    uint32
		Targets []ref
	}
	if err := o.call("Accessible.GetRelationSet", &relations); err != nil {
		return object{}, err
	}
	for _, r := range relations {
		if r.Kind == kind && len(r.Targets) > 0 {
			return o.at(r.Targets[0]), nil
		}
	}
	return object{}, errNoRelation
}

type box struct{ X, Y, Width, Height int32 }

func (b box) isEmpty() bool { return b.Width <= 0 || b.Height <= 0 }

// coordinates returns the system of an application's boxes and points. GTK 4 does not know where
// its window is.
func (o object) coordinates() uint32 {
	if o.app.toolkit == gtk4 {
		return windowCoordinates
	}
	return screenCoordinates
}

func (o object) box() (b box, err error) {
	err = o.call("Component.GetExtents", &b, o.coordinates())
	return b, err
}

func (o object) childAtPoint(x, y int32) (object, error) {
	return o.related("Component.GetAccessibleAtPoint", x, y, o.coordinates())
}

// inParallel calls do for each number below count, a few at a time, and returns the first error.
func inParallel(count int, do func(i int) error) error {
	const workers = 32
	errs := make([]error, workers)
	var running sync.WaitGroup
	for worker := range min(workers, count) {
		running.Go(func() {
			for i := worker; i < count && errs[worker] == nil; i += workers {
				errs[worker] = do(i)
			}
		})
	}
	running.Wait()
	for _, err := range errs {
		if err != nil {
			return err
		}
	}
	return nil
}

// becomes reports whether a condition holds, at once or within limit.
func (o object) becomes(limit time.Duration, condition func() bool) bool {
	for deadline := time.Now().Add(limit); !condition(); time.Sleep(15 * time.Millisecond) {
		if time.Now().After(deadline) || o.ctx.Err() != nil {
			return false
		}
	}
	return true
}

// search calls isWanted for the elements of a role within some levels below this one, shown or not,
// until it returns true. It does not look in headers, footers, menus and sheets.
func (o object) search(role string, levels int, isWanted func(object) bool) bool {
	var count int32
	if levels == 0 || o.get("Accessible", "ChildCount", &count) != nil {
		return false
	}
	for i := range min(count, maxChildren) {
		child, err := o.related("Accessible.GetChildAtIndex", i)
		if err != nil {
			continue
		}
		switch found, _ := child.role(); found {
		case "header", "footer", "menu bar", "menu", "document spreadsheet":
		case role:
			if isWanted(child) {
				return true
			}
		default:
			if child.search(role, levels-1, isWanted) {
				return true
			}
		}
	}
	return false
}

// first returns the first element that search finds, and false if there is none.
func (o object) first(role string) (found object, isFound bool) {
	isFound = o.search(role, maxDepth, func(each object) bool {
		found = each
		return true
	})
	return found, isFound
}
