package mcpserver

import (
	"context"
	"encoding/json"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/queue"
)

// An orderedConn preserves the order of tool calls, which the SDK handles concurrently. Each call
// joins its session's queue when it is read. It leaves the queue when it is answered, whether or
// not it ever reached a handler.
type orderedConn struct {
	mcp.Connection
	queueKey func(meta map[string]any) string
	queues   queue.Keyed[string]
	// clientCtx ends when reading from the client or writing to it fails.
	clientCtx  context.Context
	disconnect context.CancelFunc
	peerLeft   atomic.Bool

	mu    sync.Mutex // guards calls, and the fields of each openCall
	calls map[jsonrpc.ID]*openCall
}

type openCall struct {
	ticket *queue.Ticket
	// sessionless marks a call of 2026-07-28 or later, which gets no answer once it is cancelled.
	sessionless, cancelled bool
	bulk                   []placeholder
}

func newOrderedConn(conn mcp.Connection, queueOf func(map[string]any) string) *orderedConn {
	c := &orderedConn{Connection: conn, queueKey: queueOf, calls: map[jsonrpc.ID]*openCall{}}
	c.clientCtx, c.disconnect = context.WithCancel(context.Background())
	return c
}

// Connect implements mcp.Transport, by returning the connection itself.
func (c *orderedConn) Connect(context.Context) (mcp.Connection, error) { return c, nil }

func (c *orderedConn) Read(ctx context.Context) (jsonrpc.Message, error) {
	message, err := c.Connection.Read(ctx)
	if err != nil {
		c.disconnect()
		return nil, err
	}
	if req, ok := message.(*jsonrpc.Request); ok && req.IsCall() && req.Method == "tools/call" {
		var params struct {
			Meta map[string]any `json:"_meta"`
		}
		_ = json.Unmarshal(req.Params, &params) // the SDK refuses what is malformed
		key := c.queueKey(params.Meta)
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.calls[req.ID] == nil { // the SDK refuses an id that is in use
			c.calls[req.ID] = &openCall{
				ticket:      c.queues.Join(key),
				sessionless: params.Meta["io.modelcontextprotocol/protocolVersion"] != nil,
			}
		}
	}
	return message, nil
}

// wait returns when the session's earlier calls have been answered.
func (c *orderedConn) wait(ctx context.Context, id jsonrpc.ID) error {
	c.mu.Lock()
	call := c.calls[id]
	c.mu.Unlock()
	if call == nil {
		return nil
	}
	return call.ticket.Wait(ctx)
}

// leaveQueue lets the session's later calls start before this one is answered.
func (c *orderedConn) leaveQueue(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.calls[id]; call != nil {
		call.ticket.Leave()
	}
}

// stashBulk takes the large content out of a call's result. Write puts it back. See bulk.go.
func (c *orderedConn) stashBulk(id jsonrpc.ID, result *mcp.CallToolResult) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.calls[id]; call != nil {
		call.bulk = extractBulk(result)
	}
}

// DropResponse is called by the SDK when the client has cancelled a call.
func (c *orderedConn) DropResponse(id jsonrpc.ID) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if call := c.calls[id]; call != nil {
		call.cancelled = true
	}
}

func (c *orderedConn) Write(ctx context.Context, message jsonrpc.Message) error {
	if response, ok := message.(*jsonrpc.Response); ok {
		c.mu.Lock()
		call := c.calls[response.ID]
		delete(c.calls, response.ID)
		c.mu.Unlock()
		if call != nil {
			defer call.ticket.Leave()
			if call.cancelled && call.sessionless {
				return nil
			}
			response.Result = restore(response.Result, call.bulk)
		}
	}
	err := c.Connection.Write(ctx, message)
	if err != nil && ctx.Err() == nil {
		c.peerLeft.Store(true)
		c.disconnect()
	}
	return err
}
