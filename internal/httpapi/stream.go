package httpapi

import (
	"bytes"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const (
	maxViewers = 32
	// framesInFlight is how many frames a viewer may have left unacknowledged. A viewer that is
	// that far behind skips frames.
	framesInFlight    = 2
	maxQueuedInput    = 256
	scenePollInterval = 250 * time.Millisecond
	// viewerTimeout is how long a viewer may take to read a message, or to acknowledge a frame.
	viewerTimeout = 45 * time.Second
)

// A viewerMessage is what a viewer sends: {"seen": true} to acknowledge a frame, or the body of an
// input request.
type viewerMessage struct {
	Seen bool `json:"seen"`
	api.Request
}

// An update is what the server sends to a viewer: a scene, a frame, or the outcome of an input. If
// Picture is set, the frame's image follows as a binary message.
type update struct {
	Scene   json.RawMessage `json:"scene,omitempty"`
	Frame   json.RawMessage `json:"frame,omitempty"`
	Picture bool            `json:"picture,omitempty"`
	// Done is the requestId of an input, which comes with its Result or its Error.
	Done   string          `json:"done,omitempty"`
	Result json.RawMessage `json:"result,omitempty"`
	Error  *api.Error      `json:"error,omitempty"`
}

// A viewer is one connection to a session's stream.
type viewer struct {
	service api.Service
	session string
	backend string
	conn    *websocket.Conn
	// unseen has one element for each frame that the viewer has not acknowledged.
	unseen chan struct{}
	inputs chan api.Request
	// acted is signalled after each input, so that the scene is polled again sooner.
	acted chan struct{}
}

func (a *handlers) stream(w http.ResponseWriter, r *http.Request) {
	select {
	case a.viewers <- struct{}{}:
		defer func() { <-a.viewers }()
	default:
		Fail(
			w,
			api.Errorf(
				api.RunnerBusy,
				"%d live views are open, which is the limit. Close one",
				cap(a.viewers),
			),
		)
		return
	}
	// InsecureSkipVerify skips only the Origin check, which authentication has already made.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // there is nobody left to tell
	conn.SetReadLimit(maxBodyBytes)
	v := &viewer{
		service: a.serviceFor(r),
		session: r.PathValue("id"),
		backend: r.URL.Query().Get("backend"),
		conn:    conn,
		unseen:  make(chan struct{}, framesInFlight),
		inputs:  make(chan api.Request, maxQueuedInput),
		acted:   make(chan struct{}, 1),
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var loops task.Group
	for _, step := range []func(context.Context) error{v.read, v.act, v.scenes(), v.frames()} {
		loops.Go(func() {
			defer cancel() // when one loop ends, even by a panic, the others do
			for ctx.Err() == nil {
				if step(ctx) != nil {
					return
				}
			}
		})
	}
	loops.Wait()
}

func (v *viewer) send(ctx context.Context, u update, picture []byte) error {
	ctx, cancel := context.WithTimeout(ctx, viewerTimeout)
	defer cancel()
	if err := wsjson.Write(ctx, v.conn, u); err != nil || picture == nil {
		return err
	}
	return v.conn.Write(ctx, websocket.MessageBinary, picture)
}

func (v *viewer) read(ctx context.Context) error {
	var m viewerMessage
	if err := wsjson.Read(ctx, v.conn, &m); err != nil {
		return err
	}
	if m.Seen {
		select {
		case <-v.unseen:
		default:
		}
		return nil
	}
	select {
	case v.inputs <- m.Request:
		return nil
	default:
		return v.send(
			ctx,
			update{
				Done: m.RequestID,
				Error: api.Errorf(
					api.RunnerBusy, "the page is not keeping up, so this input was dropped",
				),
			},
			nil,
		)
	}
}

func (v *viewer) act(ctx context.Context) error {
	var request api.Request
	select {
	case request = <-v.inputs:
	case <-ctx.Done():
		return ctx.Err()
	}
	done := update{Done: request.RequestID}
	answer, err := v.service.Control(
		ctx,
		api.Control{Op: api.OpInput, Session: v.session, Backend: v.backend, Request: request},
	)
	if err != nil {
		done.Error = api.AsError(err, api.CommandFailed)
	} else {
		done.Result = answer.Body
	}
	select {
	case v.acted <- struct{}{}:
	default:
	}
	return v.send(ctx, done, nil)
}

// scenes returns the body of a loop that sends the scene if it has changed.
func (v *viewer) scenes() func(context.Context) error {
	var last []byte
	return func(ctx context.Context) error {
		answer, err := v.service.Control(ctx, api.Control{Op: api.OpScene, Session: v.session})
		if api.HasCode(err, api.RunnerOffline) {
			// The error ends the stream. The panel shows that it is disconnected, and reconnects.
			pause(ctx, time.Second, nil)
		} else if err == nil && !bytes.Equal(answer.Body, last) {
			last = answer.Body
			err = v.send(ctx, update{Scene: answer.Body}, nil)
		}
		pause(ctx, scenePollInterval/5, nil)
		pause(ctx, scenePollInterval, v.acted)
		return err
	}
}

// frames returns the body of a loop that sends the newest frame, once the viewer has room for one.
func (v *viewer) frames() func(context.Context) error {
	var frame api.Frame
	return func(ctx context.Context) error {
		bounded, cancel := context.WithTimeout(ctx, viewerTimeout)
		defer cancel()
		select {
		case v.unseen <- struct{}{}:
		case <-bounded.Done():
			return bounded.Err()
		}
		answer, err := v.service.Control(
			ctx,
			api.Control{Op: api.OpWatch, Session: v.session, Backend: v.backend, After: frame.Sequence},
		)
		frame = api.Frame{}
		if err != nil {
			// The session has closed, which the scene reports. Keep polling, because it may reopen.
			answer = &api.Answer{Body: json.RawMessage("{}")}
			pause(ctx, time.Second, nil)
		} else if json.Unmarshal(answer.Body, &frame) != nil {
			return api.Errorf(api.CommandFailed, "the runner's frame is not JSON")
		}
		return v.send(ctx, update{Frame: answer.Body, Picture: answer.Data != nil}, answer.Data)
	}
}

// pause waits for d, or until early is signalled or ctx ends.
func pause(ctx context.Context, d time.Duration, early <-chan struct{}) {
	select {
	case <-time.After(d):
	case <-early:
	case <-ctx.Done():
	}
}
