package link

import (
	"cmp"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"wheelhouse/internal/api"
)

// This file has the ops on a spreadsheet's cells.
const (
	ReadCells Op[CellsRequest, []CellContent] = "cells.read"
	EditCell  Op[CellEdit, CellInput]         = "cells.edit"
)

const (
	// MaxCells bounds the cells of a range that is read.
	MaxCells = 20_000
	// CellSeparator stands in a cell's ID between its sheet's ID and its address.
	CellSeparator = "#"
	// FormulaCutMark ends a formula of which only the start could be read.
	FormulaCutMark = "…"
)

// IsCutFormula reports whether only the start of a formula could be read.
func IsCutFormula(formula string) bool { return strings.HasSuffix(formula, FormulaCutMark) }

// A Cell is a position in a sheet. A1 is row 0 and column 0.
type Cell struct {
	Row    int `json:"row"`
	Column int `json:"column"`
}

var cellAddress = regexp.MustCompile(`^\$?([A-Z]{1,3})\$?([1-9][0-9]{0,7})$`)

// ParseCell reads an address such as B2, b2 or $B$2.
func ParseCell(address string) (at Cell, err error) {
	parts := cellAddress.FindStringSubmatch(strings.ToUpper(strings.TrimSpace(address)))
	if parts == nil {
		return at, api.Errorf(
			api.InvalidArgument,
			"nothing was sent: %.40q is not a cell's address, such as B2. For another sheet, click its tab first",
			address,
		)
	}
	for _, letter := range parts[1] {
		at.Column = at.Column*26 + int(letter-'A') + 1
	}
	row, _ := strconv.Atoi(parts[2]) // the pattern has checked it
	return Cell{Row: row - 1, Column: at.Column - 1}, nil
}

// CompareCells orders cells row by row.
func CompareCells(a, b Cell) int { return cmp.Or(a.Row-b.Row, a.Column-b.Column) }

// ColumnName returns the letters of the cell's column.
func (c Cell) ColumnName() (letters string) {
	for n := c.Column + 1; n > 0; n = (n - 1) / 26 {
		letters = string(rune('A'+(n-1)%26)) + letters
	}
	return letters
}

func (c Cell) String() string { return fmt.Sprint(c.ColumnName(), c.Row+1) }

// A Range is a rectangle of cells, from its top left to its bottom right.
type Range struct {
	From Cell `json:"from"`
	To   Cell `json:"to"`
}

// ParseRange reads a range such as A1:C10, or one address.
func ParseRange(text string) (Range, error) {
	first, second, hasTwo := strings.Cut(text, ":")
	if !hasTwo {
		second = first
	}
	a, err := ParseCell(first)
	if err != nil {
		return Range{}, err
	}
	b, err := ParseCell(second)
	return Range{
		From: Cell{min(a.Row, b.Row), min(a.Column, b.Column)},
		To:   Cell{max(a.Row, b.Row), max(a.Column, b.Column)},
	}, err
}

// Width returns the number of the range's columns.
func (r Range) Width() int { return r.To.Column - r.From.Column + 1 }

// Count returns the number of the range's cells.
func (r Range) Count() int { return r.Width() * (r.To.Row - r.From.Row + 1) }

// Cell returns the range's cell of that number, counting row by row from 0.
func (r Range) Cell(i int) Cell { return Cell{r.From.Row + i/r.Width(), r.From.Column + i%r.Width()} }

func (r Range) String() string { return r.From.String() + ":" + r.To.String() }

// A Sheet describes the element of a spreadsheet's table, whose children are the cells in view.
type Sheet struct {
	Shown Range `json:"shown"`
	// Limit is beyond the last cell in use. It is A1 if the sheet has no scroll bars.
	Limit Cell `json:"limit"`
	// LastUsed estimates the last row and the last column in use. Each is 0 unless it is out of view.
	LastUsed Cell `json:"lastUsed"`
}

// A CellsRequest names a range of the sheet with an element's ID.
type CellsRequest struct {
	Window   Window `json:"window"`
	Sheet    string `json:"sheet"`
	Range    Range  `json:"range"`
	Formulas bool   `json:"formulas"`
}

// A CellContent is what a cell shows, and its formula if it has one.
type CellContent struct {
	Text    string `json:"text,omitempty"`
	Formula string `json:"formula,omitempty"`
}

// A CellEdit names a cell, and what to enter there. With no Text, the cell is only read.
type CellEdit struct {
	Window Window  `json:"window"`
	Sheet  string  `json:"sheet"`
	Cell   Cell    `json:"cell"`
	Text   *string `json:"text,omitempty"`
}

// A CellInput is a cell as the formula bar has it, as a text without its format, and as a number.
type CellInput struct {
	Input  string  `json:"input"`
	Shown  string  `json:"shown"`
	Number float64 `json:"number"`
}
