package cdp

import (
	"encoding/json"
	"fmt"
	"io"
	"sync"
	"testing"
	"testing/synctest"
)

// A memoryTransport is a browser whose messages the test writes. Use it inside synctest.Test.
type memoryTransport struct {
	incoming  chan []byte
	written   chan []byte
	closed    chan struct{}
	closeOnce sync.Once
}

func connectInMemory(t *testing.T) (*Conn, *memoryTransport) {
	m := &memoryTransport{incoming: make(chan []byte), written: make(chan []byte, 100), closed: make(chan struct{})}
	conn := New(m)
	t.Cleanup(conn.Close)
	return conn, m
}

func (m *memoryTransport) Read() ([]byte, error) {
	select {
	case message := <-m.incoming:
		return message, nil
	case <-m.closed:
		return nil, io.EOF
	}
}

func (m *memoryTransport) Write(message []byte) error {
	m.written <- message
	return nil
}

func (m *memoryTransport) Close() error {
	m.closeOnce.Do(func() { close(m.closed) })
	return nil
}

// emit sends an event with no parameters, and returns when no goroutine has more to do.
func (m *memoryTransport) emit(session, method string) {
	m.incoming <- fmt.Appendf(nil, `{"sessionId":%q,"method":%q,"params":{}}`, session, method)
	synctest.Wait()
}

// answer answers the oldest unanswered command, and returns when no goroutine has more to do.
func (m *memoryTransport) answer(result string) {
	var command outgoingMessage
	if err := json.Unmarshal(<-m.written, &command); err != nil {
		panic(err)
	}
	m.incoming <- fmt.Appendf(nil, `{"id":%d,"sessionId":%q,"result":%s}`, command.ID, command.Session, result)
	synctest.Wait()
}
