package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"fmt"
	"strings"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

var (
	// earlyScript runs at the start of every document, so that its listeners precede the page's.
	//go:embed early.gen.js
	earlyScript string
	// mainWorldScript runs then too, but in the page's own world. It passes on writes to
	// navigator.clipboard, what custom elements keep in their ElementInternals, and pending timers.
	//go:embed mainworld.gen.js
	mainWorldScript string
	// pageScript is loaded into a document when it is first needed.
	//go:embed page.gen.js
	pageScript string
)

const (
	worldName   = "wheelhouse"
	bindingName = "wheelhouseReport"
)

// A realm is a JavaScript context of one document: the page's own, or our isolated world.
type realm struct {
	tab     *Tab
	frame   *frame
	session *cdp.Session
	id      runtime.ExecutionContextID
	// unique cannot be mistaken for a context of the next document, as id can.
	unique string

	// The rest is guarded by the context's lock.
	loaded bool
	// verdict is what the guard last reported.
	verdict string
	refs    map[int]int // from the page script's numbers
	// unexplained is how many hits of the last search for shadow roots were not known roots.
	unexplained int
	// rooted is set if that search had any hit.
	rooted bool
}

type realmKey struct {
	session *cdp.Session
	id      runtime.ExecutionContextID
}

func (t *Tab) watchRealms(s *cdp.Session) {
	c := t.context
	on(c, s, runtime.ExecutionContextCreated, func(e *runtime.EventExecutionContextCreated) {
		var about struct {
			FrameID   protocol.FrameID `json:"frameId"`
			IsDefault bool             `json:"isDefault"`
		}
		if json.Unmarshal(e.Context.AuxData, &about) != nil || t.frames[about.FrameID] == nil {
			return
		}
		f := t.frames[about.FrameID]
		slot := &f.page
		if !about.IsDefault {
			// An extension's content scripts have a world that is named after it, as our own extension's is.
			if e.Context.Name != worldName || strings.HasPrefix(e.Context.Origin, "chrome-extension:") {
				return
			}
			slot = &f.world
		}
		t.dropRealm(*slot)
		*slot = &realm{tab: t, frame: f, session: s, id: e.Context.ID, unique: e.Context.UniqueID}
		t.realms[realmKey{s, e.Context.ID}] = *slot
	})
	on(c, s, runtime.ExecutionContextDestroyed, func(e *runtime.EventExecutionContextDestroyed) {
		for _, r := range t.realms {
			if r.unique == e.ExecutionContextUniqueID {
				t.dropRealm(r)
			}
		}
	})
	on(c, s, runtime.ExecutionContextsCleared, func(*runtime.EventExecutionContextsCleared) { t.dropRealms(s) })
	on(c, s, runtime.BindingCalled, func(e *runtime.EventBindingCalled) {
		r := t.realms[realmKey{s, e.ExecutionContextID}]
		copied, isCopy := strings.CutPrefix(e.Payload, "copied:")
		switch {
		case e.Payload == reportDrag:
			t.input.dragReported = true
		case e.Payload == reportFreeze:
			t.thaw()
		case e.Payload == reportBeforePrint:
			t.printing = r
		case e.Payload == reportAfterPrint:
			t.printing = nil
		case isCopy:
			t.pageCopiedLocked(copied)
		case r != nil:
			r.verdict = e.Payload
		}
	})
	cdp.Send(s, runtime.AddBinding, runtime.AddBindingParams{Name: bindingName, ExecutionContextName: worldName})
	cdp.Send(
		s,
		page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{
			Source:         c.inWorld(earlyScript),
			WorldName:      worldName,
			RunImmediately: new(true),
		},
	)
	cdp.Send(
		s,
		page.AddScriptToEvaluateOnNewDocument,
		page.AddScriptToEvaluateOnNewDocumentParams{Source: mainWorldScript, RunImmediately: new(true)},
	)
}

func (t *Tab) dropRealm(r *realm) {
	if r == nil {
		return
	}
	if key := (realmKey{r.session, r.id}); t.realms[key] == r {
		delete(t.realms, key)
	}
	t.context.refs.drop(r)
	if r.frame.page == r {
		r.frame.page = nil
	}
	if r.frame.world == r {
		r.frame.world = nil
	}
}

// dropRealms forgets the realms of a session, or all if it is nil.
func (t *Tab) dropRealms(s *cdp.Session) {
	for _, r := range t.realms {
		if s == nil || r.session == s {
			t.dropRealm(r)
		}
	}
}

// world returns our realm in a frame's document.
func (t *Tab) world(ctx context.Context, f *frame) (*realm, error) {
	return t.realm(ctx, f, &f.world)
}

func (t *Tab) realm(ctx context.Context, f *frame, slot **realm) (*realm, error) {
	current := func() *realm { return *slot }
	if r := locked(t.context, current); r != nil {
		return r, nil
	}
	if locked(t.context, func() bool { return f.crashed }) {
		return nil, errFrameCrashed
	}
	// A blank document gets its contexts only when something asks for one.
	session := locked(t.context, func() *cdp.Session { return f.session })
	_, err := call(
		ctx,
		t,
		session,
		page.CreateIsolatedWorld,
		page.CreateIsolatedWorldParams{FrameID: f.id, WorldName: worldName},
	)
	if err != nil {
		return nil, err
	}
	if r := locked(t.context, current); r != nil {
		return r, nil
	}
	return nil, errNavigated
}

