// Package queue lets goroutines take turns in an order that was fixed before
// they started, which a mutex cannot do.
//
//	ticket := lines.Join(key) // in arrival order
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

// Keyed holds one first-in, first-out line for each key. The zero value is ready.
type Keyed[K comparable] struct {
	mu    sync.Mutex
	queues map[K][]*Ticket
}

// A Ticket is a place in a line.
type Ticket struct {
	first chan struct{}
	leave func()
}

// Join takes the last place in the line for key.
func (l *Keyed[K]) Join(key K) *Ticket {
	ticket := &Ticket{first: make(chan struct{})}
	ticket.leave = func() { l.remove(key, ticket) }

	l.mu.Lock()
	defer l.mu.Unlock()
	if l.queues == nil {
		l.queues = map[K][]*Ticket{}
	}
	if len(l.queues[key]) == 0 {
		close(ticket.first)
	}
	l.queues[key] = append(l.queues[key], ticket)
	return ticket
}

func (l *Keyed[K]) remove(key K, ticket *Ticket) {
	l.mu.Lock()
	defer l.mu.Unlock()
	place := slices.Index(l.queues[key], ticket)
	if place < 0 {
		return
	}
	line := slices.Delete(l.queues[key], place, place+1)
	if len(line) == 0 {
		delete(l.queues, key)
		return
	}
	l.queues[key] = line
	if place == 0 {
		close(line[0].first)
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
