package browser

// This file fills and reads editors. An editor may change text on its way in, as by indenting it,
// and may keep in the DOM only what is on screen. So a fill tries one way of entering text after
// another, until reading the editor back gives the text exactly. No way presses Enter, which might
// send a message or run code. injected/editors.ts says what counts as an editor.

import (
	"context"
	"fmt"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/selector"
)

// An editor has this long, and on a busy machine this many readings, to show text that it was given.
const (
	editorDelay    = 500 * time.Millisecond
	minEditorReads = 5
)

// editorState mirrors EditorState in injected/editing.ts.
type editorState struct {
	Number          int    `json:"number"`
	Text            string `json:"text"`
	Partial         bool   `json:"partial"`
	UsesKeys        bool   `json:"usesKeys"`
	NeedsCopy       bool   `json:"needsCopy"`
	IsCode          bool   `json:"isCode"`
	IsOneBlock      bool   `json:"isOneBlock"`
	CollapsesSpaces bool   `json:"collapsesSpaces"`
	// Copied is set if Text came from the editor itself, and not from the DOM.
	Copied bool `json:"-"`
}

// An entryMethod is a way to replace an editor's selection with text.
type entryMethod int

const (
	byInsertion entryMethod = iota
	byPaste
	byPasteOfHTML
	byLineBreaks
)

// entryMethods returns the ways to try, the likeliest first. A code editor indents and closes
// brackets in what is typed, and a rich-text editor reads Markdown in what is pasted.
func (e *editorState) entryMethods(value string) []entryMethod {
	switch {
	case value == "":
		return []entryMethod{byInsertion}
	case e.IsOneBlock && strings.Contains(value, "\n"): // a paste would add blocks beside it
		return []entryMethod{byLineBreaks, byInsertion}
	case e.IsOneBlock:
		return []entryMethod{byInsertion}
	case e.IsCode:
		return []entryMethod{byPaste, byInsertion}
	case strings.Contains(value, "\n"):
		return []entryMethod{byPasteOfHTML, byInsertion, byLineBreaks}
	}
	return []entryMethod{byInsertion, byPasteOfHTML}
}

// asTyped keeps the runs of spaces in a text of several lines, as typing them does. Chromium does
// that for inserted text only at the ends of a line.
func (e *editorState) asTyped(value string) string {
	if !e.CollapsesSpaces || !strings.Contains(value, "\n") {
		return value
	}
	return strings.ReplaceAll(value, "  ", "\u00a0 ")
}

func (g *gesture) pressChord(text string) {
	keys, _ := chord(text) // callers name only keys that exist
	g.press(keys, 0)
}

// replaceSelection types value over the selection.
func (g *gesture) replaceSelection(value string) {
	if value == "" {
		g.pressChord("Delete")
	} else {
		g.insert(value)
	}
}

// fillEditor fills the editor at an aim, which aimFill has just focused and, if it could, selected.
func (s *spot) fillEditor(ctx context.Context, a *aim, value string) error {
	value = strings.ReplaceAll(value, "\r\n", "\n")
	target, editor := a.Target, a.Editor
	var held *editorState
	for i, method := range editor.entryMethods(value) {
		var err error
		if i > 0 {
			a, err = s.at(editor.Number).arm(ctx, "aimFill", map[string]any{"value": value})
		}
		if err != nil && held != nil {
			break // the last try changed the editor, so its result is the one to report
		}
		if err != nil {
			return err
		}
		entered, err := s.enterText(ctx, a, method, value)
		if err != nil {
			return err
		}
		held, err = s.awaitText(ctx, editor.Number, value, entered)
		switch {
		case err != nil && s.tab.endedByItsEffect(err) || err == nil && held == nil:
			s.tab.context.notify("After fill, %s could not be read back, so its text is unchecked.", s.withRefs(target))
			return nil
		case err != nil:
			return uncertain(err)
		case held.Partial && held.holds(value):
			s.tab.context.notify("After fill, only the lines on screen of %s could be checked.", s.withRefs(target))
			return nil
		case held.holds(value):
			return nil
		}
	}
	return uncertain(
		api.Errorf(
			api.ExecutionError,
			"filled %s, but it does not hold the text: %s. It may be read-only, or change what it is given. "+
				"Look at it; pressSequentially() and press() edit it key by key",
			s.withRefs(target),
			firstDifference(held.Text, value),
		),
	)
}

// at returns the spot of one element of the same document.
func (s *spot) at(number int) *spot {
	return &spot{realm: s.realm, steps: []selector.Step{{Kind: selector.Node, Index: number}}}
}

