package browser

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/task"
)

// A Set is one session's browsers. Tab ids and refs are unique across them all.
type Set struct {
	// All is in the order of preference: a window, the extension, and then the rest. It never changes.
	All []*Context

	// current is the Context in which a tab was last selected.
	current atomic.Pointer[Context]
	// These are the last numbers that were given to a tab, a ref, a guard, a message and anything else.
	lastTab, lastRef, lastGuard, lastMessage, lastID atomic.Int64

	clipboards clipboards
	looks      lookMemory
}

// NewSet returns a Set with one Context for each of the options.
func NewSet(options ...Options) *Set {
	s := &Set{}
	for _, o := range options {
		s.All = append(s.All, s.newContext(o))
	}
	rank := map[driver.Kind]int{driver.Window: -2, driver.Extension: -1}
	slices.SortStableFunc(s.All, func(a, b *Context) int { return rank[a.Kind] - rank[b.Kind] })
	return s
}

// Close ends the session's use of its tabs, and releases the browsers. No call may be running.
func (s *Set) Close() {
	for _, c := range s.All {
		c.end()
	}
	for _, c := range s.All {
		c.tasks.Wait()
	}
}

// NextID returns an id that is new in the session, such as "d7" for the prefix "d".
func (s *Set) NextID(prefix string) string { return fmt.Sprint(prefix, s.lastID.Add(1)) }

// checkAvailable returns why the context cannot have a browser now, or nil if it can.
func (c *Context) checkAvailable(ctx context.Context) error {
	if c.options.CheckAvailable == nil || c.Kind != driver.Extension && c.IsOpen() {
		return nil
	}
	return c.options.CheckAvailable(ctx, c)
}

// Available returns the contexts that can have a browser now.
func (s *Set) Available(ctx context.Context) []*Context {
	available := make([]*Context, len(s.All))
	var checking task.Group
	for i, c := range s.All {
		checking.Go(func() {
			if c.checkAvailable(ctx) == nil {
				available[i] = c
			}
		})
	}
	checking.Wait()
	return slices.DeleteFunc(available, func(c *Context) bool { return c == nil })
}

// Default returns the first available context. If there is none, it returns the first of all, whose
// use then fails with the reason.
func (s *Set) Default(ctx context.Context) *Context {
	for _, c := range s.All {
		if len(s.All) == 1 || c.checkAvailable(ctx) == nil {
			return c
		}
	}
	return s.All[0]
}

// Current returns the context in which a tab was last selected, or else the default.
func (s *Set) Current(ctx context.Context) *Context {
	if c := s.current.Load(); c != nil {
		return c
	}
	return s.Default(ctx)
}

// Shown returns the context that a person sees. Unlike Current, it never waits.
func (s *Set) Shown() *Context {
	if c := s.current.Load(); c != nil {
		return c
	}
	return s.All[0]
}

// ByID returns the context with that id, or nil.
func (s *Set) ByID(id string) *Context {
	for _, c := range s.All {
		if c.ID == id {
			return c
		}
	}
	return nil
}

// Get returns the first available context with that id or type.
func (s *Set) Get(ctx context.Context, idOrType string) (*Context, error) {
	var types []string
	var why error
	for _, c := range s.All {
		types = append(types, c.Type())
		if c.ID != idOrType && c.Type() != idOrType {
			continue
		}
		why = c.checkAvailable(ctx)
		if why == nil {
			return c, nil
		}
	}
	if why != nil {
		return nil, api.Errorf(api.BackendUnavailable, "Browser '%s' is unavailable: %v", idOrType, why)
	}
	return nil, api.Errorf(api.BackendUnavailable,
		"Browser '%.80s' is unavailable. There is: %s. agent.browsers.getDefault() gives it",
		idOrType, strings.Join(slices.Compact(types), ", "))
}

// ForURL returns a window for a page on this machine. For any other page it returns the context
// that has the most similar tab.
func (s *Set) ForURL(ctx context.Context, address string) *Context {
	available := s.Available(ctx)
	if len(available) == 0 {
		return s.All[0]
	}
	if normalized, err := NormalizeURL(address, ""); err == nil {
		address = normalized
	}
	if available[0].Kind == driver.Window && isOnThisMachine(address) {
		return available[0]
	}
	distance := func(c *Context) urlDistance {
		least := unrelatedURL
		for _, t := range c.AgentTabs() {
			least = min(least, distanceBetween(t.Info().URL, address))
		}
		return least
	}
	return slices.MinFunc(available, func(a, b *Context) int { return cmp.Compare(distance(a), distance(b)) })
}

// Tab returns the tab with that id, if the agent controls it.
func (s *Set) Tab(id string) (*Tab, error) { return findAgentTab(s.All, id) }

// Gather calls from for every context of a set, and joins the results.
func Gather[T any](s *Set, from func(*Context) []T) (all []T) {
	for _, c := range s.All {
		all = append(all, from(c)...)
	}
	return all
}
