// Package link is the protocol between a runner and a guest, over the guest's standard streams.
//
//	client, err := link.Dial(ctx, stdout, stdin)
//	reply, data, err := link.Call(ctx, client, link.Run, link.Command{Text: "ls"}, nil)
//
// The guest writes a line with its version, and then only answers: it can start nothing.
// Calls run side by side, in frames of package wire. A client believes nothing that it is
// sent: at the first thing that is not an answer to a call of its own, the link ends.
package link

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/wire"
)

const (
	// Version changes when an op changes its meaning. A new op needs no new version.
	Version = 1
	magic   = "wheelhouse-guest "

	maxFrameBytes = 24 << 20
	// maxValues bounds those in an answer, each of which takes far more room decoded than sent.
	maxValues = 250_000
	// maxPreamble bounds what a login script may print before the guest starts.
	maxPreamble = 16 << 10
	pingEvery   = 2 * time.Second
	stallAfter  = 8 * time.Second
	// cancelPatience is how long a guest has to confirm that a call has stopped.
	cancelPatience = 5 * time.Second
)

// A header is a call, its cancellation, or its answer.
type header struct {
	ID     uint64          `json:"id"`
	Op     string          `json:"op,omitempty"`
	Cancel bool            `json:"cancel,omitempty"`
	Body   json.RawMessage `json:"body,omitempty"`
	Error  *api.Error      `json:"error,omitempty"`
}

type frame struct {
	header
	data []byte
}

// A Lost is the end of a link. A call that fails with it may have had its effect.
type Lost struct{ Why string }

func (l *Lost) Error() string { return l.Why }

// ErrUnconfirmed is the failure of a call that was cancelled, and that the guest did not say had stopped.
var ErrUnconfirmed = errors.New("the guest did not confirm that the call has stopped")

// A Client is the runner's end. It is safe for concurrent use.
type Client struct {
	outbox chan frame
	life   context.Context
	end    context.CancelCauseFunc

	mu      sync.Mutex
	lastID  uint64
	waiting map[uint64]chan frame
}

// Dial waits for a guest's greeting. When the link has ended, the caller must close both streams.
func Dial(ctx context.Context, from io.Reader, to io.Writer) (*Client, error) {
	c := &Client{outbox: make(chan frame, 64), waiting: map[uint64]chan frame{}}
	c.life, c.end = context.WithCancelCause(context.Background())
	in := bufio.NewReaderSize(from, maxPreamble)
	conn := wire.New(in, to, maxFrameBytes)
	greeted := make(chan struct{})
	go func() {
		err := readGreeting(in)
		if err == nil {
			close(greeted)
			err = c.read(conn)
		}
		c.end(err)
	}()
	select {
	case <-greeted:
	case <-c.life.Done():
		return nil, c.Err()
	case <-ctx.Done():
		c.Close("it did not answer")
		return nil, context.Cause(ctx)
	}
	go c.write(conn)
	go c.watch()
	return c, nil
}

func readGreeting(in *bufio.Reader) error {
	for read := 0; ; {
		line, err := in.ReadSlice('\n')
		read += len(line)
		if read >= maxPreamble {
			return &Lost{"it does not speak as a wheelhouse guest"}
		}
		if err != nil {
			return &Lost{"it ended before it had started"}
		}
		_, version, found := strings.Cut(strings.TrimSpace(string(line)), magic)
		if found && version == fmt.Sprint(Version) {
			return nil
		}
		if found {
			return api.Errorf(
				api.GuestVersion,
				"the guest speaks version %.10q of the protocol, and this wheelhouse speaks %d. "+
					"Install the same wheelhouse on both",
				version,
				Version,
			)
		}
	}
}

func (c *Client) read(conn *wire.Conn) error {
	for {
		var f frame
		var err error
		f.data, err = conn.Receive(&f.header)
		if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
			return &Lost{"it ended"}
		}
		c.mu.Lock()
		answered := c.waiting[f.ID]
		delete(c.waiting, f.ID)
		c.mu.Unlock()
		if err != nil || answered == nil || f.Op != "" {
			return &Lost{"it sent what is not an answer"}
		}
		answered <- f
	}
}

