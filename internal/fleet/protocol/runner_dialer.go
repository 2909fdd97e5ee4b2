package protocol

import (
	"context"
	"io"
	"net/url"
	"sync"
)

// A RunnerDialer opens a runner's connections. It keeps those to the store on the server that sends
// the runner its calls. Otherwise one failed server could keep cookies from being saved, while
// another went on sending calls that change them.
type RunnerDialer struct {
	dialer *Dialer
	path   string

	mu sync.Mutex // guards the fields below
	// server is the index of the server that the last connection for calls reached.
	server int
	// onServer ends when a connection for calls reaches another server.
	onServer    context.Context
	leaveServer context.CancelFunc
}

// NewRunnerDialer returns the dialer of a runner. A server uses name only if the token is a pool's.
func NewRunnerDialer(dialer *Dialer, name string) *RunnerDialer {
	r := &RunnerDialer{dialer: dialer, path: RunnerPath + "?" + url.Values{NameParameter: {name}}.Encode()}
	r.onServer, r.leaveServer = context.WithCancel(context.Background())
	return r
}

// DialForCalls opens the connection on which a server sends calls. If that is another server than
// before, it closes the connections to the store.
func (r *RunnerDialer) DialForCalls(ctx context.Context) (io.ReadWriteCloser, error) {
	conn, server, err := r.dialer.dialFrom(ctx, r.path, r.dialer.nextServer)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if server != r.server {
		r.leaveServer()
		r.server = server
		r.onServer, r.leaveServer = context.WithCancel(context.Background())
	}
	return conn, nil
}

// DialStore opens a connection to the store. It tries the server that sends the calls first.
func (r *RunnerDialer) DialStore(ctx context.Context) (io.ReadWriteCloser, error) {
	r.mu.Lock()
	next, onServer := r.server, r.onServer
	r.mu.Unlock()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(onServer, cancel)()

	conn, _, err := r.dialer.dialFrom(ctx, r.path+"&"+StoreParameter, func() int {
		server := next % len(r.dialer.Servers)
		next++
		return server
	})
	if err != nil {
		return nil, err
	}
	return storeSocket{conn, context.AfterFunc(onServer, func() { conn.Close() })}, nil
}

// A storeSocket is a connection that is closed when its runner changes servers.
type storeSocket struct {
	io.ReadWriteCloser
	stopWatching func() bool
}

func (s storeSocket) Close() error {
	s.stopWatching()
	return s.ReadWriteCloser.Close()
}
