package fleet

import (
	"context"
	"errors"
	"io"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/rpc"
)

// AttachStoreClient takes ownership of a connection to the store from a runner of a pool, and answers
// its requests about copies and receipts in the background.
func (s *Server) AttachStoreClient(credential RunnerCredential, conn io.ReadWriteCloser) {
	c := &storeConn{RunnerCredential: credential, server: s}
	h := handleForRunner(c, rpc.Unknown, protocol.AskClaim, c.claim)
	h = handleForRunner(c, h, protocol.AskSave, s.copies.save)
	h = handleForRunner(c, h, protocol.AskLoad, c.load)
	h = handleForRunner(c, h, protocol.AskBeginOperation, s.receipts.begin)
	h = handleForRunner(c, h, protocol.AskEndOperation, s.receipts.end)
	ctx, disconnect := context.WithCancel(s.tasks.ctx)
	context.AfterFunc(ctx, func() { conn.Close() })
	s.tasks.spawn(func() { c.disconnectWhenRevokedOrStale(ctx, disconnect) })
	s.tasks.spawn(func() { rpc.Answer(ctx, conn, protocol.StoreLimits, h, func(error) { disconnect() }) })
}

// A storeConn is the server's end of a connection on which a runner of a pool reaches the store.
type storeConn struct {
	RunnerCredential
	server *Server
	// loading lets the runner have one part at a time in this server's memory.
	loading queue.Mutex
}

// disconnectWhenRevokedOrStale ends the connection once the runner's credential is revoked, or this
// server has lost NATS, so that the runner dials another.
func (c *storeConn) disconnectWhenRevokedOrStale(ctx context.Context, disconnect func()) {
	defer disconnect()
	for c.server.state.Err() == nil && c.isValid(c.server.state) {
		select {
		case <-time.After(time.Second / 2):
		case <-ctx.Done():
			return
		}
	}
}

// handleForRunner adds a method to next. It checks the runner and the account that a request names.
func handleForRunner[P, R any](
	c *storeConn,
	next rpc.Handler,
	method rpc.Method[P, R],
	do func(context.Context, poolMember, state.Account, P) (R, error),
) rpc.Handler {
	return method.Handle(next, func(ctx context.Context, route rpc.Route, params P) (result R, _ error) {
		records := c.server.state
		if err := records.Err(); err != nil {
			return result, err
		}
		registration, _ := records.Runners.Get("", c.name)
		if !c.isValid(records) || registration.Value.Pool == "" {
			return result, api.Errorf(api.Forbidden, "the runner has been removed, or is in no pool")
		}
		account, exists := records.AccountByID(route.Account.ID)
		if !exists {
			return result, protocol.ErrNotHolder
		}
		result, err := do(ctx, poolMember{c.name, registration.Value.Pool}, account, params)
		if errors.Is(err, context.Canceled) {
			err = errStopping
		}
		return result, err
	})
}

func (c *storeConn) claim(
	ctx context.Context, by poolMember, account state.Account, request protocol.ClaimRequest,
) (protocol.Claim, error) {
	return c.server.copies.claim(ctx, by, account.Account, request)
}

func (c *storeConn) load(
	ctx context.Context, by poolMember, account state.Account, request protocol.LoadRequest,
) (protocol.LoadedPart, error) {
	unlock, err := c.loading.Lock(ctx)
	if err != nil {
		return protocol.LoadedPart{}, err
	}
	defer unlock()
	return c.server.copies.load(ctx, by, account.ID, request)
}
