package tools

import (
	"context"
	"slices"
	"sync"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

// A State is a session's browser at one moment.
type State struct {
	Open       bool   `json:"open"`
	Generation uint64 `json:"generation"`
	// Profile is persistent or temporary.
	Profile     string     `json:"profile"`
	ProfileName string     `json:"profileName,omitempty"`
	Tabs        []Tab      `json:"tabs"`
	Downloads   []download `json:"downloads"`
}

// A Tab is one of a State's.
type Tab struct {
	ID     string `json:"id"`
	URL    string `json:"url"`
	Title  string `json:"title"`
	Active bool   `json:"active"`
}

// A Status is a State, and whether a browser can be had.
type Status struct {
	State
	Enabled           bool             `json:"enabled"`
	Available         bool             `json:"available"`
	Installation      api.Installation `json:"installation"`
	SupportsRetention bool             `json:"supportsRetention"`
	Reason            string           `json:"reason,omitempty"`
}

// Describe returns the status of a world's browser, which may be nil. It opens nothing.
func Describe(ctx context.Context, world World) Status {
	status := Status{
		State:             (&command{World: world, ctx: ctx}).state(),
		Enabled:           world.NoBrowser == nil,
		SupportsRetention: true,
	}
	err := world.NoBrowser
	installation, unready := world.Readiness(ctx)
	status.Installation = installation
	if err == nil {
		err = unready
	}
	status.Available = err == nil
	if err != nil {
		status.Reason = err.Error()
	}
	return status
}

// Tabs lists all the tabs that a person can see.
func Tabs(ctx context.Context, b *browser.Context) []Tab {
	return (&command{World: World{Browser: b}, ctx: ctx, byPerson: true}).tabs()
}

func (c *command) state() State {
	s := State{
		Generation:  c.Generation(),
		Profile:     "temporary",
		ProfileName: c.Profile,
		Tabs:        []Tab{},
		Downloads:   []download{},
	}
	if c.Profile != "" {
		s.Profile = "persistent"
	}
	if c.Browser != nil {
		s.Open, s.Tabs, s.Downloads = c.Browser.IsOpen(), c.tabs(), c.downloads().Downloads
	}
	return s
}

func (c *command) reachable() []*browser.Tab {
	if c.byPerson {
		return c.Browser.AllTabs()
	}
	return c.Browser.Tabs(false)
}

func (c *command) tabs() []Tab {
	tabs := []Tab{}
	active, _ := c.active() // with none, none is marked
	for _, t := range c.reachable() {
		info := t.Describe(c.ctx)
		tabs = append(tabs, Tab{info.ID, shortened(info.URL), info.Title, t == active})
	}
	return tabs
}

func shortened(url string) string { return url[:min(len(url), 8192)] }

func (c *command) active() (*browser.Tab, error) {
	t := c.Browser.Selected()
	if c.byPerson {
		t = c.Browser.Shown()
	}
	if t == nil {
		return nil, api.Errorf(api.Closed, "the browser has no tab open. Open one with %sopen", prefix)
	}
	return t, nil
}

func (c *command) tab(id string) (*browser.Tab, error) {
	tabs := c.reachable()
	if i := slices.IndexFunc(tabs, func(t *browser.Tab) bool { return t.ID == id }); i >= 0 {
		return tabs[i], nil
	}
	return nil, api.Errorf(api.TabMissing, "there is no tab %.40q. %sstate lists those that are open", id, prefix)
}

// keptSnapshots bounds the ids that a session remembers.
const keptSnapshots = 256

// Snapshots remembers the ids that a session's snapshots were given. Whether a ref still
// holds is for the browser's one table of refs to say. The zero value is ready.
type Snapshots struct {
	mu    sync.Mutex
	taken [][2]string // id and tab
}

func (s *Snapshots) add(tab string) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	id := uuid.NewString()
	s.taken = append(s.taken[max(0, len(s.taken)+1-keptSnapshots):], [2]string{id, tab})
	return id
}

func (s *Snapshots) has(id, tab string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Contains(s.taken, [2]string{id, tab})
}

func snapshot(c *command, _ *arguments) (any, error) {
	t, err := c.active()
	if err != nil {
		return nil, err
	}
	inventory, err := t.Inventory(c.ctx)
	if err != nil {
		return nil, err
	}
	return struct {
		SnapshotID string `json:"snapshotId"`
		Generation uint64 `json:"generation"`
		URL        string `json:"url"`
		*browser.Inventory
	}{c.Snapshots.add(t.ID), c.Generation(), shortened(t.Info().URL), inventory}, nil
}

// onElement does something to the element that a snapshot's ref names.
func (c *command) onElement(a *arguments, do func(*browser.Tab, browser.Query) error) (any, error) {
	return c.onTab(func(t *browser.Tab) error {
		if !c.Snapshots.has(a.SnapshotID, t.ID) {
			return api.Errorf(
				api.SnapshotExpired,
				"that is no snapshot of the active tab. Take a new %ssnapshot",
				prefix,
			)
		}
		return do(t, browser.ByRef(a.Ref))
	})
}

// An ack says that an action was done.
type ack struct {
	OK         bool   `json:"ok"`
	Generation uint64 `json:"generation"`
	URL        string `json:"url"`
	// Focus is for a person's viewer.
	Focus *browser.Focus `json:"focus,omitempty"`
}

func (c *command) onTab(do func(*browser.Tab) error) (*ack, error) {
	t, err := c.active()
	if err == nil {
		err = do(t)
	}
	if err != nil {
		return nil, err
	}
	return &ack{OK: true, Generation: c.Generation(), URL: shortened(t.Info().URL)}, nil
}
