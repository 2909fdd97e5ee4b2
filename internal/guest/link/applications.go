package link

// This file has the ops on windows and their accessibility trees.
const (
	Windows  Op[None, []Window]    = "windows"
	Activate Op[uint32, None]      = "activate"
	Launch   Op[Program, Window]   = "launch"
	ReadTree Op[Window, Tree]      = "tree"
	Touch    Op[Touching, Element] = "touch"
)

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
}

// A Program is an application to start, by any of its names.
type Program struct {
	Holder string `json:"holder"`
	Name   string `json:"name"`
}

// A Tree is a window's accessibility tree, in preorder.
type Tree struct {
	Elements []Element `json:"elements"`
	// Absent is set if the application offers no tree. Cut is set if some elements were not read.
	Absent bool `json:"absent"`
	Cut    bool `json:"cut"`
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
	// Bounds comes only from Touch.
	Bounds Rect `json:"bounds,omitzero"`
}

// Touching is an operation on an element, through the accessibility API.
type Touching struct {
	ID     string `json:"id"`
	Window Window `json:"window"`
	// Do is "describe", which returns the element's whole text; "focus"; "action", which Text
	// names; "set" or "insert", with Text; or "select", from Start to End.
	Do    string `json:"do"`
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}
