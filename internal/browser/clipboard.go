package browser

// A browser has one clipboard for all its tabs, and a visible one shares it with the whole system.
// So that nothing passes between sessions, or between a person and an agent, the keys for copy,
// cut and paste never reach that clipboard. They use the ones in this file, through injected/clipboard.ts.

import (
	"context"
	"encoding/json"
	"runtime"
	"sync"
	"time"
)

// maxClipboardBytes bounds the JSON of one copy. A larger copy empties the clipboard.
const maxClipboardBytes = 8 << 20

// The editing commands that use a clipboard.
const (
	copyCommand      = "copy"
	cutCommand       = "cut"
	pasteCommand     = "paste"
	pasteTextCommand = "pasteText"
)

// noOpCommand is an editing command that always succeeds and, with no value, changes nothing.
// Chromium runs a key event's own commands in place of the key's usual one, such as paste.
const noOpCommand = "defaultParagraphSeparator"

// clipboardItems maps MIME types to text, or for an image to base64.
type clipboardItems map[string]string

// clipboards are those of one session.
type clipboards struct {
	mu            sync.Mutex
	agent, person clipboardItems
}

func (c *clipboards) read(byPerson bool) clipboardItems {
	c.mu.Lock()
	defer c.mu.Unlock()
	if byPerson {
		return c.person
	}
	return c.agent
}

func (c *clipboards) write(byPerson bool, items clipboardItems) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if byPerson {
		c.person = items
	} else {
		c.agent = items
	}
}

type shortcut struct {
	modifiers int64
	// keyCode is the Windows virtual key code, by which Chromium looks up its own shortcuts.
	keyCode int64
}

const insertKeyCode, deleteKeyCode = 45, 46

// clipboardShortcuts has every shortcut for which Chromium would use the real clipboard.
var clipboardShortcuts = func() map[shortcut]string {
	shortcuts := map[shortcut]string{
		{controlBit, 'C'}:            copyCommand,
		{controlBit, insertKeyCode}:  copyCommand,
		{controlBit, 'X'}:            cutCommand,
		{shiftBit, deleteKeyCode}:    cutCommand,
		{controlBit, 'V'}:            pasteCommand,
		{shiftBit, insertKeyCode}:    pasteCommand,
		{controlBit | shiftBit, 'V'}: pasteTextCommand,
	}
	if runtime.GOOS == "darwin" {
		shortcuts[shortcut{metaBit, 'C'}] = copyCommand
		shortcuts[shortcut{metaBit, 'X'}] = cutCommand
		shortcuts[shortcut{metaBit, 'V'}] = pasteCommand
	}
	return shortcuts
}()

// useClipboard runs an editing command in the frame that has the focus, after its key went down.
func (t *Tab) useClipboard(ctx context.Context, command string) error {
	byPerson, boards := isByHand(ctx), &t.context.set.clipboards
	args := map[string]any{"command": command, "maxLength": maxClipboardBytes}
	for f, depth := t.main, 0; f != nil && depth <= maxFrameDepth; depth++ {
		world, err := t.world(ctx, f)
		if err != nil {
			return err
		}
		var focusedFrame int
		if err := world.run(ctx, "focusedFrame", nil, &focusedFrame); err != nil {
			return err
		}
		if focusedFrame != 0 {
			f, err = world.childAt(ctx, focusedFrame)
			if err != nil {
				return err
			}
			continue
		}
		if command == pasteCommand || command == pasteTextCommand {
			args["items"] = boards.read(byPerson)
		}
		var copied string
		if err := world.run(ctx, "useClipboard", args, &copied); err != nil || copied == "" {
			return err
		}
		t.context.update(func() { t.storeCopyLocked(byPerson, copied) })
		return nil
	}
	return nil
}

// pageCopiedLocked takes what a page's own script has copied, as from a Copy button. It goes to
// whoever has control, and only if their input can have caused it.
func (t *Tab) pageCopiedLocked(copied string) {
	c := t.context
	if t.acted.After(c.controlChanged) && time.Since(t.acted) < gestureTime {
		t.storeCopyLocked(c.paused, copied)
	}
}

func (t *Tab) storeCopyLocked(byPerson bool, copied string) {
	var items clipboardItems
	if len(copied) > maxClipboardBytes || json.Unmarshal([]byte(copied), &items) != nil {
		items = nil
		if !byPerson {
			isEmpty := func() bool { return t.context.set.clipboards.read(false) == nil }
			t.context.addNoticeWhileLocked(
				isEmpty,
				"A copy in tab %s was over the clipboard's limit of %d MiB, so the clipboard is empty.",
				t.ID,
				maxClipboardBytes>>20,
			)
		}
	}
	t.context.set.clipboards.write(byPerson, items)
}