// An obstacle is a reason to try again: what stands in the way now may not in a moment.
type obstacle struct {
	Reason string `json:"reason"`
	// Missing is set when nothing matched.
	Missing bool `json:"missing"`
	world   *realm
}

func (o *obstacle) Error() string { return o.Reason }

// send starts one of the page script's operations, listed in injected/main.ts.
// If it yields nodes, they come back as a handle, and not as an envelope.
func (r *realm) send(op string, args any, handles ...runtime.RemoteObjectID) *cdp.Reply[runtime.CallFunctionOnResult] {
	return cdp.Send(r.session, runtime.CallFunctionOn, r.invocation(op, args, handles))
}

func (r *realm) invocation(op string, args any, handles []runtime.RemoteObjectID) runtime.CallFunctionOnParams {
	// The load is queued under the lock, so that no other call can get ahead of it.
	locked(r.tab.context, func() bool {
		if !r.loaded {
			cdp.Send(
				r.session,
				runtime.Evaluate,
				runtime.EvaluateParams{Expression: r.tab.context.inWorld(pageScript), UniqueContextID: r.unique},
			)
		}
		r.loaded = true
		return true
	})
	encoded, _ := json.Marshal([]any{op, args}) // plain data cannot fail
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: "(...args) => wheelhouse(...args)", UniqueContextID: r.unique,
		AwaitPromise: new(true), Arguments: []*runtime.CallArgument{{Value: encoded}},
	}
	for _, handle := range handles {
		params.Arguments = append(params.Arguments, &runtime.CallArgument{ObjectID: handle})
	}
	return params
}

// run runs an operation, and decodes its value into result unless that is nil.
func (r *realm) run(ctx context.Context, op string, args, result any, handles ...runtime.RemoteObjectID) error {
	if err := r.tab.ready(ctx); err != nil {
		return err
	}
	reply, err := await(ctx, r.tab, r.send(op, args, handles...))
	if err != nil {
		return err
	}
	return r.open(reply, result)
}

// open reads the envelope in which the page script answers.
func (r *realm) open(reply runtime.CallFunctionOnResult, result any) error {
	if reply.ExceptionDetails != nil {
		return api.Errorf(
			api.ExecutionError,
			"the page could not be read: %s",
			quote(thrownText(reply.ExceptionDetails)),
		)
	}
	var text string
	var envelope struct {
		Value    jsonv2.Value `json:"value"`
		Obstacle *obstacle    `json:"obstacle"`
		Error    *api.Error   `json:"error"`
	}
	lenient := jsonv2.AllowInvalidUTF8(true)
	err := jsonv2.Unmarshal(reply.Result.Value, &text, lenient)
	if err == nil {
		err = jsonv2.Unmarshal([]byte(text), &envelope, lenient)
	}
	switch {
	case err != nil:
		return fmt.Errorf("reading the page script's answer: %w", err)
	case envelope.Obstacle != nil:
		envelope.Obstacle.world = r
		return envelope.Obstacle
	case envelope.Error != nil:
		envelope.Error.Message = r.withRefs(envelope.Error.Message)
		return envelope.Error
	case result != nil && envelope.Value != nil:
		return jsonv2.Unmarshal(envelope.Value, result, lenient)
	}
	return nil
}

// adopt returns a handle, in this realm, to a node. The caller releases it.
func (r *realm) adopt(ctx context.Context, id protocol.BackendNodeID) (runtime.RemoteObjectID, error) {
	resolved, err := call(
		ctx,
		r.tab,
		r.session,
		dom.ResolveNode,
		dom.ResolveNodeParams{BackendNodeID: id, ExecutionContextID: r.id},
	)
	if err != nil {
		return "", err
	}
	if resolved.Object == nil || resolved.Object.ObjectID == "" {
		return "", errNavigated
	}
	return resolved.Object.ObjectID, nil
}

func (r *realm) release(handle runtime.RemoteObjectID) {
	cdp.Send(r.session, runtime.ReleaseObject, runtime.ReleaseObjectParams{ObjectID: handle}).Forget()
}

// number returns the page script's number for a node.
func (r *realm) number(ctx context.Context, id protocol.BackendNodeID) (number int, err error) {
	handle, err := r.adopt(ctx, id)
	if err != nil {
		return 0, err
	}
	defer r.release(handle)
	err = r.run(ctx, "hold", nil, &number, handle)
	return number, err
}

// ownerOf returns the number of the iframe element that holds a child frame.
func (r *realm) ownerOf(ctx context.Context, child *frame) (int, error) {
	c := r.tab.context
	if locked(c, func() bool { return child.ownerWorld == r }) {
		return locked(c, func() int { return child.owner }), nil
	}
	found, err := call(ctx, r.tab, r.session, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: child.id})
	if api.HasCode(err, api.CommandFailed) {
		err = errNavigated // the frame has just been removed
	}
	if err != nil {
		return 0, err
	}
	number, err := r.number(ctx, found.BackendNodeID)
	if err == nil {
		c.update(func() { child.owner, child.ownerWorld = number, r })
	}
	return number, err
}
