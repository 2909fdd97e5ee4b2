package tools

import (
	"math"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
)

const (
	navigationTimeoutMs = 20_000.0
	// dragSteps is the number of moves between the two points of a drag.
	dragSteps = 12
	// maxWheelDelta bounds one turn of the wheel, in pixels.
	maxWheelDelta = 5000
)

func (t *Tools) newBrowserActions() command.Actions {
	return command.Actions{
		command.NewAction("state", command.Read, func(r *command.Request, _ command.None) (api.BrowserState, error) {
			return t.currentState(r), nil
		}),
		command.NewAction("downloads", command.Read, func(r *command.Request, _ command.None) (downloadList, error) {
			return listDownloads(r.Browsers.Shown()), nil
		}),
		command.NewAction("snapshot", command.Read, t.snapshot),
		command.NewAction("screenshot", command.Read, t.screenshot),

		command.NewAction("navigate", command.Write, t.navigate),
		t.historyAction("back", -1),
		t.historyAction("forward", 1),
		t.historyAction("reload", 0),
		command.NewAction("new-tab", command.Write, t.newTab),
		command.NewAction("select-tab", command.Write, t.selectTab),
		command.NewAction("close-tab", command.Write, t.closeTab),

		t.elementAction("click", command.Click),
		t.elementAction("hover", command.Hover),
		command.NewAction("fill", command.Write, t.fill),

		command.NewAction("coordinate", command.Write, t.clickAtPoint),
		command.NewAction("drag", command.Write, t.drag),
		command.NewAction("scroll", command.Write, t.scroll),
		command.NewAction("key", command.Write, t.pressKey),
		command.NewAction("text", command.Write, t.insertText),
	}
}

// A screenshot is a PNG of the viewport, or of the desktop.
type screenshot struct {
	Width      int64  `json:"width"`
	Height     int64  `json:"height"`
	Generation uint64 `json:"generation,omitempty"`
	Data       []byte `json:"data,omitempty"`
}

func (t *Tools) screenshot(r *command.Request, _ command.None) (*screenshot, error) {
	tab, err := ActiveTab(r)
	if err != nil {
		return nil, err
	}
	data, err := command.Capture.RunWithin(r, command.OnTab(tab), browser.ScreenshotOptions{})
	size := tab.Info().Viewport
	return &screenshot{size.Width, size.Height, t.options.Generation(), data}, err
}

// navigateOptions wait less for a person, who watches the page load.
func navigateOptions(actor api.Actor) browser.NavigateOptions {
	options := browser.NavigateOptions{WaitUntil: "domcontentloaded", Timeout: new(navigationTimeoutMs)}
	if actor == api.ByPerson {
		options.WaitUntil = "commit"
	}
	return options
}

type requiredURL struct {
	URL string `json:"url"`
}

func (t *Tools) navigate(r *command.Request, a requiredURL) (*Ack, error) {
	return t.visit(r, a.URL, false)
}

func (t *Tools) newTab(r *command.Request, a optionalURL) (api.BrowserState, error) {
	_, err := t.visit(r, a.URL, true)
	return t.currentState(r), err
}

// visit goes to a URL, unless that is empty. It opens a tab if it is asked to, or if there is none.
func (t *Tools) visit(r *command.Request, address string, inNewTab bool) (_ *Ack, err error) {
	tab, _ := ActiveTab(r)
	if address != "" {
		base := ""
		if tab != nil {
			base = tab.Info().URL
		}
		address, err = browser.NormalizeURL(address, base)
		if err != nil {
			return nil, err
		}
	}
	if tab == nil || inNewTab {
		if _, err := command.NewTab.RunWithin(r, command.Target{}, command.NewTabParams{}); err != nil {
			return nil, err
		}
	}
	tab, err = ActiveTab(r)
	if err != nil {
		return nil, err
	}
	if address == "" {
		return t.ack(tab), nil
	}
	return onTab(t, r, tab, command.Goto, command.GotoParams{NavigateOptions: navigateOptions(r.Actor), URL: address})
}

func (t *Tools) historyAction(kind string, delta int) command.Command {
	return command.NewAction(kind, command.Write, func(r *command.Request, _ command.None) (*Ack, error) {
		params := command.HistoryParams{NavigateOptions: navigateOptions(r.Actor), Delta: delta}
		return OnActiveTab(t, r, command.MoveInHistory, params)
	})
}

type tabArguments struct {
	TabID string `json:"tabId"`
}

func (t *Tools) selectTab(r *command.Request, a tabArguments) (api.BrowserState, error) {
	tab, err := tabByID(r, a.TabID)
	if err == nil {
		_, err = command.SelectTab.RunWithin(r, command.OnTab(tab), command.None{})
	}
	return t.currentState(r), err
}

// closeTab opens a blank tab in place of the last one.
func (t *Tools) closeTab(r *command.Request, a tabArguments) (state api.BrowserState, err error) {
	tab, err := tabByID(r, a.TabID)
	if err != nil {
		return state, err
	}
	if _, err := command.CloseTab.RunWithin(r, command.OnTab(tab), command.None{}); err != nil {
		return state, err
	}
	if left, _ := tabsOf(r.Browsers.Shown(), r.Actor); len(left) == 0 {
		_, err = command.NewTab.RunWithin(r, command.Target{}, command.NewTabParams{})
	}
	return t.currentState(r), err
}

