package bus

import (
	"sync"

	"github.com/nats-io/nats.go"
)

// cancelSubject carries the key of a cancelled call to every server.
const cancelSubject = "wheelhouse.cancel.v1"

// cancellations holds, by key, the cancel functions of the calls that run on this server.
type cancellations struct {
	mu    sync.Mutex // guards byKey
	byKey map[string]map[*func()]bool
}

// OnCancel runs cancel when any server calls Cancel with the same key, until stop is called.
// The cancel function must not block.
func (b *Bus) OnCancel(key string, cancel func()) (stop func()) {
	c := &b.cancellations
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.byKey[key] == nil {
		c.byKey[key] = map[*func()]bool{}
	}
	c.byKey[key][&cancel] = true
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		delete(c.byKey[key], &cancel)
		if len(c.byKey[key]) == 0 {
			delete(c.byKey, key)
		}
	}
}

// Cancel tells every server, this one included, to cancel the calls that have this key.
func (b *Bus) Cancel(key string) error {
	return b.Conn.Publish(cancelSubject, []byte(key))
}

func (c *cancellations) receive(message *nats.Msg) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cancel := range c.byKey[string(message.Data)] {
		(*cancel)()
	}
}
