package a11y

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"wheelhouse/internal/guest/link"
)

// This file turns a guest's tree into rows, each with an index that lasts.

const (
	maxNameLen  = 200
	maxValueLen = 2000
	// firstCellIndex starts the indexes of a sheet's cells. They are not printed, and hundreds of
	// them would make every later index longer.
	firstCellIndex = 1_000_000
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

func (e element) has(flag string) bool { return slices.Contains(e.Flags, flag) }

// A row is an element that is worth listing.
type row struct {
	element
	id    string
	depth int
	// line is how the row is printed, or "" if it is not.
	line string
	// source is the element as the guest sent it. Its texts are not sanitized.
	source      link.Element
	isInToolBar bool
	// isInEditor is set if its parent is editable too, as a document is for its paragraphs.
	isInEditor bool
	// cell is set for a cell of a spreadsheet.
	cell *link.Cell
}

// clickActions are the AT-SPI actions that equal a click. "activate" is not one of them, because in
// a text field it means Enter.
var clickActions = []string{"click", "press", "toggle", "jump", "check", "uncheck", "switch"}

func clickAction(actions []string) string {
	if i := slices.IndexFunc(actions, func(a string) bool { return slices.Contains(clickActions, a) }); i >= 0 {
		return actions[i]
	}
	return ""
}

// routineActions are those that a toolkit lists for nearly every element, or that click and
// pressKey do as well.
var routineActions = []string{
	"", "activate", "setfocus", "dodefault", "clickancestor", "click ancestor", "showcontextmenu", "showmenu",
	"open", "select", "togglepopup",
}

// isNotable reports whether an action is worth printing. The dotted ones are GTK 4's internal names.
func isNotable(action string) bool {
	return !slices.Contains(routineActions, action) && !slices.Contains(clickActions, action) &&
		!strings.Contains(action, ".") && !strings.HasPrefix(action, "scroll")
}

// rolesWithoutName are the roles that are listed even with no name, value or action.
var rolesWithoutName = []string{
	"table", "tree table", "tree", "list", "list box", "list item", "table row", "scroll pane", "drawing area",
	"password text", "menu bar", "tool bar", "combo box", "push button", "button", "toggle button", "check box",
	"radio button", "document web", "terminal",
}

// isDecoration reports whether an element only contains or decorates others.
func isDecoration(e link.Element, parent *link.Element) bool {
	if parent == nil || e.Part != nil || e.Sheet != nil || slices.Contains(e.Flags, "editable") {
		return false
	}
	isInert := clickAction(e.Actions) == "" && !slices.ContainsFunc(e.Actions, isNotable)
	isEmpty := e.Value == nil || strings.TrimSpace(*e.Value) == ""
	repeatsParent := e.Role == "label" && e.Name == parent.Name
	return isInert && isEmpty && (repeatsParent || e.Name == "" && !slices.Contains(rolesWithoutName, e.Role))
}

func sanitizeAll(texts []string) []string {
	cleaned := []string{}
	for _, text := range texts[:min(len(texts), 16)] {
		if text != "" {
			cleaned = append(cleaned, sanitize(text, 40))
		}
	}
	return cleaned
}

// assignIndexes gives each row the index that its element had before, or else a new one. Some
// toolkits replace an element by one just like it. That inherits the index, if nothing else in the
// window has the same kind and title inside the same ancestors.
func (a *app) assignIndexes(window uint32, rows []row) {
	places, count, taken := make([]string, len(rows)), map[string]int{}, map[int]bool{}
	path, lastName := []string{fmt.Sprint(window)}, ""
	for i, r := range rows {
		name := r.source.Name
		if i == 0 { // a window's title changes with its document
			name = ""
		}
		if r.source.Column != "" { // it has no name, so it goes by the last cell before it that has
			name = lastName + " " + r.source.Column
		} else {
			lastName = name
		}
		path = append(path[:min(r.depth+1, len(path))], r.Kind+" "+sanitize(name, 2*maxNameLen))
		sum := sha256.Sum256([]byte(strings.Join(path, "\n")))
		places[i] = string(sum[:16])
		count[places[i]]++
		if index, known := a.indexes[r.id]; known {
			taken[index] = true
		}
	}

	given := map[int]bool{}
	for i := range rows {
		r := &rows[i]
		index, known := a.indexes[r.id]
		inherited, hadPlace := a.places[places[i]]
		isUnique := count[places[i]] == 1 && r.cell == nil
		switch {
		case known && !given[index]:
		case hadPlace && isUnique && !taken[inherited] && !given[inherited]:
			index = inherited
		case r.cell != nil:
			index = firstCellIndex + a.cellsSeen
			a.cellsSeen++
		default:
			index = a.next
			a.next++
		}
		r.Index, a.indexes[r.id], given[index] = index, index, true
		if isUnique {
			a.places[places[i]] = index
		} else {
			delete(a.places, places[i])
		}
	}
}

// buildRows turns a tree into rows.
func (a *app) buildRows(window uint32, tree link.Tree) (rows []row) {
	if len(a.indexes)+len(a.places) > maxIndexes {
		clear(a.indexes)
		clear(a.places)
	}
	var above []link.Element // the rows that the next element may be inside
	focused := -1
	for _, e := range tree.Elements[:min(len(tree.Elements), 2*link.MaxElements)] {
		for len(above) > 0 && above[len(above)-1].Depth >= e.Depth {
			above = above[:len(above)-1]
		}
		var parent *link.Element
		if len(above) > 0 {
			parent = &above[len(above)-1]
		}
		e.Name = strings.TrimSpace(e.Name)
		if isDecoration(e, parent) || len(e.ID) > 500 {
			continue
		}

		r := newRow(e)
		r.depth, r.isInToolBar = min(len(above), 40), parent != nil && parent.Role == "tool bar"
		r.isInEditor = parent != nil && slices.Contains(parent.Flags, "editable")
		// A toolkit may mark several elements as focused, such as a page and its field, or in Qt every
		// selected tab. The first one that takes text is the likeliest.
		if r.has("focused") && (focused < 0 || r.has("editable") && !rows[focused].has("editable")) {
			focused = len(rows)
		}
		rows, above = append(rows, r), append(above, e)
	}
	a.assignIndexes(window, rows)
	for i := range rows {
		r := &rows[i]
		if i != focused {
			r.Flags = slices.DeleteFunc(r.Flags, func(flag string) bool { return flag == "focused" })
		}
		r.line = r.format()
	}
	for i := range rows {
		mergeWrapper(rows[i:])
		mergeCellParts(rows[i:])
	}
	return rows
}

// mergeCellParts prints only the parts of a cell that say something, if the rows start with a cell
// that has parts. GTK has a part for each icon, and for each padding.
func mergeCellParts(rows []row) {
	if rows[0].Kind != "table_cell" || rows[0].cell != nil {
		return
	}
	titles := map[string]bool{"": true}
	for i := 1; i < len(rows) && rows[i].depth > rows[0].depth && rows[i].Kind == "table_cell"; i++ {
		part := &rows[i]
		if titles[part.source.Name] && part.Value == nil && !part.has("pressable") {
			part.line = ""
		} else if rows[0].Title == nil {
			rows[0].line = ""
		}
		titles[part.source.Name] = true
	}
}

// mergeWrapper prints one row for a control and a wrapper that only names it, if the rows start with
// those. LibreOffice puts a tool bar around each button of its sidebar, and GTK 4 a button around a
// menu's button.
func mergeWrapper(rows []row) {
	if len(rows) < 2 || rows[1].depth <= rows[0].depth || len(rows) > 2 && rows[2].depth > rows[0].depth {
		return
	}
	wrapper, control := &rows[0], &rows[1]
	isInert := wrapper.Kind == "tool_bar" || wrapper.Kind == "button" && !wrapper.has("pressable")
	hasOtherName := control.Title != nil && wrapper.Title != nil && wrapper.Kind == "tool_bar"
	if isInert && control.isButton() && !hasOtherName {
		control.Title = cmp.Or(control.Title, wrapper.Title)
		control.line, wrapper.line = control.format(), ""
		if wrapper.Kind == "button" { // or waitFor would find it first
			wrapper.Kind, wrapper.Title = "panel", nil
		}
	}
}

func newRow(e link.Element) row {
	r := row{
		element: element{
			Kind:    strings.ReplaceAll(strings.TrimPrefix(sanitize(e.Role, 40), "push "), " ", "_"),
			Title:   orNull(sanitize(e.Name, maxNameLen)),
			Actions: sanitizeAll(e.Actions),
			Flags:   sanitizeAll(e.Flags),
		},
		id:     e.ID,
		source: e,
	}
	if clickAction(e.Actions) != "" {
		r.Flags = append(r.Flags, "pressable")
	}
	if (r.Kind == "menu" || slices.Contains(e.Actions, "showmenu")) && !r.has("has_menu") {
		r.Flags = append(r.Flags, "has_menu")
	}
	if e.Value != nil {
		r.Value = new(fmt.Sprintf("%.*s", maxValueLen+1, *e.Value))
	}
	if at, err := link.ParseCell(e.Name); strings.Contains(e.ID, link.CellSeparator) && err == nil {
		r.cell = &at
	}
	return r
}
