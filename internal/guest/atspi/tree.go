package atspi

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/guest/link"
)

const (
	maxChildren = 300
	maxDepth    = 60
	// maxShownText bounds the characters of a value in a tree.
	maxShownText = 2000
	// walkTimeout is how long a tree is read, after which the rest is cut off.
	walkTimeout = 8 * time.Second

	screenCoordinates = uint32(0)
)

// The states that matter here, by AT-SPI's numbers.
const (
	stateActive             = 1
	stateDefunct            = 6
	stateEditable           = 7
	stateFocused            = 12
	stateSensitive          = 24
	stateShowing            = 25
	stateManagesDescendants = 31
)

var flagStates = []struct {
	number int
	name   string
}{
	{stateFocused, "focused"},
	{stateEditable, "editable"},
	{4, "checked"},
	{20, "pressed"},
	{23, "selected"},
	{10, "expanded"},
	{42, "has_menu"},
}

type states []uint32

func (s states) has(number int) bool { return number/32 < len(s) && s[number/32]>>(number%32)&1 == 1 }

// layoutRoles are the roles of plain containers, for which only the role and the name are read.
var layoutRoles = []string{
	"filler",
	"panel",
	"scroll pane",
	"viewport",
	"separator",
	"split pane",
	"layered pane",
	"menu bar",
	"tool bar",
	"frame",
	"dialog",
	"window",
}

// A treeNode is an element with its children.
type treeNode struct {
	link.Element
	children []*treeNode
}

type walk struct {
	began  time.Time
	count  atomic.Int32
	cut    atomic.Bool
	cancel context.CancelCauseFunc
}

type box struct{ X, Y, Width, Height int32 }

func (o object) box() (b box, err error) {
	err = o.call("Component.GetExtents", &b, screenCoordinates)
	return b, err
}

// windowOf finds an X window among an application's top-level elements, by its title and then its
// position and size. popups are the top-level elements that the window manager does not manage.
func (o object) windowOf(w link.Window) (frame *ref, popups []ref, err error) {
	var tops []ref
	if err := o.call("Accessible.GetChildren", &tops); err != nil {
		return nil, nil, err
	}
	best := -1
	for _, top := range tops[:min(len(tops), maxChildren)] {
		var s states
		var role, title string
		candidate := o.at(top)
		if err := candidate.call("Accessible.GetState", &s); errors.Is(err, errNoAnswer) {
			return nil, nil, err
		}
		if !s.has(stateShowing) ||
			errors.Join(
				candidate.call("Accessible.GetRoleName", &role),
				candidate.get("Accessible", "Name", &title),
			) != nil {
			continue
		}
		if role == "window" && title == "" {
			popups = append(popups, top)
			continue
		}
		b, _ := candidate.box() // a window with no box just scores lower
		score := 0
		if title == w.Title {
			score += 2
		}
		if s.has(stateActive) == w.Active {
			score++
		}
		if int(b.X) <= w.Bounds.X && w.Bounds.X < int(b.X)+16 && int(b.Width) >= w.Bounds.Width {
			score++
		}
		if score > best {
			frame, best = &top, score
		}
	}
	return frame, popups, nil
}

// Tree reads what a window shows. A closed menu's items are not in it.
func (b *Bus) Tree(ctx context.Context, w link.Window) (tree link.Tree, err error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	app, found, err := b.application(ctx, w.PID)
	if err != nil || !found {
		return link.Tree{Absent: true}, err
	}
	frame, tops, err := app.windowOf(w)
	if frame != nil {
		tops = append([]ref{*frame}, tops...)
	}
	k := &walk{began: time.Now(), cancel: cancel}
	seen := map[string]bool{} // an open menu is under its item, and in its popup too
	var flatten func(branches []*treeNode, depth int)
	flatten = func(branches []*treeNode, depth int) {
		for _, b := range branches {
			if b != nil && !seen[b.ID] {
				b.Depth, seen[b.ID] = depth, true
				tree.Elements = append(tree.Elements, b.Element)
				flatten(b.children, depth+1)
			}
		}
	}
	flatten(k.readNodes(app, tops, 0), 0)
	tree.Absent, tree.Cut = frame == nil, k.cut.Load()
	return tree, errors.Join(err, context.Cause(ctx))
}

func (k *walk) readNodes(parent object, refs []ref, depth int) []*treeNode {
	branches := make([]*treeNode, len(refs))
	var reading sync.WaitGroup
	for i, r := range refs {
		reading.Go(func() {
			var err error
			branches[i], err = k.readNode(parent.at(r), depth)
			if errors.Is(err, errNoAnswer) { // any other error means that the element has just gone
				k.cancel(errNoAnswer)
			}
		})
	}
	reading.Wait()
	return branches
}

