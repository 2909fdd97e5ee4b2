package atspi

import (
	"cmp"
	"slices"
	"strings"
)

// This file tidies the trees of Chromium, Electron and Firefox, which are those of web pages.

// tidyPageNode removes what an element of a page repeats from its children, or does not mean.
func (n *treeNode) tidyPageNode() {
	n.mergePageText()
	first := slices.IndexFunc(n.children, func(child *treeNode) bool { return child != nil })
	isButton := strings.HasSuffix(n.Role, "button") && n.Role != "spin button"
	switch {
	case isButton && n.Name != "":
		n.Value = nil
	case first < 0:
	case n.Role == "label" && n.children[first].Name != "" && n.children[first].Role != "link":
		// The label is around its control, which has the label's text as its name.
		n.Name, n.Value, n.Actions = "", nil, nil
	case n.Name == "" && n.Value == nil:
		// Firefox gives a click action to any container with a listener.
		n.Actions = nil
	}
}

// mergePageText makes an element of a page read as one text. Its own text has a placeholder for
// each child, except for Chromium's static children, which only repeat it.
func (n *treeNode) mergePageText() {
	if n.Value == nil {
		return
	}
	n.children = slices.DeleteFunc(n.children, func(child *treeNode) bool {
		return child != nil && child.Role == "static" && len(child.children) == 0 &&
			(n.Length > 0 || strings.Contains(*n.Value, child.Name)) && child.Name != ""
	})
	pieces := strings.Split(*n.Value, string(objectPlaceholder))
	own := strings.Join(pieces, "")
	if len(pieces) > 1 && strings.TrimSpace(own) == "" {
		n.Value = nil
		return
	}
	if len(pieces) == len(n.children)+1 {
		for i, child := range n.children {
			if child != nil && (child.Role == "link" || child.Role == "static") {
				pieces[i] += cmp.Or(child.Name, *cmp.Or(child.Value, new("")))
			}
		}
	}
	n.Value = new(strings.Join(pieces, ""))
	isEmpty := strings.TrimSpace(*n.Value) == ""
	if (isEmpty || strings.TrimSpace(*n.Value) == strings.TrimSpace(n.Name)) && !slices.Contains(n.Flags, "editable") {
		n.Value = nil
	}
}
