// Package a11y is the host's side of agent.computerUse: applications, read and driven through their tree or their pixels.
//
//	cell := a11y.NewCell(grip, memory)
//	reply, err := cell.Call(ctx, "get_app_state", arguments)
//
// Its tools are ZCode's fourteen, and a few that those lack.
package a11y

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// A Memory is what a session has seen of its desktop. The zero value is ready.
type Memory struct {
	// mu is held for the whole of a call.
	mu     sync.Mutex
	epoch  uint64
	apps   map[string]*app
	screen desktop.Frame
	acted  time.Time
}

// A Cell is one cell's use of the desktop.
type Cell struct {
	grip   *desktop.CallHandle
	memory *Memory

	// These are guarded by the memory's lock.
	stopped bool
	reached bool
	last    *link.Window
}

// NewCell returns one for a grip.
func NewCell(grip *desktop.CallHandle, memory *Memory) *Cell {
	return &Cell{grip: grip, memory: memory}
}

// A Reply is a tool's result.
type Reply struct {
	// Value is a text, or anything for JSON.
	Value any `json:"value"`
	// State is set by an observation, and FrameID if that has an Image.
	State   *State `json:"state,omitempty"`
	FrameID string `json:"frameId,omitempty"`
	Image   []byte `json:"-"`
}

// arguments are those of every tool. Each says which of them it takes.
type arguments struct {
	App               appRef   `json:"app_ref"`
	Target            *target  `json:"target"`
	From              *target  `json:"from_target"`
	To                *target  `json:"to"`
	ReturnState       string   `json:"return_state"`
	Strategy          string   `json:"strategy"`
	IncludeScreenshot bool     `json:"include_screenshot"`
	DisableDiffing    bool     `json:"disable_diffing"`
	TreeShown         *bool    `json:"tree_shown_to_model"`
	AcrossCells       bool     `json:"diff_across_cells"`
	Bound             bool     `json:"bound"`
	Button            string   `json:"mouse_button"`
	ClickCount        *int     `json:"click_count"`
	Repeat            *int     `json:"repeat"`
	Modifiers         keys     `json:"modifiers"`
	Direction         string   `json:"scroll_direction"`
	Amount            float64  `json:"scroll_amount"`
	HoldSeconds       float64  `json:"hold_seconds"`
	Text              string   `json:"text"`
	Value             string   `json:"value"`
	Format            string   `json:"format"`
	Action            string   `json:"action"`
	Range             *[2]int  `json:"text_range"`
	Match             *match   `json:"match"`
	SelectionType     string   `json:"selection_type"`
	Capabilities      []string `json:"capabilities"`
	Reason            string   `json:"reason"`
}

// keys are written as "ctrl+shift", or as a list.
type keys []string

func (k *keys) UnmarshalJSON(raw []byte) error {
	var text string
	if json.Unmarshal(raw, &text) != nil {
		return json.Unmarshal(raw, (*[]string)(k))
	}
	*k = desktop.Chord(text)
	return nil
}

// A call is one use of a tool, as the only user of the screen.
type call struct {
	*Cell
	*arguments
	desk *desktop.Screen
}

// A tool lists the arguments that it takes, with ? after those that it can do without.
type tool struct {
	keys string
	acts bool
	run  func(*call) (Reply, error)
}

// onApp are the arguments of every action.
const onApp = " app_ref? return_state?"

