package a11y

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// This file has the tool that sets a spreadsheet's cells by their addresses.

const maxCellsSet = 1000

func setCells(a action) error {
	first, err := link.ParseRange(a.Cells)
	if err != nil {
		return err
	}
	if count := len(slices.Concat(a.Rows...)); count > maxCellsSet {
		return api.Errorf(
			api.LimitExceeded,
			"nothing was sent: that is %d cells, and at most %d are set at once. Set them in parts, or open a CSV file",
			count, maxCellsSet,
		)
	}
	for y, row := range a.Rows {
		fits := first.From.Row+y <= first.To.Row && len(row) <= first.Width()
		if !fits && strings.Contains(a.Cells, ":") {
			return invalid("those rows do not fit in %s. Give only the first cell, or a larger range", first)
		}
	}
	sheet, err := a.sheet()
	if err != nil {
		return err
	}
	done := 0
	for y, row := range a.Rows {
		for x, text := range row {
			at := link.Cell{Row: first.From.Row + y, Column: first.From.Column + x}
			err := a.setCell(sheet.id, at, text)
			if err != nil && done > 0 {
				failure := *api.AsError(err, api.ActionFailed)
				failure.Uncertain = true
				failure.Message = "the cells before " + at.String() + " were set, and none after it. There, " + failure.Message
				return &failure
			}
			if err != nil {
				return err
			}
			done++
		}
	}
	return nil
}

// setCell enters a text in a cell, and reads it back.
func (a action) setCell(sheet string, at link.Cell, text string) error {
	if err := cmp.Or(link.CheckPasteSize(text), a.requireInFront()); err != nil {
		return err
	}
	edit := link.CellEdit{Window: a.window, Sheet: sheet, Cell: at, Text: &text}
	if err := a.startEdit(edit); err != nil {
		return err
	}
	if text != "" && a.play(desktop.Holding([]string{"Return"}), nil) != nil {
		return link.NotReadBack(api.NotSettable, "%s is being edited, but Return could not be pressed", at)
	}
	held, err := a.readBack(edit)
	if err != nil || holds(held, text) {
		return err
	}

	// AutoCorrect may have changed the first word, as from "INvoice" to "Invoice". It leaves alone what is
	// pasted on a cell, but a sheet would split that at a tab or a line break.
	if held.Number == 0 && text != "" && !strings.HasPrefix(text, "=") && !strings.ContainsAny(text, "\t\r\n") {
		if _, err := desktop.Ask(a.screen, link.Paste, link.Clip{For: a.window.ID, Text: text}); err != nil {
			return err
		}
		if held, err = a.readBack(edit); err != nil || holds(held, text) {
			return err
		}
	}
	advice := ""
	if held.Number != 0 && !strings.HasPrefix(text, "=") {
		advice = ". To keep it as text, start it with an apostrophe"
	}
	return link.NotReadBack(
		api.NotSettable,
		"%.80q was entered in %s, which now holds %.80q%s",
		text,
		at,
		held.Input,
		advice,
	)
}

// startEdit puts a text in a cell's editor. The formula bar takes one line through the tree, so
// more than one is pasted, and a cell that has more than one is emptied first.
func (a action) startEdit(edit link.CellEdit) error {
	move := edit
	move.Text = nil
	before, err := desktop.Ask(a.screen, link.EditCell, move)
	if err != nil {
		return err
	}
	text := *edit.Text
	hasLines := strings.ContainsAny(text, "\r\n")
	if text != "" && !hasLines && !strings.Contains(before.Input+before.Shown, "\n") {
		_, err = desktop.Ask(a.screen, link.EditCell, edit)
		return err
	}

	if text == "" && before.Input == "" && before.Shown == "" {
		return nil
	}
	if err := a.pressShortcut("Delete"); err != nil || text == "" {
		return err
	}
	if hasLines {
		err = a.pasteInCellEditor(text)
	} else {
		_, err = desktop.Ask(a.screen, link.EditCell, edit)
	}
	if err != nil {
		return link.NotReadBack(api.NotSettable, "%s was emptied, and then did not take the text", edit.Cell)
	}
	return nil
}

