package atspi

import (
	"context"
	"errors"
	"slices"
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
func (o object) readCell(at link.Cell) (content link.CellContent, err error) {
	cell, err := o.cell(at)
	if err == nil {
		err = cell.call("Text.GetText", &content.Text, int32(0), int32(-1))
	}
	if err != nil {
		return content, err
	}
	content.Formula = cell.formula()
	// Calc gives no text for an error, such as #DIV/0!. A formula that means to show nothing
	// nearly always has an empty string in it.
	if content.Text == "" && content.Formula != "" && !strings.Contains(content.Formula, `""`) {
		content.Text = likelyError
	}
	return content, nil
}

// cellsInView returns the rows and the columns that the sheet shows. It steps over the screen, and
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

// scrollLimit returns the ends of the sheet's scroll bars. Calc puts them one screen beyond the
// last cell that is in use or in view, and offers no other way to know how much is in use.
func (o object) scrollLimit() (limit link.Cell) {
	document, errDocument := o.parent()
	pane, errPane := document.parent()
	var siblings []ref
	if errors.Join(errDocument, errPane) != nil || pane.call("Accessible.GetChildren", &siblings) != nil {
		return limit
	}
	for _, sibling := range siblings {
		var end float64
		bar := o.at(sibling)
		if !bar.hasRole("scroll bar") || bar.get("Value", "MaximumValue", &end) != nil {
			continue
		}
		if b, _ := bar.box(); b.Height > b.Width {
			limit.Row = max(limit.Row, int(end))
		} else {
			limit.Column = max(limit.Column, int(end))
		}
	}
	return limit
}

// describeSheet estimates how much of a sheet is in use from the ends of its scroll bars.
func describeSheet(rows, columns []int, scrollLimit link.Cell) *link.Sheet {
	first := link.Cell{Row: rows[0], Column: columns[0]}
	last := link.Cell{Row: slices.Max(rows), Column: slices.Max(columns)}
	sheet := &link.Sheet{Shown: link.Range{From: first, To: last}}
	if scrollLimit.Row == 0 || scrollLimit.Column == 0 {
		return sheet
	}
	// The estimate is off by a cell or two, as some cells are only partly in view.
	const slack = 2
	used := link.Cell{Row: scrollLimit.Row - len(rows), Column: scrollLimit.Column - len(columns)}
	if used.Row > last.Row+slack {
		sheet.LastUsed.Row = used.Row
	}
	if used.Column > last.Column+slack {
		sheet.LastUsed.Column = used.Column
	}
	// A scroll bar leaves out the frozen rows or columns. Those are before the first in view, and
	// fit on the screen.
	sheet.Limit = link.Cell{
		Row:    max(used.Row, last.Row) + min(first.Row, maxRowsInView) + slack,
		Column: max(used.Column, last.Column) + min(first.Column, maxColumnsInView) + slack,
	}
	return sheet
}

// readSheet gives a sheet's node the cells that are in view as its children.
func (o object) readSheet(node *treeNode) error {
	rows, columns, err := o.cellsInView()
	if err != nil || len(rows) == 0 || len(columns) == 0 {
		return err
	}
	node.Sheet = describeSheet(rows, columns, o.scrollLimit())

	node.children = make([]*treeNode, len(rows)*len(columns))
	return inParallel(len(node.children), func(i int) error {
		at := link.Cell{Row: rows[i/len(columns)], Column: columns[i%len(columns)]}
		content, err := o.readCell(at)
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
		cells[i], err = sheet.readCell(area.Cell(i))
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
		err = sheet.completeFormulas(request.Window, cut)
	}
	return cells, named(err, request.Window)
}
