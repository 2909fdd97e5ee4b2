// Package queue lets goroutines take turns in an order that was fixed before
// they started, which a mutex cannot do.
//
//	ticket := queues.Join(key) // in arrival order
//	go func() {
//		defer ticket.Leave()
//		if ticket.Wait(ctx) == nil {
//			// alone among the tickets of this key
//		}
//	}()
package queue

import (
	"context"
	"slices"
	"sync"
)

// Keyed holds one first-in, first-out queue for each key. The zero value is ready.
type Keyed[K comparable] struct {
	mu     sync.Mutex // guards queues
	queues map[K][]*Ticket
}

// A Ticket is a place in a queue.
type Ticket struct {
	first chan struct{}
	leave func()
}

// Join takes the last place in the queue for key.
func (k *Keyed[K]) Join(key K) *Ticket {
	ticket := &Ticket{first: make(chan struct{})}
	ticket.leave = func() { k.remove(key, ticket) }

	k.mu.Lock()
	defer k.mu.Unlock()
	if k.queues == nil {
		k.queues = map[K][]*Ticket{}
	}
	if len(k.queues[key]) == 0 {
		close(ticket.first)
	}
	k.queues[key] = append(k.queues[key], ticket)
	return ticket
}

func (k *Keyed[K]) remove(key K, ticket *Ticket) {
	k.mu.Lock()
	defer k.mu.Unlock()
	place := slices.Index(k.queues[key], ticket)
	if place < 0 {
		return
	}
	rest := slices.Delete(k.queues[key], place, place+1)
	if len(rest) == 0 {
		delete(k.queues, key)
		return
	}
	k.queues[key] = rest
	if place == 0 {
		close(rest[0].first)
	}
}

// Wait returns once every earlier ticket has left. It fails if ctx has ended.
func (t *Ticket) Wait(ctx context.Context) error {
	select {
	case <-t.first:
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

// IsFirst reports whether the ticket's turn has come.
func (t *Ticket) IsFirst() bool {
	select {
	case <-t.first:
		return true
	default:
		return false
	}
}

// Leave gives up the place, whether or not its turn came. Repeating it does nothing.
func (t *Ticket) Leave() { t.leave() }
