package video

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/browser"
)

// maxUntilStoppedMs is when a recording that nobody stops ends by itself.
const maxUntilStoppedMs = 30 * 60_000

// A Script is what to record: settings, and actions that are data only.
type Script struct {
	Viewport      browser.Size `json:"viewport"`
	FPS           int          `json:"fps"`
	Quality       int          `json:"jpegQuality"`
	MaxDurationMs int          `json:"maxDurationMs"`
	SettleMs      int          `json:"settleMs"`
	ShowCursor    bool         `json:"showCursor"`
	Actions       []Action     `json:"actions"`
	// UntilStopped films whatever is done in the tab, at its own size, in place of any actions.
	UntilStopped bool `json:"untilStopped"`
}

// An Action is one step of a script. Which fields it has depends on its type.
type Action struct {
	Type         string          `json:"type"`
	Selector     string          `json:"selector"`
	X            float64         `json:"x"`
	Y            float64         `json:"y"`
	Button       string          `json:"button"`
	DoubleClick  bool            `json:"doubleClick"`
	Text         string          `json:"text"`
	DeltaX       float64         `json:"deltaX"`
	DeltaY       float64         `json:"deltaY"`
	Times        int             `json:"times"`
	Path         []browser.Point `json:"path"`
	State        string          `json:"state"`
	TimeoutMs    int             `json:"timeoutMs"`
	DurationMs   int             `json:"durationMs"`
	IntervalMs   int             `json:"intervalMs"`
	DelayAfterMs int             `json:"delayAfterMs"`
}

// actionKeys has the required keys, and then the optional ones, of each type of action. "target"
// means either a selector, or x and y.
var actionKeys = map[string][2]string{
	"wait":     {"durationMs", ""},
	"click":    {"target", "button doubleClick delayAfterMs"},
	"type":     {"selector text", "delayAfterMs"},
	"hover":    {"target", "durationMs delayAfterMs"},
	"scrollTo": {"target", "durationMs delayAfterMs"},
	"move":     {"x y", "durationMs delayAfterMs"},
	"scroll":   {"deltaY", "deltaX durationMs delayAfterMs"},
	"wheel":    {"deltaY", "deltaX times intervalMs delayAfterMs"},
	"drag":     {"path", "durationMs delayAfterMs"},
	"waitFor":  {"selector", "state timeoutMs delayAfterMs"},
}

// ParseScript reads and checks the options of a recording.
func ParseScript(options json.RawMessage) (*Script, error) {
	s := &Script{FPS: 25, Quality: 80, MaxDurationMs: 60_000, SettleMs: 300, ShowCursor: true}
	s.Viewport.Width, s.Viewport.Height = 1280, 720
	if err := decodeStrict(options, s); err != nil {
		return nil, err
	}
	maxDurationMs := 90_000
	if s.UntilStopped {
		// Such a recording has a lower frame rate and quality by default, to slow the agent's work less.
		maxDurationMs = maxUntilStoppedMs
		s = &Script{FPS: 5, Quality: 60, MaxDurationMs: maxDurationMs}
		_ = decodeStrict(options, s) // it has just been decoded
		if len(s.Actions) > 0 || s.ShowCursor || s.SettleMs != 0 || s.Viewport != (browser.Size{}) {
			return nil, errors.New(
				"untilStopped films the tab as it is, so it takes no actions, viewport, settleMs or showCursor",
			)
		}
	}
	return s, errors.Join(
		between("fps", s.FPS, 1, 60),
		between("jpegQuality", s.Quality, 1, 100),
		between("maxDurationMs", s.MaxDurationMs, 1000, maxDurationMs),
		between("settleMs", s.SettleMs, 0, 90_000),
		between("the number of actions", len(s.Actions), 0, 500),
	)
}

// decodeStrict decodes JSON, and fails on an unknown key.
func decodeStrict(raw []byte, into any) error {
	decoder := json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be %s", wrong.Field, wrong.Value)
	}
	return err
}

func between(name string, value, low, high int) error {
	if value < low || value > high {
		return fmt.Errorf("%s must be from %d to %d", name, low, high)
	}
	return nil
}

// UnmarshalJSON decodes an action, and checks the keys and ranges that its type allows.
func (a *Action) UnmarshalJSON(raw []byte) error {
	var given map[string]any
	if json.Unmarshal(raw, &given) != nil {
		return errors.New("an action must be an object")
	}
	kind, _ := given["type"].(string)
	rule, known := actionKeys[kind]
	if !known {
		return fmt.Errorf(
			"there is no action of type %.40q. The types are %s",
			kind,
			strings.Join(slices.Sorted(maps.Keys(actionKeys)), ", "),
		)
	}
	target := "x y"
	if _, bySelector := given["selector"]; bySelector {
		target = "selector"
	}
	required := strings.Fields(strings.Replace(rule[0], "target", target, 1))
	accepted := slices.Concat([]string{"type"}, required, strings.Fields(rule[1]))
	missing := slices.ContainsFunc(required, func(key string) bool { return given[key] == nil })
	if missing ||
		slices.ContainsFunc(
			slices.Collect(maps.Keys(given)),
			func(key string) bool { return !slices.Contains(accepted, key) },
		) {
		return fmt.Errorf(
			"a %s action needs %s, and may have only: %s",
			kind,
			strings.Replace(rule[0], "target", "selector, or x and y", 1),
			strings.Join(accepted, ", "),
		)
	}

	type plain Action
	*a = Action{Times: 1, State: "visible", TimeoutMs: 3000, Button: "left"}
	if err := decodeStrict(raw, (*plain)(a)); err != nil {
		return err
	}
	err := errors.Join(
		between("durationMs", a.DurationMs, 0, 90_000),
		between("intervalMs", a.IntervalMs, 0, 90_000),
		between(
			"delayAfterMs",
			a.DelayAfterMs,
			0,
			90_000,
		),
		between("times", a.Times, 1, 100),
		between("timeoutMs", a.TimeoutMs, 1, 30_000),
		between("the length of text", utf8.RuneCountInString(a.Text), 0, 100_000),
	)
	if target == "selector" {
		err = errors.Join(
			err, between("the length of selector", utf8.RuneCountInString(a.Selector), 1, 2000),
		)
	}
	if kind == "drag" {
		err = errors.Join(err, between("the number of points in path", len(a.Path), 2, 200))
	}
	if !slices.Contains([]string{"left", "right", "middle"}, a.Button) ||
		!slices.Contains([]string{"attached", "detached", "visible", "hidden"}, a.State) {
		err = errors.Join(
			err,
			errors.New(
				"button must be left, right or middle, and state attached, detached, visible or hidden",
			),
		)
	}
	return err
}
