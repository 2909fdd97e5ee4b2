package atspi

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/guest/link"
)

const (
	maxChildren = 300
	maxDepth    = 100
	// walkTimeout is how long a tree is read, after which the rest is cut off.
	walkTimeout = 8 * time.Second
	// maxSorted bounds the children of a panel that sortForReading is used for.
	maxSorted = 64
)

// A treeNode is an element with its children.
type treeNode struct {
	link.Element
	children []*treeNode
}

// hasContents reports whether anything with a name or a value is inside the element.
func (n *treeNode) hasContents() bool {
	return slices.ContainsFunc(n.children, func(child *treeNode) bool {
		return child != nil && (child.Name != "" || child.Value != nil || child.hasContents())
	})
}

// A walk is one reading of a tree.
type walk struct {
	window link.Window
	began  time.Time
	count  atomic.Int32
	cancel context.CancelCauseFunc
	// cutBy names the limit that has cut the tree, if one has.
	cutBy       atomic.Pointer[string]
	missedCells atomic.Bool
}

// Tree reads what a window shows. A closed menu's items are not in it.
func (b *Bus) Tree(ctx context.Context, request link.TreeRequest) (link.Tree, error) {
	tree, err := b.readTree(ctx, request)
	if err != nil && !b.hasEverConnected() {
		err = nil // the desktop has no accessibility bus
	}
	// A window that lists nothing inside itself has no tree to speak of.
	if err == nil && len(tree.Elements) <= 1 {
		tree.Absent, tree.BusWasLost = true, b.hasBeenLost()
	}
	return tree, named(err, request.Window)
}

func (b *Bus) readTree(ctx context.Context, request link.TreeRequest) (tree link.Tree, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	app, found, err := b.application(ctx, request.PID)
	if err != nil || !found {
		return tree, err
	}
	var unlisted []ref
	if app.app.toolkit == chromium && request.Dialog {
		unlisted = b.activated.of(app.app)
	}
	frame, popups, err := app.windowOf(request.Window, unlisted...)
	if errors.Is(err, errNoAnswer) {
		return tree, err
	}
	if frame.isNull() { // or the application has just quit
		return tree, nil
	}
	if app.app.toolkit == chromium && app.at(frame).hasRole("file chooser") {
		app.app, popups = app.app.asGTK(), nil
	} else if app.app.toolkit == chromium {
		app.at(frame).wakeChromium()
	}

	k := &walk{window: request.Window, began: time.Now(), cancel: cancel}
	nodes := k.readNodes(app, append([]ref{frame}, popups...), 0)
	if top := nodes[0]; top != nil && top.Role == "filler" && request.Dialog { // as in GTK 4.8
		top.Role = "dialog"
	}
	seen := map[string]bool{} // an open menu is under its item, and in its popup too
	var flatten func(nodes []*treeNode, depth int)
	flatten = func(nodes []*treeNode, depth int) {
		for _, node := range nodes {
			isEmptyPopup := node != nil && depth == 0 && len(tree.Elements) > 0 && !node.hasContents()
			if node == nil || seen[node.ID] || isEmptyPopup {
				continue
			}
			if node.Sheet != nil && request.WholeFormulas {
				app.at(refOf(node.ID)).completeShownFormulas(request.Window, node)
			}
			node.Depth, seen[node.ID] = depth, true
			tree.Elements = append(tree.Elements, node.Element)
			flatten(node.children, depth+1)
		}
	}
	flatten(nodes, 0)
	if limit := k.cutBy.Load(); limit != nil {
		tree.Cut, tree.CutBy = true, *limit
	}
	tree.MissedCells = k.missedCells.Load()
	return tree, context.Cause(ctx)
}

// readNodes returns a node for each ref, which is nil if that element is not shown.
func (k *walk) readNodes(parent object, refs []ref, depth int) []*treeNode {
	nodes := make([]*treeNode, len(refs))
	var reading sync.WaitGroup
	for i, r := range refs {
		reading.Go(func() {
			var err error
			nodes[i], err = k.readNode(parent.at(r), depth)
			if errors.Is(err, errNoAnswer) { // any other error means that the element has just gone
				k.cancel(errNoAnswer)
			}
		})
	}
	reading.Wait()
	return nodes
}

// admits counts one more element, and reports whether it is within the limits.
func (k *walk) admits(depth int) bool {
	var limit string
	switch {
	case k.count.Add(1) > link.MaxElements:
		limit = fmt.Sprintf("%d elements", link.MaxElements)
	case depth > maxDepth:
		limit = fmt.Sprintf("%d levels", maxDepth)
	case time.Since(k.began) > walkTimeout:
		limit = walkTimeout.String()
	default:
		return true
	}
	k.cutBy.Store(&limit)
	return false
}

func (k *walk) readNode(o object, depth int) (*treeNode, error) {
	s, err := o.states()
	if err != nil || !o.isShown(s) || !k.admits(depth) {
		return nil, err
	}
	element, err := o.describe(s, false)
	if err != nil || o.isLeftOut(element) {
		return nil, err
	}
	node := &treeNode{Element: element}
	if element.Role == "document web" && o.app.toolkit == chromium {
		o.wakeChromium()
	}
	if element.Role == "scroll bar" {
		return node, nil
	}
	var count int32
	if err := o.get("Accessible", "ChildCount", &count); err != nil {
		return node, err
	}
	if count > maxChildren && element.Role == "table" && o.isSheet() {
		err := o.readSheet(k.window, node)
		if err != nil {
			k.missedCells.Store(true)
		}
		return node, err
	}

	children, first, err := o.children(count)
	if element.Role == "panel" && !o.app.toolkit.isBrowser() {
		children = o.withoutCoveredPages(children)
		o.sortForReading(children)
	}
	node.children = k.readNodes(o, children, depth+1)
	node.notePart(first, int(count))
	if o.app.toolkit.isBrowser() {
		node.tidyPageNode()
	}
	return node, err
}

