package link

import "wheelhouse/internal/api"

// This file has the ops on windows and their accessibility trees.
const (
	Windows  Op[None, []Window]    = "windows"
	Activate Op[uint32, None]      = "activate"
	Launch   Op[Program, Window]   = "launch"
	ReadTree Op[TreeRequest, Tree] = "tree"
	Touch    Op[Touching, Element] = "touch"
	// AwaitIdle waits until a window's application uses next to no processor time, and reports
	// whether it has come to that.
	AwaitIdle Op[IdleRequest, bool] = "idle"
)

// MaxTextChars bounds the text of one element.
const MaxTextChars = 1_000_000

// NotReadBack returns the error of a change that was sent, and is not what was then read back.
func NotReadBack(code api.Code, format string, args ...any) error {
	err := api.Errorf(code, format+". Look with getAXState() before you go on", args...)
	err.Uncertain = true
	return err
}

// A Window is an application's top-level window. The Windows op lists them from the top down.
type Window struct {
	ID     uint32 `json:"id"`
	Title  string `json:"title"`
	Bounds Rect   `json:"bounds"`
	PID    int    `json:"pid"`
	// Name and BundleID are its application's; Aliases are other names for that, in lower case.
	Name     string   `json:"name"`
	BundleID string   `json:"bundleId"`
	Aliases  []string `json:"aliases"`
	Active   bool     `json:"active"`
	Onscreen bool     `json:"onscreen"`
	Dialog   bool     `json:"dialog"`
	// Entry is the ID of the desktop entry that names the window's class, if one does.
	Entry string `json:"entry,omitempty"`
	// Parent is the window that a dialog belongs to, or 0.
	Parent uint32 `json:"parent,omitempty"`
}

// A Program is an application to start, by any of its names.
type Program struct {
	Holder string `json:"holder"`
	Name   string `json:"name"`
}

// An IdleRequest asks for an application to be idle for QuietMs, within LimitMs.
type IdleRequest struct {
	PID     int   `json:"pid"`
	QuietMs int64 `json:"quietMs"`
	LimitMs int64 `json:"limitMs"`
}

// A TreeRequest names the window to read.
type TreeRequest struct {
	Window
	// WholeFormulas asks for the formulas that can be read only by moving a sheet's cursor and back.
	WholeFormulas bool `json:"wholeFormulas,omitempty"`
}

// A Tree is a window's accessibility tree, in preorder.
type Tree struct {
	Elements []Element `json:"elements"`
	// Absent is set if the application offers no tree. Cut is set if some elements were not read.
	Absent bool `json:"absent"`
	Cut    bool `json:"cut"`
	// CutBy is the limit that was reached, such as "5000 elements".
	CutBy string `json:"cutBy,omitempty"`
	// MissedCells is set if some of a sheet's cells could not be read.
	MissedCells bool `json:"missedCells,omitempty"`
	// BusWasLost is set with Absent if the accessibility bus has been started again.
	BusWasLost bool `json:"busWasLost,omitempty"`
}

// An Element is a node of the accessibility tree.
type Element struct {
	ID      string   `json:"id"`
	Depth   int      `json:"depth,omitempty"`
	Role    string   `json:"role"`
	Name    string   `json:"name,omitempty"`
	Value   *string  `json:"value,omitempty"`
	Flags   []string `json:"flags,omitempty"`
	Actions []string `json:"actions,omitempty"`
	// Part is set if only some children were read: the first and the last (from 1), and the total.
	Part *[3]int `json:"part,omitempty"`
	// Column is the heading of the column of a cell that has no name.
	Column string `json:"column,omitempty"`
	// NeedsPointer is set if a click is better than the element's action.
	NeedsPointer bool `json:"needsPointer,omitempty"`
	// Length is that of the whole text, if Value is only a part of it.
	Length  int    `json:"length,omitempty"`
	Sheet   *Sheet `json:"sheet,omitempty"`
	Formula string `json:"formula,omitempty"`
	// Bounds comes only from Touch.
	Bounds Rect `json:"bounds,omitzero"`
}

// Touching is an operation on an element, through the accessibility API.
type Touching struct {
	ID     string `json:"id"`
	Window Window `json:"window"`
	// Do is one of:
	//
	//   - "describe", which returns the element's own text uncut
	//   - "read", which returns all the text in it and below it
	//   - "verify", which fails unless it comes to hold Text
	//   - "focus"
	//   - "action", which Text names
	//   - "set" or "insert", with Text
	//   - "select", from character Start up to End
	Do    string `json:"do"`
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}
