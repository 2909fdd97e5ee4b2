package fleet

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
)

func TestARequestWaitsForARunnerThatIsListedButStillJoining(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	server := r.servers[0]
	_, token, _ := strings.Cut(r.admin(AddRunner, AdminRequest{Name: "one"}), protocol.JoinInfix)
	credential, err := server.AdmitRunner(t.Context(), token, "one")
	must(t, err)

	// This runner answers the Welcome only when the test lets it, and never reports.
	welcomed, mayAnswer := make(chan struct{}), make(chan struct{})
	handle := rpc.Handler(func(ctx context.Context, _ rpc.Request) (rpc.Reply, error) {
		<-ctx.Done()
		return rpc.Reply{}, ctx.Err()
	})
	handle = protocol.AskHello.Handle(handle, func(context.Context, rpc.Route, rpc.None) (protocol.Hello, error) {
		return helloOf(9), nil
	})
	handle = protocol.AskWelcome.Handle(handle, func(context.Context, rpc.Route, protocol.Welcome) (rpc.None, error) {
		close(welcomed)
		<-mayAnswer
		return rpc.None{}, nil
	})
	near, far := net.Pipe()
	go rpc.Answer(t.Context(), near, rpc.Limits{Calls: 9}, handle, func(error) {})
	server.AttachRunner(credential, far)
	<-welcomed
	eventually(t, "the runner to be listed", func() bool { return server.runners.isOnline("one") })

	relay := func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		req.Route.Runner = "one"
		return server.hub.relay(ctx, req)
	}
	brief, cancel := context.WithTimeout(t.Context(), 10*time.Millisecond)
	defer cancel()
	if _, err := protocol.AskHello.Call(brief, relay, rpc.None{}); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("a request did not wait for the handshake: %v", err)
	}
	close(mayAnswer)
	hello, err := protocol.AskHello.Call(t.Context(), relay, rpc.None{})
	must(t, err)
	equal(t, hello.MaxSessions, 9)
}