// isLeftOut recognises the elements that are showing by their state, and are not to be listed.
func (o object) isLeftOut(e link.Element) bool {
	switch {
	// These have no height when they are hidden: LibreOffice's own menu bar, which GTK's has
	// replaced, and the list of a closed Qt combo box.
	case e.Role == "menu bar", e.Role == "list" && o.app.toolkit == qt:
		b, err := o.box()
		return err == nil && b.Height == 0
	// With frozen rows or columns, each pane is a document. The first stands for all.
	case e.Role == "document spreadsheet":
		panes := o.siblings("document spreadsheet")
		first := slices.IndexFunc(panes, func(pane object) bool {
			s, _ := pane.states() // one that has gone is not shown
			return pane.isShown(s)
		})
		return first >= 0 && panes[first].ref != o.ref
	default:
		return false
	}
}

// children returns an element's children, and the index of the first. Of a long list it returns
// maxChildren, from just before the first that is in view, because asking for all would make the
// toolkit create every one.
func (o object) children(count int32) (refs []ref, first int, err error) {
	if count <= 0 {
		return nil, 0, nil
	}
	if count <= maxChildren {
		err = o.call("Accessible.GetChildren", &refs)
		return refs, 0, err
	}
	first = max(0, min(o.indexInView()-maxChildren/10, int(count)-maxChildren))
	refs = make([]ref, maxChildren)
	err = inParallel(maxChildren, func(i int) error {
		return o.call("Accessible.GetChildAtIndex", &refs[i], int32(first+i))
	})
	return slices.DeleteFunc(refs, ref.isNull), first, err
}

// indexInView returns the index of a child near the top of what is in view, or else 0.
func (o object) indexInView() int {
	// A long element starts above the part of it that its ancestors show.
	view, err := o.box()
	for ancestor, levels := o, 0; err == nil && levels < 4; levels++ {
		if ancestor, err = ancestor.parent(); err == nil {
			around, _ := ancestor.box() // one with no box changes nothing
			view.Y = max(view.Y, around.Y)
		}
	}
	// The first points may be on a header, or between two children.
	for _, down := range []int32{32, 44, 70, 120} {
		child, err := o.childAtPoint(view.X+min(view.Width/2, 60), view.Y+down)
		for levels := 0; err == nil && levels < maxDepth && !child.isNull() && child.ref != o.ref; levels++ {
			var parent object
			var index int32
			parent, err = child.parent()
			if parent.ref == o.ref && child.call("Accessible.GetIndexInParent", &index) == nil {
				return int(index)
			}
			child = parent
		}
	}
	return 0
}

// scrollingRoles are those whose children are out of view when they are not shown. In a menu or a
// panel, such children are hidden.
var scrollingRoles = []string{
	"table", "tree table", "tree", "list", "list box", "document web", "section", "article", "landmark",
}

// notePart records which of a long element's children are shown.
func (n *treeNode) notePart(first, count int) {
	isShown := func(child *treeNode) bool { return child != nil }
	from := slices.IndexFunc(n.children, isShown)
	to := len(n.children)
	for to > 0 && n.children[to-1] == nil {
		to--
	}
	isPartial := to-max(from, 0) < count && (count > maxChildren || slices.Contains(scrollingRoles, n.Role))
	if isPartial && from >= 0 {
		n.Part = &[3]int{first + from + 1, first + to, count}
	}
}

// withoutCoveredPages keeps the one page of a GTK 4.8 stack that is shown. That version calls every
// page visible, and a page that was once shown keeps its box. The page under the stack's centre is
// the right one.
func (o object) withoutCoveredPages(children []ref) []ref {
	if o.app.toolkit != gtk4 || len(children) < 2 || o.at(children[0]).name() != "GtkStackPage" {
		return children
	}
	b, err := o.box()
	if err != nil {
		return children
	}
	at, err := o.childAtPoint(b.X+b.Width/2, b.Y+b.Height/2)
	for levels := 0; err == nil && levels < maxDepth && !at.isNull() && at.ref != o.ref; levels++ {
		if slices.Contains(children, at.ref) {
			return []ref{at.ref}
		}
		at, err = at.parent()
	}
	return children
}

// sortForReading orders children by row, and then from left to right. A GTK grid lists its children
// backwards, which would put each field under the wrong label.
func (o object) sortForReading(children []ref) {
	if len(children) < 2 || len(children) > maxSorted {
		return
	}
	boxes := map[ref]box{}
	for _, child := range children {
		boxes[child], _ = o.at(child).box() // one that has gone is dropped later
	}
	slices.SortStableFunc(children, func(first, second ref) int {
		a, b := boxes[first], boxes[second]
		if a.Y+a.Height <= b.Y || b.Y+b.Height <= a.Y {
			return cmp.Compare(a.Y, b.Y)
		}
		return cmp.Compare(a.X, b.X)
	})
}
