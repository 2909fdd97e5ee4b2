package a11y

import (
	"cmp"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
)

// This file finds a spreadsheet's cells by their addresses, and has the tool that reads them.

// sheet observes the application, and returns the row of the sheet that it shows.
func (a action) sheet() (row, error) {
	if a.subject == nil {
		return row{}, invalid("a cell's address needs an app_ref")
	}
	if a.sheetRow != nil {
		return *a.sheetRow, nil
	}
	s, _, err := a.observe(a.subject)
	if err != nil {
		return row{}, err
	}
	*a.subject = *s
	rows := s.views[s.latest].rows
	at := slices.IndexFunc(rows, func(r row) bool { return r.source.Sheet != nil })
	if at < 0 {
		return row{}, api.Errorf(
			api.ElementUnavailable,
			"the window in front, %q, has no sheet that offers its cells, as LibreOffice Calc does, so nothing was sent. "+
				"getAXState() shows what it has",
			s.window.Title,
		)
	}
	a.sheetRow = &rows[at]
	return rows[at], nil
}

// cellRow returns a row for the cell at an address, which need not be in view.
func (a action) cellRow(address string) (row, error) {
	at, err := link.ParseCell(address)
	if err != nil {
		return row{}, err
	}
	sheet, err := a.sheet()
	return row{element: element{Kind: "table_cell"}, id: sheet.id + link.CellSeparator + at.String()}, err
}

func readCells(c *call) (Reply, error) {
	s, err := c.find(false)
	if err != nil {
		return Reply{}, err
	}
	sheet, err := action{call: c, subject: s}.sheet()
	if err != nil {
		return Reply{}, err
	}
	area, err := rangeToRead(c.Cells, *sheet.source.Sheet)
	if err != nil {
		return Reply{}, err
	}
	request := link.CellsRequest{Window: s.window, Sheet: sheet.id, Range: area, Formulas: c.Formulas}
	cells, err := desktop.Ask(c.screen, link.ReadCells, request)
	if err != nil {
		return Reply{}, err
	}
	if len(cells) != area.Count() {
		return Reply{}, api.Errorf(
			api.ElementUnavailable,
			"the desktop sent %d cells for %s. Try again",
			len(cells),
			area,
		)
	}
	var texts []string
	for _, cell := range cells {
		texts = append(texts, cmp.Or(cell.Formula, cell.Text))
	}
	rows := slices.Collect(slices.Chunk(texts, area.Width()))
	if c.Cells == "" {
		rows = withoutEmptyEnds(rows)
	}
	return Reply{Value: rows}, nil
}

// rangeToRead parses a range. An empty one means all that is in use.
func rangeToRead(text string, sheet link.Sheet) (area link.Range, err error) {
	switch {
	case text != "":
		area, err = link.ParseRange(text)
	case min(sheet.Limit.Row, sheet.Limit.Column) <= 0 || max(sheet.Limit.Row, sheet.Limit.Column) > 1<<24:
		err = invalid("this sheet does not say how much of it is in use. Give a range, such as A1:F50")
	default:
		area.To = sheet.Limit
	}
	if err == nil && area.Count() > link.MaxCells {
		err = api.Errorf(
			api.LimitExceeded,
			"%s has %d cells, and at most %d are read at once. Give a smaller range, or save the sheet and read the file",
			area,
			area.Count(),
			link.MaxCells,
		)
	}
	return area, err
}

// withoutEmptyEnds drops the empty rows at the bottom, and the empty columns at the right.
func withoutEmptyEnds(rows [][]string) [][]string {
	height, width := 0, 0
	for y, row := range rows {
		for x, text := range row {
			if text != "" {
				height, width = y+1, max(width, x+1)
			}
		}
	}
	trimmed := [][]string{}
	for _, row := range rows[:height] {
		trimmed = append(trimmed, row[:min(width, len(row))])
	}
	return trimmed
}

// selectRange selects cells as a person would, by a click on one corner and a Shift-click on the other.
func (a action) selectRange(first, last string) error {
	from, err := a.point(&target{Type: "cell", Address: first})
	if err != nil {
		return err
	}
	to, err := a.point(&target{Type: "cell", Address: last})
	if err := a.play(heldClick(from), err); err != nil {
		return err
	}
	a.awaitIdle(a.window, quietTime, settleTime) // or Calc takes the second click for a plain one
	return a.play(desktop.Holding([]string{"shift"}, heldClick(to)...), nil)
}
