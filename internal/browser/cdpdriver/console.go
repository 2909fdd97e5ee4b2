package cdpdriver

import (
	"cmp"
	"encoding/json"
	"strings"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/textutil"
)

func (t *target) listenToConsole() {
	s := t.session
	cdp.On(s, runtime.ConsoleAPICalled, t.onConsoleCall)
	cdp.On(s, log.EntryAdded, t.onLogEntry)
	cdp.On(s, runtime.ExceptionThrown, t.onException)
	cdp.On(s, runtime.ExceptionRevoked, func(e *runtime.EventExceptionRevoked) {
		t.page.emit(driver.ExceptionRevoked{Target: t.asDriverTarget(), ID: e.ExceptionID})
	})
}

func (t *target) enableConsole() { cdp.Send(t.session, log.Enable, cdp.None{}) }

// releaseObject does nothing for the empty id of a primitive.
func (t *target) releaseObject(id runtime.RemoteObjectID) {
	if id != "" {
		cdp.Send(t.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: id}).Forget()
	}
}

func timeOf(timestamp runtime.Timestamp) time.Time { return time.UnixMicro(int64(timestamp * 1000)) }

func (t *target) releaseObjectGroup(group string) {
	cdp.Send(t.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: group}).Forget()
}

func (t *target) onConsoleCall(e *runtime.EventConsoleAPICalled) {
	message := driver.ConsoleMessage{
		Type:  string(e.Type),
		At:    timeOf(e.Timestamp),
		World: t.worldByID(e.ExecutionContextID),
	}
	texts := make([]string, len(e.Args))
	for i, arg := range e.Args {
		texts[i] = objectText(arg)
		if message.World == nil {
			t.releaseObject(arg.ObjectID)
		} else {
			message.Args = append(message.Args, convertObject(arg))
		}
	}
	message.Text = strings.Join(texts, " ")
	if e.StackTrace != nil && len(e.StackTrace.CallFrames) > 0 {
		top := e.StackTrace.CallFrames[0]
		message.URL = top.URL
		message.Line = top.LineNumber
		message.Column = top.ColumnNumber
	}
	t.page.emit(message)
}

// onLogEntry handles a message of the browser's own, such as that of a failed request.
func (t *target) onLogEntry(e *log.EventEntryAdded) {
	entry := e.Entry
	for _, arg := range entry.Args {
		t.releaseObject(arg.ObjectID)
	}
	if entry.Source == "worker" { // the worker's own session reports it too
		return
	}
	text, _ := t.page.explainProxyError(entry.URL, entry.Text)
	t.page.emit(driver.ConsoleMessage{
		Type: string(entry.Level),
		Text: text,
		URL:  entry.URL,
		Line: entry.LineNumber,
		At:   timeOf(entry.Timestamp),
	})
}

func (t *target) onException(e *runtime.EventExceptionThrown) {
	details := e.ExceptionDetails
	message := driver.ConsoleMessage{
		Type:   "error",
		Text:   details.Text,
		URL:    details.URL,
		Line:   details.LineNumber,
		Column: details.ColumnNumber,
		At:     timeOf(e.Timestamp),
	}
	if details.Exception != nil {
		message.Text = objectText(details.Exception)
		t.releaseObject(details.Exception.ObjectID)
	}
	t.page.emit(driver.ExceptionThrown{
		Message: message,
		Target:  t.asDriverTarget(),
		ID:      details.ExceptionID,
		World:   t.worldByID(details.ExecutionContextID),
		At:      message.At,
	})
}

func convertObject(object *runtime.RemoteObject) driver.Object {
	converted := driver.Object{ID: driver.ObjectID(object.ObjectID), IsNode: object.Subtype == "node"}
	if converted.ID == "" {
		converted.Value = encodePrimitive(object)
	} else {
		converted.Preview = textutil.Ellipsize(objectText(object), 200)
	}
	return converted
}

// objectText shows a value as a console would, one level deep.
func objectText(object *runtime.RemoteObject) string {
	var text string
	if object.Type == "string" && json.Unmarshal(object.Value, &text) == nil {
		return text
	}
	isArray := object.Subtype == "array"
	if object.Preview == nil || object.Subtype != "" && !isArray {
		return cmp.Or(object.Description, string(object.Value), string(object.Type))
	}
	var parts []string
	for _, property := range object.Preview.Properties {
		if isArray {
			parts = append(parts, property.Value)
		} else {
			parts = append(parts, property.Name+": "+property.Value)
		}
	}
	if object.Preview.Overflow {
		parts = append(parts, "…")
	}
	if isArray {
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return "{" + strings.Join(parts, ", ") + "}"
}

// exceptionText returns an exception's name and message, without its stack.
func exceptionText(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	text, _, _ := strings.Cut(objectText(details.Exception), "\n    at ")
	return text
}
