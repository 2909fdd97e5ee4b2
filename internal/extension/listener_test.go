package extension

import (
	"context"
	"errors"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// The popup says "Connected" before the runner has read the extension's proof.
func TestACallWaitsForAHandshakeThatIsUnderWay(t *testing.T) {
	folder := t.TempDir()
	pairing, err := NewPairing()
	must(t, err)
	must(t, pairing.Write(folder))
	listener := NewListener(folder, func(net.Addr) {})
	defer listener.Close()
	must(t, listener.listen())
	listener.mu.Lock()
	listener.waitingSince = time.Now().Add(-time.Hour)
	listener.mu.Unlock()

	options := &websocket.DialOptions{HTTPHeader: http.Header{"Origin": {pairing.Origin()}}}
	conn, _, err := websocket.Dial(t.Context(), "ws://"+pairing.address(), options)
	must(t, err)
	defer conn.CloseNow() //nolint:errcheck // The test is over.
	var runner handshakeMessage
	must(t, wsjson.Write(t.Context(), conn, handshakeMessage{Version: ProtocolVersion, Nonce: "nonce"}))
	must(t, wsjson.Read(t.Context(), conn, &runner))

	// Await looks at its context only when it has decided to wait.
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	if err := listener.Await(cancelled); !errors.Is(err, context.Canceled) {
		t.Errorf("the call did not wait: %v", err)
	}
	ours := proof(pairing.Secret, "extension", runner.Nonce)
	must(t, wsjson.Write(t.Context(), conn, handshakeMessage{Version: ProtocolVersion, Proof: ours}))
	must(t, listener.Await(t.Context()))
}
