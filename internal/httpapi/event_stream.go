package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const (
	// keepAliveInterval is how often a stream sends a comment, so that a proxy does not close it.
	keepAliveInterval = 15 * time.Second
	// failureEvent is the event for a reading that failed. The name "error" belongs to EventSource.
	failureEvent = "failure"
)

// An eventStream writes server-sent events to one reader. It queues nothing: a slow reader makes its
// sources wait, and one that reads nothing for viewerTimeout is disconnected.
type eventStream struct {
	end context.CancelFunc

	mu sync.Mutex // guards w
	w  http.ResponseWriter
}

// An eventSource sends the events for one reading, which may first wait for a change. It returns the
// pause before the next reading.
type eventSource func(context.Context, *eventStream) (time.Duration, error)

// serveEvents reads each source again and again, until the reader leaves or the request's context ends.
func serveEvents(w http.ResponseWriter, r *http.Request, sources ...eventSource) {
	ctx, end := context.WithCancel(r.Context())
	defer end()
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("X-Accel-Buffering", "no") // nginx would hold events back
	stream := &eventStream{end: end, w: w}
	var readers task.Group
	for _, source := range append(sources, keepAlive) {
		readers.Go(func() {
			defer end() // when one ends, even by a panic, the others do
			stream.follow(ctx, source)
		})
	}
	readers.Wait()
}

func keepAlive(_ context.Context, stream *eventStream) (time.Duration, error) {
	stream.write(": keep-alive\n\n")
	return keepAliveInterval, nil
}

// follow reads a source until ctx ends. It reports a failure once, and keeps trying.
func (s *eventStream) follow(ctx context.Context, source eventSource) {
	var lastFailure string
	for ctx.Err() == nil {
		delay, err := source(ctx, s)
		if err == nil || ctx.Err() != nil {
			lastFailure = ""
			pause(ctx, delay)
			continue
		}
		if err.Error() != lastFailure {
			lastFailure = err.Error()
			s.send(failureEvent, "", encode(api.AsError(err, api.CommandFailed)))
		}
		pause(ctx, retryDelay)
	}
}

// encode returns a value's JSON, which has no line break.
func encode(value any) []byte {
	data, _ := json.Marshal(value) // plain data cannot fail
	return data
}

// send writes one event. A reader remembers the last id that was not empty.
func (s *eventStream) send(name, id string, data []byte) {
	if id == "" {
		s.write(fmt.Sprintf("event: %s\ndata: %s\n\n", name, data))
		return
	}
	s.write(fmt.Sprintf("event: %s\nid: %s\ndata: %s\n\n", name, id, data))
}

// sendIfChanged sends a value unless its JSON is *last, and then stores that JSON in *last.
func (s *eventStream) sendIfChanged(name string, value any, last *[]byte) {
	data := encode(value)
	if !bytes.Equal(data, *last) {
		s.send(name, "", data)
	}
	*last = data
}

// write ends the stream if the reader has gone.
func (s *eventStream) write(text string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	controller := http.NewResponseController(s.w)
	_ = controller.SetWriteDeadline(time.Now().Add(viewerTimeout)) // the write reports a closed connection
	_, err := s.w.Write([]byte(text))
	if err != nil || controller.Flush() != nil {
		s.end()
	}
}
