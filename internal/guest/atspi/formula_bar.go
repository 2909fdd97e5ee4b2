package atspi

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// This file uses Calc's formula bar. It is the only place that has all of a formula, and text that
// is put there escapes AutoInput, which completes what is typed into a cell.

// How long an observation, and a reading of a range, may take to complete formulas.
const (
	shownFormulasTimeout = 2 * time.Second
	readFormulasTimeout  = 15 * time.Second
)

// formula returns a cell's formula, or "" if it has none. LibreOffice's bridge to ATK cuts the
// attribute at its first colon or semicolon, and leaves the backslash that escaped that. Such a
// formula ends with link.FormulaCutMark.
func (o object) formula() string {
	var attributes map[string]string
	if o.call("Accessible.GetAttributes", &attributes) != nil || attributes["Formula"] == "" {
		return ""
	}
	var formula strings.Builder
	isEscaped := false
	for _, r := range attributes["Formula"] {
		isEscaped = r == '\\' && !isEscaped
		if !isEscaped {
			formula.WriteRune(r)
		}
	}
	if isEscaped {
		formula.WriteString(link.FormulaCutMark)
	}
	return "=" + formula.String()
}

// A formulaBar has the Name Box, which shows where the cell cursor is, and the input line.
type formulaBar struct {
	nameBox ref
	// inputLine is the parent of a paragraph for each line of the cell's contents.
	inputLine ref
}

var errNoFormulaBar = api.Errorf(
	api.ActionUnavailable,
	"this needs the sheet's formula bar, which is hidden, so nothing was sent. Show it with the View menu",
)

// findFormulaBar looks for the tool bar that has a paragraph. The walk of the tree cannot find it,
// because Calc marks the input line as defunct.
func (o object) findFormulaBar(w link.Window) (*formulaBar, error) {
	if known, found := o.app.formulaBars.Load(w.ID); found && o.at(known.(*formulaBar).nameBox).hasRole("text") {
		return known.(*formulaBar), nil
	}
	frame, _, err := o.at(o.app.root).windowOf(w)
	if err != nil {
		return nil, err
	}
	var bar *formulaBar
	o.at(frame).search("tool bar", maxDepth, func(toolBar object) bool {
		paragraph, hasParagraph := toolBar.first("paragraph")
		if !hasParagraph {
			return false
		}
		nameBox, hasNameBox := toolBar.first("text")
		inputLine, err := paragraph.parent()
		if hasNameBox && err == nil {
			bar = &formulaBar{nameBox.ref, inputLine.ref}
		}
		return true
	})
	if bar == nil {
		return nil, errNoFormulaBar
	}
	o.app.formulaBars.Store(w.ID, bar)
	return bar, nil
}

// requireNoEditor fails while a cell of the sheet is being edited.
func (o object) requireNoEditor() error {
	for _, editor := range o.siblings("panel") {
		if strings.HasPrefix(editor.name(), "Cell ") {
			return api.Errorf(
				api.ActionUnavailable,
				"a cell is being edited, so nothing was sent. Press Return to keep that edit, or Escape to drop it",
			)
		}
	}
	return nil
}

// cursor returns the cell that has the sheet's cursor. It fails while a cell is being edited.
func (o object) cursor(bar *formulaBar) (object, error) {
	if err := o.requireNoEditor(); err != nil {
		return object{}, err
	}
	// The Name Box usually has the cursor's cell, or a selected range with the cursor at a corner.
	selected, _ := link.ParseRange(o.at(bar.nameBox).shortText()) // for a name, A1 is tried
	rows, columns := []int{selected.From.Row, selected.To.Row}, []int{selected.From.Column, selected.To.Column}
	if cell, found := o.focusedCell(rows, columns); found {
		return cell, nil
	}
	rows, columns, _ = o.cellsInView() // on failure, there are none
	if cell, found := o.focusedCell(rows, columns); found {
		return cell, nil
	}
	return object{}, errCursorUnknown
}

func (o object) focusedCell(rows, columns []int) (object, bool) {
	for _, row := range rows {
		for _, column := range columns {
			if cell, err := o.cell(link.Cell{Row: row, Column: column}); err == nil && cell.hasFocus() {
				return cell, true
			}
		}
	}
	return object{}, false
}

var errCursorUnknown = api.Errorf(
	api.ActionUnavailable,
	"reading a formula with a range moves the sheet's cursor, which is out of view and could not be put back. "+
		"Click a cell first",
)

