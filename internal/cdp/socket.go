package cdp

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/coder/websocket"

	"wheelhouse/internal/task"
)

const (
	pingInterval = 2 * time.Second
	// pingTimeout is how long the other end may send nothing, a pong included.
	pingTimeout = 8 * time.Second
)

// Socket returns the Transport of a WebSocket, which ends if its other end falls silent.
func Socket(conn *websocket.Conn) Transport {
	conn.SetReadLimit(-1) // readMessage has the limit, since this one would close the connection
	s := &socket{conn: conn}
	s.life, s.end = context.WithCancel(context.Background())
	task.Go(s.closeWhenSilent)
	return s
}

type socket struct {
	conn *websocket.Conn
	life context.Context
	end  context.CancelFunc
	// read counts the reads that brought anything, since a pong may wait behind a large message.
	read atomic.Int64
}

func (s *socket) closeWhenSilent() {
	for s.life.Err() == nil {
		before := s.read.Load()
		ctx, cancel := context.WithTimeout(s.life, pingTimeout)
		if s.conn.Ping(ctx) != nil && s.read.Load() == before {
			s.Close()
		}
		cancel()
		select {
		case <-time.After(pingInterval):
		case <-s.life.Done():
		}
	}
}

type countingReader struct {
	io.Reader
	reads *atomic.Int64
}

func (c countingReader) Read(p []byte) (int, error) {
	defer c.reads.Add(1)
	return c.Reader.Read(p)
}

func (s *socket) Read() ([]byte, error) {
	_, message, err := s.conn.Reader(s.life)
	if err != nil {
		return nil, err
	}
	return readMessage(countingReader{message, &s.read}, maxMessageBytes)
}

func (s *socket) Write(message []byte) error {
	return s.conn.Write(s.life, websocket.MessageText, message)
}

func (s *socket) Close() error {
	s.end()
	return s.conn.CloseNow()
}

// Dial connects to a browser's WebSocket, or to the one that its HTTP endpoint names. Its errors
// leave the address out, since that may hold a key.
func Dial(ctx context.Context, endpoint string, transport http.RoundTripper) (Transport, error) {
	client := &http.Client{Transport: transport}
	address, err := url.Parse(endpoint)
	if err == nil && strings.HasPrefix(address.Scheme, "http") {
		address, err = discover(ctx, client, *address)
	}
	var conn *websocket.Conn
	if err == nil {
		conn, _, err = websocket.Dial(ctx, address.String(), &websocket.DialOptions{HTTPClient: client})
	}
	if wrapped, ok := errors.AsType[*url.Error](err); ok {
		return nil, wrapped.Err
	}
	if err != nil {
		return nil, err
	}
	return Socket(conn), nil
}

// discover returns the address of the WebSocket of the browser at an HTTP endpoint.
func discover(ctx context.Context, client *http.Client, endpoint url.URL) (*url.URL, error) {
	root := strings.TrimSuffix(strings.TrimSuffix(endpoint.Path, "/"), "/json/version")
	endpoint.Path = root + "/json/version"
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), nil)
	if err != nil {
		return nil, err
	}
	response, err := client.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	// When debugging is turned on at chrome://inspect/#remote-debugging, Chrome serves no /json
	// pages, and takes the WebSocket at a fixed path.
	if response.StatusCode == http.StatusNotFound {
		endpoint.Path = root + "/devtools/browser"
		return &endpoint, nil
	}
	var about struct{ WebSocketDebuggerURL string }
	_ = json.NewDecoder(io.LimitReader(response.Body, 1<<20)).Decode(&about) // then it names none
	named, err := url.Parse(about.WebSocketDebuggerURL)
	if err != nil || named.Host == "" {
		return nil, fmt.Errorf("it answered %s, and named no WebSocket as a browser does", response.Status)
	}
	// A browser behind a tunnel or in a container knows only its own loopback.
	if host := named.Hostname(); host == "localhost" || host == "127.0.0.1" || host == "0.0.0.0" || host == "::1" {
		named.Scheme, named.Host, named.User = endpoint.Scheme, endpoint.Host, endpoint.User
	}
	return named, nil
}
