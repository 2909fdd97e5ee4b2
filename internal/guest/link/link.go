// Package link is the protocol between a runner and a guest, over the guest's standard streams.
//
//	client, err := link.Dial(ctx, stdout, stdin)
//	reply, data, err := link.Call(ctx, client, link.Run, link.Command{Text: "ls"}, nil)
//
// The guest writes a line with its version, and from then on only answers calls. Calls run
// concurrently, in frames of package wire. A client does not trust the guest: it closes the link at
// the first frame that is not an answer to one of its calls.
package link

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/wire"
)

const (
	// Version changes when an op changes its meaning. A new op needs no new version.
	Version = 1
	magic   = "wheelhouse-guest "

	maxFrameBytes = 24 << 20
	// maxValues bounds the JSON values in an answer, which take far more memory once decoded.
	maxValues = 250_000
	// maxPreamble bounds what a login script may print before the guest starts.
	maxPreamble  = 16 << 10
	pingInterval = 2 * time.Second
	pingTimeout  = 8 * time.Second
	// cancelTimeout is how long a guest has to confirm that a call has stopped.
	cancelTimeout = 5 * time.Second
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

// A Lost error says why a link ended. A call that fails with it may have had its effect.
type Lost struct{ Why string }

func (l *Lost) Error() string { return l.Why }

// ErrUnconfirmed reports that a call was cancelled, but the guest did not confirm that it stopped.
var ErrUnconfirmed = errors.New("the guest did not confirm that the call has stopped")

// A Client is the runner's end. It is safe for concurrent use.
type Client struct {
	outbox   chan frame
	lifetime context.Context
	cancel   context.CancelCauseFunc
	pending  wire.Pending[frame]
}

// Dial waits for a guest's greeting. When the link has ended, the caller must close both streams.
func Dial(ctx context.Context, from io.Reader, to io.Writer) (*Client, error) {
	c := &Client{outbox: make(chan frame, 64)}
	c.lifetime, c.cancel = context.WithCancelCause(context.Background())
	in := bufio.NewReaderSize(from, maxPreamble)
	conn := wire.New(in, to, maxFrameBytes)
	greeted := make(chan struct{})
	go func() {
		err := readGreeting(in)
		if err == nil {
			close(greeted)
			err = c.read(conn)
		}
		c.cancel(err)
	}()
	select {
	case <-greeted:
	case <-c.lifetime.Done():
		return nil, c.Err()
	case <-ctx.Done():
		c.Close("it did not answer")
		return nil, context.Cause(ctx)
	}
	go c.write(conn)
	go c.pingUntilClosed()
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
		wasAnswer := err == nil && f.Op == "" && c.pending.Answer(f.ID, f)
		if !wasAnswer {
			return &Lost{"it sent what is not an answer"}
		}
	}
}

func (c *Client) write(conn *wire.Conn) {
	for {
		select {
		case f := <-c.outbox:
			if conn.Send(f.header, f.data) != nil {
				c.Close("it ended")
			}
		case <-c.lifetime.Done():
			return
		}
	}
}

func (c *Client) pingUntilClosed() {
	for c.lifetime.Err() == nil {
		stalled := time.AfterFunc(pingTimeout, func() { c.Close("it stopped answering") })
		_, _, _ = Call(c.lifetime, c, Ping, None{}, nil) // any answer shows that it is alive
		stalled.Stop()
		select {
		case <-time.After(pingInterval):
		case <-c.lifetime.Done():
		}
	}
}

// Close ends the link. The pending calls fail with a Lost that has that reason.
func (c *Client) Close(why string) { c.cancel(&Lost{why}) }

// Done is closed when the link has ended.
func (c *Client) Done() <-chan struct{} { return c.lifetime.Done() }

// Context returns a context that ends with the link.
func (c *Client) Context() context.Context { return c.lifetime }

// Err returns why the link has ended, or nil.
func (c *Client) Err() error { return context.Cause(c.lifetime) }

func (c *Client) send(f frame) {
	select {
	case c.outbox <- f:
	case <-c.lifetime.Done():
	}
}

// Call runs an op in the guest. If ctx ends first, Call returns once the guest has stopped the op.
func Call[P, R any](
	ctx context.Context, c *Client, op Op[P, R], params P, data []byte,
) (reply R, _ []byte, err error) {
	if ctx.Err() != nil {
		return reply, nil, context.Cause(ctx)
	}
	body, err := json.Marshal(params)
	if err != nil {
		return reply, nil, api.Errorf(api.InvalidArgument, "the request cannot be sent to the desktop: %v", err)
	}
	if len(body)+len(data) > maxFrameBytes-1024 {
		return reply, nil, api.Errorf(api.LimitExceeded,
			"the request is too large to send to the desktop, which takes up to %d MiB. Send it in parts",
			maxFrameBytes>>20)
	}
	id, answered := c.pending.Add()
	c.send(frame{header{ID: id, Op: string(op), Body: body}, data})

	var f frame
	var unconfirmed <-chan time.Time
	for cancelled := ctx.Done(); f.ID == 0; {
		select {
		case f = <-answered:
		case <-cancelled:
			c.send(frame{header: header{ID: id, Cancel: true}})
			cancelled, unconfirmed = nil, time.After(cancelTimeout)
		case <-unconfirmed:
			return reply, nil, ErrUnconfirmed
		case <-c.lifetime.Done():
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
		return reply, nil, f.guestError()
	case countValues(f.Body) > maxValues || json.Unmarshal(f.Body, &reply) != nil:
		c.Close("it sent an answer of the wrong form")
		return reply, nil, c.Err()
	}
	return reply, f.data, nil
}

// countValues estimates the number of values in a JSON text.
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

// guestError returns a guest's error as one short line. It keeps the code only if it is in
// guestCodes.
func (f frame) guestError() error {
	e := api.Errorf(api.ActionFailed, "%.600s", strings.Join(strings.Fields(f.Error.Message), " "))
	e.Uncertain = f.Error.Uncertain
	if guestCodes[f.Error.Code] {
		e.Code = f.Error.Code
	}
	return e
}
