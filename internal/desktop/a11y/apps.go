package a11y

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

const maxWindows = 500

// An appRef names an application, and perhaps one of its windows.
type appRef struct {
	Name     string `json:"name,omitempty"`
	BundleID string `json:"bundle_id,omitempty"`
	PID      int    `json:"pid,omitempty"`
	WindowID uint32 `json:"window_id,omitempty"`
	// Entry leaves out the windows of a process's other desktop entries. One LibreOffice process has
	// those of both Calc and Writer.
	Entry string `json:"entry,omitempty"`
	// given is set if the call had an app_ref.
	given bool
}

func (r *appRef) UnmarshalJSON(raw []byte) error {
	r.given = string(raw) != "null"
	if json.Unmarshal(raw, &r.BundleID) == nil {
		return nil
	}
	type fields appRef
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	return decoder.Decode((*fields)(r))
}

// An app is what a session has seen of one application.
type app struct {
	// indexes maps each element's ID to its index, and places does so by a hash of where it is in
	// its window. See assignIndexes.
	indexes, places map[string]int
	// next is the next new index. cellsSeen is the number of sheets' cells that have had one.
	next, cellsSeen int
	views           map[uint32]*view
	// latest is the window that was last observed.
	latest uint32
	// staysBusy is set if the last wait for it to be idle ran out.
	staysBusy bool
	frame     desktop.Frame
	// frameWindow is the window as it was when frame was captured.
	frameWindow link.Window
}

func (a *app) reset() {
	a.indexes, a.places = map[string]int{}, map[string]int{}
	a.views, a.latest, a.frame = map[uint32]*view{}, 0, desktop.Frame{}
}

// appKey identifies a window's application: by its PID, or by its name if it reports no PID.
func appKey(w link.Window) string {
	if w.PID == 0 {
		return w.Name
	}
	return fmt.Sprint(w.PID)
}

// sanitize cuts an application's text to that many characters, and makes it fit on one line.
func sanitize(text string, chars int) string {
	runes := []rune(text)
	if len(runes) > chars {
		runes = append(runes[:chars], '…')
	}
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == '\u2028' || r == '\u2029' {
			return ' '
		}
		return r
	}, strings.NewReplacer("\n", `\n`, "\t", `\t`).Replace(string(runes)))
}

// windows lists the desktop's windows, and forgets the observations of those that have closed.
func (c *call) windows() ([]link.Window, error) {
	windows, err := desktop.Ask(c.screen, link.Windows, link.None{})
	if err != nil {
		return nil, err
	}
	windows = windows[:min(len(windows), maxWindows)]
	for i, w := range windows {
		windows[i].Title = sanitize(w.Title, 300)
		windows[i].Name = sanitize(w.Name, 100)
		windows[i].BundleID = sanitize(w.BundleID, 200)
	}
	maps.DeleteFunc(c.memory.apps, func(key string, a *app) bool {
		maps.DeleteFunc(a.views, func(id uint32, _ *view) bool {
			return !slices.ContainsFunc(windows, func(w link.Window) bool { return w.ID == id })
		})
		return !slices.ContainsFunc(windows, func(w link.Window) bool { return appKey(w) == key })
	})
	return windows, nil
}

// A subject is the application that a call is about, with its current windows.
type subject struct {
	*app
	windows []link.Window
	// window is the one that the call named (pinned is then set), or else the active or the top
	// one.
	window  link.Window
	pinned  bool
	inFront bool
	// isOtherInFront is set if the active window is none of windows. It may be of the same process.
	isOtherInFront bool
}

func (r appRef) matches(w link.Window) bool {
	named := func(name string) bool {
		return name == "" || slices.Contains(w.Aliases, strings.ToLower(name))
	}
	if r.PID != 0 {
		return r.PID == w.PID && (r.Entry == "" || w.Entry == "" || r.Entry == w.Entry)
	}
	return named(r.Name) && named(r.BundleID)
}

// boundTo returns the ref that follows the application of a window, which r has found.
func (r appRef) boundTo(w link.Window) appRef {
	bound := appRef{Name: w.Name, PID: w.PID, WindowID: r.WindowID, Entry: r.Entry, given: true}
	if asked := cmp.Or(r.BundleID, r.Name); strings.EqualFold(asked, w.Name) || strings.EqualFold(asked, w.Entry) {
		bound.Entry = cmp.Or(r.Entry, w.Entry)
	}
	return bound
}