var tools = map[string]tool{
	"list_apps":    {"", false, listApps},
	"list_windows": {"app_ref", false, listWindows},
	"get_app_state": {
		"app_ref include_screenshot? disable_diffing? tree_shown_to_model? diff_across_cells? bound?",
		false,
		getAppState,
	},
	"left_click":      {"target mouse_button? click_count? modifiers? strategy?" + onApp, true, acting(click)},
	"left_click_drag": {"from_target to modifiers?" + onApp, true, acting(drag)},
	"scroll":          {"target scroll_direction scroll_amount strategy?" + onApp, true, acting(scroll)},
	"type":            {"text target? strategy?" + onApp, true, acting(typeText)},
	"set_value":       {"target value strategy?" + onApp, true, acting(setValue)},
	"select_text":     {"target text_range? match? selection_type?" + onApp, true, acting(selectText)},
	"key":             {"text repeat? hold_seconds? strategy?" + onApp, true, acting(pressKey)},
	"paste":           {"text format?" + onApp, true, acting(paste)},
	"perform_action":  {"target action" + onApp, true, acting(performAction)},
	"request_access":  {"capabilities?", false, requestAccess},

	"stop_computer_control": {"reason?", false, nil},

	"bind":           {"app_ref", false, bind},
	"get_screenshot": {"app_ref", false, getScreenshot},
	"get_screen":     {"", false, getScreen},
	"get_clipboard":  {"", false, getClipboard},
	"hover":          {"target" + onApp, true, acting(hover)},
	"activate":       {onApp, true, acting(activate)},
}

var invalid = desktop.Invalid

func decode(name string, raw json.RawMessage, accepted string) (*arguments, error) {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return nil, invalid("%s takes one object", name)
	}
	if err := api.MatchKeys(name, given, accepted); err != nil {
		return nil, invalid("%v", err)
	}
	a, decoder := &arguments{}, json.NewDecoder(bytes.NewReader(raw))
	decoder.DisallowUnknownFields()
	err := decoder.Decode(a)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return nil, invalid("in %s, %s cannot be that %.40s", name, wrong.Field, wrong.Value)
	}
	if err != nil {
		return nil, invalid("in %s: %.200s", name, strings.TrimPrefix(err.Error(), "json: "))
	}
	for value, choices := range map[*string]string{&a.Strategy: "auto a11y event", &a.ReturnState: "none compact full", &a.Format: "text md html", &a.SelectionType: "text cursor_before cursor_after"} {
		if *value != "" && !slices.Contains(strings.Fields(choices), *value) {
			return nil, invalid("%.40q is not one of %s", *value, strings.ReplaceAll(choices, " ", ", "))
		}
	}
	return a, nil
}

// Call uses a tool.
func (c *Cell) Call(ctx context.Context, name string, raw json.RawMessage) (reply Reply, err error) {
	t, known := tools[name]
	if !known {
		return reply, invalid("there is no tool %.40q", name)
	}
	args, err := decode(name, raw, t.keys)
	if err != nil {
		return reply, err
	}
	m := c.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	c.reached = true
	if t.run == nil {
		c.stopped = true
		c.grip.End()
		return Reply{Value: map[string]bool{"stopped": true}}, nil
	}
	if c.stopped {
		return reply, api.Errorf(api.ControlStopped, "this cell has stopped computer control, so nothing was sent")
	}
	err = c.grip.UseScreen(ctx, t.acts, func(desk *desktop.Screen) (err error) {
		if m.epoch != desk.Epoch {
			m.epoch, m.screen = desk.Epoch, desktop.Frame{}
			for _, a := range m.apps {
				a.outdate()
			}
		}
		reply, err = t.run(&call{c, args, desk})
		return err
	})
	return reply, err
}

// AddMeta returns a result's _meta with the host's own keys.
func (c *Cell) AddMeta(others map[string]any) map[string]any {
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	if !c.reached {
		return others
	}
	meta := map[string]any{"zcode/nodeReplComputerUse": true}
	maps.Copy(meta, others)
	if w := c.last; w != nil {
		meta["zcode/nodeReplCuaApp"] = map[string]string{"appKey": cmp.Or(w.BundleID, w.Name), "displayName": w.Name}
	}
	return meta
}

func requestAccess(c *call) (Reply, error) {
	access := map[string]any{"ready": true, "accessibility": "granted", "screenRecording": "granted"}
	if why := c.desk.NoTree(); why != "" {
		access["accessibility"], access["message"] = "denied", why
	}
	return Reply{Value: access}, nil
}

func getClipboard(c *call) (Reply, error) {
	text, err := desktop.Ask(c.desk, link.Clipboard, link.None{})
	return Reply{Value: text}, err
}
