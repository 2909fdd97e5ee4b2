package browser

import (
	"context"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/nlnwa/whatwg-url/url"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

// A Set is one session's browsers. No id of a tab, and no ref, is in two of them.
type Set struct {
	// All are in the order of preference: a window, the extension, the rest.
	All []*Context

	current                  atomic.Pointer[Context]
	lastTab, lastRef, serial atomic.Int64
	// lastGuard is the id of the newest guard. See act.go.
	lastGuard  atomic.Int64
	clipboards clipboards
	looks      lookMemory
}

// NewSet returns one with a Context for each of the options.
func NewSet(options ...Options) *Set {
	s := &Set{}
	for _, o := range options {
		s.All = append(s.All, s.newContext(o))
	}
	rank := map[Kind]int{Window: -2, Extension: -1}
	slices.SortStableFunc(s.All, func(a, b *Context) int { return rank[a.Kind] - rank[b.Kind] })
	return s
}

// Each calls do for every Context.
func (s *Set) Each(do func(*Context)) {
	for _, c := range s.All {
		do(c)
	}
}

// Close ends the session's use of its tabs, and lets go of the browsers. No call may be running.
func (s *Set) Close() {
	s.Each(func(c *Context) { c.end() })
	s.Each(func(c *Context) { c.tasks.Wait() })
}

// Probe says why there is no such browser to be had now, or is nil.
func (c *Context) Probe(ctx context.Context) error {
	if c.options.Probe == nil || c.Kind != Extension && c.IsOpen() {
		return nil
	}
	return c.options.Probe(ctx, c)
}

// Live returns those that can be had now.
func (s *Set) Live(ctx context.Context) []*Context {
	live := slices.Clone(s.All)
	var probing task.Group
	for i, c := range s.All {
		probing.Go(func() { live[i] = map[bool]*Context{true: c}[c.Probe(ctx) == nil] })
	}
	probing.Wait()
	return slices.DeleteFunc(live, func(c *Context) bool { return c == nil })
}

// Default returns the first that can be had or, if none can, the first, whose use then says why.
func (s *Set) Default(ctx context.Context) *Context {
	for _, c := range s.All {
		if len(s.All) == 1 || c.Probe(ctx) == nil {
			return c
		}
	}
	return s.All[0]
}

// Current returns the one in which a tab was last selected, or else the default.
func (s *Set) Current(ctx context.Context) *Context {
	if c := s.current.Load(); c != nil {
		return c
	}
	return s.Default(ctx)
}

// Shown is Current for a person, and waits for nothing.
func (s *Set) Shown() *Context {
	if c := s.current.Load(); c != nil {
		return c
	}
	return s.All[0]
}

// Get finds one by its id, and then by its type.
func (s *Set) Get(ctx context.Context, idOrType string) (*Context, error) {
	var types []string
	var why error
	for _, c := range s.All {
		types = append(types, c.Type())
		if c.ID == idOrType || c.Type() == idOrType {
			why = c.Probe(ctx)
			if why == nil {
				return c, nil
			}
		}
	}
	if why != nil {
		return nil, api.Errorf(api.BackendUnavailable, "Browser '%s' is unavailable: %v", idOrType, why)
	}
	return nil, api.Errorf(
		api.BackendUnavailable,
		"Browser '%.80s' is unavailable. There is: %s. agent.browsers.getDefault() gives it",
		idOrType,
		strings.Join(slices.Compact(types), ", "),
	)
}

// ForAddress returns a window for a page on this machine, and otherwise the browser that has the nearest tab.
func (s *Set) ForAddress(ctx context.Context, address string) *Context {
	live := s.Live(ctx)
	if len(live) == 0 {
		return s.All[0]
	}
	if whole, err := Address(address, ""); err == nil {
		address = whole
	}
	u, err := url.Parse(address)
	if err == nil && live[0].Kind == Window &&
		(u.Scheme() == "file" || strings.HasSuffix(u.Hostname(), ".localhost") || slices.Contains([]string{"localhost", "127.0.0.1", "[::1]"}, u.Hostname())) {
		return live[0]
	}
	nearest := func(c *Context) int {
		rank := nearness("", "")
		for _, t := range c.Tabs(false) {
			rank = min(rank, nearness(t.Info().URL, address))
		}
		return rank
	}
	return slices.MinFunc(live, func(a, b *Context) int { return nearest(a) - nearest(b) })
}

// Tab returns the tab with that id, if the agent controls it.
func (s *Set) Tab(id string) (*Tab, error) { return tabIn(s.All, id) }

// Gather returns what each Context gives, in one list.
func Gather[T any](s *Set, from func(*Context) []T) (all []T) {
	s.Each(func(c *Context) { all = append(all, from(c)...) })
	return all
}
