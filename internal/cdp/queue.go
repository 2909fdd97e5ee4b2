package cdp

import (
	"sync"

	"wheelhouse/internal/task"
)

// maxQueuedBytes bounds the messages that wait in one Queue. At the bound, the connection's reader
// waits for the Queue, as it would for a slow pipe.
const maxQueuedBytes = 256 << 20

// A Queue runs the handlers of some sessions one at a time, in order, on a goroutine of its own.
// A handler that is slow, or waits for a mutex, then delays only the sessions of that Queue.
//
// The goroutine exists only while there is work, so a Queue needs no closing.
type Queue struct {
	// mu guards the fields below.
	mu        sync.Mutex
	hasRoom   *sync.Cond
	jobs      []job
	bytes     int
	isRunning bool
}

type job struct {
	run   func()
	bytes int
}

// NewQueue returns an empty Queue.
func NewQueue() *Queue {
	q := &Queue{}
	q.hasRoom = sync.NewCond(&q.mu)
	return q
}

// Post runs work after everything that is already in the Queue. It does not wait.
func (q *Queue) Post(work func()) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.addLocked(job{run: work})
}

// postMessage is Post for the handling of a message of that size.
func (q *Queue) postMessage(handle func(), bytes int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for q.bytes > maxQueuedBytes {
		q.hasRoom.Wait()
	}
	q.addLocked(job{run: handle, bytes: bytes})
}

func (q *Queue) addLocked(next job) {
	q.jobs = append(q.jobs, next)
	q.bytes += next.bytes
	if !q.isRunning {
		q.isRunning = true
		task.Go(q.drain)
	}
}

func (q *Queue) drain() {
	for {
		next, found := q.take()
		if !found {
			return
		}
		task.Run(next.run)
	}
}

// take removes the oldest job. If there is none, it records that the goroutine has ended.
func (q *Queue) take() (next job, found bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.jobs) == 0 {
		q.jobs = nil
		q.isRunning = false
		return job{}, false
	}
	next = q.jobs[0]
	q.jobs[0] = job{}
	q.jobs = q.jobs[1:]
	q.bytes -= next.bytes
	q.hasRoom.Signal()
	return next, true
}
