package browser

import (
	"encoding/json"
	"runtime"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// A browser has one clipboard for all its tabs, and a visible browser shares it with the whole system.
// Nothing may pass between sessions, or between a person and an agent. So the keys for copy, cut and
// paste never reach that clipboard. They use the ones in this file, through injected/clipboard.ts.

// maxClipboardBytes bounds the JSON of one copy. A larger copy empties the clipboard.
const maxClipboardBytes = 8 << 20

// A clipboardCommand is an editing command that uses a clipboard.
type clipboardCommand string

const (
	copyCommand      clipboardCommand = "copy"
	cutCommand       clipboardCommand = "cut"
	pasteCommand     clipboardCommand = "paste"
	pasteTextCommand clipboardCommand = "pasteText"
)

// Values implements injected.Enum.
func (clipboardCommand) Values() []string {
	return []string{string(copyCommand), string(cutCommand), string(pasteCommand), string(pasteTextCommand)}
}

// clipboardItems maps each MIME type to its text or, for an image, to base64.
type clipboardItems map[string]string

// clipboards are the two of one session. A recording uses the agent's.
type clipboards struct {
	// mu guards the fields below.
	mu            sync.Mutex
	agent, person clipboardItems
	// personsCopies counts what people have copied in pages.
	personsCopies int
}

func (c *clipboards) read(actor api.Actor) clipboardItems {
	c.mu.Lock()
	defer c.mu.Unlock()
	if actor == api.ByPerson {
		return c.person
	}
	return c.agent
}

func (c *clipboards) write(actor api.Actor, items clipboardItems) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if actor == api.ByPerson {
		c.person = items
	} else {
		c.agent = items
	}
}

func (c *clipboards) countCopy(actor api.Actor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if actor == api.ByPerson {
		c.personsCopies++
	}
}

// PersonsCopies counts the times that a person has copied something in a page.
func (s *Set) PersonsCopies() int {
	s.clipboards.mu.Lock()
	defer s.clipboards.mu.Unlock()
	return s.clipboards.personsCopies
}

// PersonsClipboard returns the text of each MIME type or, for an image, its base64.
func (s *Set) PersonsClipboard() map[string]string { return s.clipboards.read(api.ByPerson) }

// SetPersonsClipboard takes what PersonsClipboard returns.
func (s *Set) SetPersonsClipboard(items map[string]string) { s.clipboards.write(api.ByPerson, items) }

type shortcut struct {
	modifiers driver.Modifiers
	// keyCode is the Windows virtual key code, by which a browser looks up its own shortcuts.
	keyCode int64
}

const (
	insertKeyCode = 45
	deleteKeyCode = 46
)

// clipboardShortcuts has every shortcut for which the browser would use the real clipboard.
var clipboardShortcuts = func() map[shortcut]clipboardCommand {
	shortcuts := map[shortcut]clipboardCommand{
		{driver.Control, 'C'}:                copyCommand,
		{driver.Control, insertKeyCode}:      copyCommand,
		{driver.Control, 'X'}:                cutCommand,
		{driver.Shift, deleteKeyCode}:        cutCommand,
		{driver.Control, 'V'}:                pasteCommand,
		{driver.Shift, insertKeyCode}:        pasteCommand,
		{driver.Control | driver.Shift, 'V'}: pasteTextCommand,
	}
	if runtime.GOOS == "darwin" {
		shortcuts[shortcut{driver.Meta, 'C'}] = copyCommand
		shortcuts[shortcut{driver.Meta, 'X'}] = cutCommand
		shortcuts[shortcut{driver.Meta, 'V'}] = pasteCommand
	}
	return shortcuts
}()

type useClipboardParams struct {
	Command clipboardCommand `json:"command"`
	// Items are what to paste.
	Items     clipboardItems `json:"items,omitzero"`
	MaxLength int            `json:"maxLength"`
}

var (
	// opFocusedFrame returns the number of the iframe element that has the focus, or zero.
	opFocusedFrame = injected.NewOp[injected.None, int]("focusedFrame")
	// opUseClipboard returns the JSON of what it copied, or "".
	opUseClipboard = injected.NewOp[useClipboardParams, string]("useClipboard")
)

// useClipboard runs an editing command in the frame that has the focus, after its key has gone down.
func (t *Tab) useClipboard(call Call, command clipboardCommand) error {
	ec, err := t.focusedContext(call)
	if ec == nil {
		return err
	}
	params := useClipboardParams{Command: command, MaxLength: maxClipboardBytes}
	if command == pasteCommand || command == pasteTextCommand {
		params.Items = t.context.set.clipboards.read(call.Actor)
	}
	copied, err := run(call, ec, opUseClipboard, params)
	if copied != "" {
		t.context.update(func() { t.storeCopyLocked(call.Actor, copied) })
	}
	return err
}

// focusedContext returns the document that has the focus, or nil if that cannot be entered.
func (t *Tab) focusedContext(call Call) (*executionContext, error) {
	f := t.main
	for depth := 0; f != nil && depth <= maxFrameDepth; depth++ {
		ec, err := t.isolatedContext(call, f)
		if err != nil {
			return nil, err
		}
		iframe, err := run(call, ec, opFocusedFrame, injected.None{})
		if err != nil {
			return nil, err
		}
		if iframe == 0 {
			return ec, nil
		}
		f, err = ec.frameInside(call, iframe)
		if err != nil {
			return nil, err
		}
	}
	return nil, nil
}

// onPageCopiedLocked takes what a page's own script has copied, as from a Copy button. It goes to
// whoever acted last, and only if their input can have caused it.
func (t *Tab) onPageCopiedLocked(copied string) {
	if t.lastAction.After(t.context.controlChanged) && time.Since(t.lastAction) < userGestureTime {
		t.storeCopyLocked(t.lastActor, copied)
	}
}

func (t *Tab) storeCopyLocked(actor api.Actor, copied string) {
	clipboards := &t.context.set.clipboards
	var items clipboardItems
	if len(copied) <= maxClipboardBytes && json.Unmarshal([]byte(copied), &items) == nil {
		clipboards.write(actor, items)
		clipboards.countCopy(actor)
		return
	}
	clipboards.write(actor, nil)
	if actor != api.ByPerson {
		tooLarge := noticef("A copy in tab %s was over the clipboard's limit of %d MiB, so the clipboard is empty.",
			t.ID, maxClipboardBytes>>20)
		t.context.addNoticeLocked(tooLarge.while(func() bool { return clipboards.read(actor) == nil }))
	}
}
