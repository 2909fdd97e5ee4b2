package browser

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

const (
	// historyLength bounds each of a tab's histories: console messages, page errors and requests.
	historyLength   = 1000
	maxMessageBytes = 8000
	maxMessageArgs  = 16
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
	ID     string    `json:"id"`
	// Timestamp is in milliseconds since 1970.
	Timestamp float64 `json:"timestamp"`
	// Worker is set if a worker logged it.
	Worker *WorkerInfo `json:"worker,omitempty"`

	// args are the values that were logged, which the page keeps in world for as long as we keep the message.
	args  []driver.Object
	world driver.World
}

func (m Message) releaseArgs() {
	for _, arg := range m.args {
		if arg.ID != "" {
			m.world.ReleaseObject(arg.ID)
		}
	}
}

// A PageVisit says which of a tab's pages a message or a request belongs to.
type PageVisit struct {
	// Number rises with each document of the main frame.
	Number int    `json:"number"`
	URL    string `json:"url"`
}

func (t *Tab) pageVisitLocked() PageVisit {
	return PageVisit{t.documentCount, textutil.EllipsizeURL(t.main.url, maxVisitURLBytes)}
}

// beginPageVisitLocked is called when the main frame commits. The navigation's own requests began in
// the page before, and move to the new one.
func (t *Tab) beginPageVisitLocked(loader driver.LoaderID) {
	t.documentCount++
	for _, r := range t.network.history.items {
		if r.loader == loader {
			r.Page = PageVisit{t.documentCount, textutil.EllipsizeURL(r.URL, maxVisitURLBytes)}
		}
	}
}

// recordMessageLocked adds a message to a history, and emits it as an event of that kind. Nothing is
// recorded while the agent is locked out.
func (t *Tab) recordMessageLocked(history *ring[Message], kind string, from driver.ConsoleMessage) {
	message := Message{
		Type:      from.Type,
		Text:      textutil.Ellipsize(from.Text, maxMessageBytes),
		URL:       textutil.Ellipsize(from.URL, maxURLBytes),
		Line:      from.Line,
		Column:    from.Column,
		Page:      t.pageVisitLocked(),
		ID:        fmt.Sprint("m", t.context.set.lastMessage.Add(1)),
		Timestamp: float64(from.At.UnixMicro()) / 1000,
		args:      from.Args,
		world:     from.World,
	}
	if t.context.isPaused() {
		message.releaseArgs()
		return
	}
	message.limitArgs()
	var w *worker
	if from.World != nil {
		w = t.workers[from.World.Target()]
	}
	if w != nil {
		message.Worker = new(w.WorkerInfo)
	}
	if w != nil && w.kind != driver.DedicatedWorker {
		history = &t.workerConsole
	}
	if dropped, wasFull := history.add(message); wasFull {
		dropped.releaseArgs()
	}
	t.sendEventLocked(Event{Kind: kind, Value: message, SkipsPage: history == &t.workerConsole})
}

// limitArgs keeps the first maxMessageArgs values, and cuts a long string as the text is cut.
func (m *Message) limitArgs() {
	if len(m.args) > maxMessageArgs {
		Message{args: m.args[maxMessageArgs:], world: m.world}.releaseArgs()
		m.args = slices.Clone(m.args[:maxMessageArgs])
	}
	for i, arg := range m.args {
		if len(arg.Value) > maxMessageBytes {
			var text string
			_ = json.Unmarshal(arg.Value, &text) // a BigInt of that size becomes an empty string
			m.args[i].Value, _ = json.Marshal(textutil.Ellipsize(text, maxMessageBytes))
		}
	}
}

// ConsoleArgs returns a Handle for each value that a console message logged.
func (t *Tab) ConsoleArgs(call Call, id string) ([]Handle, error) {
	messages := locked(t.context, func() []Message { return slices.Concat(t.console.items, t.workerConsole.items) })
	i := slices.IndexFunc(messages, func(m Message) bool { return m.ID == id })
	if i < 0 {
		return nil, api.Errorf(
			api.ExecutionError,
			"that message has left the tab's history, which holds the newest %d",
			historyLength,
		)
	}
	handles := []Handle{}
	for _, arg := range messages[i].args {
		// A node of a page that has gone is still given, so that the other values can be read.
		handle, err := t.handleOf(call, messages[i].world, arg, true)
		if err != nil && !errors.Is(err, driver.ErrNavigated) {
			return nil, err
		}
		handles = append(handles, handle)
	}
	return handles, nil
}

// A HistoryFilter is "since-navigation" for the messages of the tab's current page, or else "all" or "".
type HistoryFilter string

func (t *Tab) messagesOf(history *ring[Message], filter HistoryFilter) ([]Message, error) {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	isOlder := func(m Message) bool { return filter == "since-navigation" && m.Page.Number != t.documentCount }
	messages := slices.DeleteFunc(append([]Message{}, history.items...), isOlder)
	return messages, checkChoice("filter", string(filter), "all", "since-navigation")
}

// ConsoleMessages returns the tab's newest console messages, oldest first.
func (t *Tab) ConsoleMessages(filter HistoryFilter) ([]Message, error) {
	return t.messagesOf(&t.console, filter)
}

// PageErrors returns the newest errors that the tab's pages did not catch, oldest first.
func (t *Tab) PageErrors(filter HistoryFilter) ([]Message, error) {
	return t.messagesOf(&t.errors, filter)
}

// ClearConsoleMessages empties the history of console messages.
func (t *Tab) ClearConsoleMessages() {
	t.context.update(func() {
		for _, message := range t.console.items {
			message.releaseArgs()
		}
		t.console = ring[Message]{}
	})
}

// ClearPageErrors empties the history of uncaught errors.
func (t *Tab) ClearPageErrors() { t.context.update(func() { t.errors = ring[Message]{} }) }
