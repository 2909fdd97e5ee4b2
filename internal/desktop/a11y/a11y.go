// Package a11y is the runner's side of agent.computerUse. It reads and drives a desktop's
// applications through their accessibility trees or their pixels.
//
//	cell := a11y.NewCell(handle, memory, secretSet, approvals)
//	reply, err := cell.Call(ctx, "get_app_state", arguments)
//
// It has ZCode's fourteen computer-use tools, and a few more.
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
	"wheelhouse/internal/approval"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/secrets"
)

// A Memory is what a session has observed of its desktop. The zero value is ready.
type Memory struct {
	// mu guards the fields below and those of each Cell. It is held for the whole of a call.
	mu          sync.Mutex
	epoch       uint64
	apps        map[string]*app
	screenFrame desktop.Frame
	lastAction  time.Time
	// hasSettled is set once an observation has waited for the last action's effects.
	hasSettled bool
}

// MayHavePasswordField reports false only if windows have been observed, and none of them had a password field.
func (m *Memory) MayHavePasswordField() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	hasObserved := false
	for _, a := range m.apps {
		for _, v := range a.views {
			hasObserved = hasObserved || len(v.rows) > 0
			if slices.ContainsFunc(v.rows, func(r row) bool { return r.Kind == "password_text" }) {
				return true
			}
		}
	}
	return !hasObserved
}

// SendsInput reports whether the tool of that name is an action.
func SendsInput(name string) bool { return tools[name].sendsInput }

// A Cell is one cell's use of the desktop.
type Cell struct {
	handle    *desktop.CallHandle
	memory    *Memory
	secrets   *secrets.Set
	approvals *approval.Queue

	// Memory.mu guards these fields.
	stopped    bool
	used       bool
	lastWindow *link.Window
}

// NewCell returns a Cell that uses the desktop through handle.
func NewCell(handle *desktop.CallHandle, memory *Memory, set *secrets.Set, approvals *approval.Queue) *Cell {
	return &Cell{handle: handle, memory: memory, secrets: set, approvals: approvals}
}

// A Reply is a tool's result.
type Reply struct {
	// Value is a string, or any value that can be encoded as JSON.
	Value any `json:"value"`
	// State is set by an observation, and FrameID if that has an Image.
	State   *State `json:"state,omitempty"`
	FrameID string `json:"frameId,omitempty"`
	Image   []byte `json:"-"`
}

