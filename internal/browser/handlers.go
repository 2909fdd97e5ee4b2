package browser

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"github.com/dlclark/regexp2/v2"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/har"
	"wheelhouse/internal/textutil"
)

// A handler is something that a cell adds to a tab or a Partition, and that lasts until it is removed.
// Most are functions, which stay in the engine of the cell that made them. This file keeps the list.
// invocations.go calls them.

const (
	// maxHandlers bounds the handlers of a Context.
	maxHandlers = 200
	// maxInitScriptBytes bounds the init scripts of a Context together.
	maxInitScriptBytes = 8 << 20
	// maxArchiveBytes bounds the HAR files that a Context replays together.
	maxArchiveBytes = 2 * har.MaxBytes
	// patternTimeout bounds one test of a URL against a route's regular expression.
	patternTimeout = 20 * time.Millisecond
)

// An Engine is the JavaScript engine of one cell, which may have ended. Engines can be compared with ==.
type Engine interface {
	// Send passes on an event without waiting, and reports whether the engine could take it.
	Send(Event) bool
}

// A HandlerKind says what a handler is for.
type HandlerKind string

// The kinds of handler.
const (
	RouteHandler   HandlerKind = "route"
	SocketHandler  HandlerKind = "socket"
	BindingHandler HandlerKind = "binding"
	LocatorHandler HandlerKind = "locator"
	InitScript     HandlerKind = "script"
)

// Values implements injected.Enum.
func (HandlerKind) Values() []string {
	return []string{
		string(RouteHandler),
		string(SocketHandler),
		string(BindingHandler),
		string(LocatorHandler),
		string(InitScript),
	}
}

// A HandlerSpec describes a new handler.
type HandlerSpec struct {
	Kind HandlerKind `json:"kind"`
	// Number is the engine's own name for it.
	Number int `json:"number"`
	// Key is what it was added for, as the cell wrote that: a URL pattern, a function's name or a locator.
	Key string `json:"key"`
	// Source is the text of its function, or the init script.
	Source string `json:"source"`
	// Pattern, if set, matches every URL that the handler may want. Others do not wait for its engine.
	Pattern *selector.Match `json:"pattern,omitempty"`
	// Query is the locator of a LocatorHandler. NoWaitAfter skips the wait for its element to go.
	Query       *Query `json:"query,omitempty"`
	NoWaitAfter bool   `json:"noWaitAfter,omitempty"`
	// IsTemporary has it removed when its cell ends.
	IsTemporary bool `json:"isTemporary,omitempty"`

	// Archive, if set, answers a route's requests in place of a function. FallsBack lets a request that
	// it lacks go on.
	Archive   *har.Archive `json:"-"`
	FallsBack bool         `json:"-"`
}

// A handler's fields are guarded by its context's mutex.
type handler struct {
	HandlerSpec
	engine    Engine
	partition *Partition
	// tab is nil for a handler of the whole Partition.
	tab     *Tab
	pattern *regexp2.Regexp
	// isLost is set once its engine has gone.
	isLost, isRemoved bool
	// isQuiet keeps its failures out of the notices.
	isQuiet bool
	// isFromFlag is set for an init script of the session's settings.
	isFromFlag bool
}

func (h *handler) appliesTo(t *Tab) bool {
	return h.tab == t || h.tab == nil && h.partition == t.partition
}

func (h *handler) needsEngine() bool { return h.Kind != InitScript && h.Archive == nil }

// mayWant reports whether a URL matches the handler's pattern. A test that takes too long counts as a
// match, which leaves the decision to the engine.
func (h *handler) mayWant(url string) bool {
	if h.pattern == nil {
		return true
	}
	matches, err := h.pattern.MatchString(url)
	return matches || err != nil
}

// String names the handler for a model.
func (h *handler) String() string {
	key := textutil.Ellipsize(h.Key, 200)
	switch h.Kind {
	case BindingHandler:
		return "The exposed function " + key
	case LocatorHandler:
		return "The handler for " + key
	case SocketHandler:
		return "The WebSocket route for " + key
	}
	return "The route for " + key
}

// handlersLocked returns a tab's handlers of one kind, in the order to try them: its own before its
// Partition's, and the newest first.
func (t *Tab) handlersLocked(kind HandlerKind) (found []*handler) {
	for _, owner := range []*Tab{t, nil} {
		for _, h := range slices.Backward(t.context.handlers) {
			if h.Kind == kind && h.tab == owner && h.partition == t.partition {
				found = append(found, h)
			}
		}
	}
	return found
}

