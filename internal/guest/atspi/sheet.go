package atspi

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

// This file reads the cells of a spreadsheet. LibreOffice Calc's table has a child for every
// possible cell, made anew at each request. So cells are found by row and column, and a cell's ID
// is its table's, followed by its address.

const (
	maxRowsInView    = 80
	maxColumnsInView = 40
	// likelyError is the text of a cell whose formula has no result.
	likelyError = "#ERROR?"
)

func isCellAddress(name string) bool {
	at, err := link.ParseCell(name)
	return err == nil && at.String() == name
}

func (o object) isSheet() bool {
	parent, err := o.parent()
	return err == nil && parent.hasRole("document spreadsheet")
}

func (o object) cell(at link.Cell) (object, error) {
	return o.related("Table.GetAccessibleAt", int32(at.Row), int32(at.Column))
}

// readCell returns what a cell shows, and its formula if it has one.
func (o object) readCell(w link.Window, at link.Cell) (content link.CellContent, err error) {
	cell, err := o.cell(at)
	if err == nil {
		err = cell.call("Text.GetText", &content.Text, int32(0), int32(-1))
	}
	if err != nil {
		return content, err
	}
	content.Formula = cell.formula()
	if content.Text != "" && cell.hasFocus() && o.isStale(w, cell, content) {
		content.Text = ""
	}
	if content.Text == "" && content.Formula != "" && !mayShowNothing(content.Formula) {
		content.Text = likelyError // Calc gives no text for an error, such as #DIV/0!
	}
	return content, nil
}

// mayShowNothing reports whether a formula may be meant to give an empty text. Such a formula
// nearly always has "" in it, and that follows an IF, IFERROR or the like if it has been cut off.
func mayShowNothing(formula string) bool {
	return strings.Contains(formula, `""`) || link.IsCutFormula(formula) && strings.Contains(formula, "IF")
}

// isStale reports whether the cell under the cursor gives a text that it no longer has. Calc keeps
// that one cell's element, and does not update its text when it becomes empty or an error.
func (o object) isStale(w link.Window, cell object, content link.CellContent) bool {
	if content.Formula != "" {
		var number float64
		shown, err := strconv.ParseFloat(content.Text, 64)
		return err == nil && shown != 0 && cell.get("Value", "CurrentValue", &number) == nil && number == 0
	}
	bar, err := o.findFormulaBar(w)
	if err != nil {
		return false
	}
	input, err := o.at(bar.inputLine).wholeText("panel")
	return err == nil && input == "" && !strings.Contains(content.Text, "\n")
}

// cellsInView returns the rows and the columns that one pane shows. It steps over the screen, and
// not over the numbers, because a filter may hide thousands of rows between two that are shown. It
// goes along the right and the bottom edge, where merged cells are least likely.
func (o object) cellsInView() (rows, columns []int, err error) {
	view, err := o.box()
	if err != nil {
		return nil, nil, err
	}
	probe := func(x, y int32) (link.Cell, box, error) {
		cell, err := o.childAtPoint(x, y)
		if err != nil {
			return link.Cell{}, box{}, err
		}
		at, errAddress := link.ParseCell(cell.name())
		b, errBox := cell.box()
		return at, b, errors.Join(errAddress, errBox)
	}
	right, bottom := view.X+view.Width-2, view.Y+view.Height-2
	for y := view.Y + 1; y <= bottom && len(rows) < maxRowsInView; {
		at, b, err := probe(right, y)
		if err != nil {
			return nil, nil, err
		}
		rows, y = append(rows, at.Row), max(y+2, b.Y+b.Height+1)
	}
	for x := view.X + 1; x <= right && len(columns) < maxColumnsInView; {
		at, b, err := probe(x, bottom)
		if err != nil {
			return nil, nil, err
		}
		columns, x = append(columns, at.Column), max(x+2, b.X+b.Width+1)
	}
	slices.Sort(columns) // a right-to-left sheet has them backwards
	return slices.Compact(rows), slices.Compact(columns), nil
}

// scrollLimit returns the ends of a document's scroll bars. Calc puts them one screen beyond the
// last cell that is in use or in view, and offers no other way to know how much is in use.
func (o object) scrollLimit() (limit link.Cell) {
	for _, bar := range o.siblings("scroll bar") {
		var end float64
		b, err := bar.box()
		switch {
		case err != nil || b.isEmpty() || bar.get("Value", "MaximumValue", &end) != nil:
		case b.Height > b.Width:
			limit.Row = max(limit.Row, int(end))
		default:
			limit.Column = max(limit.Column, int(end))
		}
	}
	return limit
}

