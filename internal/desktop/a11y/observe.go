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
	// settleTime is how long after an action an observation may wait for the tree to stop changing.
	settleTime = 1500 * time.Millisecond
	// quietTime is how long the tree must stay the same to count as settled. reactTime is how long
	// the application has to start changing.
	quietTime = 80 * time.Millisecond
	reactTime = 250 * time.Millisecond
	// maxIndexes bounds the indexes that are remembered for elements that are no longer shown.
	maxIndexes = 50_000
)

// A view is the latest observation of a window.
type view struct {
	rows []row
	// shown is the tree that a model was last given, which diffs are made against. shownID is its
	// state ID, and shownIn the cell that got it.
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

func (m *Memory) recordAction() { m.lastAction = time.Now() }

func (m *Memory) actedRecently() bool { return time.Since(m.lastAction) < settleTime }

// resetDiff makes the next observation return the whole tree, and not a diff.
func (s *subject) resetDiff() {
	for _, v := range s.views {
		v.shownIn = nil
	}
}

// observe reads the tree of an application's window. After an action it waits for the tree to
// settle, and may end up on another window. It returns a subject even with an error.
func (c *call) observe(s *subject) (_ *subject, tree link.Tree, err error) {
	var rows []row
	for first := true; ; first = false {
		before, window := rows, s.window
		tree, err = desktop.Ask(c.screen, link.ReadTree, s.window)
		if err != nil {
			return s, tree, err
		}
		rows = s.buildRows(tree)
		same := !first &&
			slices.EqualFunc(rows, before, func(a, b row) bool { return a.line == b.line })
		if !c.memory.actedRecently() ||
			same && !tree.Absent && time.Since(c.memory.lastAction) > reactTime {
			break
		}
		select {
		case <-time.After(quietTime):
		case <-c.screen.Context().Done():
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

// state observes an application, and formats the result as a whole tree or as a diff.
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
	state.Text = fmt.Sprintf("app: %s pid=%d %q\nwindow: %q window_id=%d bounds=[%d,%d,%d,%d]\n",
		cmp.Or(w.BundleID, w.Name), w.PID, w.Name,
		w.Title, w.ID, w.Bounds.X, w.Bounds.Y, w.Bounds.Width, w.Bounds.Height)
	if whole || v.shownID == "" || v.shownIn != c.Cell && !c.AcrossCells {
		state.Text += render(v.rows)
	} else {
		state.Mode, state.Base = "diff", v.shownID
		state.Text += diff(v.shown, v.rows, c.memory.lastAction.After(v.shownAt))
	}
	if tree.Absent {
		state.Text += "\n[this window offers no accessibility tree: use getScreenshot() and [x, y]]"
	} else if tree.Cut {
		state.Text += "\n[the window has more elements than could be read]"
	}
	if c.TreeShown == nil || *c.TreeShown {
		v.shown, v.shownID, v.shownIn, v.shownAt = v.rows, state.ID, c.Cell, time.Now()
	} else {
		s.resetDiff()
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
		reply, err = c.captureWindow(s)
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

// capture takes a screenshot of an area. The reply's Value is a remark about it, or "".
func (c *call) capture(area link.Rect, frame *desktop.Frame) (Reply, error) {
	picture, data, err := c.screen.Capture(link.Shot{Area: area, Settle: c.memory.actedRecently()})
	if err != nil {
		return Reply{}, err
	}
	*frame = desktop.Frame{ID: uuid.NewString(), Epoch: c.screen.Epoch, Area: picture.Area}
	remark := ""
	if picture.Blank {
		remark = "[screenshot_blank]"
	}
	return Reply{Value: remark, FrameID: frame.ID, Image: data}, nil
}

func (c *call) captureWindow(s *subject) (Reply, error) {
	if !s.window.Onscreen || s.window.Bounds.Width <= 0 {
		return Reply{}, api.Errorf(
			api.ElementUnavailable,
			"the window is minimised. Bring it back with await app.activate()",
		)
	}
	reply, err := c.capture(s.window.Bounds, &s.frame)
	s.frameWindow = s.window
	if err == nil && reply.Value == "" && !s.inFront {
		reply.Value = "[the window is not in front, so others may cover it]"
	}
	return reply, err
}

func getScreenshot(c *call) (Reply, error) {
	// An action may be about to open another window.
	select {
	case <-time.After(reactTime - time.Since(c.memory.lastAction)):
	case <-c.screen.Context().Done():
	}
	s, err := c.find(false)
	if err != nil {
		return Reply{}, err
	}
	s.resetDiff()
	return c.captureWindow(s)
}

func getScreen(c *call) (Reply, error) { return c.capture(link.Rect{}, &c.memory.screenFrame) }