func (a action) pasteInCellEditor(text string) error {
	if err := a.pressShortcut("F2"); err != nil {
		return err
	}
	if _, err := desktop.Ask(a.screen, link.Paste, link.Clip{For: a.window.ID, Text: text}); err != nil {
		return err
	}
	// At Return, AutoCorrect changes the word at the caret, unless some text is selected.
	return a.pressShortcut("ctrl", "a")
}

// pressShortcut presses keys, and waits for their effect. LibreOffice runs a shortcut's command
// after any keys that follow it, so a Delete could otherwise reach the next cell.
func (a action) pressShortcut(keys ...string) error {
	err := a.play(desktop.Holding(keys), nil)
	a.awaitIdle(a.window, quietTime/2, busyTime)
	return err
}

// readBack returns a cell once it holds what was entered, or once the sheet has come to rest.
func (a action) readBack(entered link.CellEdit) (held link.CellInput, err error) {
	text, at := *entered.Text, entered.Cell
	entered.Text = nil
	for isLastTry := false; ; isLastTry = true {
		// A protected cell, a validity rule or a faulty formula opens a dialog.
		if now, err := a.find(false); err == nil && now.window.ID != a.window.ID {
			return held, link.NotReadBack(
				api.NotSettable, "entering %.80q in %s opened a dialog, %q", text, at, now.window.Title,
			)
		}
		held, err = desktop.Ask(a.screen, link.EditCell, entered)
		if err == nil && (isLastTry || holds(held, text)) {
			return held, nil
		}
		if isLastTry {
			return held, link.NotReadBack(
				api.NotSettable,
				"%.80q was entered in %s, which cannot be read back",
				text,
				at,
			)
		}
		a.awaitIdle(a.window, quietTime, busyTime)
	}
}

// holds reports whether a cell has what was entered. A sheet rewrites a formula's case, spaces and
// separators, and gives a number the format of its cell.
func holds(cell link.CellInput, entered string) bool {
	switch {
	case strings.HasPrefix(entered, "=") && len(entered) > 1:
		return plainFormula(cell.Input) == plainFormula(entered)
	case cell.Input == entered, cell.Shown == entered, "'"+cell.Shown == entered:
		return true
	}
	digits, isPercent := strings.CutSuffix(strings.TrimSpace(entered), "%")
	number, err := strconv.ParseFloat(digits, 64)
	if isPercent {
		number /= 100
	}
	// A code such as 007 would lose its zeros, and a card's number its last digits.
	const exactDigits = 15
	isCode := len(digits) > 1 && digits[0] == '0' && digits[1] != '.' ||
		len(digits) > exactDigits && !strings.ContainsAny(digits, ".e")
	asText := func(n float64) string { return strconv.FormatFloat(n, 'e', exactDigits-2, 64) }
	isNumber := strings.ContainsAny(cell.Input, "0123456789")
	return err == nil && !isCode && isNumber && asText(number) == asText(cell.Number)
}

// absoluteSheet matches the dollar sign that Calc puts before a sheet's name.
var absoluteSheet = regexp.MustCompile(`\$('[^']*'|[\pL\pN_]+)\.`)

// plainFormula undoes what a sheet changes in a formula, outside its strings.
func plainFormula(formula string) string {
	spelling := strings.NewReplacer(" ", "", "\n", "", "'", "", ";", ",", "!", ".")
	parts := strings.Split(formula, `"`)
	for i := 0; i < len(parts); i += 2 {
		parts[i] = strings.ToUpper(spelling.Replace(absoluteSheet.ReplaceAllString(parts[i], "$1.")))
	}
	return strings.Join(parts, `"`)
}