// arguments is the union of every tool's arguments. tool.keys says which ones a tool takes.
type arguments struct {
	App               appRef     `json:"app_ref"`
	Target            *target    `json:"target"`
	From              *target    `json:"from_target"`
	To                *target    `json:"to"`
	ReturnState       string     `json:"return_state"`
	Strategy          string     `json:"strategy"`
	IncludeScreenshot bool       `json:"include_screenshot"`
	DisableDiffing    bool       `json:"disable_diffing"`
	TreeShown         *bool      `json:"tree_shown_to_model"`
	AcrossCells       bool       `json:"diff_across_cells"`
	Bound             bool       `json:"bound"`
	Button            string     `json:"mouse_button"`
	ClickCount        *int       `json:"click_count"`
	Repeat            *int       `json:"repeat"`
	Modifiers         keys       `json:"modifiers"`
	Direction         string     `json:"scroll_direction"`
	Amount            float64    `json:"scroll_amount"`
	HoldSeconds       float64    `json:"hold_seconds"`
	Text              string     `json:"text"`
	Value             string     `json:"value"`
	Format            string     `json:"format"`
	Action            string     `json:"action"`
	Range             *[2]int    `json:"text_range"`
	Match             *match     `json:"match"`
	SelectionType     string     `json:"selection_type"`
	Capabilities      []string   `json:"capabilities"`
	Reason            string     `json:"reason"`
	Cells             string     `json:"cells"`
	Rows              [][]string `json:"rows"`
	Formulas          bool       `json:"formulas"`
	// Secret, if set, names what to type in place of Text or Value.
	Secret string `json:"secret"`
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

// A call is one call of a tool. It has exclusive use of the screen.
type call struct {
	*Cell
	*arguments
	screen *desktop.Screen
	// approved is the control that a person has just said yes to.
	approved controlKey
	// sheetRow is the sheet that this call has found, if it has looked for one.
	sheetRow *row
}

// A tool is one computer-use tool. keys lists its arguments, with ? after the optional ones.
type tool struct {
	keys       string
	sendsInput bool
	run        func(*call) (Reply, error)
}

// actionKeys are the arguments that every action takes.
const actionKeys = " app_ref? return_state?"

var tools = map[string]tool{
	"list_apps":    {"", false, listApps},
	"list_windows": {"app_ref", false, listWindows},
	"get_app_state": {
		"app_ref include_screenshot? disable_diffing? tree_shown_to_model? diff_across_cells? bound?",
		false,
		getAppState,
	},
	"left_click": {
		"target mouse_button? click_count? modifiers? strategy?" + actionKeys,
		true,
		actionTool(click),
	},
	"left_click_drag": {"from_target to modifiers?" + actionKeys, true, actionTool(drag)},
	"scroll": {
		"target scroll_direction scroll_amount strategy?" + actionKeys,
		true,
		actionTool(scroll),
	},
	"type":      {"text secret? target? strategy?" + actionKeys, true, actionTool(typeText)},
	"set_value": {"target value secret? strategy?" + actionKeys, true, actionTool(setValue)},
	"select_text": {
		"target text_range? match? selection_type?" + actionKeys,
		true,
		actionTool(selectText),
	},
	"key": {
		"text repeat? hold_seconds? strategy?" + actionKeys,
		true,
		actionTool(pressKey),
	},
	"paste":          {"text format?" + actionKeys, true, actionTool(paste)},
	"perform_action": {"target action" + actionKeys, true, actionTool(performAction)},
	"request_access": {"capabilities?", false, requestAccess},

	"stop_computer_control": {"reason?", false, nil},

	"bind":           {"app_ref", false, bind},
	"get_screenshot": {"app_ref", false, getScreenshot},
	"get_screen":     {"", false, getScreen},
	"get_clipboard":  {"", false, getClipboard},
	"hover":          {"target" + actionKeys, true, actionTool(hover)},
	"activate":       {actionKeys, true, actionTool(activate)},
	"read_text":      {"app_ref target", false, readText},
	"read_cells":     {"app_ref cells? formulas?", false, readCells},
	"set_cells":      {"cells rows" + actionKeys, true, actionTool(setCells)},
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
	for value, choices := range map[*string]string{
		&a.Strategy:      "auto a11y event",
		&a.ReturnState:   "none compact full",
		&a.Format:        "text md html",
		&a.SelectionType: "text cursor_before cursor_after",
	} {
		if *value != "" && !slices.Contains(strings.Fields(choices), *value) {
			return nil, invalid(
				"%.40q is not one of %s", *value, strings.ReplaceAll(choices, " ", ", "),
			)
		}
	}
	return a, nil
}

// Call runs a tool.
func (c *Cell) Call(ctx context.Context, name string, raw json.RawMessage) (reply Reply, err error) {
	t, known := tools[name]
	if !known {
		return reply, invalid("there is no tool %.40q", name)
	}
	args, err := decode(name, raw, t.keys)
	if err != nil {
		return reply, err
	}
	if err := c.secrets.CheckNoPlaceholder(
		args.Text + args.Value + strings.Join(slices.Concat(args.Rows...), " "),
	); err != nil {
		return reply, err
	}
	for approved := (controlKey{}); ; {
		reply, err = c.run(ctx, t, args, approved)
		if limit, isLimit := errors.AsType[desktop.LimitError](err); isLimit {
			return reply, api.Errorf(api.LimitExceeded, "%v", limit)
		}
		held, isHeld := errors.AsType[*heldControl](err)
		if !isHeld {
			return reply, err
		}
		// The screen is free during the wait, so the tool then runs again from its start.
		if _, err := c.approvals.Require(
			ctx,
			approval.ControlQuestion(held.rule, held.key.name, held.key),
		); err != nil {
			return Reply{}, err
		}
		approved = held.key
	}
}

func (c *Cell) run(ctx context.Context, t tool, args *arguments, approved controlKey) (reply Reply, err error) {
	m := c.memory
	m.mu.Lock()
	defer m.mu.Unlock()
	c.used = true
	if t.run == nil {
		c.stopped = true
		c.handle.End()
		return Reply{Value: map[string]bool{"stopped": true}}, nil
	}
	if c.stopped {
		return reply, api.Errorf(
			api.ControlStopped, "this cell has stopped computer control, so nothing was sent",
		)
	}
	err = c.handle.UseScreen(ctx, t.sendsInput, func(screen *desktop.Screen) (err error) {
		if m.epoch != screen.Epoch {
			m.epoch, m.screenFrame = screen.Epoch, desktop.Frame{}
			for _, a := range m.apps {
				a.reset()
			}
		}
		reply, err = t.run(&call{Cell: c, arguments: args, screen: screen, approved: approved})
		return err
	})
	return reply, err
}

// AddMeta adds ZCode's computer-use keys to a result's _meta, if the cell has used the desktop.
func (c *Cell) AddMeta(others map[string]any) map[string]any {
	c.memory.mu.Lock()
	defer c.memory.mu.Unlock()
	if !c.used {
		return others
	}
	meta := map[string]any{"zcode/nodeReplComputerUse": true}
	maps.Copy(meta, others)
	if w := c.lastWindow; w != nil {
		meta["zcode/nodeReplCuaApp"] = map[string]string{
			"appKey":      cmp.Or(w.BundleID, w.Name),
			"displayName": w.Name,
		}
	}
	return meta
}

func requestAccess(c *call) (Reply, error) {
	access := map[string]any{"ready": true, "accessibility": "granted", "screenRecording": "granted"}
	if why := c.screen.NoTree(); why != "" {
		access["accessibility"], access["message"] = "denied", why
	}
	return Reply{Value: access}, nil
}

func getClipboard(c *call) (Reply, error) {
	text, err := desktop.Ask(c.screen, link.Clipboard, link.None{})
	return Reply{Value: text}, err
}