func (k *walk) readNode(o object, depth int) (*treeNode, error) {
	var s states
	if err := o.call("Accessible.GetState", &s); err != nil || !s.has(stateShowing) {
		return nil, err
	}
	if k.count.Add(1) > link.MaxElements || depth > maxDepth || time.Since(k.began) > walkTimeout {
		k.cut.Store(true)
		return nil, nil
	}
	element, err := o.describe(s, maxShownText)
	if err != nil {
		return nil, err
	}
	b := &treeNode{Element: element}
	children, err := o.children(s, b)
	if element.Role == "panel" && len(children) > 1 && len(children) <= maxSorted {
		o.sortForReading(children)
	}
	b.children = k.readNodes(o, children, depth+1)
	return b, err
}

// maxSorted bounds the children of a panel that sortForReading is used for.
const maxSorted = 64

// sortForReading orders children by row, and then from left to right. A GTK grid lists its children
// backwards, which would put each field under the wrong label.
func (o object) sortForReading(children []ref) {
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

// children returns an element's children. For a long list, it returns maxChildren of them, from
// just before the first that is in view.
func (o object) children(s states, b *treeNode) (refs []ref, err error) {
	var count, first int32
	// GetChildren would make the toolkit create every child.
	if s.has(stateManagesDescendants) {
		err = o.get("Accessible", "ChildCount", &count)
	}
	if err == nil && count <= maxChildren {
		err = o.call("Accessible.GetChildren", &refs)
		count = int32(len(refs))
	}
	if err != nil || count <= maxChildren {
		return refs, err
	}
	var top ref
	at, err := o.box()
	if err == nil &&
		o.call("Component.GetAccessibleAtPoint", &top, at.X+8, at.Y+32, screenCoordinates) == nil {
		// On failure, start at the first child.
		_ = o.at(top).call("Accessible.GetIndexInParent", &first)
	}
	first = max(0, min(first-maxChildren/10, count-maxChildren))
	b.Part, refs = &[3]int{int(first) + 1, int(first) + maxChildren, int(count)}, make([]ref, maxChildren)
	for i := range refs {
		if err := o.call("Accessible.GetChildAtIndex", &refs[i], first+int32(i)); err != nil {
			return refs[:i], err
		}
	}
	return refs, nil
}

type action struct{ Name, Description, Keys string }

// describe reads an element, with up to that many characters of its text.
func (o object) describe(s states, chars int32) (e link.Element, err error) {
	e.ID = o.id()
	err = errors.Join(o.call("Accessible.GetRoleName", &e.Role), o.get("Accessible", "Name", &e.Name))
	if err != nil || slices.Contains(layoutRoles, e.Role) {
		return e, err
	}
	for _, flag := range flagStates {
		if s.has(flag.number) {
			e.Flags = append(e.Flags, flag.name)
		}
	}
	if !s.has(stateSensitive) {
		e.Flags = append(e.Flags, "disabled")
	}
	if e.Role == "label" && e.Name != "" && chars == maxShownText { // its text is its name
		return e, nil
	}
	var interfaces []string
	if e.Role == "table cell" && e.Name != "" && chars == maxShownText {
		// A cell's text is its name too. Skipping the calls matters, as cells are most of a large
		// tree.
		interfaces = []string{prefix + "Action"}
	} else if err := o.call("Accessible.GetInterfaces", &interfaces); err != nil {
		return e, err
	}
	if slices.Contains(interfaces, prefix+"Action") {
		var actions []action
		_ = o.call("Action.GetActions", &actions) // on failure, it has no actions
		for _, a := range actions[:min(len(actions), 16)] {
			e.Actions = append(e.Actions, strings.ToLower(a.Name))
		}
	}
	var number float64
	var length int32
	var text string
	switch {
	case e.Role == "password text":
	case slices.Contains(interfaces, prefix+"Value") && o.get("Value", "CurrentValue", &number) == nil:
		e.Value = new(strconv.FormatFloat(number, 'g', 8, 64))
	case slices.Contains(interfaces, prefix+"Text") &&
		o.get("Text", "CharacterCount", &length) == nil &&
		o.call("Text.GetText", &text, int32(0), min(length, chars)) == nil:
		if length > chars {
			text += "…"
		}
		if text != e.Name || s.has(stateEditable) || chars != maxShownText {
			e.Value = &text
		}
	}
	if e.Name == "" {
		e.Name = o.label()
	}
	return e, nil
}

// label returns a name for a control that has none: its label's text, or else its tooltip.
func (o object) label() (text string) {
	const labelledBy = 2
	var relations []struct {
		Kind    uint32
		Targets []ref
	}
	_ = o.call("Accessible.GetRelationSet", &relations) // any failure leaves it nameless
	for _, r := range relations {
		if r.Kind == labelledBy && len(r.Targets) > 0 &&
			o.at(r.Targets[0]).get("Accessible", "Name", &text) == nil {
			return text
		}
	}
	_ = o.get("Accessible", "Description", &text)
	return text
}
