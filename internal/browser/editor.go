package browser

import (
	"fmt"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/textutil"
)

// This file fills and reads editors. An editor may change text on its way in, as by indenting it, and
// may keep in the DOM only what is on screen. So a fill tries one way of entering text after another,
// until reading the editor back gives the text exactly. No way presses Enter, which might send a
// message or run code. injected/editors.ts says what counts as an editor.

// An editor has this long, and on a busy machine this many readings, to show text that it was given.
const (
	editorDelay        = 500 * time.Millisecond
	minEditorReads     = 5
	editorReadInterval = 50 * time.Millisecond
)

// An editorState is what the injected script can tell of an editor from the DOM.
type editorState struct {
	Number int    `json:"number"`
	Text   string `json:"text"`
	// Partial is set if Text is only the part on screen.
	Partial bool `json:"partial"`
	// UsesKeys is set if only the editor's own shortcut can select all its text.
	UsesKeys bool `json:"usesKeys"`
	// NeedsCopy is set if only a copy gives the text exactly. Drawn text may have lost tabs and empty
	// lines, and gained line breaks.
	NeedsCopy bool `json:"needsCopy"`
	IsCode    bool `json:"isCode"`
	// IsOneBlock is set for one paragraph or heading, which can hold no other.
	IsOneBlock bool `json:"isOneBlock"`
	// CollapsesSpaces is set if the editor draws a run of plain spaces as one.
	CollapsesSpaces bool `json:"collapsesSpaces"`

	// wasCopied is set if Text came from the editor itself, and not from the DOM.
	wasCopied bool
}

type textParams struct {
	Text string `json:"text"`
}

type pasteParams struct {
	Text string `json:"text"`
	// HTML also offers the text as paragraphs of HTML.
	HTML bool `json:"html"`
}

// An inputValue has the text of a field, or else the state of an editor.
type inputValue struct {
	Text   string       `json:"text,omitzero"`
	Editor *editorState `json:"editor,omitzero"`
}

var (
	opInputValue = injected.NewElementOp[injected.None, inputValue]("inputValue")
	// These two enter text into the editor that has the focus, and report whether it took the text.
	opInsertWithLineBreaks = injected.NewOp[textParams, bool]("insertWithLineBreaks")
	opPasteIntoEditor      = injected.NewOp[pasteParams, bool]("pasteIntoEditor")
	// opEditorAfterChange reads an editor once it has drawn a change. It returns nil if that has gone.
	opEditorAfterChange = injected.NewOp[elementParams, *editorState]("editorAfterChange")
	// opFocusEditor returns the number of what had the focus, or zero if the editor does not take it.
	opFocusEditor  = injected.NewOp[elementParams, int]("focusEditor")
	opRestoreFocus = injected.NewOp[elementParams, injected.None]("restoreFocus")
	// opCopyFromEditor returns the text that the focused editor gives for its selection, or nil.
	opCopyFromEditor = injected.NewOp[injected.None, *string]("copyFromEditor")
)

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
	hasLines := strings.Contains(value, "\n")
	switch {
	case value == "":
		return []entryMethod{byInsertion}
	case e.IsOneBlock && hasLines: // a paste would add blocks beside it
		return []entryMethod{byLineBreaks, byInsertion}
	case e.IsOneBlock:
		return []entryMethod{byInsertion}
	case e.IsCode:
		return []entryMethod{byPaste, byInsertion}
	case hasLines:
		return []entryMethod{byPasteOfHTML, byInsertion, byLineBreaks}
	}
	return []entryMethod{byInsertion, byPasteOfHTML}
}

// asTyped keeps the runs of spaces in a text of several lines, as typing them does. A browser does
// that for inserted text only at the ends of a line.
func (e *editorState) asTyped(value string) string {
	if !e.CollapsesSpaces || !strings.Contains(value, "\n") {
		return value
	}
	return strings.ReplaceAll(value, "  ", "\u00a0 ")
}

// fillEditor fills an editor that opPrepareFill has just focused and, if it could, selected.
func (t *Tab) fillEditor(call Call, g *guard, target actionTarget, value string) error {
	value = strings.ReplaceAll(value, "\r\n", "\n")
	ec, editor, description := g.contexts[0], target.Editor, target.Description
	var held *editorState
	for i, method := range editor.entryMethods(value) {
		var err error
		if i > 0 {
			g = t.newGuard(ec)
			defer g.close()
			params := prepareFillParams{guardParams{g.id}, valueParams{value}}
			target, err = armGuard(call, g, ec.locatorOf(editor.Number), opPrepareFill, params)
			if err != nil || target.Editor == nil {
				break // the last try changed the editor, so its result is the one to report
			}
		}
		wasEntered, err := t.enterText(call, g, target, method, value)
		if err != nil {
			return err
		}

		held, err = ec.awaitEditorText(call, editor.Number, value, wasEntered)
		switch {
		case err != nil && !t.isEffectOfAction(err):
			return uncertain(err)
		case err != nil || held == nil:
			t.Notify(call, "After fill, %s could not be read back, so its text is unchecked.", ec.withRefs(description))
			return nil
		case held.holds(value):
			if held.Partial {
				t.Notify(call, "After fill, only the lines on screen of %s could be checked.", ec.withRefs(description))
			}
			return nil
		}
	}
	return uncertain(api.Errorf(api.ExecutionError,
		"filled %s, but it does not hold the text: %s. It may be read-only, or change what it is given. "+
			"Look at it; pressSequentially() and press() edit it key by key",
		ec.withRefs(description), firstDifference(held.Text, value)))
}

