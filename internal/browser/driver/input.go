package driver

// Modifiers is a set of modifier keys.
type Modifiers int64

// The modifier keys.
const (
	Alt Modifiers = 1 << iota
	Control
	Meta
	Shift
)

// Buttons is a set of mouse buttons, with the bits of the DOM's MouseEvent.buttons.
type Buttons int64

// The mouse buttons.
const (
	LeftButton Buttons = 1 << iota
	RightButton
	MiddleButton
)

// A MouseEventType says what the mouse does.
type MouseEventType int

// The types of MouseEvent.
const (
	MouseMove MouseEventType = iota
	MouseDown
	MouseUp
	// MouseCancel releases a button without making a click.
	MouseCancel
	MouseWheel
)

// A MouseEvent is real mouse input at a point of the viewport.
type MouseEvent struct {
	Type MouseEventType
	At   Point
	// Button is the one that goes down or up, and Held are those that are down afterwards.
	Button, Held Buttons
	ClickCount   int
	Modifiers    Modifiers
	// Delta is how far the wheel scrolls.
	Delta Point
}

// A DragEventType is a step of an HTML drag and drop.
type DragEventType int

// The types of DragEvent.
const (
	DragEnter DragEventType = iota
	DragOver
	DragDrop
	DragCancel
)

// DragData is what is being dragged. Only the driver that made it can read it.
type DragData any

// A DragEvent continues the drag that a DragStarted event began.
type DragEvent struct {
	Type      DragEventType
	At        Point
	Data      DragData
	Modifiers Modifiers
}

// A KeyEvent is a key going down or up. Key, Code, KeyCode and Location are as in the DOM's
// KeyboardEvent.
type KeyEvent struct {
	Down      bool
	Key, Code string
	KeyCode   int64
	Location  int64
	Modifiers Modifiers
	// Text is what the key types, if anything.
	Text string
	// IsRepeat is set if the key was down already.
	IsRepeat bool
	// SkipDefault lets the page see the key, but keeps the browser from running its editing command,
	// such as paste.
	SkipDefault bool
}

// A TouchEvent is a finger that touches a point of the viewport, or leaves it.
type TouchEvent struct {
	Down      bool
	At        Point
	Modifiers Modifiers
}
