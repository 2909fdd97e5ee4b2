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

	// Run runs a command. The reply's data is its standard output followed by its standard error.
	// Cancelling the call kills every process that the command started.
	Run Op[Command, Exit] = "run"
	// Kill kills everything that one lease's commands have left running.
	Kill Op[string, None] = "kill"
	// KillWindowless kills all that commands have started, except for applications that have a window.
	KillWindowless Op[None, None] = "kill.windowless"
	// Freeze stops (true) or resumes (false) all that commands have started, except for applications
	// that have a window.
	Freeze Op[bool, None] = "freeze"

	// ReadOpen makes a private copy of a file. ReadChunk returns a part of that copy as data.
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
	LendClipboard Op[bool, None] = "clipboard.lend"
	// Accept waits for a connection to the guest's proxy port, and returns its number. Receive
	// returns no data at the end of the stream.
	Accept  Op[None, int] = "net.accept"
	Receive Op[int, None] = "net.receive"
	Send    Op[int, None] = "net.send"
	HangUp  Op[int, None] = "net.close"
)

// guestCodes are the error codes that a guest may use.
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
	api.LimitExceeded:      true,
	"ENOENT":               true,
	"EEXIST":               true,
	"EACCES":               true,
}

// Limits that both ends enforce.
const (
	ChunkBytes     = 512 << 10
	MaxOutputBytes = 8 << 20
	MaxElements    = 5000
	// ProxyAddress is where programs in the guest reach the runner's proxy, if there is one.
	ProxyAddress = "127.0.0.1:3128"
)

// Setup says how a guest is to run.
type Setup struct {
	// Proxy makes the guest listen at ProxyAddress, and set the proxy variables for its commands.
	Proxy bool `json:"proxy"`
	// Proxied only sets the variables. It is for a second guest, beside one that listens.
	Proxied bool `json:"proxied,omitempty"`
	// Directory, if set, is where its commands and relative paths start.
	Directory string `json:"directory,omitempty"`
	// Headless makes the guest use no display.
	Headless bool `json:"headless"`
	// Sandboxed lets a command be root in a namespace of its own.
	Sandboxed bool `json:"sandboxed"`
	// Limited says that the desktop may have a limit on its processes and threads.
	Limited bool `json:"limited,omitempty"`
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

// A Transfer describes a file that is being copied.
type Transfer struct {
	ID   string `json:"id"`
	Path string `json:"path"`
	// Size is the file's size. In a ReadOpen request it is the limit.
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

// A Shot requests a screenshot. It is a PNG unless JPEG is set, as it is for the live view.
type Shot struct {
	// Area is empty for the whole screen.
	Area Rect `json:"area"`
	JPEG bool `json:"jpeg"`
	// Settle waits a moment for the picture to stop changing.
	Settle bool `json:"settle"`
	// Unlike, if set, is the Hash of the previous screenshot. The guest waits up to a second for a
	// different one, and returns no data if there is none.
	Unlike uint32 `json:"unlike"`
}

// A Picture describes the data of a Capture.
type Picture struct {
	// Area is the part of what was asked for that is on the screen.
	Area  Rect   `json:"area"`
	Hash  uint32 `json:"hash"`
	Blank bool   `json:"blank"`
}

// A Gesture is a sequence of input. If any step is invalid, none is sent. If the gesture is
// interrupted, every key and button is released.
type Gesture struct {
	Steps []Step `json:"steps"`
	// For, if set, is a window whose application must be in front, and must be under the pointer at
	// the first move.
	For uint32 `json:"for"`
}

// A Step is one input event. Kind is one of:
//
//   - "move", to X and Y
//   - "down" or "up", of a Button from 1 to 7
//   - "keydown" or "keyup", of the key that Text names
//   - "text", which types Text
//   - "wait", for Ms milliseconds
//   - "release", of every key and button that is held
type Step struct {
	Kind   string `json:"kind"`
	X      int    `json:"x,omitempty"`
	Y      int    `json:"y,omitempty"`
	Button int    `json:"button,omitempty"`
	Text   string `json:"text,omitempty"`
	Ms     int    `json:"ms,omitempty"`
}

// MaxClipBytes is within what one request to an X server can carry.
const MaxClipBytes = 200_000

// CheckPasteSize refuses a text that is too long to paste.
func CheckPasteSize(text string) error {
	if len(text) > MaxClipBytes {
		return api.Errorf(
			api.LimitExceeded, "nothing was sent: at most %d bytes can be pasted. Enter it in parts", MaxClipBytes,
		)
	}
	return nil
}

// A Clip is what to paste into a window.
type Clip struct {
	For  uint32 `json:"for"`
	Text string `json:"text"`
	HTML bool   `json:"html"`
	// WithShift pastes with Control+Shift+V.
	WithShift bool `json:"withShift,omitzero"`
}

// WindowManagers are the window managers that a guest can start, best first.
var WindowManagers = []string{"openbox", "fluxbox", "xfwm4", "icewm", "jwm"}
