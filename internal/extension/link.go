package extension

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"wheelhouse/internal/cdp"
)

// statePrefix starts the one message of the extension's that is not CDP.
var statePrefix = []byte(`{"state":`)

// A link is the extension's connection, which lasts while the runner does. The sessions' use of it comes and goes.
type link struct {
	socket cdp.Transport

	mu      sync.Mutex
	channel *channel
	shown   string
	ended   bool
}

// pump reads until the connection ends.
func (l *link) pump(note func(state)) {
	for {
		message, err := l.socket.Read()
		l.mu.Lock()
		c := l.channel
		l.ended = err != nil
		l.mu.Unlock()
		var said struct{ State state }
		switch {
		case err != nil:
			l.socket.Close()
			if c != nil {
				c.end()
			}
			return
		case bytes.HasPrefix(message, statePrefix) && json.Unmarshal(message, &said) == nil:
			note(said.State)
		case c != nil:
			select {
			case c.inbox <- message:
			case <-c.closed:
			}
		}
	}
}

func (l *link) show(request string) {
	l.mu.Lock()
	same := l.shown == request
	l.shown = request
	if same {
		l.mu.Unlock()
		return
	}
	l.mu.Unlock()
	message, _ := json.Marshal(map[string]string{"request": request}) // plain data cannot fail
	_ = l.socket.Write(message)                                       // the pump finds a broken connection
}

func (l *link) open() *channel {
	c := &channel{link: l, inbox: make(chan []byte), closed: make(chan struct{})}
	c.end = sync.OnceFunc(func() { close(c.closed) })
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.channel != nil {
		l.channel.end()
	}
	l.channel = c
	if l.ended {
		c.end()
	}
	// The ids of commands start again, so the extension must answer none from before.
	_ = l.socket.Write([]byte(`{"reset":true}`)) // as above
	return c
}

// A channel is one use of a link. It implements cdp.Transport.
type channel struct {
	link   *link
	inbox  chan []byte
	closed chan struct{}
	end    func()
}

func (c *channel) Read() ([]byte, error) {
	select {
	case message := <-c.inbox:
		return message, nil
	case <-c.closed:
		return nil, io.EOF
	}
}

func (c *channel) Write(message []byte) error {
	select {
	case <-c.closed:
		return io.ErrClosedPipe
	default:
		return c.link.socket.Write(message)
	}
}

func (c *channel) Close() error {
	c.end()
	return nil
}
