package egress

import (
	"bufio"
	"io"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"wheelhouse/internal/task"
)

const bufferBytes = 16 << 10

// A socket is a connection with a read buffer, and a flag that each write sets, for closeWhenIdle.
type socket struct {
	net.Conn
	in   *bufio.Reader
	used atomic.Bool
	// adopted marks a client that came through Proxy.Adopt, and so needs no login.
	adopted bool
}

func newSocket(conn net.Conn) *socket {
	return &socket{Conn: conn, in: bufio.NewReaderSize(conn, bufferBytes)}
}

func (s *socket) Read(p []byte) (int, error) { return s.in.Read(p) }

func (s *socket) Write(p []byte) (int, error) {
	s.used.Store(true)
	return s.Conn.Write(p)
}

// writeHead sends a response's status line and headers. It ignores errors: the client has gone.
func (s *socket) writeHead(status string, headers ...string) {
	_, _ = io.WriteString(
		s, strings.Join(append([]string{"HTTP/1.1 " + status}, headers...), "\r\n")+"\r\n\r\n",
	)
}

// drain discards incoming data for up to a second. Closing a socket with unread data would reset
// the connection, and the client could lose the response.
func (s *socket) drain() {
	_ = s.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, s.Conn)
}

// closeWhenIdle closes two sockets once nothing has passed between them for idleTimeout.
func closeWhenIdle(a, b *socket) (stop func()) {
	done := make(chan struct{})
	task.Go(func() {
		const ticks = 8
		ticker := time.NewTicker(idleTimeout / ticks)
		defer ticker.Stop()
		for silent := 0; silent < ticks; silent++ {
			select {
			case <-done:
				return
			case <-ticker.C:
			}
			if sent, received := a.used.Swap(false), b.used.Swap(false); sent || received {
				silent = -1
			}
		}
		a.Close()
		b.Close()
	})
	return func() { close(done) }
}

// splice copies both ways until either side ends.
func splice(a, b net.Conn) {
	var copying task.Group
	copying.Go(func() {
		_, _ = io.Copy(a, b) // each end sees the other's failure as a close
		a.Close()
	})
	_, _ = io.Copy(b, a)
	b.Close()
	copying.Wait()
}
