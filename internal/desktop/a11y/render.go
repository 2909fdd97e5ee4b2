package a11y

import (
	"fmt"
	"slices"
	"strings"

	"wheelhouse/internal/guest/link"
)

// This file prints rows for a model, as a whole tree.

const (
	// maxRows is where pruning starts.
	maxRows = 1500
	// maxCellLen bounds the printed characters of a cell's value, and of its formula.
	maxCellLen = 120
	// minButtonsOnALine is the number of a tool bar's buttons from which they share a line.
	minButtonsOnALine = 8
)

// format returns the row's line, or "" for a row that only elements() lists.
func (r row) format() string {
	hasValue := r.Value != nil && *r.Value != ""
	switch {
	case r.cell != nil && r.source.Formula != "":
		return fmt.Sprintf("%s %s (%s)", r.cell, r.cellText(), sanitize(r.source.Formula, maxCellLen))
	case r.cell != nil && hasValue:
		return fmt.Sprintf("%s %s", r.cell, r.cellText())
	case r.cell != nil, r.Kind == "scroll_bar", r.Kind == "scroll_pane" && r.Title == nil, r.Kind == "root_pane":
		return ""
	}

	line := fmt.Sprintf("[%d] %s", r.Index, r.Kind)
	if r.Title != nil {
		line += " " + *r.Title
	}
	if r.source.Column != "" {
		line += " in column " + sanitize(r.source.Column, maxNameLen)
	}
	if hasValue {
		line += " = " + sanitize(*r.Value, maxValueLen+1)
	}
	line += r.printedFlags(r.has("disabled") || r.has("has_menu"))
	// Every cell of a GTK table lists the same actions, and a Swing field lists one for every key.
	notable := slices.DeleteFunc(slices.Clone(r.Actions), func(action string) bool { return !isNotable(action) })
	if len(notable) > 0 && r.Kind != "table_cell" && r.Kind != "text" && r.Kind != "password_text" {
		line += " actions=[" + strings.Join(notable, ",") + "]"
	}
	return line + r.whatIsLeftOut()
}

// cellText returns a cell's value, in quotes if it could be taken for more than one cell.
func (r row) cellText() string {
	if r.Value == nil {
		return ""
	}
	text := sanitize(*r.Value, maxCellLen)
	if strings.Contains(text, "|") || strings.Contains(text, "(=") {
		return `"` + text + `"`
	}
	return text
}

// whatIsLeftOut words the part of a long element that is not listed.
func (r row) whatIsLeftOut() string {
	e := r.source
	switch {
	case e.Sheet != nil:
		text := " showing the cells in use in " + e.Sheet.Shown.String()
		if last := e.Sheet.LastUsed; last.Row > 0 {
			text += fmt.Sprintf(", of about %d rows", last.Row+1)
		}
		if last := e.Sheet.LastUsed; last.Column > 0 {
			text += ", with columns up to about " + last.ColumnName()
		}
		return text
	case e.Part != nil:
		return fmt.Sprintf(" showing %d-%d of %d items", e.Part[0], e.Part[1], e.Part[2])
	case e.Length > 0:
		return fmt.Sprintf(" showing %d of %d characters; readText(%d) has all", maxValueLen, e.Length, r.Index)
	case r.Kind == "document_text":
		return fmt.Sprintf(" showing what is in view; readText(%d) has all", r.Index)
	}
	return ""
}

// printedRows drops the rows with no line, and moves those inside them up a level.
func printedRows(rows []row) (printed []row) {
	var depths []int // those of the printed rows that the next may be inside
	for _, r := range rows {
		for len(depths) > 0 && depths[len(depths)-1] >= r.depth {
			depths = depths[:len(depths)-1]
		}
		if r.line != "" {
			depths = append(depths, r.depth)
			r.depth = len(depths) - 1
			printed = append(printed, r)
		}
	}
	return printed
}

// prune keeps maxRows of a large tree: controls before text and cells, each with its ancestors.
func prune(rows []row) []row {
	if len(rows) <= maxRows {
		return rows
	}
	parents, path := make([]int, len(rows)), []int{}
	for i, r := range rows {
		path = append(path[:min(r.depth, len(path))], i)
		parents[i] = -1
		if len(path) > 1 {
			parents[i] = path[len(path)-2]
		}
	}
	kept := map[int]bool{}
	for _, wanted := range []func(row) bool{
		func(r row) bool { return slices.Contains(r.Flags, "focused") },
		func(r row) bool {
			return r.Kind != "table_cell" &&
				(len(r.Actions) > 0 || slices.Contains(r.Flags, "editable"))
		},
		func(row) bool { return true },
	} {
		for i := 0; i < len(rows) && len(kept) < maxRows; i++ {
			for at := i; at >= 0 && !kept[at] && wanted(rows[i]); at = parents[at] {
				kept[at] = true
			}
		}
	}
	i := -1
	return slices.DeleteFunc(slices.Clone(rows), func(row) bool { i++; return !kept[i] })
}

func render(rows []row) string {
	printed := printedRows(rows)
	shown := prune(printed)
	lines := []string{fmt.Sprintf("elements (%d):", len(printed))}
	for rest := shown; len(rest) > 0; {
		line, count := nextLine(rest)
		lines, rest = append(lines, strings.Repeat("  ", rest[0].depth)+line), rest[count:]
	}
	if len(shown) < len(printed) {
		lines = append(lines, fmt.Sprintf(
			"[%d rows are left out, so indices are sparse. elements() has them all]", len(printed)-len(shown),
		))
	}
	return strings.Join(lines, "\n")
}

// nextLine returns the line that some rows start with, and how many of them it covers. The cells
// of a sheet's row share a line, and so does a long run of buttons in a tool bar.
func nextLine(rows []row) (line string, count int) {
	first := rows[0]
	var parts []string
	for i, r := range rows {
		hasChild := i+1 < len(rows) && rows[i+1].depth > r.depth
		if first.cell != nil && r.cell != nil && r.cell.Row == first.cell.Row {
			parts = append(parts, r.line)
		} else if first.cell == nil && r.isInToolBar && r.depth == first.depth && !hasChild && r.isButton() {
			parts = append(parts, r.shortButton())
		} else {
			break
		}
	}
	switch {
	case first.cell != nil:
		return strings.Join(parts, " | "), len(parts)
	case len(parts) >= minButtonsOnALine:
		return "buttons: " + strings.Join(parts, " "), len(parts)
	}
	return first.line, 1
}

func (r row) isButton() bool { return r.Kind == "button" || r.Kind == "toggle_button" }

// shortButton is a button's line without the words that a list of buttons implies.
func (r row) shortButton() string {
	text := fmt.Sprintf("[%d]", r.Index)
	if r.Title != nil {
		text += " " + *r.Title
	}
	return text + r.printedFlags(true)
}

func (r row) printedFlags(withoutPressable bool) string {
	flags := slices.DeleteFunc(slices.Clone(r.Flags), func(flag string) bool {
		return withoutPressable && flag == "pressable"
	})
	if len(flags) == 0 {
		return ""
	}
	return " (" + strings.Join(flags, " ") + ")"
}

// hasCutFormula reports whether a row has a formula that was not read to its end.
func hasCutFormula(rows []row) bool {
	return slices.ContainsFunc(rows, func(r row) bool { return link.IsCutFormula(r.source.Formula) })
}
