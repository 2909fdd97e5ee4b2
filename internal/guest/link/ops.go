package link

import "wheelhouse/internal/api"

// An Op is a kind of call, with the types of its parameters and its reply.
type Op[P, R any] string

// None is no parameters, or no reply.
type None struct{}

// The ops. "Data" is the bytes that travel beside the JSON.
const (
	Ping Op[None, None] = "ping"
	// Start comes first, and answers once the display is up or has failed.
	Start Op[Setup, Info] = "start"

	// Run gives standard output and then standard error as its data. Cancelling it kills all that the command started.
	Run Op[Command, Exit] = "run"
	// Kill ends all that a holder's commands have left running.
	Kill Op[string, None] = "kill"
	// Freeze stops, or lets go on, the commands that are being waited for, but for their windows.
	Freeze Op[bool, None] = "freeze"

	// ReadOpen makes a private copy of a file, whose parts ReadChunk gives as data.
	ReadOpen  Op[Transfer, Transfer] = "read.open"
	ReadChunk Op[Chunk, None]        = "read.chunk"
	// WriteOpen starts a file that has no name until WriteFinish has checked its size and digest.
	WriteOpen   Op[Transfer, None]   = "write.open"
	WriteChunk  Op[Chunk, None]      = "write.chunk"
	WriteFinish Op[string, Transfer] = "write.finish"
	Abort       Op[string, None]     = "abort"
	Capture     Op[Shot, Picture]    = "capture"
	Input       Op[Gesture, None]    = "input"
	Paste       Op[Clip, None]       = "paste"
	Clipboard   Op[None, string]     = "clipboard"
	// LendClipboard, with true, remembers the clipboard's text. With false it puts that back, so
	// that what a person copied or selected in between is gone.
	LendClipboard Op[bool, None]        = "clipboard.lend"
	Windows       Op[None, []Window]    = "windows"
	Activate      Op[uint32, None]      = "activate"
	Launch        Op[Program, Window]   = "launch"
	ReadTree      Op[Window, Tree]      = "tree"
	Touch         Op[Touching, Element] = "touch"
	// Accept waits for a connection to the guest's proxy port, and gives its number. Receive gives no data at its end.
	Accept  Op[None, int] = "net.accept"
	Receive Op[int, None] = "net.receive"
	Send    Op[int, None] = "net.send"
	HangUp  Op[int, None] = "net.close"
)

// guestCodes are those that a guest's errors may have.
var guestCodes = map[api.Code]bool{
	api.InvalidArgument:    true,
	api.GuestVersion:       true,
	api.NoDisplay:          true,
	api.ComputerForbidden:  true,
	api.TransferLimit:      true,
	api.TransferInvalid:    true,
	api.PointInvalid:       true,
	api.AppNotFound:        true,
	api.LaunchFailed:       true,
	api.ElementUnavailable: true,
	api.ForegroundRequired: true,
	api.AppTimeout:         true,
	api.ActionUnavailable:  true,
	api.NotSettable:        true,
	api.NotSelectable:      true,
	"ENOENT":               true,
	"EEXIST":               true,
	"EACCES":               true,
}

// Limits that both ends keep to.
const (
	ChunkBytes     = 512 << 10
	MaxOutputBytes = 8 << 20
	MaxElements    = 5000
	// ProxyAddress is where programs in the guest find the way out, if there is one.
	ProxyAddress = "127.0.0.1:3128"
)

// Setup says how a guest is to run.
type Setup struct {
	// Proxy has it listen at ProxyAddress, and tell its commands so.
	Proxy bool `json:"proxy"`
	// Proxied only tells them, for a guest beside one that listens.
	Proxied bool `json:"proxied,omitempty"`
	// Directory, if set, is where its commands and relative paths start.
	Directory string `json:"directory,omitempty"`
	// Headless has it start no display.
	Headless bool `json:"headless"`
	// Sandboxed lets a command be root in a namespace of its own.
	Sandboxed bool `json:"sandboxed"`
}