// An axis is the rows, or the columns, that a sheet shows.
type axis struct {
	numbers []int
	// scrolling is how many of them the largest pane has. The rest are frozen.
	scrolling int
}

func (a *axis) addPane(numbers []int) {
	a.numbers = slices.Compact(slices.Sorted(slices.Values(append(a.numbers, numbers...))))
	a.scrolling = max(a.scrolling, len(numbers))
}

// measure returns four numbers of rows or columns:
//
//   - first and last are the ends of what is shown, without frozen ones that are apart from the rest
//   - lastUsed estimates the last in use, and is 0 unless that is beyond the view
//   - limit is surely beyond the last in use
//
// A scroll bar does not count the frozen ones.
func (a *axis) measure(scrollLimit int) (first, last, lastUsed, limit int) {
	const slack = 2 // for the cells that are only partly in view
	frozen := len(a.numbers) - a.scrolling
	first, last = a.numbers[frozen], a.numbers[len(a.numbers)-1]
	if first == frozen {
		first = 0
	}
	if scrollLimit == 0 {
		return first, last, 0, 0
	}
	estimate := scrollLimit + frozen - a.scrolling
	if estimate > last+slack {
		lastUsed = estimate
	}
	return first, last, lastUsed, max(estimate, last) + slack
}

// readSheet gives a sheet's node the cells that are in view, in any pane, as its children.
func (o object) readSheet(w link.Window, node *treeNode) error {
	document, err := o.parent()
	if err != nil {
		return err
	}
	var down, across axis
	for _, pane := range document.siblings("document spreadsheet") {
		table, err := pane.related("Accessible.GetChildAtIndex", int32(0))
		if s, _ := pane.states(); err != nil || !s.has(stateVisible) { // it is left from an earlier freeze
			continue
		}
		rows, columns, err := table.cellsInView()
		if b, _ := table.box(); err != nil && !b.isEmpty() {
			return err
		}
		down.addPane(rows)
		across.addPane(columns)
		if table.hasFocus() && !slices.Contains(node.Flags, "focused") {
			node.Flags = append([]string{"focused"}, node.Flags...)
		}
	}
	rows, columns := down.numbers, across.numbers
	if len(rows) == 0 || len(columns) == 0 {
		return nil
	}
	sheet, limit := &link.Sheet{}, document.scrollLimit()
	shown := &sheet.Shown
	shown.From.Row, shown.To.Row, sheet.LastUsed.Row, sheet.Limit.Row = down.measure(limit.Row)
	shown.From.Column, shown.To.Column, sheet.LastUsed.Column, sheet.Limit.Column = across.measure(limit.Column)
	node.Sheet = sheet

	node.children = make([]*treeNode, len(rows)*len(columns))
	return inParallel(len(node.children), func(i int) error {
		at := link.Cell{Row: rows[i/len(columns)], Column: columns[i%len(columns)]}
		content, err := o.readCell(w, at)
		node.children[i] = &treeNode{Element: link.Element{
			ID:      node.ID + link.CellSeparator + at.String(),
			Role:    "table cell",
			Name:    at.String(),
			Value:   &content.Text,
			Formula: content.Formula,
			Flags:   []string{"editable"},
		}}
		return err
	})
}

// ReadCells returns the cells of a range, row by row.
func (b *Bus) ReadCells(ctx context.Context, request link.CellsRequest) ([]link.CellContent, error) {
	area := request.Range
	if area.Count() > link.MaxCells || area.Count() < 1 {
		return nil, api.Errorf(api.LimitExceeded, "a range can have 1 to %d cells", link.MaxCells)
	}
	sheet, err := b.element(ctx, request.Window, request.Sheet)
	if err != nil {
		return nil, named(err, request.Window)
	}
	cells := make([]link.CellContent, area.Count())
	err = inParallel(len(cells), func(i int) (err error) {
		cells[i], err = sheet.readCell(request.Window, area.Cell(i))
		if !request.Formulas {
			cells[i].Formula = ""
		}
		return err
	})
	if err != nil && !errors.Is(err, errNoAnswer) {
		return nil, api.Errorf(
			api.ElementUnavailable,
			"the sheet has gone, or %s is outside it. Look again with getAXState()",
			area,
		)
	}
	cut := map[link.Cell]*string{}
	for i := range cells {
		if link.IsCutFormula(cells[i].Formula) {
			cut[area.Cell(i)] = &cells[i].Formula
		}
	}
	if err == nil {
		err = sheet.completeFormulas(request.Window, cut, readFormulasTimeout)
	}
	if _, isWorded := errors.AsType[*api.Error](err); err != nil && !isWorded && !errors.Is(err, errNoAnswer) {
		err = errGone
	}
	return cells, named(err, request.Window)
}
