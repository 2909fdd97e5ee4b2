package browser

import (
	"encoding/json"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// This file is Go's side of injected/bindings.ts, through which a page calls exposed functions, uses
// routed WebSockets and reads the session's clipboard. Any script of the page can send these messages.

// maxPageMessageBytes bounds one message from a page.
const maxPageMessageBytes = 16 << 20

// BindingsConfig says what bindings.ts must provide in a document.
type BindingsConfig struct {
	Functions      []string `json:"functions"`
	RoutesSockets  bool     `json:"routesSockets"`
	ReadsClipboard bool     `json:"readsClipboard"`
}

// A PageMessage is what bindings.ts sends.
type PageMessage struct {
	// Kind is "call", "clipboard", "openSocket" or "socket".
	Kind string `json:"kind"`
	// Number is the page's own name for the call or the socket.
	Number int `json:"number"`
	// Name is that of a function, or a socket's URL.
	Name string `json:"name"`
	// Data is passed to the handler as it is.
	Data json.RawMessage `json:"data"`
}

func (t *Tab) bindingsScriptLocked() (script driver.StartupScript, isNeeded bool) {
	config := BindingsConfig{
		Functions:      []string{},
		RoutesSockets:  len(t.handlersLocked(SocketHandler)) > 0,
		ReadsClipboard: t.partition.mayAnyReadClipboardLocked(),
	}
	for _, h := range t.handlersLocked(BindingHandler) {
		config.Functions = append(config.Functions, h.Key)
	}
	if len(config.Functions) == 0 && !config.RoutesSockets && !config.ReadsClipboard {
		return script, false
	}
	source := injected.BindingsScript + injected.CallOf("installBindings", config)
	return driver.StartupScript{Source: source, IsInstaller: true, InWorkers: config.RoutesSockets}, true
}

// withdrawFunctionLocked takes an exposed function out of the documents that have it.
func (c *Context) withdrawFunctionLocked(h *handler) {
	for _, t := range c.tabs {
		for _, f := range t.frames {
			if h.appliesTo(t) && f.mainContext != nil {
				f.mainContext.world.Run(injected.CallOf("withdrawFunction", h.Key)).Forget()
			}
		}
	}
}

func (t *Tab) onBindingCalledLocked(e driver.BindingCalled) {
	var message PageMessage
	if json.Unmarshal([]byte(e.Payload), &message) != nil {
		return
	}
	isTooLarge := len(e.Payload) > maxPageMessageBytes
	switch ec := t.contexts[e.World]; {
	case message.Kind == "openSocket":
		t.openRoutedSocketLocked(e.World, message)
	case message.Kind == "socket":
		t.onRoutedSocketMessageLocked(e.World, message, isTooLarge)
	case ec == nil || ec != ec.frame.mainContext:
	case t.context.isPaused():
		rejectCall(e.World, message, "that is not available now")
	case isTooLarge:
		rejectCall(e.World, message, fmt.Sprintf("the arguments are over the limit of %d MiB", maxPageMessageBytes>>20))
	case message.Kind == "call":
		t.callFunctionLocked(ec, message)
	case message.Kind == "clipboard" && t.partition.mayReadClipboardLocked(driver.OriginOf(ec.frame.url)):
		items := t.context.set.clipboards.read(api.ByAgent)
		e.World.Run(injected.CallOf("resolveCall", message.Number, items)).Forget()
	default:
		rejectCall(e.World, message, "permission denied")
	}
}

func rejectCall(world driver.World, message PageMessage, why string) {
	thrown := map[string]any{"$wh": "Error", "v": []string{"Error", why}}
	world.Run(injected.CallOf("rejectCall", message.Number, thrown)).Forget()
}

func (t *Tab) callFunctionLocked(ec *executionContext, message PageMessage) {
	functions := t.handlersLocked(BindingHandler)
	i := slices.IndexFunc(functions, func(h *handler) bool { return h.Key == message.Name })
	if i < 0 {
		rejectCall(ec.world, message, "that function is no longer exposed")
		return
	}
	onAnswer := func(answer Answer) driver.Pending {
		switch {
		case answer.Action == "done":
			ec.world.Run(injected.CallOf("resolveCall", message.Number, answer.Value)).Forget()
		case answer.Value != nil:
			ec.world.Run(injected.CallOf("rejectCall", message.Number, answer.Value)).Forget()
		default:
			rejectCall(ec.world, message, "the exposed function failed: "+answer.Reason)
		}
		return nil
	}
	details := Invocation{Frame: new(ec.frame.info()), Data: message.Data}
	t.invokeLocked(&invocation{handler: functions[i], onAnswer: onAnswer}, details)
}
