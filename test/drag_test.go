package test

import (
	"bytes"
	"context"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coder/websocket"
)

// A lateRelay relays CDP between wheelhouse and a browser, and delays two events as long as
// Chromium itself can. That makes two races in a drag happen every time.
type lateRelay struct {
	ctx    context.Context
	client *websocket.Conn

	mu sync.Mutex // guards reports
	// reports holds the page script's reports until the renderer's next message.
	reports [][]byte
}

// dragStartDelay is how long the relay delays Input.dragIntercepted.
const dragStartDelay = 30 * time.Millisecond

func (r *lateRelay) fromBrowser(message []byte) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case bytes.Contains(message, []byte(`"Runtime.bindingCalled"`)):
		r.reports = append(r.reports, message)
		return
	case bytes.Contains(message, []byte(`"Input.dragIntercepted"`)):
		time.AfterFunc(dragStartDelay, func() { r.send(message) })
		return
	case bytes.Contains(message, []byte(`"result":{"result":`)): // the answer to a script, from the renderer
		for _, report := range r.reports {
			r.send(report)
		}
		r.reports = nil
	}
	r.send(message)
}

func (r *lateRelay) send(message []byte) {
	_ = r.client.Write(r.ctx, websocket.MessageText, message) // the client may have left
}

// serveLateRelay returns the address of a lateRelay to a browser's WebSocket.
func serveLateRelay(t *testing.T, browserURL string) string {
	address := serve(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		ctx := t.Context()
		client, err := websocket.Accept(w, request, nil)
		if err != nil {
			return
		}
		defer client.CloseNow() //nolint:errcheck // the other end may have closed it
		browser, _, err := websocket.Dial(ctx, browserURL, nil)
		if err != nil {
			return
		}
		go func() {
			defer browser.CloseNow() //nolint:errcheck // as above
			readAll(ctx, client, func(message []byte) {
				_ = browser.Write(ctx, websocket.MessageText, message)
			})
		}()
		readAll(ctx, browser, (&lateRelay{ctx: ctx, client: client}).fromBrowser)
	}))
	return strings.Replace(address, "http", "ws", 1)
}

func readAll(ctx context.Context, conn *websocket.Conn, handle func([]byte)) {
	conn.SetReadLimit(-1)
	for {
		_, message, err := conn.Read(ctx)
		if err != nil {
			return
		}
		handle(message)
	}
}

func TestADragSurvivesLateEvents(t *testing.T) {
	t.Parallel()
	site := watch(t, map[string]string{"/": `<!doctype html><style>body, p { margin: 0 } p { height: 100px }</style>
		<p id=card draggable=true onclick="document.title = 'clicked'">Card</p>
		<p id=bin ondragenter="return false" ondragover="return false" ondrop="document.title = 'dropped'">Bin</p>`})
	u := newUser(t)
	a := u.connect("--browser-use", serveLateRelay(t, u.theirBrowser("--headless").ws))

	// The guard's report of the press comes after the browser's answer to it. The button must stay
	// down.
	equal(
		t,
		a.js("await page.goto(%q); await page.dragAndDrop('#card', '#bin'); await page.title()", site.url),
		"=> dropped",
	)

	// The browser switches to a drag only after it has answered the one move, and the release
	// follows at once.
	equal(t, a.js(`await page.reload(); await page.mouse.move(20, 20); await page.mouse.down();
		await page.mouse.move(20, 150); await page.mouse.up(); await page.title()`), "=> dropped")
}
