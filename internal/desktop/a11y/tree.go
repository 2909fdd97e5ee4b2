package a11y

import (
	"fmt"
	"slices"
	"strings"

	"wheelhouse/internal/guest/link"
)

const (
	// maxRows is where pruning starts.
	maxRows     = 1500
	maxNameLen  = 200
	maxValueLen = 2000
)

// An element is a row as a cell sees it.
type element struct {
	Index   int      `json:"index"`
	Kind    string   `json:"kind"`
	Title   *string  `json:"title"`
	Value   *string  `json:"value"`
	Actions []string `json:"actions"`
	Flags   []string `json:"flags"`
}

// A row is an element that is worth showing.
type row struct {
	element
	id    string
	depth int
	line  string
}

// clickActions are the AT-SPI actions that equal a click. "activate" is not one of them, because in
// a text field it means Enter.
var clickActions = []string{"click", "press", "toggle", "jump"}

func clickAction(actions []string) string {
	if i := slices.IndexFunc(actions, func(a string) bool { return slices.Contains(clickActions, a) }); i >= 0 {
		return actions[i]
	}
	return ""
}

func sanitizeAll(texts []string) []string {
	cleaned := []string{}
	for _, text := range texts[:min(len(texts), 16)] {
		cleaned = append(cleaned, sanitize(text, 40))
	}
	return cleaned
}

// buildRows turns a tree into rows. It leaves out elements that only contain or decorate others. An
// element keeps the index that it had before.
func (a *app) buildRows(tree link.Tree) (rows []row) {
	if len(a.indexes) > maxIndexes {
		clear(a.indexes)
	}
	var above []link.Element // the rows that the next element may be inside
	focused := false
	for _, e := range tree.Elements[:min(len(tree.Elements), link.MaxElements)] {
		for len(above) > 0 && above[len(above)-1].Depth >= e.Depth {
			above = above[:len(above)-1]
		}
		e.Name = strings.TrimSpace(e.Name)
		plain := e.Value == nil && len(e.Actions) == 0 && e.Part == nil && len(above) > 0
		repeats := plain && e.Role == "label" && e.Name == above[len(above)-1].Name
		if repeats ||
			plain && e.Name == "" &&
				!slices.Contains(
					[]string{
						"table",
						"tree table",
						"list",
						"list box",
						"list item",
						"scroll pane",
						"drawing area",
						"password text",
						"menu bar",
						"tool bar",
					},
					e.Role,
				) ||
			len(e.ID) > 500 {
			continue
		}
		if _, known := a.indexes[e.ID]; !known {
			a.indexes[e.ID] = a.next
			a.next++
		}
		kind := strings.ReplaceAll(strings.TrimPrefix(sanitize(e.Role, 40), "push "), " ", "_")
		r := row{
			element: element{
				a.indexes[e.ID],
				kind,
				orNull(sanitize(e.Name, maxNameLen)),
				nil,
				sanitizeAll(e.Actions),
				sanitizeAll(e.Flags),
			},
			id:    e.ID,
			depth: min(len(above), 40),
		}
		// A toolkit may mark both a container and its cell as focused.
		if focused {
			r.Flags = slices.DeleteFunc(r.Flags, func(flag string) bool { return flag == "focused" })
		}
		focused = focused || slices.Contains(r.Flags, "focused")
		if clickAction(e.Actions) != "" {
			r.Flags = append(r.Flags, "pressable")
		}
		if kind == "menu" && !slices.Contains(r.Flags, "has_menu") {
			r.Flags = append(r.Flags, "has_menu")
		}
		if e.Value != nil {
			r.Value = new(fmt.Sprintf("%.*s", maxValueLen+1, *e.Value))
		}
		r.line = r.format(e.Part)
		rows, above = append(rows, r), append(above, e)
	}
	return rows
}

func (r row) format(part *[3]int) string {
	line := fmt.Sprintf("[%d] %s", r.Index, r.Kind)
	if r.Title != nil {
		line += " " + *r.Title
	}
	if r.Value != nil && *r.Value != "" {
		line += " = " + sanitize(*r.Value, maxValueLen)
	}
	if len(r.Flags) > 0 {
		line += " (" + strings.Join(r.Flags, " ") + ")"
	}
	// A lone click action is implied by "pressable", and every cell of a GTK table lists the same
	// actions.
	if r.Kind != "table_cell" &&
		(len(r.Actions) > 1 || len(r.Actions) == 1 && clickAction(r.Actions) == "") {
		line += " actions=[" + strings.Join(r.Actions, ",") + "]"
	}
	if part != nil {
		line += fmt.Sprintf(" showing %d-%d of %d items", part[0], part[1], part[2])
	}
	return line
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
	shown := prune(rows)
	lines := []string{fmt.Sprintf("elements (%d):", len(rows))}
	for _, r := range shown {
		lines = append(lines, strings.Repeat("  ", r.depth)+r.line)
	}
	if len(shown) < len(rows) {
		lines = append(
			lines,
			fmt.Sprintf(
				"[%d rows are left out, so indices are sparse. elements() has them all]",
				len(rows)-len(shown),
			),
		)
	}
	return strings.Join(lines, "\n")
}

// diff lists the rows that were added, changed and removed.
func diff(before, after []row, acted bool) string {
	old := map[int]string{}
	for _, r := range before {
		old[r.Index] = r.line
	}
	var lines []string
	for _, r := range after {
		if line, was := old[r.Index]; !was {
			lines = append(lines, "+ "+r.line)
		} else if line != r.line {
			lines = append(lines, "~ "+r.line)
		}
		delete(old, r.Index)
	}
	for _, r := range before {
		if _, gone := old[r.Index]; gone {
			lines = append(lines, "- "+sanitize(r.line, 80))
		}
	}
	switch {
	case len(lines) > maxRows:
		return render(after)
	case len(lines) == 0 && acted:
		lines = []string{"[effect_evidence unchanged]"}
	case len(lines) == 0:
		lines = []string{"no changes"}
	}
	return fmt.Sprintf("elements (%d), changes only:\n%s", len(after), strings.Join(lines, "\n"))
}
