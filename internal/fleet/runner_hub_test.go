package fleet

import (
	"context"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/rpc"
)

func neverAnswer(ctx context.Context, _ rpc.Request) (rpc.Reply, error) {
	<-ctx.Done()
	return rpc.Reply{}, ctx.Err()
}

// attachRunner connects a runner named "one" to a new server. The runner says hello, and leaves
// every other request to handle. relay sends it a request through the server's hub.
func attachRunner(t *testing.T, handle rpc.Handler) (server *Server, relay rpc.Handler) {
	r := newTestFleet(t)
	server = r.servers[0]
	_, token, _ := strings.Cut(r.admin(AddRunner, AdminRequest{Name: "one"}), protocol.JoinInfix)
	credential, err := server.AdmitRunner(t.Context(), token, "one")
	must(t, err)
	handle = protocol.AskHello.Handle(handle, func(context.Context, rpc.Route, rpc.None) (protocol.Hello, error) {
		return helloOf(9), nil
	})
	near, far := net.Pipe()
	go rpc.Answer(t.Context(), near, rpc.Limits{Calls: 9}, handle, func(error) {})
	server.AttachRunner(credential, far)
	return server, func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		req.Route.Runner = "one"
		return server.hub.relay(ctx, req)
	}
}

func TestARequestWaitsForARunnerThatIsListedButStillJoining(t *testing.T) {
	t.Parallel()
	// This runner answers the Welcome only when the test lets it, and never reports.
	welcomed, mayAnswer := make(chan struct{}), make(chan struct{})
	handle := protocol.AskWelcome.Handle(
		neverAnswer,
		func(context.Context, rpc.Route, protocol.Welcome) (rpc.None, error) {
			close(welcomed)
			<-mayAnswer
			return rpc.None{}, nil
		},
	)
	server, relay := attachRunner(t, handle)
	<-welcomed
	eventually(t, "the runner to be listed", func() bool { return server.runners.isOnline("one") })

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

// A stopping runner may disconnect at any moment, and nobody would know whether a call to it had run.
func TestNoCallIsSentToARunnerThatIsStopping(t *testing.T) {
	t.Parallel()
	handle := rpc.Handler(func(_ context.Context, req rpc.Request) (rpc.Reply, error) {
		if req.Run != nil {
			t.Error("the runner was sent a call")
		}
		return rpc.Reply{}, nil
	})
	handle = protocol.AskWelcome.Handle(handle, func(context.Context, rpc.Route, protocol.Welcome) (rpc.None, error) {
		return rpc.None{}, nil
	})
	// A server asks for the next report once it has the first.
	hasReport := make(chan struct{})
	handle = protocol.AskReport.Handle(handle,
		func(ctx context.Context, _ rpc.Route, knownSerial uint64) (protocol.Report, error) {
			if knownSerial == 1 {
				close(hasReport)
				<-ctx.Done()
			}
			return protocol.Report{Serial: 1, Stopping: true}, ctx.Err()
		})
	_, relay := attachRunner(t, handle)
	<-hasReport

	if _, err := relay(t.Context(), rpc.Request{Run: &api.Call{}}); !errors.Is(err, rpc.ErrNotSent) {
		t.Errorf("a call ended with %v", err)
	}
	// Other requests still pass, since the server must vacate the runner's sessions.
	_, err := protocol.AskHello.Call(t.Context(), relay, rpc.None{})
	must(t, err)
}