type elementArguments struct {
	SnapshotID string `json:"snapshotId"`
	Ref        string `json:"ref"`
}

func (t *Tools) elementAction(kind string, c *command.Typed[command.PointerParams, command.None]) command.Command {
	return command.NewAction(kind, command.Write, func(r *command.Request, a elementArguments) (*Ack, error) {
		tab, err := t.tabOfSnapshot(r, a.SnapshotID)
		if err != nil {
			return nil, err
		}
		return onTab(t, r, tab, c, command.PointerParams{Query: browser.ByRef(a.Ref)})
	})
}

type fillArguments struct {
	SnapshotID string       `json:"snapshotId"`
	Ref        string       `json:"ref"`
	Text       command.Text `json:"text"`
}

// fill also chooses an option of a select, by its value or its label.
func (t *Tools) fill(r *command.Request, a fillArguments) (*Ack, error) {
	tab, err := t.tabOfSnapshot(r, a.SnapshotID)
	if err != nil {
		return nil, err
	}
	q, text := browser.ByRef(a.Ref), string(a.Text)
	kind, err := controlKind(r, tab, q)
	switch {
	case err != nil:
		return nil, err
	case kind == "file":
		return nil, api.Errorf(api.UploadRequired, "that is a file input. Give it a file with %supload", browserPrefix)
	case kind == "select":
		options := browser.SelectOptions{Choices: []browser.OptionChoice{{Any: &text}}}
		return onTab(t, r, tab, command.SelectOption, command.SelectOptionParams{Query: q, SelectOptions: options})
	}
	return onTab(t, r, tab, command.Fill, command.FillParams{Query: q, Value: text})
}

type coordinateArguments struct {
	X          float64 `json:"x"`
	Y          float64 `json:"y"`
	Button     string  `json:"button,omitzero"`
	ClickCount *int    `json:"clickCount,omitzero"`
}

func (t *Tools) clickAtPoint(r *command.Request, a coordinateArguments) (*Ack, error) {
	clicks, err := command.CountOr("clickCount", a.ClickCount, 1, 2)
	if err != nil {
		return nil, err
	}
	return OnActiveTab(t, r, command.Mouse, browser.MouseAction{
		Kind:           "click",
		Path:           []browser.Point{{X: a.X, Y: a.Y}},
		PointerOptions: browser.PointerOptions{Button: a.Button, ClickCount: clicks},
	})
}

type dragArguments struct {
	FromX float64 `json:"fromX"`
	FromY float64 `json:"fromY"`
	ToX   float64 `json:"toX"`
	ToY   float64 `json:"toY"`
}

func (t *Tools) drag(r *command.Request, a dragArguments) (*Ack, error) {
	tab, err := ActiveTab(r)
	if err != nil {
		return nil, err
	}
	from, to := browser.Point{X: a.FromX, Y: a.FromY}, browser.Point{X: a.ToX, Y: a.ToY}
	if err := tab.CheckInViewport(to); err != nil {
		return nil, err
	}
	action := browser.MouseAction{Kind: "drag"}
	for step := range dragSteps + 1 {
		action.Path = append(action.Path, browser.PointBetween(from, to, float64(step)/dragSteps))
	}
	return onTab(t, r, tab, command.Mouse, action)
}

type scrollArguments struct {
	DeltaY float64 `json:"deltaY"`
	DeltaX float64 `json:"deltaX,omitzero"`
}

func (t *Tools) scroll(r *command.Request, a scrollArguments) (*Ack, error) {
	return t.TurnWheel(r, nil, browser.Point{X: a.DeltaX, Y: a.DeltaY})
}

// TurnWheel scrolls at a point of the active tab. If at is nil, it scrolls where the mouse is or, if the
// mouse has never moved, in the middle of the page.
func (t *Tools) TurnWheel(r *command.Request, at *browser.Point, delta browser.Point) (*Ack, error) {
	if max(math.Abs(delta.X), math.Abs(delta.Y)) > maxWheelDelta {
		return nil, command.Invalid("deltaX and deltaY must be within %d of zero", maxWheelDelta)
	}
	tab, err := ActiveTab(r)
	if err != nil {
		return nil, err
	}
	if at == nil {
		at = new(tab.MousePositionOrMiddle())
	}
	return onTab(t, r, tab, command.Mouse, browser.MouseAction{Kind: "wheel", Path: []browser.Point{*at}, Delta: delta})
}

type keyArguments struct {
	Key string `json:"key"`
}

func (t *Tools) pressKey(r *command.Request, a keyArguments) (*Ack, error) {
	return OnActiveTab(t, r, command.Keyboard, browser.KeyAction{Kind: "press", Text: a.Key})
}

type textArguments struct {
	Text command.Text `json:"text"`
}

func (t *Tools) insertText(r *command.Request, a textArguments) (*Ack, error) {
	return OnActiveTab(t, r, command.Keyboard, browser.KeyAction{Kind: "insert", Text: string(a.Text)})
}
