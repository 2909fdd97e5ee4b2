package trace

import (
	"cmp"
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/task"
)

const (
	// pictureTimeout bounds the taking of one picture, and closeTimeout how long a close waits for one.
	pictureTimeout = 3 * time.Second
	closeTimeout   = time.Second
	// A picture costs the browser about as much as a click. So after a burst of calls that come faster than
	// a model makes them, only one picture is taken in each interval.
	pictureBurst    = 10
	pictureInterval = time.Second
	// resultHeadStart lets a call's result reach the client before its picture competes for the processors.
	resultHeadStart = 5 * time.Millisecond
)

// A pictureQueue takes the pictures of calls, one at a time, while their results are on their way.
type pictureQueue struct {
	options Options
	limiter *rate.Limiter
	life    context.Context
	end     context.CancelFunc
	tasks   task.Group

	// mu guards the fields below.
	mu sync.Mutex
	// next is the newest call that waits for its picture. The page is no longer as an earlier one left it.
	next               *pictureRequest
	isTaking, isClosed bool
}

type pictureRequest struct {
	step int64
	// tab is nil for the desktop.
	tab *browser.Tab
}

func newPictureQueue(options Options) *pictureQueue {
	q := &pictureQueue{options: options, limiter: rate.NewLimiter(rate.Every(pictureInterval), pictureBurst)}
	q.life, q.end = context.WithCancel(context.Background())
	return q
}

func (q *pictureQueue) isOn() bool {
	return cmp.Or(q.options.Level, api.RecordPictures) == api.RecordPictures
}

func (q *pictureQueue) request(step int64, tab *browser.Tab) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.isOn() || q.isClosed {
		return
	}
	q.next = &pictureRequest{step, tab}
	if !q.isTaking {
		q.isTaking = true
		q.tasks.Go(q.takeAll)
	}
}

// forgetNext is called when control changes, after which the page may show what a person did.
func (q *pictureQueue) forgetNext() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.next = nil
}

func (q *pictureQueue) takeAll() {
	for q.hasNext() {
		time.Sleep(resultHeadStart)
		_ = q.limiter.Wait(q.life) // after a close, taking the picture fails at once
		q.mu.Lock()
		next := q.next
		q.next = nil
		q.mu.Unlock()
		if next != nil {
			q.takeNow(q.life, next.step, next.tab)
		}
	}
}

// hasNext reports false when takeAll must return.
func (q *pictureQueue) hasNext() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.isTaking = q.next != nil
	return q.isTaking
}

func (q *pictureQueue) takeNow(ctx context.Context, step int64, tab *browser.Tab) {
	ctx, cancel := context.WithTimeout(ctx, pictureTimeout)
	defer cancel()
	// A page that is closed, stuck or behind a dialog has no picture.
	if jpeg, err := q.options.TakePicture(ctx, tab); err == nil {
		q.save(step, jpeg)
	}
}

func (q *pictureQueue) save(step int64, jpeg []byte) {
	if q.isOn() && len(jpeg) > 0 {
		_ = q.options.Store.SavePicture(q.options.Session, step, jpeg) // a full disk costs the picture
	}
}

func (q *pictureQueue) close() {
	q.mu.Lock()
	q.isClosed = true
	q.mu.Unlock()
	defer q.end()
	defer time.AfterFunc(closeTimeout, q.end).Stop()
	q.tasks.Wait()
}