func (c *Client) write(conn *wire.Conn) {
	for {
		select {
		case f := <-c.outbox:
			if conn.Send(f.header, f.data) != nil {
				c.Close("it ended")
			}
		case <-c.life.Done():
			return
		}
	}
}

func (c *Client) watch() {
	for c.life.Err() == nil {
		stalled := time.AfterFunc(stallAfter, func() { c.Close("it stopped answering") })
		_, _, _ = Call(c.life, c, Ping, None{}, nil) // any answer shows that it is alive
		stalled.Stop()
		select {
		case <-time.After(pingEvery):
		case <-c.life.Done():
		}
	}
}

// Close ends the link, and says why to the calls that are waiting.
func (c *Client) Close(why string) { c.end(&Lost{why}) }

// Done is closed when the link has ended.
func (c *Client) Done() <-chan struct{} { return c.life.Done() }

// Err returns why the link has ended, or nil.
func (c *Client) Err() error { return context.Cause(c.life) }

func (c *Client) send(f frame) {
	select {
	case c.outbox <- f:
	case <-c.life.Done():
	}
}

// Call does an op. If ctx ends first, it returns once the guest has stopped the call.
func Call[P, R any](ctx context.Context, c *Client, op Op[P, R], params P, data []byte) (reply R, _ []byte, err error) {
	if ctx.Err() != nil {
		return reply, nil, context.Cause(ctx)
	}
	body, err := json.Marshal(params)
	if err != nil || len(body)+len(data) > maxFrameBytes-1024 {
		return reply, nil, api.Errorf(api.InvalidArgument, "the request is too large to send to the desktop")
	}
	answered := make(chan frame, 1)
	c.mu.Lock()
	c.lastID++
	id := c.lastID
	c.waiting[id] = answered
	c.mu.Unlock()
	c.send(frame{header{ID: id, Op: string(op), Body: body}, data})

	var f frame
	var unconfirmed <-chan time.Time
	for cancelled := ctx.Done(); f.ID == 0; {
		select {
		case f = <-answered:
		case <-cancelled:
			c.send(frame{header: header{ID: id, Cancel: true}})
			cancelled, unconfirmed = nil, time.After(cancelPatience)
		case <-unconfirmed:
			return reply, nil, ErrUnconfirmed
		case <-c.life.Done():
			if len(answered) == 0 {
				return reply, nil, c.Err()
			}
		}
	}
	switch {
	case f.Error != nil && f.Error.Uncertain && ctx.Err() != nil && string(op) == string(Run):
		return reply, nil, ErrUnconfirmed
	case f.Error != nil && f.Error.Uncertain && ctx.Err() != nil:
		cause := *api.AsError(context.Cause(ctx), api.Cancelled)
		cause.Uncertain = true
		return reply, nil, &cause
	case f.Error != nil && ctx.Err() != nil:
		return reply, nil, context.Cause(ctx)
	case f.Error != nil:
		return reply, nil, f.refusal()
	case countValues(f.Body) > maxValues || json.Unmarshal(f.Body, &reply) != nil:
		c.Close("it sent an answer of the wrong form")
		return reply, nil, c.Err()
	}
	return reply, f.data, nil
}

// countValues returns about how many there are in a JSON text.
func countValues(text []byte) (count int) {
	for i, quoted := 0, false; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\':
			i++
		case c == '"':
			quoted = !quoted
		case c == ',' && !quoted:
			count++
		}
	}
	return count
}

// refusal returns a guest's error as one short line, under a code that a guest may give.
func (f frame) refusal() error {
	e := api.Errorf(api.ActionFailed, "%.600s", strings.Join(strings.Fields(f.Error.Message), " "))
	e.Uncertain = f.Error.Uncertain
	if guestCodes[f.Error.Code] {
		e.Code = f.Error.Code
	}
	return e
}