// enterText replaces all of an editor's text in one way. It reports false if the editor takes no paste.
func (s *spot) enterText(ctx context.Context, a *aim, method entryMethod, value string) (entered bool, err error) {
	// A paste is no real input, so the guard may see none. The editor is read back instead.
	a.Guarded = a.Guarded && (a.Editor.UsesKeys || method == byInsertion)
	entered = true
	err = a.deliver(ctx, func(g *gesture) {
		if a.Editor.UsesKeys {
			g.pressChord("ControlOrMeta+a")
		}
		if g.sync() != nil {
			return
		}
		switch method {
		case byInsertion:
			g.replaceSelection(a.Editor.asTyped(value))
		case byLineBreaks:
			g.err = s.run(ctx, "insertWithLineBreaks", map[string]any{"text": value}, &entered)
		default:
			g.err = s.run(
				ctx,
				"pasteIntoEditor",
				map[string]any{"text": value, "html": method == byPasteOfHTML},
				&entered,
			)
		}
	})
	return entered, err
}

// awaitText reads an editor until it holds value or has had its time, or only once if it did not
// take what was entered. It returns nil if the editor has gone.
func (s *spot) awaitText(ctx context.Context, number int, value string, entered bool) (held *editorState, err error) {
	for began, reads := time.Now(), 1; ; reads++ {
		held = nil
		err = s.run(ctx, "editorAfterChange", map[string]any{"number": number}, &held)
		// Copying moves the caret, so it is left out if the DOM already shows the text.
		isProved := held != nil && !held.Partial && held.Text == value
		if err == nil && held != nil && held.NeedsCopy && !isProved {
			err = s.copyAll(ctx, held)
		}
		isOver := !entered || reads >= minEditorReads && time.Since(began) > editorDelay
		if err != nil || held == nil || held.holds(value) || isOver {
			return held, err
		}
		if err := sleep(ctx, 2*recheck); err != nil {
			return nil, err
		}
	}
}

// holds reports whether the editor's text is value or, if it is partial, a part of it.
func (e *editorState) holds(value string) bool {
	text := e.Text
	if e.Copied {
		return text == value
	}
	// The DOM does not tell a no-break space from a plain one that is kept, nor show every empty last line.
	text, value = strings.ReplaceAll(text, "\u00a0", " "), strings.ReplaceAll(value, "\u00a0", " ")
	switch {
	case e.Partial:
		return strings.Contains(value, text)
	case e.UsesKeys: // nor an empty first line
		return strings.Trim(text, "\n") == strings.Trim(value, "\n")
	}
	return text == value || text+"\n" == value
}

// copyAll replaces the state's text with all that its editor holds, if the editor gives that when
// asked to copy. It leaves the caret at the end of the text, and the focus where it was.
func (r *realm) copyAll(ctx context.Context, e *editorState) error {
	var focusedBefore int
	err := r.run(ctx, "focusEditor", map[string]any{"number": e.Number}, &focusedBefore)
	if err != nil || focusedBefore == 0 {
		return err
	}
	g := &gesture{ctx: ctx, tab: r.tab}
	g.pressChord("ControlOrMeta+a")
	if err := g.sync(); err != nil {
		return err
	}
	var copied *string
	if err := r.run(ctx, "copyFromEditor", nil, &copied); err != nil {
		return err
	}
	g.pressChord("ArrowRight")
	if err := g.sync(); err != nil {
		return err
	}
	if copied != nil && *copied == "\n" { // with nothing selected, a code editor copies its current line
		e.Text, e.Partial = "", false
	} else if copied != nil {
		e.Text, e.Partial, e.Copied = *copied, false, true
	}
	return r.run(ctx, "restoreFocus", map[string]any{"number": focusedBefore}, nil)
}

// firstDifference describes where held first differs from wanted.
func firstDifference(held, wanted string) string {
	if held == "" {
		return "it is empty"
	}
	heldLines, wantedLines := strings.Split(held, "\n"), strings.Split(wanted, "\n")
	for i, line := range heldLines {
		if i >= len(wantedLines) {
			return fmt.Sprintf("it has a line %d, %s", i+1, quote(clip(line, 100)))
		}
		if line != wantedLines[i] {
			return fmt.Sprintf(
				"its line %d is %s, not %s",
				i+1,
				quote(clip(line, 100)),
				quote(clip(wantedLines[i], 100)),
			)
		}
	}
	return fmt.Sprintf("it ends after line %d of %d", len(heldLines), len(wantedLines))
}

// InputValue returns the text of the query's field, select or editor.
func (t *Tab) InputValue(ctx context.Context, q Query) (value string, err error) {
	err = t.retry(ctx, q, "read", func(ctx context.Context, s *spot, _ int) error {
		var held struct {
			Text   string       `json:"text"`
			Editor *editorState `json:"editor"`
		}
		if err := s.do(ctx, "inputValue", nil, &held); err != nil || held.Editor == nil {
			value = held.Text
			return err
		}
		editor := held.Editor
		if editor.NeedsCopy {
			if err := t.exclusively(ctx, func() error { return s.copyAll(ctx, editor) }); err != nil {
				return err
			}
		}
		if editor.Partial {
			t.context.notify(
				"inputValue() of %s gave only the lines on screen. Scroll the editor for the rest.",
				clip(q.Label, 300),
			)
		}
		value = editor.Text
		return nil
	})
	return value, err
}