// AddHandler adds a handler to one of the Partition's tabs or, if t is nil, to all that it has and will have.
func (p *Partition) AddHandler(call Call, t *Tab, engine Engine, spec HandlerSpec) error {
	c := p.context
	h := &handler{HandlerSpec: spec, engine: engine, partition: p, tab: t}
	switch {
	case !slices.Contains(spec.Kind.Values(), string(spec.Kind)):
		return api.Errorf(api.InvalidArgument, "%.40q is not a kind of handler", spec.Kind)
	case spec.Kind == LocatorHandler && (spec.Query == nil || t == nil):
		return api.Errorf(api.InvalidArgument, "a locator handler needs a page and a locator")
	case spec.Kind != RouteHandler && spec.Archive != nil:
		return api.Errorf(api.InvalidArgument, "only a route can answer from a HAR file")
	}
	if h.Kind != InitScript {
		h.Source = digestOf(h.Source)
	}
	h.Key = textutil.Ellipsize(h.Key, maxURLBytes)
	if spec.Pattern != nil {
		h.pattern, _ = spec.Pattern.Compile(patternTimeout) // the engine tests a pattern that this dialect lacks
	}
	var err error
	c.update(func() {
		if err = c.checkRoomLocked(h); err == nil {
			c.handlers = append(c.handlers, h)
		}
	})
	if err != nil {
		return err
	}
	if err := p.applySettings(call); err != nil {
		c.update(func() { c.removeHandlersLocked(func(other *handler) bool { return other == h }) })
		_ = p.applySettings(call) // the first error is the one to report
		return err
	}
	return nil
}

// digestOf stands for a function's source, which is only ever compared.
func digestOf(source string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(source))) }

func (c *Context) checkRoomLocked(h *handler) error {
	if h.tab != nil && h.tab.gone != nil {
		return h.tab.gone
	}
	if len(c.handlers) >= maxHandlers {
		return api.Errorf(api.InvalidArgument, "this session has %d routes, exposed functions, locator handlers and "+
			"init scripts, which is the limit. Remove some, as with page.unrouteAll()", maxHandlers)
	}
	// A function whose engine was lost can be exposed again. Its name stays in the pages meanwhile.
	c.handlers = slices.DeleteFunc(c.handlers, func(old *handler) bool { return old.isLost && old.hasNameOf(h) })
	scriptBytes, archiveBytes := len(h.Source), h.archiveSize()
	for _, other := range c.handlers {
		archiveBytes += other.archiveSize()
		if other.Kind == InitScript {
			scriptBytes += len(other.Source)
		}
		if other.hasNameOf(h) {
			return api.Errorf(api.InvalidArgument, "Function %.100q has been already registered, and lasts from cell "+
				"to cell. Use it as it is, choose another name, or open a new page", h.Key)
		}
	}
	if scriptBytes > maxInitScriptBytes {
		return api.Errorf(
			api.InvalidArgument,
			"a session's init scripts can have at most %d MiB",
			maxInitScriptBytes>>20,
		)
	}
	if archiveBytes > maxArchiveBytes {
		return api.Errorf(api.InvalidArgument, "the HAR files that a session replays can hold %d MiB together. "+
			"Remove some with page.unrouteAll()", maxArchiveBytes>>20)
	}
	return nil
}

func (h *handler) archiveSize() int {
	if h.Archive == nil {
		return 0
	}
	return h.Archive.Size()
}

// hasNameOf reports whether two exposed functions would have one name in some tab.
func (h *handler) hasNameOf(other *handler) bool {
	shareTab := h.partition == other.partition && (h.tab == nil || other.tab == nil || h.tab == other.tab)
	return h.Kind == BindingHandler && other.Kind == BindingHandler && h.Key == other.Key && shareTab
}

// A HandlerFilter chooses the handlers of one kind that match all of its fields that are set.
type HandlerFilter struct {
	Kind HandlerKind `json:"kind"`
	// Numbers are those of handlers of the caller's engine.
	Numbers []int   `json:"numbers,omitempty"`
	Key     *string `json:"key,omitempty"`
	// Source matches a function of another engine, which cannot be known by more than its text.
	Source *string `json:"source,omitempty"`
	// Behavior is "wait" to wait for calls of the handlers that are running, or "ignoreErrors".
	Behavior string `json:"behavior,omitempty"`
}

