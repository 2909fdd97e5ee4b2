package atspi

import (
	"regexp"
	"slices"
	"strings"
)

// standardRoles has the names of the roles that GTK 4 uses, by AT-SPI's numbers. GTK 4's own names
// differ, and its "text box" does not say whether it is for a password.
var standardRoles = map[uint32]string{
	2: "alert", 7: "check box", 8: "check menu item", 10: "column header", 11: "combo box",
	16: "dialog", 20: "filler", 23: "frame", 27: "image", 29: "label", 31: "list", 32: "list item",
	33: "menu", 34: "menu bar", 35: "menu item", 37: "page tab", 38: "page tab list", 39: "panel",
	40: "password text", 42: "progress bar", 43: "push button", 44: "radio button",
	45: "radio menu item", 47: "row header", 48: "scroll bar", 49: "scroll pane", 50: "separator",
	51: "slider", 52: "spin button", 54: "status bar", 55: "table", 56: "table cell", 60: "terminal",
	61: "text", 62: "toggle button", 63: "tool bar", 65: "tree", 66: "tree table", 79: "entry",
	88: "link", 90: "table row", 91: "tree item", 98: "list box", 99: "panel",
}

// layoutRoles are the roles of plain containers, for which only the role and the name are read.
var layoutRoles = []string{
	"filler", "panel", "scroll pane", "viewport", "separator", "split pane", "splitter",
	"layered pane", "root pane", "internal frame", "menu bar", "tool bar", "frame", "dialog", "window",
}

// rangeRoles are the roles whose value is a number in a range. LibreOffice and Swing offer a number
// for buttons and menus too.
var rangeRoles = []string{
	"slider", "spin button", "scroll bar", "progress bar", "level bar", "dial", "rating",
}

func (o object) role() (role string, err error) {
	if o.app.toolkit == gtk4 {
		var number uint32
		if err := o.call("Accessible.GetRole", &number); err != nil || standardRoles[number] != "" {
			return standardRoles[number], err
		}
	}
	err = o.call("Accessible.GetRoleName", &role)
	return role, err
}

func (o object) hasRole(roles ...string) bool {
	role, err := o.role()
	return err == nil && slices.Contains(roles, role)
}

var (
	libraryClass = regexp.MustCompile(`^(Gtk|Adw)[A-Z]\w+$`)
	anyClass     = regexp.MustCompile(`^([A-Z][a-z]+){2,}$`)
)

// cleanGTK4Name corrects the names of GTK 4.8. It names a widget with no label by its class, and
// joins a button's label to its mnemonic form, as in "_Save Save".
func cleanGTK4Name(name, role string) string {
	isContainer := slices.Contains([]string{"filler", "panel", "text", "tool bar", "table cell", "list item"}, role)
	if libraryClass.MatchString(name) || isContainer && anyClass.MatchString(name) {
		return ""
	}
	if role == "label" || role == "frame" {
		return name
	}
	plain := strings.Replace(name, "_", "", 1)
	half := len(plain) / 2
	if len(plain)%2 == 1 && plain[half] == ' ' && plain[:half] == plain[half+1:] {
		return plain[:half]
	}
	return name
}
