package browser

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"testing"

	"wheelhouse/internal/cdp"
)

// droppingTransport answers every command, and ends when it is asked to attach to a tab.
type droppingTransport struct {
	replies chan []byte
	closed  chan struct{}
	once    sync.Once
}

func (d *droppingTransport) Read() ([]byte, error) {
	select {
	case reply := <-d.replies:
		return reply, nil
	case <-d.closed:
		return nil, io.EOF
	}
}

func (d *droppingTransport) Write(message []byte) error {
	var command struct {
		ID     int
		Method string
	}
	if err := json.Unmarshal(message, &command); err != nil {
		return err
	}
	if command.Method == "Target.attachToTarget" {
		return d.Close()
	}
	d.replies <- fmt.Appendf(nil, `{"id":%d,"result":{}}`, command.ID)
	return nil
}

func (d *droppingTransport) Close() error {
	d.once.Do(func() { close(d.closed) })
	return nil
}

func TestATabOutlastsAConnectionThatEndsWhileItIsReattached(t *testing.T) {
	conn := cdp.New(&droppingTransport{replies: make(chan []byte, 16), closed: make(chan struct{})})
	defer conn.Close()
	set := NewSet(Options{Kind: Extension, Source: func(ctx context.Context, _ *Context) (Seat, error) {
		b, err := Attach(ctx, conn, Setup{Kind: Extension})
		return Seat{Browser: b, Release: func() {}}, err
	}})
	defer set.Close()
	c := set.Default(t.Context())
	orphan := &Tab{ID: "t1", target: "tab-1", main: &frame{}, gone: errConnectionLost}
	c.update(func() { c.orphans = []*Tab{orphan} })

	if err := c.Recover(t.Context()); err != nil {
		t.Fatal(err)
	}
	notices := c.Notices()
	c.update(func() {
		if len(c.orphans) != 1 || c.orphans[0] != orphan {
			t.Errorf("the tab was given up, with the notices %q", notices)
		}
	})
}
