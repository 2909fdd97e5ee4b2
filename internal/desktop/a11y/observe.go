package a11y

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

const (
	// settleTime is for how long after an action an observation waits for the application to stop changing.
	settleTime = 1500 * time.Millisecond
	// quietTime is how long it must then stay the same, and reactTime how long it has to begin.
	quietTime = 80 * time.Millisecond
	reactTime = 250 * time.Millisecond
	// maxNumbers bounds the indexes that are remembered for elements no longer shown.
	maxNumbers = 50_000
)

// A view is the latest observation of a window.
type view struct {
	rows []row
	// shown is the tree that was last given to a model, as shownID, by the cell shownIn.
	shown   []row
	shownID string
	shownIn *Cell
	shownAt time.Time
}

// A State is an observation, in the shape of ZCode's structuredContent.
type State struct {
	ID       string     `json:"state_id"`
	App      appInfo    `json:"app"`
	Window   windowInfo `json:"window"`
	Elements []element  `json:"elements"`
	Text     string     `json:"text"`
	HasImage bool       `json:"has_image"`
	Mode     string     `json:"snapshot_mode"`
	// Incomplete is set if the window may have elements that are not listed.
	Incomplete bool   `json:"incomplete,omitempty"`
	Base       string `json:"base_state_id,omitempty"`
}

func (m *Memory) touch() { m.acted = time.Now() }

func (m *Memory) unsettled() bool { return time.Since(m.acted) < settleTime }

// hide has the next tree be whole.
func (s *subject) hide() {
	for _, v := range s.views {
		v.shownIn = nil
	}
}

// observe reads an application's window, which after an action may turn out to be another. It always returns a subject.
func (c *call) observe(s *subject) (_ *subject, tree link.Tree, err error) {
	var rows []row
	for first := true; ; first = false {
		before, window := rows, s.window
		tree, err = desktop.Ask(c.desk, link.ReadTree, s.window)
		if err != nil {
			return s, tree, err
		}
		rows = s.number(tree)
		same := !first && slices.EqualFunc(rows, before, func(a, b row) bool { return a.line == b.line })
		if !c.memory.unsettled() || same && !tree.Absent && time.Since(c.memory.acted) > reactTime {
			break
		}
		select {
		case <-time.After(quietTime):
		case <-c.desk.Context().Done():
		}
		now, err := c.find(false)
		if err != nil {
			return s, tree, err
		}
		s = now
		if s.window.ID != window.ID {
			rows = nil
		}
	}
	if s.views[s.window.ID] == nil {
		s.views[s.window.ID] = &view{}
	}
	s.views[s.window.ID].rows, s.latest = rows, s.window.ID
	return s, tree, nil
}

// state observes an application, and words what it saw.
func (c *call) state(s *subject, whole bool) (*subject, *State, error) {
	s, tree, err := c.observe(s)
	if err != nil {
		return s, nil, err
	}
	w, v := s.window, s.views[s.window.ID]
	state := &State{
		ID:         uuid.NewString(),
		App:        infoOf(w),
		Window:     s.describe(w),
		Elements:   []element{},
		Mode:       "full",
		Incomplete: tree.Absent || tree.Cut,
	}
	for _, r := range v.rows {
		state.Elements = append(state.Elements, r.element)
	}
	state.Text = fmt.Sprintf(
		"app: %s pid=%d %q\nwindow: %q window_id=%d bounds=[%d,%d,%d,%d]\n",
		cmp.Or(
			w.BundleID,
			w.Name,
		),
		w.PID,
		w.Name,
		w.Title,
		w.ID,
		w.Bounds.X,
		w.Bounds.Y,
		w.Bounds.Width,
		w.Bounds.Height,
	)
	if whole || v.shownID == "" || v.shownIn != c.Cell && !c.AcrossCells {
		state.Text += render(v.rows)
	} else {
		state.Mode, state.Base = "diff", v.shownID
		state.Text += diff(v.shown, v.rows, c.memory.acted.After(v.shownAt))
	}
	if tree.Absent {
		state.Text += "\n[this window offers no accessibility tree: use getScreenshot() and [x, y]]"
	} else if tree.Cut {
		state.Text += "\n[the window has more elements than could be read]"
	}
	if c.TreeShown == nil || *c.TreeShown {
		v.shown, v.shownID, v.shownIn, v.shownAt = v.rows, state.ID, c.Cell, time.Now()
	} else {
		s.hide()
	}
	return s, state, nil
}

func getAppState(c *call) (Reply, error) {
	s, err := c.find(!c.Bound)
	if err != nil {
		return Reply{}, err
	}
	s, state, err := c.state(s, c.DisableDiffing)
	if err != nil {
		return Reply{}, err
	}
	reply := Reply{}
	if c.IncludeScreenshot {
		reply, err = c.photograph(s)
		state.HasImage = err == nil
		if api.HasCode(err, api.ElementUnavailable) {
			state.Text += "\n[screenshot unavailable: " + err.Error() + "]"
		} else if err != nil {
			return Reply{}, err
		} else if reply.Value != "" {
			state.Text += "\n" + reply.Value.(string)
		}
	}
	reply.Value, reply.State = state.Text, state
	return reply, nil
}

// capture takes a picture of an area. The reply's value is what to say of it, if anything.
func (c *call) capture(area link.Rect, frame *desktop.Frame) (Reply, error) {
	picture, data, err := c.desk.Capture(link.Shot{Area: area, Settle: c.memory.unsettled()})
	if err != nil {
		return Reply{}, err
	}
	*frame = desktop.Frame{ID: uuid.NewString(), Epoch: c.desk.Epoch, Area: picture.Area}
	return Reply{Value: map[bool]string{true: "[screenshot_blank]"}[picture.Blank], FrameID: frame.ID, Image: data}, nil
}

func (c *call) photograph(s *subject) (Reply, error) {
	if !s.window.Onscreen || s.window.Bounds.Width <= 0 {
		return Reply{}, api.Errorf(
			api.ElementUnavailable,
			"the window is minimised. Bring it back with await app.activate()",
		)
	}
	reply, err := c.capture(s.window.Bounds, &s.frame)
	s.framed = s.window
	if err == nil && reply.Value == "" && !s.inFront {
		reply.Value = "[the window is not in front, so others may cover it]"
	}
	return reply, err
}

func getScreenshot(c *call) (Reply, error) {
	// An action may be about to open another window.
	select {
	case <-time.After(reactTime - time.Since(c.memory.acted)):
	case <-c.desk.Context().Done():
	}
	s, err := c.find(false)
	if err != nil {
		return Reply{}, err
	}
	s.hide()
	return c.photograph(s)
}

func getScreen(c *call) (Reply, error) { return c.capture(link.Rect{}, &c.memory.screen) }