// find returns the application that the call names, or else the one in front. If start is set, it
// launches an application that is not running.
func (c *call) find(start bool) (*subject, error) {
	ref, name := c.App, cmp.Or(c.App.BundleID, c.App.Name)
	if ref.given && name == "" && ref.PID <= 0 {
		return nil, api.Errorf(
			api.InvalidApp,
			"an application is named by a name, a bundle_id or a pid. listApps() shows those that are running",
		)
	}
	all, err := c.windows()
	if i := slices.IndexFunc(all, func(w link.Window) bool { return w.Active }); !ref.given && i >= 0 {
		ref = appRef{PID: all[i].PID, Name: all[i].Name, given: true}
	}
	if err == nil && start && ref.PID == 0 && !slices.ContainsFunc(all, ref.matches) {
		var first link.Window
		first, err = desktop.Ask(c.screen, link.Launch, link.Program{
			Holder: c.screen.Holder,
			Name:   name,
		})
		if err == nil {
			c.memory.recordAction()
			ref = ref.boundTo(first)
			all, err = c.windows()
		}
	}
	// An application that is at work with no window may be between its splash screen and the next.
	for began := time.Now(); err == nil && ref.PID > 0 && !slices.ContainsFunc(all, ref.matches); {
		isIdle := c.awaitIdle(link.Window{PID: ref.PID}, quietTime, 0)
		all, err = c.windows()
		if isIdle || time.Since(began) > busyTime {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	active := slices.IndexFunc(all, func(w link.Window) bool { return w.Active })
	isOtherInFront := active >= 0 && !ref.matches(all[active])
	s := &subject{
		isOtherInFront: isOtherInFront,
		windows: slices.DeleteFunc(all, func(w link.Window) bool {
			return !ref.given || !ref.matches(w)
		}),
		pinned: ref.WindowID != 0,
	}
	if len(s.windows) == 0 {
		return nil, api.Errorf(
			api.AppNotFound,
			"%s has no window, or has ended. listApps() shows those that are running",
			sanitize(cmp.Or(name, "that application"), 80),
		)
	}
	at := max(0, slices.IndexFunc(s.windows, func(w link.Window) bool { return w.Active }))
	if s.pinned {
		at = slices.IndexFunc(s.windows, func(w link.Window) bool { return w.ID == ref.WindowID })
		if at < 0 {
			return nil, api.Errorf(
				api.StaleState,
				"window %d has closed. getApp() without a window follows the one in front",
				ref.WindowID,
			)
		}
	}
	s.window = s.windows[at]
	other := slices.IndexFunc(
		s.windows,
		func(w link.Window) bool { return appKey(w) != appKey(s.window) },
	)
	if other >= 0 && !s.pinned {
		return nil, api.Errorf(
			api.AmbiguousApp,
			"more than one %s is running, as processes %d and %d. Name one with getApp({ pid })",
			sanitize(name, 80),
			s.window.PID,
			s.windows[other].PID,
		)
	}
	m, key := c.memory, appKey(s.window)
	if m.apps == nil {
		m.apps = map[string]*app{}
	}
	if m.apps[key] == nil {
		m.apps[key] = &app{}
		m.apps[key].reset()
	}
	s.app, s.inFront, c.lastWindow = m.apps[key], s.window.Active, &s.window
	return s, nil
}

type appInfo struct {
	PID      int     `json:"pid"`
	Name     *string `json:"name"`
	BundleID *string `json:"bundle_id"`
	Active   bool    `json:"active"`
}

func orNull(text string) *string {
	if text == "" {
		return nil
	}
	return &text
}

func infoOf(w link.Window) appInfo {
	return appInfo{w.PID, orNull(w.Name), orNull(w.BundleID), w.Active}
}

func listApps(c *call) (Reply, error) {
	windows, err := c.windows()
	apps, places := []appInfo{}, map[string]int{}
	for _, w := range windows {
		if at, listed := places[appKey(w)]; listed {
			apps[at].Active = apps[at].Active || w.Active
		} else {
			places[appKey(w)], apps = len(apps), append(apps, infoOf(w))
		}
	}
	return Reply{Value: apps}, err
}

type windowInfo struct {
	Index    int    `json:"index"`
	ID       uint32 `json:"window_id"`
	Title    string `json:"title"`
	Bounds   [4]int `json:"bounds"`
	Main     bool   `json:"main"`
	Focused  bool   `json:"focused"`
	Onscreen bool   `json:"onscreen"`
	Subrole  string `json:"subrole,omitempty"`
}

func (s *subject) describe(w link.Window) windowInfo {
	main := max(0, slices.IndexFunc(s.windows, func(w link.Window) bool { return !w.Dialog }))
	info := windowInfo{
		Index:    slices.IndexFunc(s.windows, func(other link.Window) bool { return other.ID == w.ID }),
		ID:       w.ID,
		Title:    w.Title,
		Bounds:   [4]int{w.Bounds.X, w.Bounds.Y, w.Bounds.Width, w.Bounds.Height},
		Main:     w.ID == s.windows[main].ID,
		Focused:  w.Active,
		Onscreen: w.Onscreen,
	}
	if w.Dialog {
		info.Subrole = "dialog"
	}
	return info
}

func listWindows(c *call) (Reply, error) {
	s, err := c.find(false)
	if err != nil {
		return Reply{}, err
	}
	var infos []windowInfo
	for _, w := range s.windows {
		infos = append(infos, s.describe(w))
	}
	return Reply{Value: infos}, nil
}

// bind finds or launches an application, and observes it without returning the tree. A timeout is
// not an error, because the application can still be driven by pixels.
func bind(c *call) (Reply, error) {
	s, err := c.find(true)
	if err != nil {
		return Reply{}, err
	}
	asked := c.App
	c.App = asked.boundTo(s.window)
	s, _, err = c.observe(s)
	if err != nil && !api.HasCode(err, api.AppTimeout) {
		return Reply{}, err
	}
	s.resetDiff()
	// A LibreOffice window gets its class, and so its name, only once it has settled.
	return Reply{Value: asked.boundTo(s.window)}, nil
}
