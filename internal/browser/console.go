package browser

import (
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

const (
	// historyLength bounds each of a tab's histories: console messages, page errors and requests.
	historyLength   = 1000
	maxMessageBytes = 8000
	// maxVisitURLBytes bounds the URL in a PageVisit.
	maxVisitURLBytes = 200
)

// A ring keeps the newest historyLength items, oldest first.
type ring[T any] struct{ items []T }

// add appends an item. If the ring was full, it returns the item that made room.
func (r *ring[T]) add(item T) (dropped T, wasFull bool) {
	wasFull = len(r.items) == historyLength
	if wasFull {
		dropped = r.items[0]
		clear(r.items[:1]) // so that the garbage collector can free it
		r.items = r.items[1:]
	}
	r.items = append(r.items, item)
	return dropped, wasFull
}

// A Message is a line of a page's console, or an error that the page did not catch.
type Message struct {
	Type   string    `json:"type"`
	Text   string    `json:"text"`
	URL    string    `json:"url"`
	Line   int64     `json:"lineNumber"`
	Column int64     `json:"columnNumber"`
	Page   PageVisit `json:"page"`
}

// A PageVisit says which of a tab's pages a message or a request belongs to.
type PageVisit struct {
	// Number rises with each document of the main frame.
	Number int    `json:"number"`
	URL    string `json:"url"`
}

func (t *Tab) pageVisitLocked() PageVisit {
	return PageVisit{t.documentCount, textutil.Ellipsize(t.main.url, maxVisitURLBytes)}
}

// beginPageVisitLocked is called when the main frame commits. The navigation's own requests began in
// the page before, and move to the new one.
func (t *Tab) beginPageVisitLocked(loader driver.LoaderID) {
	t.documentCount++
	for _, r := range t.network.history.items {
		if r.loader == loader {
			r.Page = PageVisit{t.documentCount, textutil.Ellipsize(r.URL, maxVisitURLBytes)}
		}
	}
}

// recordMessageLocked adds a message to a history, and emits it as an event of that kind. Nothing is
// recorded while the agent is locked out.
func (t *Tab) recordMessageLocked(history *ring[Message], kind string, from driver.ConsoleMessage) {
	if t.context.isPaused() {
		return
	}
	message := Message{
		Type:   from.Type,
		Text:   textutil.Ellipsize(from.Text, maxMessageBytes),
		URL:    textutil.Ellipsize(from.URL, maxURLBytes),
		Line:   from.Line,
		Column: from.Column,
		Page:   t.pageVisitLocked(),
	}
	history.add(message)
	t.emitLocked(kind, message)
}

// ConsoleMessages returns the tab's newest console messages, oldest first.
func (t *Tab) ConsoleMessages() []Message {
	return locked(t.context, func() []Message { return append([]Message{}, t.console.items...) })
}

// PageErrors returns the newest errors that the tab's pages did not catch, oldest first.
func (t *Tab) PageErrors() []Message {
	return locked(t.context, func() []Message { return append([]Message{}, t.errors.items...) })
}
