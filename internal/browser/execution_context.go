package browser

import (
	"errors"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
)

// An executionContext is a JavaScript context of one document: the page's own, or the isolated one in
// which the injected script runs. It ends with its document.
type executionContext struct {
	tab   *Tab
	frame *frame
	world driver.World
	// refs maps the injected script's element numbers to refs. The context's mutex guards it.
	refs map[int]int
}

// An element is one DOM element, by the number that the injected script gave it.
type element struct {
	context *executionContext
	number  int
}

// elementParams are the parameters of an operation on one element that is known by its number.
type elementParams struct {
	Number int `json:"number"`
}

// opNumberOfNode takes a DOM node as its second argument.
var opNumberOfNode = injected.NewOp[injected.None, int]("numberOfNode")

func (t *Tab) onWorldCreatedLocked(e driver.WorldCreated) {
	f := t.frames[e.Frame]
	if f == nil || t.contexts[e.World] != nil { // a restored page's Worlds are reported twice
		return
	}
	ec := &executionContext{tab: t, frame: f, world: e.World}
	if e.IsIsolated {
		t.dropContextLocked(f.isolatedContext)
		f.isolatedContext = ec
	} else {
		t.dropContextLocked(f.mainContext)
		f.mainContext = ec
	}
	t.contexts[e.World] = ec
}

// dropContextLocked forgets an execution context, which may be nil, and ends its refs.
func (t *Tab) dropContextLocked(ec *executionContext) {
	if ec == nil {
		return
	}
	delete(t.contexts, ec.world)
	t.context.refs.drop(ec)
	t.context.closeRoutedSocketsLocked(func(s *routedSocket) bool { return s.world == ec.world })
	if ec.frame.mainContext == ec {
		ec.frame.mainContext = nil
	}
	if ec.frame.isolatedContext == ec {
		ec.frame.isolatedContext = nil
	}
}

// dropContextsLocked forgets the execution contexts of a target, or all of them if target is nil.
func (t *Tab) dropContextsLocked(target driver.Target) {
	for world, ec := range t.contexts {
		if target == nil || world.Target() == target {
			t.dropContextLocked(ec)
		}
	}
}

// isolatedContext returns the injected script's context in a frame's document.
func (t *Tab) isolatedContext(call Call, f *frame) (*executionContext, error) {
	return t.awaitContext(call, f, func() *executionContext { return f.isolatedContext })
}

// mainContext returns the page's own context in a frame's document.
func (t *Tab) mainContext(call Call, f *frame) (*executionContext, error) {
	return t.awaitContext(call, f, func() *executionContext { return f.mainContext })
}

func (t *Tab) awaitContext(call Call, f *frame, current func() *executionContext) (*executionContext, error) {
	t.context.mu.Lock()
	ec, isCrashed, target, id := current(), f.isCrashed, f.target, f.id
	t.context.mu.Unlock()
	if ec != nil {
		return ec, nil
	}
	if isCrashed {
		return nil, errFrameCrashed
	}
	if err := t.ready(call); err != nil {
		return nil, err
	}
	if err := t.await(call, target.CreateWorlds(id)); err != nil {
		return nil, err
	}
	ec = locked(t.context, current)
	if ec == nil {
		return nil, driver.ErrNavigated
	}
	return ec, nil
}

// A notActionableError says that an element cannot be used yet, but may be in a moment. Tab.retry
// tries again after one.
type notActionableError struct {
	injected.NotActionable
	// context is the document that the reason is about. It is nil if the reason names no element.
	context *executionContext
}

func (e *notActionableError) Error() string { return e.Reason }

func notActionable(ec *executionContext, reason string) *notActionableError {
	return &notActionableError{injected.NotActionable{Reason: reason}, ec}
}

// run runs an operation of the injected script, and waits for its result.
func run[P, R any](call Call, ec *executionContext, op injected.Op[P, R], params P) (R, error) {
	return runRequest[R](call, ec, op.Request(params))
}

// sendWithoutWaiting sends an operation whose result does not matter. The page still runs it before
// whatever is sent next.
func sendWithoutWaiting[P, R any](ec *executionContext, op injected.Op[P, R], params P) {
	ec.world.Call(op.Request(params)).Forget()
}

func runRequest[R any](call Call, ec *executionContext, request injected.Request) (result R, err error) {
	if err := ec.tab.ready(call); err != nil {
		return result, err
	}
	return awaitResult[R](call, ec, ec.world.Call(request))
}

func awaitResult[R any](call Call, ec *executionContext, reply driver.Reply[injected.Envelope]) (result R, err error) {
	envelope, err := driver.Await(ec.tab.waiter(call), reply)
	if err != nil {
		return result, err
	}
	return decodeResult[R](ec, envelope)
}

// decodeResult reads an operation's envelope, and puts refs into the text of its error.
func decodeResult[R any](ec *executionContext, envelope injected.Envelope) (R, error) {
	result, err := injected.Decode[R](envelope)
	if reason, ok := errors.AsType[*injected.NotActionable](err); ok {
		return result, &notActionableError{*reason, ec}
	}
	if refusal, ok := errors.AsType[*api.Error](err); ok {
		refusal.Message = ec.withRefs(refusal.Message)
	}
	return result, err
}

// findNodes runs an operation whose result is DOM nodes.
func (ec *executionContext) findNodes(call Call, request injected.Request) ([]driver.NodeID, error) {
	nodes, thrown, err := ec.world.FindNodes(ec.tab.waiter(call), request)
	if err == nil && thrown != nil {
		_, err = decodeResult[injected.None](ec, thrown)
	}
	return nodes, err
}

// numberOfNode returns the injected script's number for a DOM node.
func (ec *executionContext) numberOfNode(call Call, node driver.NodeID) (int, error) {
	envelope, err := ec.world.CallWithNode(ec.tab.waiter(call), opNumberOfNode.Request(injected.None{}), node)
	if err != nil {
		return 0, err
	}
	return decodeResult[int](ec, envelope)
}

// findClosedShadowRoots lets the injected script see into the closed shadow roots of its document.
func (ec *executionContext) findClosedShadowRoots(call Call) (foundNew bool, err error) {
	return ec.world.FindClosedShadowRoots(ec.tab.waiter(call))
}
