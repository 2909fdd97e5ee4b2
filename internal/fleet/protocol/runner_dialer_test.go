package protocol

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestConnectionsToTheStoreFollowTheServerThatSendsTheCalls(t *testing.T) {
	dialer := &Dialer{}
	for _, name := range []string{"A", "B"} {
		// Each server says its name, and then waits for the connection to end.
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if conn, err := Accept(w, r); err == nil {
				defer conn.Close()
				_, _ = io.WriteString(conn, name)
				_, _ = io.Copy(io.Discard, conn)
			}
		}))
		t.Cleanup(server.Close)
		dialer.Servers = append(dialer.Servers, server.URL)
	}
	runner := NewRunnerDialer(dialer, "runner")
	reaches := func(want string) func(io.ReadWriteCloser, error) io.Reader {
		return func(conn io.ReadWriteCloser, err error) io.Reader {
			t.Helper()
			if err != nil {
				t.Fatal(err)
			}
			t.Cleanup(func() { conn.Close() })
			name := make([]byte, 1)
			if _, err := conn.Read(name); err != nil || string(name) != want {
				t.Fatalf("it reached server %q (%v), want %q", name, err, want)
			}
			return conn
		}
	}

	reaches("A")(runner.DialForCalls(t.Context()))
	reaches("A")(runner.DialStore(t.Context()))
	store := reaches("A")(runner.DialStore(t.Context()))
	reaches("B")(runner.DialForCalls(t.Context()))
	if _, err := store.Read(make([]byte, 1)); err == nil {
		t.Fatal("the connection to the first server's store is still open")
	}
	reaches("B")(runner.DialStore(t.Context()))
}
