package rpc

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"wheelhouse/internal/api"
)

// A slowConn calls wrote before it writes each chunk, so that a test can delay the chunks.
type slowConn struct {
	net.Conn
	wrote func()
}

func (s slowConn) Write(p []byte) (int, error) {
	if len(p) >= chunkBytes {
		s.wrote()
	}
	return s.Conn.Write(p)
}

func TestSmallCallsPassALargeOneWhichCanBeGivenUp(t *testing.T) {
	near, far := net.Pipe()
	limits, begun := Limits{SilenceTimeout: time.Minute}, make(chan struct{})
	began := sync.OnceFunc(func() { close(begun) })
	link := NewLink(slowConn{near, func() { began(); time.Sleep(50 * time.Millisecond) }}, limits)
	var running sync.WaitGroup
	defer running.Wait()
	defer link.Close()
	running.Go(func() {
		Answer(t.Context(), far, limits, func(_ context.Context, req Request) (Reply, error) {
			if strings.HasPrefix(req.Run.Code, "endless") {
				t.Error("a call that was given up arrived")
			}
			return Reply{Result: &api.Result{Content: []api.Block{{Text: req.Run.Code}}}}, nil
		}, func(error) {})
	})
	ctx, giveUp := context.WithCancel(t.Context())
	defer giveUp()
	running.Go(func() {
		_, _ = Handler(link.Call).Run(ctx, api.Call{Code: "endless" + strings.Repeat("x", 32<<20)})
	})
	<-begun
	for _, code := range []string{"small", strings.Repeat("y", 2*maxUnchunkedBytes)} {
		result, err := Handler(link.Call).Run(t.Context(), api.Call{Code: code})
		if err != nil || result.Content[0].Text != code {
			t.Errorf("%.9s: %v", code, err)
		}
		giveUp()
	}
}
