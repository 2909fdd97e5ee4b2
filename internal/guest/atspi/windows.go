package atspi

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/godbus/dbus/v5"

	"wheelhouse/internal/guest/link"
)

// popupRoles are those of the top-level elements that the window manager does not manage.
var popupRoles = []string{"window", "popup menu", "menu", "list"}

// windowOf finds an X window among an application's top-level elements, by its title and its
// position. It returns a null ref if none is like it. popups are the open menus and the like.
// unlisted has more top-level elements, which the application may not list.
func (o object) windowOf(w link.Window, unlisted ...ref) (frame ref, popups []ref, err error) {
	var tops []ref
	if err := o.call("Accessible.GetChildren", &tops); err != nil {
		return ref{}, nil, err
	}
	best := 0
	for _, top := range append(tops[:min(len(tops), maxChildren)], unlisted...) {
		candidate := o.at(top)
		s, err := candidate.states()
		if errors.Is(err, errNoAnswer) {
			return ref{}, nil, err
		}
		if !candidate.isShown(s) {
			continue
		}
		title := candidate.name()
		score := candidate.likeness(w, title, s)
		switch {
		case title == "" && o.app.toolkit == chromium, title != w.Title && candidate.isPopup(title):
			popups = append(popups, top)
		case score > best:
			frame, best = top, score
		}
	}
	return frame, popups, nil
}

func (o object) isPopup(title string) bool {
	return o.hasRole(popupRoles...) && (title == "" || !o.hasRole("window"))
}

// likeness scores a top-level element as the one of an X window. It is 0 if neither the title nor
// the position agrees.
func (o object) likeness(w link.Window, title string, s states) (score int) {
	const maxBorder = 64
	switch {
	case strings.TrimSpace(title) == strings.TrimSpace(w.Title):
		score += 4
	case title != "" && strings.HasPrefix(w.Title, title):
		score += 2
	}
	b, _ := o.box() // a window with no box just scores lower
	isNear := func(a int32, b int) bool { return max(int(a)-b, b-int(a)) < maxBorder }
	isInPlace := o.coordinates() == windowCoordinates || isNear(b.X, w.Bounds.X) && isNear(b.Y, w.Bounds.Y)
	if isInPlace && isNear(b.Width, w.Bounds.Width) {
		score += 2
	}
	if s.has(stateActive) == w.Active && (score > 0 || w.Active) {
		score++
	}
	return score
}

// wakeChromium makes Chromium or Electron build its tree, which it does only once a client has
// asked for what a screen reader would. A window and the page in it must each be asked.
func (o object) wakeChromium() {
	_ = o.call("Accessible.GetAttributes", nil) // a failure shows as an empty tree
	_ = o.call("Accessible.GetRelationSet", nil)
}

// activatedWindows remembers the top-level elements that have become active. That is the only way
// to find the GTK file dialogs of Chromium and Electron, which those leave out of their trees.
type activatedWindows struct {
	mu sync.Mutex // guards latest
	// latest has the newest last.
	latest []ref
}

// follow subscribes to a bus's events, until its connection ends. If that fails, such dialogs are
// reported as having no tree.
func (a *activatedWindows) follow(ctx context.Context, conn *dbus.Conn) {
	const maxRemembered = 16
	signals := make(chan *dbus.Signal, maxRemembered)
	conn.Signal(signals)
	_ = conn.AddMatchSignalContext(
		ctx, dbus.WithMatchInterface(prefix+"Event.Window"), dbus.WithMatchMember("Activate"),
	)
	// No reply is awaited, because this call starts the registry.
	registry := conn.Object(prefix+"Registry", "/org/a11y/atspi/registry")
	registry.Go(prefix+"Registry.RegisterEvent", dbus.FlagNoReplyExpected, nil, "window:activate")

	go func() {
		for signal := range signals {
			window := ref{signal.Sender, signal.Path}
			a.mu.Lock()
			a.latest = append(slices.DeleteFunc(a.latest, func(old ref) bool { return old == window }), window)
			a.latest = a.latest[max(0, len(a.latest)-maxRemembered):]
			a.mu.Unlock()
		}
	}()
}

// of returns an application's activated windows.
func (a *activatedWindows) of(app *application) []ref {
	a.mu.Lock()
	defer a.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(a.latest), func(window ref) bool { return window.Name != app.root.Name })
}
