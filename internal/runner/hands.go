package runner

import (
	"context"
	"encoding/json"
	"slices"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/tools"
)

const (
	// keptInputs bounds the requests of one generation that a repeat is checked against.
	keptInputs = 1024
	// maxWaitingInputs bounds those that wait for their turn.
	maxWaitingInputs = 64
	// maxDesktopInputs bounds those of one takeover, apart from a live view's, where each move of the mouse is one.
	maxDesktopInputs = 1000
	// gestureLife is how long a live drag holds its button with no update.
	gestureLife = 5 * time.Second
)

// hands puts a person's commands in order, and does each once. Their receipts stay
// in memory, since on a disk even the hash of a keystroke would spell out a password.
type hands struct {
	line    queue.Keyed[struct{}]
	waiting atomic.Int32
	// gestureEnds is when the live drag expires, in Unix milliseconds, or zero.
	gestureEnds atomic.Int64

	// These belong to whoever is first in line.
	generation uint64
	done       []deed
	// onStills counts the inputs to the desktop that cited a still.
	onStills int
}

type deed struct {
	id, hash string
	// body is nil if it was not kept.
	body json.RawMessage
	err  error
}

func checkRequestID(id string) error {
	if id == "" || len(id) > 128 {
		return api.Errorf(api.InvalidOperationID, "requestId must be a new UUID for each request")
	}
	return nil
}

// drive does one input or action of the person who has control.
func (s *live) drive(ctx context.Context, c api.Control) (*api.Answer, error) {
	if err := s.state.Check(c.Credential); err != nil {
		return nil, err
	}
	if err := checkRequestID(c.RequestID); err != nil {
		return nil, err
	}
	var action struct{ Kind, Phase, GestureID string }
	_ = json.Unmarshal(c.Action, &action) // the tools say what is wrong with it
	h := &s.hands
	defer h.waiting.Add(-1)
	if h.waiting.Add(1) > maxWaitingInputs {
		return nil, api.Errorf(api.RunnerBusy, "%d inputs are already waiting for this page", maxWaitingInputs)
	}
	ticket := h.line.Join(struct{}{})
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return nil, err
	}
	continues := c.Op == api.OpInput && action.Kind == "pointer" && action.Phase != "start"
	ctx, leave, err := s.state.Drive(ctx, c.Credential, c.Generation)
	if continues && api.HasCode(err, api.StaleGeneration) {
		return nil, browser.ErrGestureExpired
	}
	if err != nil {
		return nil, err
	}
	defer leave()

	if h.generation != c.Generation {
		h.generation, h.done, h.onStills = c.Generation, nil, 0
	}
	d := deed{id: c.RequestID, hash: fingerprint(string(c.Op), c.Action)}
	if i := slices.IndexFunc(h.done, func(old deed) bool { return old.id == d.id }); i >= 0 {
		return h.done[i].repeat(d.hash)
	}
	target, err := s.targetOf(c)
	if continues && (err != nil || target.gesture == "" || target.gesture != action.GestureID) {
		return nil, browser.ErrGestureExpired
	}
	if err != nil {
		return nil, err
	}
	if c.Op == api.OpInput && (!continues || action.Phase != "cancel") {
		if err := s.checkFrame(c.FrameID, target.surface); err != nil {
			s.cancelGesture()
			return nil, err
		}
	}
	if !continues {
		s.cancelGesture()
	}

	value, err := target.perform(ctx)
	if err != nil {
		s.cancelGesture()
	}
	if api.HasCode(err, api.InvalidArgument) || api.HasCode(err, api.InputUnsupported) ||
		api.HasCode(err, api.PointInvalid) {
		return nil, err // nothing was sent
	}
	if err == nil && action.Kind == "pointer" && (action.Phase == "start" || action.Phase == "move") {
		h.gestureEnds.Store(s.runner.options.Now().Add(gestureLife).UnixMilli())
	} else if !tools.IsObservation(action.Kind) {
		s.state.VoidFrames()
	}
	body, _ := json.Marshal(value) // plain data cannot fail
	d.err = err
	if len(body) <= maxKeptResult && !tools.IsObservation(action.Kind) {
		d.body = body
	}
	h.done = append(h.done[max(0, len(h.done)+1-keptInputs):], d)
	return &api.Answer{Body: body}, err
}

// A target is what a person's request goes to.
type target struct {
	// surface is what a frame must show, and gesture the live drag that is under way there.
	surface, gesture string
	perform          func(context.Context) (any, error)
}

func (s *live) targetOf(c api.Control) (target, error) {
	if c.Op == api.OpAction {
		return target{
			perform: func(ctx context.Context) (any, error) { return tools.Act(ctx, s.world(), c.Action) },
		}, nil
	}
	if s.onDesktop(c) {
		world, err := s.desktopWorld()
		return target{control.Desktop, s.desk.Gesture(), func(ctx context.Context) (any, error) {
			screen := s.screen.Load()
			if screen == nil {
				return nil, api.Errorf(api.FrameStale, "no frame of the desktop has been taken yet. Get one first")
			}
			return tools.DesktopInput(ctx, world, *screen, c.Action)
		}}, err
	}
	if t := s.browser().Shown(); t != nil {
		return target{
			t.ID,
			t.Gesture(),
			func(ctx context.Context) (any, error) { return tools.Input(ctx, s.world(), c.Action) },
		}, nil
	}
	return target{}, errNoPage
}

func (s *live) checkFrame(id, surface string) error {
	streamed, err := s.state.CheckFrame(id, surface)
	if err == nil && !streamed && surface == control.Desktop {
		s.hands.onStills++
		if s.hands.onStills > maxDesktopInputs {
			return api.Errorf(
				api.ComputerQuota,
				"this takeover has sent %d inputs, which is the limit. Hand back, and take over again",
				maxDesktopInputs,
			)
		}
	}
	return err
}

func (d deed) repeat(hash string) (*api.Answer, error) {
	switch {
	case d.hash != hash:
		return nil, conflict()
	case d.err == nil && d.body == nil:
		return nil, unavailable()
	}
	return &api.Answer{Body: d.body}, d.err
}

func (s *live) cancelGesture() {
	s.hands.gestureEnds.Store(0)
	for _, t := range browser.Gather(s.browsers, (*browser.Context).AllTabs) {
		t.CancelGesture()
	}
	if world, err := s.desktopWorld(); err == nil {
		tools.CancelDesktopGesture(s.life, world)
	}
}

// expireGesture releases the button of a live drag whose viewer has gone quiet.
func (s *live) expireGesture() {
	if ends := s.hands.gestureEnds.Load(); ends != 0 && s.runner.options.Now().UnixMilli() >= ends {
		s.cancelGesture()
	}
}