// enterText replaces all of an editor's text in one way. It reports false if the editor takes no paste.
func (t *Tab) enterText(
	call Call, g *guard, target actionTarget, method entryMethod, value string,
) (wasEntered bool, err error) {
	ec, editor := g.contexts[0], target.Editor
	// A paste is no real input, so the guard may see none. The editor is read back instead.
	target.IsGuarded = target.IsGuarded && (editor.UsesKeys || method == byInsertion)

	barrier := t.beginAction(call, ec.frame)
	input := t.newInput(call)
	if editor.UsesKeys {
		input.pressKeysNamed("ControlOrMeta+a")
		input.flush()
	}
	wasEntered = true
	switch {
	case input.err != nil:
	case method == byInsertion:
		input.replaceSelection(editor.asTyped(value))
	case method == byLineBreaks:
		wasEntered, input.err = run(call, ec, opInsertWithLineBreaks, textParams{value})
	default:
		wasEntered, input.err = run(call, ec, opPasteIntoEditor, pasteParams{value, method == byPasteOfHTML})
	}
	input.flush()
	g.disarm()

	if err := g.confirm(input, barrier, target); err != nil {
		return false, err
	}
	barrier.awaitEffects(call)
	return wasEntered, nil
}

// awaitEditorText reads an editor until it holds value or has had its time. It reads only once if the
// editor did not take what was entered. It returns nil if the editor has gone.
func (ec *executionContext) awaitEditorText(
	call Call, number int, value string, wasEntered bool,
) (*editorState, error) {
	began := time.Now()
	for reads := 1; ; reads++ {
		held, err := run(call, ec, opEditorAfterChange, elementParams{number})
		if err != nil || held == nil {
			return nil, err
		}
		// Copying moves the caret, so it is left out if the DOM already shows the text.
		isShown := !held.Partial && held.Text == value
		if held.NeedsCopy && !isShown {
			if err := ec.copyEditorText(call, held); err != nil {
				return nil, err
			}
		}
		hasHadItsTime := reads >= minEditorReads && time.Since(began) > editorDelay
		if held.holds(value) || !wasEntered || hasHadItsTime {
			return held, nil
		}
		if err := sleep(call, editorReadInterval); err != nil {
			return nil, err
		}
	}
}

// holds reports whether the editor's text is value or, if it is partial, a part of value.
func (e *editorState) holds(value string) bool {
	if e.wasCopied {
		return e.Text == value
	}
	// The DOM does not tell a no-break space from a plain one that is kept, nor show every empty last line.
	text := strings.ReplaceAll(e.Text, "\u00a0", " ")
	value = strings.ReplaceAll(value, "\u00a0", " ")
	switch {
	case e.Partial:
		return strings.Contains(value, text)
	case e.UsesKeys: // such an editor does not show an empty first line either
		return strings.Trim(text, "\n") == strings.Trim(value, "\n")
	}
	return text == value || text+"\n" == value
}

// copyEditorText replaces the state's text with all that its editor holds, if the editor gives that
// when asked to copy. It leaves the caret at the end of the text, and the focus where it was.
func (ec *executionContext) copyEditorText(call Call, editor *editorState) error {
	focusedBefore, err := run(call, ec, opFocusEditor, elementParams{editor.Number})
	if err != nil || focusedBefore == 0 {
		return err
	}
	press := func(chord string) error {
		input := ec.tab.newInput(call)
		input.pressKeysNamed(chord)
		input.flush()
		return input.err
	}
	if err := press("ControlOrMeta+a"); err != nil {
		return err
	}
	copied, err := run(call, ec, opCopyFromEditor, injected.None{})
	if err != nil {
		return err
	}
	if err := press("ArrowRight"); err != nil {
		return err
	}

	if copied != nil {
		editor.Partial = false
		editor.Text = ""
		// With nothing to select, a code editor copies its current line, which is a line break.
		if *copied != "\n" {
			editor.Text = *copied
			editor.wasCopied = true
		}
	}
	_, err = run(call, ec, opRestoreFocus, elementParams{focusedBefore})
	return err
}

// firstDifference describes where held first differs from wanted.
func firstDifference(held, wanted string) string {
	if held == "" {
		return "it is empty"
	}
	quote := func(line string) string { return textutil.Quote(textutil.Ellipsize(line, 100)) }
	heldLines, wantedLines := strings.Split(held, "\n"), strings.Split(wanted, "\n")
	for i, line := range heldLines {
		if i >= len(wantedLines) {
			return fmt.Sprintf("it has a line %d, %s", i+1, quote(line))
		}
		if line != wantedLines[i] {
			return fmt.Sprintf("its line %d is %s, not %s", i+1, quote(line), quote(wantedLines[i]))
		}
	}
	return fmt.Sprintf("it ends after line %d of %d", len(heldLines), len(wantedLines))
}

// InputValue returns the text of the query's field, select or editor.
func (t *Tab) InputValue(call Call, q Query) (text string, err error) {
	err = t.retry(call, q, "read", func(call Call, l *resolvedLocator) error {
		value, err := runOn(call, l, opInputValue, injected.None{})
		if err != nil || value.Editor == nil {
			text = value.Text
			return err
		}
		editor := value.Editor
		if editor.NeedsCopy {
			unlock, err := t.inputMutex.Lock(call)
			if err != nil {
				return err
			}
			defer unlock()
			if err := l.copyEditorText(call, editor); err != nil {
				return err
			}
		}
		if editor.Partial {
			t.Notify(call, "inputValue() of %s gave only the lines on screen. Scroll the editor for the rest.",
				q.shortLabel())
		}
		text = editor.Text
		return nil
	})
	return text, err
}
