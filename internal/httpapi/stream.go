package httpapi

import (
	"context"
	"net/http"
	"reflect"
	"time"

	"github.com/coder/websocket"
	"github.com/coder/websocket/wsjson"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
)

const (
	// framesInFlight is how many frames a viewer may have left unacknowledged. A viewer that is
	// that far behind skips frames.
	framesInFlight = 2
	maxQueuedInput = 256
	// minSceneInterval bounds how often a page that keeps changing has its scene sent.
	minSceneInterval = 50 * time.Millisecond
	// scenePollInterval is for a scene with no cursor, whose change cannot be waited for: that of a closed
	// session, or one from a runner of the first release.
	scenePollInterval = 250 * time.Millisecond
	// retryDelay is the pause after a request that failed.
	retryDelay = time.Second
	// viewerTimeout is how long a viewer may take to read a message, or to acknowledge a frame.
	viewerTimeout = 45 * time.Second
)

// A viewerMessage is what a viewer sends: {"seen": true} to acknowledge a frame, or the body of an
// input request.
type viewerMessage struct {
	Seen bool `json:"seen"`
	api.Request
}

// A viewer is one connection to a session's stream.
type viewer struct {
	operator api.Operator
	ref      api.Ref
	conn     *websocket.Conn
	// unseen has one element for each frame that the viewer has not acknowledged.
	unseen chan struct{}
	inputs chan api.Request

	// Only sendScene uses scene and sceneCursor, and only sendFrame uses frameSequence.
	scene         *api.Scene
	sceneCursor   uint64
	frameSequence uint64
}

// asViewer counts a request as one of the open viewers while next handles it.
func (a *handlers) asViewer(next http.HandlerFunc) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		select {
		case a.viewers <- struct{}{}:
			defer func() { <-a.viewers }()
			next(w, r)
		default:
			Fail(w, api.Errorf(api.RunnerBusy,
				"%d live views are open, counting streams of events, which is the limit. Close one", cap(a.viewers)))
		}
	}
}

func (a *handlers) stream(w http.ResponseWriter, r *http.Request) {
	// InsecureSkipVerify skips only the Origin check, which authentication has already made.
	conn, err := websocket.Accept(w, r, &websocket.AcceptOptions{InsecureSkipVerify: true})
	if err != nil {
		return
	}
	defer conn.CloseNow() //nolint:errcheck // there is nobody left to tell
	conn.SetReadLimit(maxBodyBytes)
	v := &viewer{
		operator: api.OperatorOf(a.serviceFor(r)),
		ref:      refOf(r),
		conn:     conn,
		unseen:   make(chan struct{}, framesInFlight),
		inputs:   make(chan api.Request, maxQueuedInput),
	}
	ctx, cancel := context.WithCancel(r.Context())
	defer cancel()
	var loops task.Group
	for _, step := range []func(context.Context) error{v.read, v.act, v.sendScene, v.sendFrame} {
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

func (v *viewer) send(ctx context.Context, u api.StreamUpdate, picture []byte) error {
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
			api.StreamUpdate{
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
	result, err := v.operator.Input(ctx, v.ref, request)
	done := api.StreamUpdate{Done: request.RequestID, Result: result}
	if err != nil {
		done.Error = api.AsError(err, api.CommandFailed)
	}
	return v.send(ctx, done, nil)
}

// sendScene waits for the scene to change, and sends it.
func (v *viewer) sendScene(ctx context.Context) error {
	// A scene is the same for both backends, and a server may have turned one of them off.
	scene, err := v.operator.NextScene(ctx, api.Ref{Session: v.ref.Session}, v.sceneCursor)
	if api.HasCode(err, api.RunnerOffline) {
		// The error ends the stream. The panel shows that it is disconnected, and reconnects.
		pause(ctx, retryDelay)
	}
	if err != nil {
		return err
	}
	v.sceneCursor = scene.Cursor
	scene.Cursor = 0 // the viewer has no use for it
	if !reflect.DeepEqual(&scene, v.scene) {
		v.scene = &scene
		err = v.send(ctx, api.StreamUpdate{Scene: &scene}, nil)
	}
	if v.sceneCursor == 0 {
		pause(ctx, scenePollInterval)
	} else {
		pause(ctx, minSceneInterval)
	}
	return err
}

// sendFrame waits until the viewer has room for a frame and there is a new one, and sends it.
func (v *viewer) sendFrame(ctx context.Context) error {
	bounded, cancel := context.WithTimeout(ctx, viewerTimeout)
	defer cancel()
	select {
	case v.unseen <- struct{}{}:
	case <-bounded.Done():
		return bounded.Err()
	}
	frame, err := v.operator.NextFrame(ctx, v.ref, v.frameSequence)
	if err != nil {
		// The session has closed, which the scene reports. It may open again, so the loop goes on.
		frame = api.Frame{}
		pause(ctx, retryDelay)
	}
	v.frameSequence = frame.Sequence
	picture := frame.Data
	frame.Data = nil
	return v.send(ctx, api.StreamUpdate{Frame: &frame, Picture: picture != nil}, picture)
}

func pause(ctx context.Context, d time.Duration) {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
}
