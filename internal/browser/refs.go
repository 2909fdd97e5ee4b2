package browser

import (
	"strconv"
	"strings"
	"sync/atomic"

	"wheelhouse/internal/api"
)

// A ref, such as "e12", is the name by which a model knows an element.
//
// The injected script numbers the elements of its own document. In text, it writes a number between
// the two bytes below, which it removes from all of the page's text. This file replaces the numbers
// with refs, which are unique across frames, documents and tabs.
const (
	numberStart = "\x01"
	numberEnd   = "\x02"
)

// maxRefs bounds a context's refs. Beyond it the oldest ones end.
const maxRefs = 500_000

// A refTable maps refs to elements. The context's mutex guards it.
type refTable struct {
	// last is the newest ref of the session, whose contexts all share it.
	last *atomic.Int64
	// oldest is where the search for a ref to end goes on from.
	oldest             int
	lastBeforeTakeover int
	elements           map[int]element
}

// refOf returns the ref of an element, after making one if it has none.
func (table *refTable) refOf(e element) string {
	ref, isKnown := e.context.refs[e.number]
	if !isKnown {
		ref = int(table.last.Add(1))
		// If the document has gone, the ref is handed out but never names anything.
		if e.context.frame.isolatedContext == e.context {
			table.add(ref, e)
		}
	}
	return "e" + strconv.Itoa(ref)
}

func (table *refTable) add(ref int, e element) {
	if table.elements == nil {
		table.elements = map[int]element{}
	}
	if e.context.refs == nil {
		e.context.refs = map[int]int{}
	}
	table.elements[ref] = e
	e.context.refs[e.number] = ref
	for ; len(table.elements) > maxRefs; table.oldest++ {
		if old, ok := table.elements[table.oldest]; ok {
			delete(old.context.refs, old.number)
			delete(table.elements, table.oldest)
		}
	}
}

// drop ends the refs of one document.
func (table *refTable) drop(ec *executionContext) {
	for _, ref := range ec.refs {
		delete(table.elements, ref)
	}
	ec.refs = nil
}

// parseRef returns the number in a ref, or zero if it is no ref.
func parseRef(ref string) int {
	number, _ := strconv.Atoi(strings.TrimPrefix(ref, "e"))
	return number
}

// wasGivenFor reports whether a ref was handed out since the last takeover, and does not name an
// element of another tab.
func (table *refTable) wasGivenFor(tab *Tab, ref string) bool {
	number := parseRef(ref)
	e, isAlive := table.elements[number]
	return number > table.lastBeforeTakeover && number <= int(table.last.Load()) && (!isAlive || e.context.tab == tab)
}

// withRefs replaces the element numbers in a text from the injected script with refs.
func (ec *executionContext) withRefs(text string) string {
	if !strings.Contains(text, numberStart) {
		return text
	}
	return locked(ec.tab.context, func() string { return ec.withRefsLocked(text) })
}

func (ec *executionContext) withRefsLocked(text string) string {
	before, rest, found := strings.Cut(text, numberStart)
	if !found {
		return text
	}
	digits, after, _ := strings.Cut(rest, numberEnd)
	number, _ := strconv.Atoi(digits) // the injected script wrote it
	return before + "[ref=" + ec.tab.context.refs.refOf(element{ec, number}) + "]" + ec.withRefsLocked(after)
}

func (ec *executionContext) refOf(number int) string {
	return locked(ec.tab.context, func() string { return ec.tab.context.refs.refOf(element{ec, number}) })
}

// elementByRef returns the element that a ref names in this tab.
func (t *Tab) elementByRef(ref string) (element, error) {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	refs, number := &t.context.refs, parseRef(ref)
	e, isAlive := refs.elements[number]
	switch {
	case t.gone != nil:
		return e, t.gone
	case isAlive && e.context.tab != t:
		return e, api.Errorf(api.RefNotFound,
			"ref %s is in tab %s, not in tab %s. Select that tab with await browser.tabs.get('%[2]s')",
			ref, e.context.tab.ID, t.ID)
	case isAlive:
		return e, nil
	case number < 1 || number > int(refs.last.Load()):
		return e, api.Errorf(
			api.RefNotFound,
			"there is no ref %.40q. Refs look like 'e12', and come from page.look()",
			ref,
		)
	case number <= refs.lastBeforeTakeover:
		return e, api.Errorf(
			api.RefNotFound,
			"ref %s is from before a person had control. Look again with page.look()",
			ref,
		)
	}
	return e, api.Errorf(
		api.RefNotFound,
		"ref %s is gone, with the page that it was in. Look again with page.look()",
		ref,
	)
}