// moveCursor puts the cursor on a cell. That neither scrolls the sheet nor changes its selection.
func (o object) moveCursor(to link.Cell) error {
	cell, err := o.cell(to)
	if err != nil {
		return api.Errorf(api.ElementUnavailable, "the sheet has gone, or has no cell %s", to)
	}
	if err := cell.confirmed("Component.GrabFocus"); err != nil {
		return err
	}
	if !o.becomes(changeTimeout, cell.hasFocus) {
		return api.Errorf(api.ActionUnavailable, "the cursor did not move to %s. A dialog may be open", to)
	}
	return nil
}

// completeFormulas replaces formulas that were cut. It moves the cursor to each, reads the input
// line, and moves the cursor back. It fails if that takes longer than limit.
func (o object) completeFormulas(w link.Window, cut map[link.Cell]*string, limit time.Duration) error {
	if len(cut) == 0 {
		return nil
	}
	if !w.Active {
		return api.Errorf(
			api.ForegroundRequired,
			"a formula with a range can be read only while its sheet is in front. Bring it there with await app.activate()",
		)
	}
	bar, err := o.findFormulaBar(w)
	if err != nil {
		return err
	}
	cursor, err := o.cursor(bar)
	if err != nil {
		return err
	}
	cursor.ctx = context.WithoutCancel(o.ctx)
	defer func() { _ = cursor.call("Component.GrabFocus", nil) }() // the sheet may have gone

	began := time.Now()
	for _, at := range slices.SortedFunc(maps.Keys(cut), link.CompareCells) {
		formula := cut[at]
		if time.Since(began) > limit {
			return api.Errorf(
				api.LimitExceeded,
				"reading those formulas took over %s, and reached %s. Give a smaller range",
				limit,
				at,
			)
		}
		if err := o.moveCursor(at); err != nil {
			return err
		}
		whole, err := o.at(bar.inputLine).wholeText("panel")
		if err != nil {
			return err
		}
		// An array formula is in braces.
		if strings.Contains(whole, strings.TrimSuffix(*formula, link.FormulaCutMark)[1:]) {
			*formula = whole
		}
	}
	return nil
}

// completeShownFormulas is completeFormulas for an observation, which must leave everything as it
// was. So it does nothing unless the sheet has the focus.
func (o object) completeShownFormulas(w link.Window, sheet *treeNode) {
	cut := map[link.Cell]*string{}
	for _, cell := range sheet.children {
		if cell != nil && link.IsCutFormula(cell.Formula) {
			at, _ := link.ParseCell(cell.Name) // readSheet wrote it
			cut[at] = &cell.Formula
		}
	}
	if slices.Contains(sheet.Flags, "focused") {
		_ = o.completeFormulas(w, cut, shownFormulasTimeout) // the rest stay marked as cut
	}
}

// EditCell moves the cursor to a cell, and returns what the input line has for it. If the edit has
// a text, it then puts that in the input line, and the caller must press Return.
func (b *Bus) EditCell(ctx context.Context, edit link.CellEdit) (before link.CellInput, err error) {
	defer func() {
		err = wordFailure(err, link.Element{Role: "cell"}, link.Touching{Do: "set", Window: edit.Window})
	}()
	sheet, err := b.element(ctx, edit.Window, edit.Sheet)
	if err != nil {
		return before, named(err, edit.Window)
	}
	bar, err := sheet.findFormulaBar(edit.Window)
	if err != nil {
		return before, named(err, edit.Window)
	}
	if err := sheet.requireNoEditor(); err != nil {
		return before, err
	}
	_ = sheet.call("Selection.ClearSelection", nil) // or a key would act on all of it; there may be none
	if err := sheet.moveCursor(edit.Cell); err != nil {
		return before, err
	}

	inputLine := sheet.at(bar.inputLine)
	before.Input, err = inputLine.wholeText("panel")
	if err != nil {
		return before, err
	}
	cell, err := sheet.cell(edit.Cell)
	if err != nil {
		return before, err
	}
	_ = cell.get("Value", "CurrentValue", &before.Number) // it is 0 for a text
	if err := cell.call("Text.GetText", &before.Shown, int32(0), int32(-1)); err != nil || edit.Text == nil {
		return before, err
	}
	paragraph, err := inputLine.related("Accessible.GetChildAtIndex", int32(0))
	if err != nil {
		return before, err
	}
	return before, paragraph.confirmed("EditableText.SetTextContents", *edit.Text)
}
