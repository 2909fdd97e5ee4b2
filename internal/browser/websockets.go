package browser

import (
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// maxSocketPayloadBytes bounds the part of a WebSocket's message that a listener gets.
const maxSocketPayloadBytes = 1 << 20

// A SocketEvent is something that happened to one of a page's WebSockets.
type SocketEvent struct {
	ID string `json:"id"`
	// Type is Playwright's name for the event, or "open" for a new socket.
	Type string `json:"type"`
	// Text is a new socket's URL, or what an error says.
	Text    string `json:"text,omitempty"`
	Payload []byte `json:"payload,omitempty"`
	IsText  bool   `json:"isText,omitempty"`
}

// emitSocketEventLocked sends all events of sockets as one kind, since a cell that listens for new
// sockets cannot ask for their messages before the first has come.
func (t *Tab) emitSocketEventLocked(id driver.RequestID, eventType, text string) {
	t.emitLocked("websocket", SocketEvent{ID: string(id), Type: eventType, Text: textutil.Ellipsize(text, maxURLBytes)})
}

func (t *Tab) emitSocketMessageLocked(message driver.SocketMessage, eventType string) {
	event := SocketEvent{ID: string(message.ID), Type: eventType, IsText: message.IsText}
	event.Payload = message.Data[:min(len(message.Data), maxSocketPayloadBytes)]
	if t.context.options.Managed { // as with a request's body, it may hold a login
		event.Payload, event.IsText = []byte(Withheld), true
	}
	if t.emitLocked("websocket", event) != Ignoring && len(message.Data) > maxSocketPayloadBytes {
		t.context.addNoticeLocked(
			noticef("A WebSocket message was cut to its first %d MiB.", maxSocketPayloadBytes>>20),
		)
	}
}
