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

// A socket is a connection that can be read ahead, and that knows whether it is in use.
type socket struct {
	net.Conn
	in   *bufio.Reader
	used atomic.Bool
	// adopted marks a client that needs no login.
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

// say sends the head of a response. A browser that has gone needs none.
func (s *socket) say(status string, headers ...string) {
	_, _ = io.WriteString(s, strings.Join(append([]string{"HTTP/1.1 " + status}, headers...), "\r\n")+"\r\n\r\n")
}

// drain reads what is still coming, since closing on unread data would reset the connection and lose the answer.
func (s *socket) drain() {
	_ = s.SetReadDeadline(time.Now().Add(time.Second))
	_, _ = io.Copy(io.Discard, s.Conn)
}

// closeWhenIdle closes two sockets once nothing has passed between them for idleTimeout.
func closeWhenIdle(a, b *socket) (stop func()) {
	done := make(chan struct{})
	task.Go(func() {
		const looks = 8
		ticker := time.NewTicker(idleTimeout / looks)
		defer ticker.Stop()
		for silent := 0; silent < looks; silent++ {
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
