package takeover

import (
	"context"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/tools"
)

const (
	// maxWaitingRequests bounds the requests that wait in the queue.
	maxWaitingRequests = 64
	// maxReceipts bounds the requests of one generation that a repeat is checked against.
	maxReceipts = 1024
	// maxDesktopInputs bounds one takeover's inputs to the desktop. A live view's do not count, because
	// each move of the mouse is one.
	maxDesktopInputs = 1000
	maxIDBytes       = 128
)

// A personRequest is the parameters of the commands person.input and person.action.
type personRequest struct {
	api.Request
	// isInput is set for mouse and keyboard input, which must cite a frame of surface.
	isInput bool
	surface Surface
	// header has the keys of the action that decide how it is checked.
	header struct {
		Kind      string            `json:"kind"`
		Phase     browser.DragPhase `json:"phase"`
		GestureID string            `json:"gestureId"`
	}
}

// continuesDrag reports whether the request is a step of a live drag, other than its start.
func (p personRequest) continuesDrag() bool {
	return p.isInput && p.header.Kind == dragKind && p.header.Phase != browser.DragStart
}

// CheckRequestID refuses an id that cannot name a request.
func CheckRequestID(id string) error {
	if id == "" || len(id) > maxIDBytes {
		return api.Errorf(api.InvalidOperationID, "requestId must be a new UUID for each request")
	}
	return nil
}

// Input sends the mouse or keyboard input of the person who has control.
func (r *Remote) Input(ctx context.Context, surface Surface, request api.Request) (json.RawMessage, error) {
	return r.send(ctx, r.inputCommand, personRequest{Request: request, isInput: true, surface: surface})
}

// Act does an action that needs no frame: one that an agent's managed_browser_action could do, or the
// answer to a dialog or a picker.
func (r *Remote) Act(ctx context.Context, request api.Request) (json.RawMessage, error) {
	return r.send(ctx, r.actCommand, personRequest{Request: request})
}

func (r *Remote) send(
	ctx context.Context, c *command.Typed[personRequest, json.RawMessage], p personRequest,
) (json.RawMessage, error) {
	// The gate checks the credential too, but a request with a wrong one must not take a place in the queue.
	if err := r.options.Control.Check(p.Credential); err != nil {
		return nil, err
	}
	if err := CheckRequestID(p.RequestID); err != nil {
		return nil, err
	}
	_ = json.Unmarshal(p.Action, &p.header) // the action's own command says what is wrong with it
	defer r.waiting.Add(-1)
	if r.waiting.Add(1) > maxWaitingRequests {
		return nil, api.Errorf(api.RunnerBusy, "%d inputs are already waiting for this page", maxWaitingRequests)
	}

	gate := r.options.Control.PersonGate(p.Credential, p.Generation)
	result, err := runCall(ctx, r, gate, c, command.Target{}, p)
	if p.continuesDrag() && api.HasCode(err, api.StaleGeneration) {
		return nil, browser.ErrLiveDragEnded
	}
	return result, err
}

// receipts remember the requests of one generation. They stay in memory, because on a disk even the
// hashes of keystrokes would spell out a password.
type receipts struct {
	generation uint64
	newest     []receipt
	// desktopInputs counts the inputs to the desktop that cited a still frame.
	desktopInputs int
}

type receipt struct {
	requestID, fingerprint string
	// result is nil if it was not kept.
	result json.RawMessage
	err    error
}

func (old receipt) answerRepeat(fingerprint string) (json.RawMessage, error) {
	switch {
	case old.fingerprint != fingerprint:
		return nil, api.ErrIDReused
	case old.err == nil && old.result == nil:
		return nil, api.ErrResultNotKept
	}
	return old.result, old.err
}

// runOnce runs a request that has passed the gate, unless it has a receipt.
func (r *Remote) runOnce(request *command.Request, p personRequest) (json.RawMessage, error) {
	if r.receipts.generation != p.Generation {
		r.receipts = receipts{generation: p.Generation}
	}
	fingerprint := api.Fingerprint(request.Command.Spec().Name, p.Action)
	for _, old := range r.receipts.newest {
		if old.requestID == p.RequestID {
			return old.answerRepeat(fingerprint)
		}
	}
	if p.isInput {
		if err := r.checkInput(request.Ctx, p); err != nil {
			return nil, err
		}
	}
	onlyReads := r.onlyReads(p)
	if !p.continuesDrag() && (!onlyReads || !p.isInput) {
		r.cancelDrag(context.WithoutCancel(request.Ctx))
	}

	value, err := r.runAction(request, p)
	if err != nil {
		r.cancelDrag(context.WithoutCancel(request.Ctx))
	}
	if api.HasCode(err, api.InvalidArgument) || api.HasCode(err, api.InputUnsupported) ||
		api.HasCode(err, api.PointInvalid) {
		return nil, err // nothing was sent, so the id may be used again
	}

	if !onlyReads && !r.isDragging() { // all the steps of a drag may cite the frame on which it began
		r.forgetStillFrames()
	}
	result, _ := json.Marshal(value) // plain data cannot fail
	kept := receipt{requestID: p.RequestID, fingerprint: fingerprint, err: err}
	if len(result) <= api.MaxReceiptBytes && !onlyReads {
		kept.result = result
	}
	r.receipts.newest = append(r.receipts.newest, kept)
	if len(r.receipts.newest) > maxReceipts {
		r.receipts.newest = r.receipts.newest[1:]
	}
	return result, err
}

func (r *Remote) onlyReads(p personRequest) bool {
	actions := r.browserActions
	if p.isInput { // the desktop's inputs that read have the same kinds
		actions = r.browserInputs
	}
	action := actions.Find(p.header.Kind)
	return action != nil && action.Spec().Effect == command.Read
}

// checkInput refuses input that has no surface, that cites no recent frame of it, or that continues a
// drag which has ended.
func (r *Remote) checkInput(ctx context.Context, p personRequest) error {
	shown, err := r.subjectOf(p.surface)
	if p.continuesDrag() && (err != nil || !r.isDragOf(p.header.GestureID, shown)) {
		return browser.ErrLiveDragEnded
	}
	if err != nil || p.continuesDrag() && p.header.Phase == browser.DragCancel {
		return err
	}

	isStreamed, err := r.checkFrame(p.FrameID, shown)
	if err == nil && !isStreamed && p.surface == OnDesktop {
		r.receipts.desktopInputs++
		if r.receipts.desktopInputs > maxDesktopInputs {
			err = api.Errorf(
				api.ComputerQuota,
				"this takeover has sent %d inputs, which is the limit. Hand back, and take over again",
				maxDesktopInputs,
			)
		}
	}
	if err != nil {
		r.cancelDrag(context.WithoutCancel(ctx))
	}
	return err
}

func (r *Remote) runAction(request *command.Request, p personRequest) (any, error) {
	if p.isInput && p.surface == OnDesktop {
		value, err := r.desktopInputs.Run(request, p.Action)
		if result, isResult := value.(*InputResult); isResult {
			return result, err
		}
		return tools.Ack{OK: true, Generation: r.generation()}, err
	}
	actions := r.browserActions
	if p.isInput {
		actions = r.browserInputs
	}
	value, err := actions.Run(request, p.Action)
	return value, tools.WithToolCodes(err)
}
