package atspi

import (
	"errors"
	"html"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"wheelhouse/internal/guest/link"
)

const (
	// maxShownText bounds the characters of a value in a tree.
	maxShownText = 2000
	maxActions   = 16
)

var htmlTag = regexp.MustCompile(`<[^>]*>`)

// describe reads an element. Its value is cut to maxShownText, unless whole is set.
func (o object) describe(s states, whole bool) (e link.Element, err error) {
	e.ID = o.id()
	e.Role, err = o.role()
	if err == nil {
		err = o.get("Accessible", "Name", &e.Name)
	}
	if o.app.toolkit == gtk4 {
		e.Name = cleanGTK4Name(e.Name, e.Role)
	}
	// In a page, a group may have text of its own, or be an editor.
	isPageGroup := o.app.toolkit == gecko && e.Role == "panel"
	if err != nil || slices.Contains(layoutRoles, e.Role) && !isPageGroup {
		return e, err
	}
	e.Flags = s.flags()

	// The name of a label or a cell is its text. Skipping the calls for that matters, as they are
	// most of a large tree.
	isNamedByText := e.Name != "" && !whole && !o.app.toolkit.isBrowser()
	switch {
	case isNamedByText && e.Role == "label":
		return e, nil
	case isNamedByText && e.Role == "table cell" && !isCellAddress(e.Name):
		e.Actions, _ = o.actions() // on failure, it has no actions
		e.NeedsPointer = o.needsPointer(e)
		return e, nil
	}

	var interfaces []string
	if err := o.call("Accessible.GetInterfaces", &interfaces); err != nil {
		return e, err
	}
	if slices.Contains(interfaces, prefix+"Action") && e.Role != "static" {
		e.Actions, _ = o.actions() // as above
		e.NeedsPointer = o.needsPointer(e)
	}
	if err := o.readValue(&e, s, interfaces, whole); errors.Is(err, errNoAnswer) {
		return e, err
	}
	if e.Name == "" {
		e.Name = o.label()
	}
	if e.Name == "" && o.app.toolkit == qt && e.NeedsPointer {
		e.Column = o.columnHeader()
	}
	return e, nil
}

func (o object) readValue(e *link.Element, s states, interfaces []string, whole bool) error {
	hasText := slices.Contains(interfaces, prefix+"Text")
	var number float64
	if slices.Contains(interfaces, prefix+"Value") && slices.Contains(rangeRoles, e.Role) &&
		o.get("Value", "CurrentValue", &number) == nil {
		e.Value = new(strconv.FormatFloat(number, 'g', 8, 64))
		return nil
	}
	if !hasText || e.Role == "password text" {
		return nil
	}

	limit := maxShownText
	if whole || e.Role == "terminal" {
		limit = link.MaxTextChars
	}
	t, err := o.readText(limit)
	if err != nil {
		return err
	}
	if o.app.toolkit.isBrowser() { // an editor there turns a space into a no-break one as it sees fit
		t.raw = strings.ReplaceAll(t.raw, "\u00a0", " ")
	}
	value := t.visible()
	switch {
	case e.Role == "terminal":
		// A terminal pads its screen with empty lines, and its newest text is at the end.
		value = strings.TrimRight(value, "\n")
		if all := []rune(value); !whole && len(all) > maxShownText {
			value, e.Length = "…"+string(all[len(all)-maxShownText:]), len(all)
		}
	case t.length > limit:
		value, e.Length = value+"…", t.length
	}
	if !whole && o.app.toolkit.isBrowser() {
		e.Value = new(t.withPlaceholders()) // the walk puts in the text of its links
		if e.Length > 0 {
			*e.Value += "…"
		}
	} else if value != e.Name || s.has(stateEditable) || whole {
		e.Value = &value
	}
	return nil
}

// needsPointer reports whether an element's action differs from a click.
func (o object) needsPointer(e link.Element) bool {
	switch o.app.toolkit {
	case qt: // it leaves a menu open, and toggles an item's selection
		return strings.HasSuffix(e.Role, " item") || strings.HasSuffix(e.Role, "cell")
	case java:
		// The action leaves a menu open. The items under a menu bar have wrong boxes, so they cannot
		// be clicked, and closeSwingMenus closes their menu instead.
		if !strings.HasSuffix(e.Role, "menu item") {
			return false
		}
		parent, err := o.parent()
		return err == nil && parent.hasRole("popup menu")
	case libreOffice: // some of its GTK buttons, such as the one that adds a sheet, heed only the mouse
		return strings.HasSuffix(e.Role, "button") && slices.Equal(e.Actions, []string{"click"})
	default:
		return false
	}
}

// actions returns the names of an element's actions, in lower case and in its own order.
func (o object) actions() (names []string, err error) {
	var actions []struct{ LocalizedName, Description, Keys string }
	if err := o.call("Action.GetActions", &actions); err != nil {
		return nil, err
	}
	for i, action := range actions[:min(len(actions), maxActions)] {
		name := action.LocalizedName
		// Chromium, LibreOffice and Swing give no name here, and Firefox gives the action's keys.
		if name == "" || o.app.toolkit == gecko {
			err = errors.Join(err, o.call("Action.GetName", &name, int32(i)))
		}
		names = append(names, strings.ToLower(name))
	}
	return names, err
}

// columnHeader returns the heading of the column that a cell is in, or "".
func (o object) columnHeader() (heading string) {
	var index, column int32
	table, err := o.parent()
	if err == nil && o.call("Accessible.GetIndexInParent", &index) == nil &&
		table.call("Table.GetColumnAtIndex", &column, index) == nil && column >= 0 {
		_ = table.call("Table.GetColumnDescription", &heading, column) // on failure, it has none
	}
	return heading
}

// label returns a name for a control that has none: its label's text, or else its tooltip.
func (o object) label() (text string) {
	// In GTK 4.8 a button's icon counts as its label, and is named by its class.
	if label, err := o.relation(labelledBy); err == nil && !libraryClass.MatchString(label.name()) {
		if name := label.name(); name != "" {
			return name
		}
		return label.shortText() // the label of a menu's item has no name in GTK 4.22
	}
	_ = o.get("Accessible", "Description", &text) // any failure leaves it nameless
	if strings.HasPrefix(text, "<") {             // a Qt tooltip may be in HTML
		return html.UnescapeString(htmlTag.ReplaceAllString(text, ""))
	}
	return text
}
