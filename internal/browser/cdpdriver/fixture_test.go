package cdpdriver

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"sync"
	"testing"
	"testing/synctest"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
)

// A command is one that the driver has sent.
type command struct {
	ID      int64           `json:"id"`
	Session string          `json:"sessionId"`
	Method  string          `json:"method"`
	Params  json.RawMessage `json:"params"`
}

// A fakeChromium is a cdp.Transport that records every command, and answers it at once. It can open
// pages, and gives any other command an empty result.
type fakeChromium struct {
	incoming  chan []byte
	closed    chan struct{}
	closeOnce sync.Once

	// mu guards the fields below.
	mu       sync.Mutex
	commands []command
	// refusals has, for a method, the error messages with which its next commands fail.
	refusals map[string][]string
}

func (c *fakeChromium) Read() ([]byte, error) {
	select {
	case message := <-c.incoming:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

func (c *fakeChromium) Write(message []byte) error {
	var sent command
	if err := json.Unmarshal(message, &sent); err != nil {
		return err
	}
	c.mu.Lock()
	c.commands = append(c.commands, sent)
	refusals := c.refusals[sent.Method]
	if len(refusals) > 0 {
		c.refusals[sent.Method] = refusals[1:]
	}
	c.mu.Unlock()
	if len(refusals) > 0 {
		const refusal = `{"id":%d,"sessionId":%q,"error":{"code":-32000,"message":%q}}`
		c.incoming <- fmt.Appendf(nil, refusal, sent.ID, sent.Session, refusals[0])
		return nil
	}

	result := "{}"
	switch sent.Method {
	case "Target.createTarget":
		result = fmt.Sprintf(`{"targetId":"page-%d"}`, sent.ID)
	case "Target.attachToTarget":
		result = fmt.Sprintf(`{"sessionId":"session-%d"}`, sent.ID)
	}
	c.incoming <- fmt.Appendf(nil, `{"id":%d,"sessionId":%q,"result":%s}`, sent.ID, sent.Session, result)
	return nil
}

func (c *fakeChromium) Close() error {
	c.closeOnce.Do(func() { close(c.closed) })
	return nil
}

// emit sends an event, and returns when the driver has nothing more to do.
func (c *fakeChromium) emit(session, method, params string) {
	c.incoming <- fmt.Appendf(nil, `{"sessionId":%q,"method":%q,"params":%s}`, session, method, params)
	synctest.Wait()
}

// refuse makes the next commands of a method fail, one with each message.
func (c *fakeChromium) refuse(method string, messages ...string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.refusals = map[string][]string{method: messages}
}

// attachChild reports a paused iframe or worker. Its session and its target both have that id.
func (c *fakeChromium) attachChild(parent, id, targetType string) {
	c.emit(parent, "Target.attachedToTarget", fmt.Sprintf(
		`{"sessionId":%q,"waitingForDebugger":true,"targetInfo":{"targetId":%[1]q,"type":%q}}`, id, targetType))
}

// takeCommands returns what a session has been sent since the last call for that session.
func (c *fakeChromium) takeCommands(session string) (taken []command) {
	synctest.Wait()
	c.mu.Lock()
	defer c.mu.Unlock()
	c.commands = slices.DeleteFunc(c.commands, func(sent command) bool {
		if sent.Session == session {
			taken = append(taken, sent)
		}
		return sent.Session == session
	})
	return taken
}

func methodsOf(commands []command) (methods []string) {
	for _, sent := range commands {
		methods = append(methods, sent.Method)
	}
	return methods
}

// A fixture is a driver over a fakeChromium. The browser is an attached one, which needs no proxy.
type fixture struct {
	*testing.T
	*fakeChromium
	browser *Browser
}

func withFixture(t *testing.T, test func(*fixture)) {
	synctest.Test(t, func(t *testing.T) {
		chromium := &fakeChromium{incoming: make(chan []byte, 1000), closed: make(chan struct{})}
		conn := cdp.New(chromium)
		t.Cleanup(conn.Close)
		browser, err := Connect(t.Context(), conn, Options{Kind: driver.Attached})
		if err != nil {
			t.Fatal(err)
		}
		test(&fixture{t, chromium, browser})
	})
}

// startPage starts a page in a new context, and returns it with the id of its CDP session.
func (f *fixture) startPage(
	events driver.ContextEvents, settings driver.Settings, handle func(driver.Event),
) (_ driver.Page, session string) {
	f.Helper()
	c, err := f.browser.NewContext(f.Context(), driver.ContextOptions{Events: events})
	if err != nil {
		f.Fatal(err)
	}
	opened, err := c.NewPage(f.Context())
	if err != nil {
		f.Fatal(err)
	}
	opened.Start(settings, handle)
	synctest.Wait()
	return opened, opened.(*page).session.ID()
}

func ignoreEvent(driver.Event) {}
