package browser

import (
	"cmp"
	"encoding/json"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/cdp"
)

const (
	// historyLength bounds each of a tab's histories: console messages, page errors and requests.
	historyLength   = 1000
	maxMessageBytes = 8000
	// The page keeps each object that it logs for us until it is released, which is done after this many messages.
	releaseEvery = 100
)

// A ring keeps the newest items.
type ring[T any] struct{ items []T }

// add returns the item that made room, if one had to.
func (r *ring[T]) add(item T) (dropped T, full bool) {
	full = len(r.items) == historyLength
	if full {
		dropped, r.items[0] = r.items[0], dropped
		r.items = r.items[1:]
	}
	r.items = append(r.items, item)
	return dropped, full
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

func (t *Tab) pageVisitLocked() PageVisit { return PageVisit{t.pageNumber, clip(t.main.url, 200)} }

// beginPageVisitLocked is called when the main frame commits. The navigation's own requests, which
// began in the page before, move to the new one.
func (t *Tab) beginPageVisitLocked(loader protocol.LoaderID) {
	t.pageNumber++
	for _, r := range t.network.history.items {
		if r.loader == loader {
			r.Page = PageVisit{t.pageNumber, clip(r.URL, 200)}
		}
	}
}

func (t *Tab) watchConsole(s *cdp.Session) {
	c := t.context
	var count int
	record := func(history *ring[Message], kind string, m Message) {
		count++
		if count%releaseEvery == 0 {
			cdp.Send(s, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: "console"}).Forget()
		}
		if c.paused {
			return
		}
		m.Text, m.URL = clip(m.Text, maxMessageBytes), clip(m.URL, maxURLBytes)
		m.Page = t.pageVisitLocked()
		history.add(m)
		t.emit(kind, m)
	}
	on(c, s, runtime.ConsoleAPICalled, func(e *runtime.EventConsoleAPICalled) {
		texts := make([]string, len(e.Args))
		for i, arg := range e.Args {
			texts[i] = objectText(arg)
		}
		m := Message{Type: string(e.Type), Text: strings.Join(texts, " ")}
		if e.StackTrace != nil && len(e.StackTrace.CallFrames) > 0 {
			top := e.StackTrace.CallFrames[0]
			m.URL, m.Line, m.Column = top.URL, top.LineNumber, top.ColumnNumber
		}
		record(&t.console, "console", m)
	})
	on(c, s, log.EntryAdded, func(e *log.EventEntryAdded) {
		if e.Entry.Source != "worker" { // a worker's own session reports those
			text, _ := t.explain(e.Entry.URL, e.Entry.Text)
			record(
				&t.console,
				"console",
				Message{Type: string(e.Entry.Level), Text: text, URL: e.Entry.URL, Line: e.Entry.LineNumber},
			)
		}
	})
	on(c, s, runtime.ExceptionThrown, func(e *runtime.EventExceptionThrown) {
		d := e.ExceptionDetails
		m := Message{Type: "error", Text: d.Text, URL: d.URL, Line: d.LineNumber, Column: d.ColumnNumber}
		if d.Exception != nil {
			m.Text = objectText(d.Exception)
		}
		record(&t.errors, "pageerror", m)
		t.noteExceptionLocked(s, e, m)
	})
	on(
		c,
		s,
		runtime.ExceptionRevoked,
		func(e *runtime.EventExceptionRevoked) { t.forgetExceptionLocked(s, e.ExceptionID) },
	)
	cdp.Send(s, log.Enable, cdp.None{})
}

// objectText shows a value as a console would, on one level.
func objectText(o *runtime.RemoteObject) string {
	var text string
	switch {
	case o.Type == "string" && json.Unmarshal(o.Value, &text) == nil:
		return text
	case o.Preview == nil || o.Subtype != "" && o.Subtype != "array":
		return cmp.Or(o.Description, string(o.Value), string(o.Type))
	}
	var parts []string
	for _, p := range o.Preview.Properties {
		if o.Subtype == "array" {
			parts = append(parts, p.Value)
		} else {
			parts = append(parts, p.Name+": "+p.Value)
		}
	}
	if o.Preview.Overflow {
		parts = append(parts, "…")
	}
	if o.Subtype == "array" {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// ConsoleMessages returns the tab's newest console messages, oldest first.
func (t *Tab) ConsoleMessages() []Message {
	return locked(t.context, func() []Message { return append([]Message{}, t.console.items...) })
}

// PageErrors returns the newest errors that the tab's pages did not catch, oldest first.
func (t *Tab) PageErrors() []Message {
	return locked(t.context, func() []Message { return append([]Message{}, t.errors.items...) })
}
