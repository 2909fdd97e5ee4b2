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
	// busyTime is how long it may wait for an application that is still at work.
	settleTime = 1500 * time.Millisecond
	busyTime   = 4 * time.Second
	// quietTime is how long the application must be idle, and its tree stay the same, to count as
	// settled. reactTime is how long it has to start changing.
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

func (m *Memory) recordAction() { m.lastAction, m.hasSettled = time.Now(), false }

func (m *Memory) actedRecently() bool { return time.Since(m.lastAction) < settleTime }

// resetDiff makes the next observation return the whole tree, and not a diff.
func (s *subject) resetDiff() {
	for _, v := range s.views {
		v.shownIn = nil
	}
}

// A reading is what an observation found, besides its rows.
type reading struct {
	link.Tree
	// isBusy is set if the application was still at work when the wait for it ended.
	isBusy bool
}

// observe reads the tree of an application's window. After an action, or at the first look at a
// window, it waits for the application to settle, and may end up on another window. It returns a
// subject even with an error.
func (c *call) observe(s *subject) (_ *subject, found reading, err error) {
	m := c.memory
	since := m.lastAction
	mustSettle := m.actedRecently() || !m.hasSettled && time.Since(since) < busyTime
	if s.views[s.window.ID] == nil { // it may have just been started from the shell
		since, mustSettle = time.Now(), true
	}

	var rows []row
	for {
		before, window := rows, s.window.ID
		if mustSettle {
			found.isBusy = !c.awaitAppIdle(s, quietTime, busyTime-time.Since(since))
			now, err := c.find(false)
			if err != nil {
				return s, found, err
			}
			s = now
		}
		found.Tree, err = desktop.Ask(c.screen, link.ReadTree, link.TreeRequest{Window: s.window})
		if err != nil {
			return s, found, err
		}
		rows = s.buildRows(s.window.ID, found.Tree)
		if !mustSettle {
			break
		}
		isSame := s.window.ID == window &&
			slices.EqualFunc(rows, before, func(a, b row) bool { return a.line == b.line })
		isSettled := isSame && !found.Absent && time.Since(m.lastAction) > reactTime
		if isSettled || time.Since(since) > settleTime && (s.window.ID == window || before != nil) {
			break
		}
	}
	if s.views[s.window.ID] == nil {
		s.views[s.window.ID] = &view{}
	}
	s.views[s.window.ID].rows, s.latest, m.hasSettled = rows, s.window.ID, true
	return s, found, nil
}

// awaitAppIdle is awaitIdle for an application that may never be idle, such as one that plays a
// video. Once a wait has run out, it only checks, until it finds the application idle again.
func (c *call) awaitAppIdle(s *subject, quiet, limit time.Duration) bool {
	if s.staysBusy {
		limit = 0
	}
	s.staysBusy = !c.awaitIdle(s.window, quiet, limit)
	return !s.staysBusy
}

// awaitIdle waits, within limit, until the application has been idle for quiet, and reports whether it has.
func (c *call) awaitIdle(w link.Window, quiet, limit time.Duration) bool {
	request := link.IdleRequest{PID: w.PID, QuietMs: quiet.Milliseconds(), LimitMs: limit.Milliseconds()}
	isIdle, err := desktop.Ask(c.screen, link.AwaitIdle, request)
	if api.HasCode(err, api.GuestVersion) { // a guest of the first release cannot tell
		time.Sleep(quiet)
	}
	return isIdle || err != nil // the next request fails too, if this was more than that
}

// remarks returns the lines that say what an observation lacks.
func (r reading) remarks() (text string) {
	switch {
	case r.Absent && r.BusWasLost:
		text = "\n[this window offers no accessibility tree: use getScreenshot() and [x, y]. The accessibility bus " +
			"ended and was started again, so an application that ran before then has a tree once it is restarted]"
	case r.Absent:
		text = "\n[this window offers no accessibility tree: use getScreenshot() and [x, y]]"
	case r.Cut:
		text = "\n[the window has more elements than could be read: the limit is " + sanitize(
			cmp.Or(r.CutBy, "reached"),
			40,
		) +
			". Make it show less, or use getScreenshot()]"
	}
	if r.MissedCells {
		text += "\n[some of the sheet's cells could not be read, as it was changing. Look again]"
	}
	if r.isBusy {
		text += "\n[the application is still at work, so this may change]"
	}
	return text
}

// state observes an application, and formats the result as a whole tree or as a diff.
func (c *call) state(s *subject, whole bool) (*subject, *State, error) {
	s, tree, err := c.observe(s)
	if err != nil {
		return s, nil, err
	}
	w, v := s.window, s.views[s.window.ID]
	isForModel := c.TreeShown == nil || *c.TreeShown
	if isForModel && hasCutFormula(v.rows) {
		tree.Tree, err = desktop.Ask(c.screen, link.ReadTree, link.TreeRequest{Window: w, WholeFormulas: true})
		if err != nil {
			return s, nil, err
		}
		v.rows = s.buildRows(w.ID, tree.Tree)
	}
	state := &State{
		ID:         uuid.NewString(),
		App:        infoOf(w),
		Window:     s.describe(w),
		Elements:   []element{},
		Mode:       "full",
		Incomplete: tree.Absent || tree.Cut || tree.MissedCells,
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
	state.Text += tree.remarks()
	if isForModel && hasCutFormula(v.rows) {
		state.Text += "\n[readCells(range, { formulas: true }) has the whole of a formula that ends in …]"
	}
	if isForModel {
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
