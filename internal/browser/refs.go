package browser

import (
	"strconv"
	"strings"
	"sync/atomic"

	"wheelhouse/internal/api"
)

// The page script numbers elements within its document, and writes the number
// between these two bytes, which it removes from all page text. Refs are handed
// out here, so that they are unique across frames, documents and tabs.
const (
	refStart = "\x01"
	refEnd   = "\x02"
)

// maxRefs bounds a session's table. Beyond it the oldest refs die.
const maxRefs = 500_000

type refTable struct {
	// last is the session's, which all of its browsers share.
	last   *atomic.Int64
	oldest int
	// takenAt is the last ref from before a person took over.
	takenAt  int
	elements map[int]element
}

// An element is one node of one document.
type element struct {
	world  *realm
	number int
}

// name returns the ref of an element, making one if it has none.
func (t *refTable) name(r *realm, number int) string {
	ref, known := r.refs[number]
	if !known {
		ref = int(t.last.Add(1))
		if r.frame.world == r { // otherwise the document has gone, and the ref is born dead
			t.add(ref, element{r, number})
		}
	}
	return "e" + strconv.Itoa(ref)
}

func (t *refTable) add(ref int, e element) {
	if t.elements == nil {
		t.elements = map[int]element{}
	}
	if e.world.refs == nil {
		e.world.refs = map[int]int{}
	}
	t.elements[ref], e.world.refs[e.number] = e, ref
	for ; len(t.elements) > maxRefs; t.oldest++ {
		if old, ok := t.elements[t.oldest]; ok {
			delete(old.world.refs, old.number)
			delete(t.elements, t.oldest)
		}
	}
}

func (t *refTable) drop(r *realm) {
	for _, ref := range r.refs {
		delete(t.elements, ref)
	}
	r.refs = nil
}

// wasIn reports whether a ref was handed out, and is not alive in another tab.
func (t *refTable) wasIn(tab *Tab, ref string) bool {
	number, _ := strconv.Atoi(strings.TrimPrefix(ref, "e"))
	e, alive := t.elements[number]
	return number > t.takenAt && number <= int(t.last.Load()) && (!alive || e.world.tab == tab)
}

// expand replaces the page script's marks with refs. The lock must be held.
func (r *realm) expand(text string) string {
	before, rest, found := strings.Cut(text, refStart)
	if !found {
		return text
	}
	digits, after, _ := strings.Cut(rest, refEnd)
	number, _ := strconv.Atoi(digits) // the page script wrote it
	return before + "[ref=" + r.tab.context.refs.name(r, number) + "]" + r.expand(after)
}

func (r *realm) withRefs(text string) string {
	return locked(r.tab.context, func() string { return r.expand(text) })
}

func (r *realm) refOf(number int) string {
	return locked(r.tab.context, func() string { return r.tab.context.refs.name(r, number) })
}

// element returns what a ref names in this tab.
func (t *Tab) element(ref string) (element, error) {
	number, _ := strconv.Atoi(strings.TrimPrefix(ref, "e"))
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	e, ok := t.context.refs.elements[number]
	switch {
	case t.gone != nil:
		return e, t.gone
	case ok && e.world.tab != t:
		return e, api.Errorf(
			api.RefNotFound,
			"ref %s is in tab %s, not in tab %s. Select that tab with await browser.tabs.get('%[2]s')",
			ref,
			e.world.tab.ID,
			t.ID,
		)
	case ok:
		return e, nil
	case number < 1 || number > int(t.context.refs.last.Load()):
		return e, api.Errorf(
			api.RefNotFound,
			"there is no ref %.40q. Refs look like 'e12', and come from page.look()",
			ref,
		)
	case number <= t.context.refs.takenAt:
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
