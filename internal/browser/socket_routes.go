package browser

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// A routed WebSocket is an object in the page that only looks like one: see injected/routed-socket.ts.
// Any connection to the real server is the page's own, so it passes the proxy as usual. This file
// carries messages between that object and its handler.

// maxRoutedSockets bounds the routed WebSockets that a Context has open.
const maxRoutedSockets = 256

// A routedSocket's fields are guarded by its context's mutex.
type routedSocket struct {
	id     string
	tab    *Tab
	world  driver.World
	number int
	// handler is the one that has it, or is deciding whether to take it.
	handler *handler
}

// A SocketMessage is the value of the "socket" event that an engine gets, and is what it sends back.
type SocketMessage struct {
	ID string `json:"id"`
	// Data is a SocketNote of injected/socket-notes.ts.
	Data json.RawMessage `json:"data"`
}

// These are the notes that Go itself sends.
var (
	passThroughNote = json.RawMessage(`{"type":"passThrough"}`)
	readyNote       = json.RawMessage(`{"type":"ready"}`)
	abortNote       = json.RawMessage(`{"type":"abort"}`)
	goneNote        = json.RawMessage(`{"type":"gone"}`)
)

func socketID(world driver.World, number int) string { return fmt.Sprint(world.ID(), "/", number) }

func (s *routedSocket) tellPage(note json.RawMessage) {
	s.world.Run(injected.CallOf("tellSocket", s.number, note)).Forget()
}

func (t *Tab) openRoutedSocketLocked(world driver.World, message PageMessage) {
	c := t.context
	s := &routedSocket{id: socketID(world, message.Number), tab: t, world: world, number: message.Number}
	switch {
	case c.isPaused():
		s.tellPage(passThroughNote)
	case len(c.routedSockets) >= maxRoutedSockets:
		c.addNoticeLocked(
			noticef("A WebSocket was closed, because %d routed ones were open already.", maxRoutedSockets),
		)
		s.tellPage(abortNote)
	default:
		c.routedSockets[s.id] = s
		s.offerLocked(t.handlersLocked(SocketHandler), message)
	}
}

// offerLocked gives the socket to the first of the handlers that wants it.
func (s *routedSocket) offerLocked(handlers []*handler, opened PageMessage) {
	c := s.tab.context
	i := slices.IndexFunc(handlers, func(h *handler) bool { return h.mayWant(opened.Name) })
	if i < 0 {
		delete(c.routedSockets, s.id)
		s.tellPage(passThroughNote)
		return
	}
	s.handler = handlers[i]
	onAnswer := func(answer Answer) driver.Pending {
		switch answer.Action {
		case "skip":
			s.offerLocked(handlers[i+1:], opened)
		case "done":
			s.tab.traces.isMocked = true
			s.tellPage(readyNote)
		default:
			c.closeRoutedSocketsLocked(func(other *routedSocket) bool { return other == s })
		}
		return nil
	}
	data, _ := json.Marshal(map[string]any{"id": s.id, "url": opened.Name, "protocols": opened.Data}) // Data is JSON
	in := &invocation{handler: s.handler, subject: ", so " + shortURL(opened.Name) + " was closed", onAnswer: onAnswer}
	s.tab.invokeLocked(in, Invocation{Data: data})
}

func (s *routedSocket) tellHandler(note json.RawMessage) bool {
	return s.handler.engine.Send(Event{Tab: s.tab.ID, Kind: "socket", Value: SocketMessage{s.id, note}})
}

func (t *Tab) onRoutedSocketMessageLocked(world driver.World, message PageMessage, isTooLarge bool) {
	c := t.context
	s := c.routedSockets[socketID(world, message.Number)]
	switch {
	case s == nil:
	case bytes.Equal(message.Data, goneNote):
		delete(c.routedSockets, s.id)
		s.tellHandler(goneNote)
	case isTooLarge || !s.tellHandler(message.Data):
		c.addNoticeLocked(noticef("%s closed a WebSocket, whose messages were over %d MiB or came too fast.",
			s.handler, maxPageMessageBytes>>20))
		c.closeRoutedSocketsLocked(func(other *routedSocket) bool { return other == s })
	}
}

// closeRoutedSocketsLocked closes sockets as a broken connection would.
func (c *Context) closeRoutedSocketsLocked(isChosen func(*routedSocket) bool) {
	for id, s := range c.routedSockets {
		if isChosen(s) {
			delete(c.routedSockets, id)
			s.tellPage(abortNote)
			s.tellHandler(goneNote)
		}
	}
}

// TellSocket passes a handler's note to its socket. A socket that has closed ignores it.
func (c *Context) TellSocket(from Engine, message SocketMessage) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if s := c.routedSockets[message.ID]; s != nil && s.handler.engine == from {
		s.tellPage(message.Data)
	}
}
