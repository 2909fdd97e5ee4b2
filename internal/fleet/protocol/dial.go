package protocol

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"wheelhouse/internal/api"
)

const dialTimeout = 4 * time.Second

// A Dialer reaches any one of a fleet's servers.
type Dialer struct {
	// Servers are origins, as in https://wheelhouse.example.com.
	Servers []string
	Token   string
	// CA holds PEM certificates to trust in addition to the system's.
	CA string

	next atomic.Uint32 // the index of the next server to try, modulo len(Servers)
}

// Dial opens a WebSocket to path. It tries each server once, in round-robin order, but stops as
// soon as a server refuses the token.
func (d *Dialer) Dial(ctx context.Context, path string) (io.ReadWriteCloser, error) {
	conn, _, err := d.dialFrom(ctx, path, d.nextServer)
	return conn, err
}

func (d *Dialer) nextServer() int { return int(d.next.Add(1)-1) % len(d.Servers) }

// dialFrom tries as many servers as there are, in the order of the indexes that next gives. It also
// returns the index of the server that answered.
func (d *Dialer) dialFrom(
	ctx context.Context, path string, next func() int,
) (conn io.ReadWriteCloser, server int, err error) {
	transport := &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true}
	if d.CA != "" {
		roots, err := x509.SystemCertPool()
		if err != nil {
			roots = x509.NewCertPool()
		}
		roots.AppendCertsFromPEM([]byte(d.CA))
		transport.TLSClientConfig = &tls.Config{RootCAs: roots}
	}
	for range d.Servers {
		server = next()
		conn, err = d.dial(ctx, transport, d.Servers[server], path)
		if err == nil || api.HasCode(err, api.Unauthorized) || api.HasCode(err, api.Forbidden) {
			break
		}
	}
	return conn, server, err
}

func (d *Dialer) dial(
	ctx context.Context,
	transport http.RoundTripper,
	server, path string,
) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	client := &http.Client{
		Transport:     transport,
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	conn, response, err := websocket.Dial(ctx, server+path, &websocket.DialOptions{
		HTTPClient: client,
		HTTPHeader: http.Header{"Authorization": {"Bearer " + d.Token}},
	})
	if err == nil {
		return newSocket(conn), nil
	}
	var refusal api.Error
	if response == nil {
		return nil, api.Errorf(api.ServerUnavailable,
			"the server at %s cannot be reached, so nothing ran: %v", server, err)
	}
	if response.Body == nil || json.NewDecoder(response.Body).Decode(&refusal) != nil ||
		refusal.Code == "" {
		return nil, api.Errorf(api.ServerUnavailable,
			"%s answered %s, and not as a wheelhouse server does, so nothing ran. "+
				"Check the address, and that any proxy before it passes WebSockets",
			server, response.Status)
	}
	return nil, &refusal
}

// Accept upgrades an authenticated request to a WebSocket. If it fails, it has already written the
// HTTP response.
func Accept(w http.ResponseWriter, r *http.Request) (io.ReadWriteCloser, error) {
	conn, err := websocket.Accept(w, r, nil)
	if err != nil {
		return nil, err
	}
	return newSocket(conn), nil
}

// A socket adapts a WebSocket to a byte stream. Its Close skips the closing handshake, so it never
// waits for the peer.
type socket struct {
	net.Conn
	ws *websocket.Conn
}

func newSocket(ws *websocket.Conn) socket {
	return socket{websocket.NetConn(context.Background(), ws, websocket.MessageBinary), ws}
}

func (s socket) Close() error {
	defer s.Conn.Close()
	return s.ws.CloseNow()
}
