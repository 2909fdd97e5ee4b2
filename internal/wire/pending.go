package wire

import "sync"

// Pending has the calls on one stream that wait for a reply of type T. The zero value is ready to use,
// and is safe for concurrent use.
type Pending[T any] struct {
	mu      sync.Mutex
	lastID  uint64
	replies map[uint64]chan T
}

// Add returns the id for a new call, which is never zero, and the channel on which its reply will come.
func (p *Pending[T]) Add() (id uint64, reply <-chan T) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.replies == nil {
		p.replies = map[uint64]chan T{}
	}
	p.lastID++
	p.replies[p.lastID] = make(chan T, 1)
	return p.lastID, p.replies[p.lastID]
}

// Answer gives a call its reply. It reports false if no call with that id is waiting.
func (p *Pending[T]) Answer(id uint64, reply T) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	waiting, found := p.replies[id]
	if found {
		delete(p.replies, id)
		waiting <- reply
	}
	return found
}

// Forget drops a call that no longer waits.
func (p *Pending[T]) Forget(id uint64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.replies, id)
}