func (f HandlerFilter) matches(h *handler, caller Engine) bool {
	switch {
	case h.Kind != f.Kind || f.Key != nil && textutil.Ellipsize(*f.Key, maxURLBytes) != h.Key:
		return false
	case f.Source == nil && f.Numbers == nil:
		return true
	case h.engine == caller:
		return slices.Contains(f.Numbers, h.Number)
	}
	return f.Source != nil && digestOf(*f.Source) == h.Source
}

// RemoveHandlers removes handlers that were added to a tab or, if t is nil, to the whole Partition.
func (p *Partition) RemoveHandlers(call Call, t *Tab, caller Engine, filter HandlerFilter) error {
	c := p.context
	if err := checkChoice("behavior", filter.Behavior, "wait", "ignoreErrors", "default"); err != nil {
		return err
	}
	var removed []*handler
	c.update(func() {
		removed = c.removeHandlersLocked(func(h *handler) bool {
			return h.partition == p && h.tab == t && filter.matches(h, caller)
		})
		for _, h := range removed {
			h.isQuiet = filter.Behavior == "ignoreErrors"
		}
	})
	if filter.Behavior == "wait" {
		isRemoved := func(h *handler) bool { return slices.Contains(removed, h) }
		if _, err := c.waitUntil(call, noLimit, func() bool { return !c.isAnyRunningLocked(isRemoved) }); err != nil {
			return err
		}
	}
	return p.applySettings(call)
}

// removeHandlersLocked returns the handlers that it removed. Their running calls go on. The caller
// applies the settings.
func (c *Context) removeHandlersLocked(isChosen func(*handler) bool) (removed []*handler) {
	c.handlers = slices.DeleteFunc(c.handlers, func(h *handler) bool {
		h.isRemoved = isChosen(h)
		if h.isRemoved {
			removed = append(removed, h)
		}
		return h.isRemoved
	})
	for _, h := range removed {
		if h.Kind == BindingHandler {
			c.withdrawFunctionLocked(h)
		}
	}
	return removed
}

// NeedsEngine reports whether any handler, or any call of one, still depends on an engine.
func (s *Set) NeedsEngine(engine Engine) bool {
	usesIt := func(h *handler) bool { return h.engine == engine && h.needsEngine() }
	return slices.ContainsFunc(s.All, func(c *Context) bool {
		return locked(c, func() bool {
			for _, socket := range c.routedSockets {
				if socket.handler != nil && usesIt(socket.handler) {
					return true
				}
			}
			return slices.ContainsFunc(c.handlers, usesIt) || c.isAnyRunningLocked(usesIt)
		})
	})
}

// RemoveTemporaryHandlers is called when a cell has ended.
func (s *Set) RemoveTemporaryHandlers() {
	for _, c := range s.All {
		c.update(func() {
			if len(c.removeHandlersLocked(func(h *handler) bool { return h.IsTemporary })) == 0 {
				return
			}
			for _, t := range c.tabs {
				t.applySettingsLocked()
			}
		})
	}
}

// EngineLost is called when an engine has gone. why is the cause, such as "it ran out of memory". The
// engine's routes stay, and fail what they match, because a request that was meant for a mock must not
// reach the real server.
func (s *Set) EngineLost(engine Engine, why string) {
	for _, c := range s.All {
		c.update(func() {
			for _, h := range c.handlers {
				if h.engine == engine && h.needsEngine() {
					h.isLost = true
					c.addNoticeLocked(noticef("%s was lost, because %s. %s", h, why, h.adviceOnceLost()))
				}
			}
			c.removeHandlersLocked(func(h *handler) bool { return h.isLost && h.Kind == LocatorHandler })
			c.endInvocationsLocked(func(in *invocation) bool { return in.handler.engine == engine }, "it was lost")
			c.closeRoutedSocketsLocked(
				func(s *routedSocket) bool { return s.handler != nil && s.handler.engine == engine },
			)
		})
	}
}

func (h *handler) adviceOnceLost() string {
	switch h.Kind {
	case RouteHandler, SocketHandler:
		return "It fails whatever it matches until unrouteAll() removes it."
	case BindingHandler:
		return "Calls of it fail until it is exposed again."
	}
	return "Add it again."
}
