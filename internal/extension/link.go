package extension

import (
	"bytes"
	"encoding/json"
	"io"
	"sync"

	"wheelhouse/internal/cdp"
)

// statePrefix starts the only message from the extension that is not CDP.
var statePrefix = []byte(`{"state":`)

// A link is the extension's WebSocket. It can last as long as the runner, and carries one channel
// at a time.
type link struct {
	socket cdp.Transport

	mu           sync.Mutex // guards the fields below
	channel      *channel
	shownRequest string
	ended        bool
}

// readLoop reads until the connection ends.
func (l *link) readLoop(onState func(popupState)) {
	for {
		message, err := l.socket.Read()
		l.mu.Lock()
		c := l.channel
		l.ended = err != nil
		l.mu.Unlock()
		var update struct{ State popupState }
		switch {
		case err != nil:
			l.socket.Close()
			if c != nil {
				c.end()
			}
			return
		case bytes.HasPrefix(message, statePrefix) && json.Unmarshal(message, &update) == nil:
			onState(update.State)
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
	same := l.shownRequest == request
	l.shownRequest = request
	l.mu.Unlock()
	if same {
		return
	}
	message, _ := json.Marshal(map[string]string{"request": request}) // plain data cannot fail
	_ = l.socket.Write(message)                                       // readLoop detects a broken connection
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
	// CDP command IDs start again, so the extension must not answer any earlier command.
	_ = l.socket.Write([]byte(`{"reset":true}`)) // readLoop detects a broken connection
	return c
}

// A channel is one CDP connection over a link. It implements cdp.Transport.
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