// Info describes a guest.
type Info struct {
	Workspace string `json:"workspace"`
	// NoScreen and NoTree say why it lacks a display, or an accessibility bus.
	NoScreen string `json:"noScreen"`
	NoTree   string `json:"noTree"`
}

// A Command is a line for bash. Its input is the call's data.
type Command struct {
	Holder    string `json:"holder"`
	Text      string `json:"text"`
	TimeoutMs int64  `json:"timeoutMs"`
	Root      bool   `json:"root"`
}

// An Exit is how a command ended.
type Exit struct {
	Code        int  `json:"code"`
	StdoutBytes int  `json:"stdoutBytes"`
	Truncated   bool `json:"truncated"`
}

// A Transfer is a file on its way.
type Transfer struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	// Size is the file's, or for ReadOpen the most that it may be.
	Size      int64  `json:"size"`
	SHA256    string `json:"sha256"`
	Overwrite bool   `json:"overwrite"`
}

// A Chunk is a place in a Transfer.
type Chunk struct {
	ID     string `json:"id"`
	Offset int64  `json:"offset"`
}

// A Rect is in pixels of the screen.
type Rect struct {
	X      int `json:"x"`
	Y      int `json:"y"`
	Width  int `json:"width"`
	Height int `json:"height"`
}

// A Shot asks for a picture, as a PNG unless it is for a viewer.
type Shot struct {
	// Area is empty for the whole screen.
	Area Rect `json:"area"`
	JPEG bool `json:"jpeg"`
	// Settle waits a moment for the picture to stop changing.
	Settle bool `json:"settle"`
	// Unlike, if set, waits up to a second for a picture with another Hash, and gives no data if none comes.
	Unlike uint32 `json:"unlike"`
}

// A Picture describes the data of a Capture.
type Picture struct {
	// Area is the part of what was asked for that is on the screen.
	Area  Rect   `json:"area"`
	Hash  uint32 `json:"hash"`
	Blank bool   `json:"blank"`
}

// A Gesture is input. If any step is wrong, none is sent; if it is cut short, all is released.
type Gesture struct {
	Steps []Step `json:"steps"`
	// For, if set, is a window whose application must be in front, and under the pointer at its first move.
	For uint32 `json:"for"`
}

// A Step is one of: move to X and Y; down or up, of a Button from 1 to 7; keydown or keyup,
// of the key that Text names; text; wait, for Ms; release, of all that is held.
type Step struct {
	Kind   string `json:"kind"`
	X      int    `json:"x,omitempty"`
	Y      int    `json:"y,omitempty"`
	Button int    `json:"button,omitempty"`
	Text   string `json:"text,omitempty"`
	Ms     int    `json:"ms,omitempty"`
}

// A Clip is what to paste into a window.
type Clip struct {
	For  uint32 `json:"for"`
	Text string `json:"text"`
	HTML bool   `json:"html"`
}

// A Window is one of an application's. Windows lists them from the top down.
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

// A Tree is what a window shows, each element before those inside it.
type Tree struct {
	Elements []Element `json:"elements"`
	// Absent is set for an application that offers no tree; Cut, if there was more than MaxElements.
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
	// Part is the first and last child that were read, from 1, and how many there are, if some were not.
	Part *[3]int `json:"part,omitempty"`
	// Bounds comes only from Touch.
	Bounds Rect `json:"bounds,omitzero"`
}

// Touching is something to do to an element through the tree.
type Touching struct {
	ID     string `json:"id"`
	Window Window `json:"window"`
	// Do is describe, which gives all of its text; focus; action, named by Text; set or insert, of Text; or select, from Start to End.
	Do    string `json:"do"`
	Text  string `json:"text"`
	Start int    `json:"start"`
	End   int    `json:"end"`
}

// WindowManagers are those that a guest can start, best first.
var WindowManagers = []string{"openbox", "fluxbox", "xfwm4", "icewm", "jwm"}
