package cdpdriver

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/cdp/jsonv2"
	"github.com/chromedp/cdproto/dom"
	cdppage "github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/textutil"
)

// worldName is the name of the isolated world in which the injected script runs.
const worldName = "wheelhouse"

// A world is a CDP execution context. It implements driver.World.
type world struct {
	target *target
	id     runtime.ExecutionContextID
	// uniqueID cannot be mistaken for a context of the next document, as id can.
	uniqueID string
	// created is the event that reported the world, if it is a frame's.
	created driver.WorldCreated

	// mu guards hasScript. It is held while the script is sent, so that no call gets ahead of it.
	mu        sync.Mutex
	hasScript bool

	// hasShadowRoots is set if the last search for shadow roots had any hit.
	hasShadowRoots atomic.Bool
	// unexplainedHits is how many of that search's hits were not in roots that the script knows.
	// target.searching guards it.
	unexplainedHits int
}

func (t *target) listenToWorlds() {
	s := t.session
	cdp.On(s, runtime.ExecutionContextCreated, t.onContextCreated)
	cdp.On(s, runtime.ExecutionContextDestroyed, func(e *runtime.EventExecutionContextDestroyed) {
		for _, w := range t.worlds {
			if w.uniqueID == e.ExecutionContextUniqueID {
				t.removeWorld(w)
			}
		}
	})
	cdp.On(s, runtime.ExecutionContextsCleared, func(*runtime.EventExecutionContextsCleared) {
		for _, w := range t.worlds {
			t.removeWorld(w)
		}
		if t.targetType == pageTarget {
			t.page.resetCoverage()
		}
	})
	cdp.On(s, runtime.BindingCalled, t.onBindingCalled)
}

// addStartupScripts sets up what every new document of the target runs first.
func (t *target) addStartupScripts() {
	s := t.session
	cdp.Send(s, runtime.AddBinding, runtime.AddBindingParams{
		Name:                 injected.ReportFunction,
		ExecutionContextName: worldName,
	})
	cdp.Send(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
		Source:         t.withPolicy(injected.EarlyScript),
		WorldName:      worldName,
		RunImmediately: new(true),
	})
	cdp.Send(s, cdppage.AddScriptToEvaluateOnNewDocument, cdppage.AddScriptToEvaluateOnNewDocumentParams{
		Source:         injected.MainWorldScript,
		RunImmediately: new(true),
	})
}

func (t *target) withPolicy(script string) string {
	if t.page.context.options.HidePasswords {
		return script + injected.HidePasswordsScript
	}
	return script
}

func (t *target) onContextCreated(e *runtime.EventExecutionContextCreated) {
	w := &world{target: t, id: e.Context.ID, uniqueID: e.Context.UniqueID}
	if !t.hasFrames() {
		t.worlds[w.id] = w
		t.page.emit(driver.WorkerStarted{World: w})
		return
	}
	var about struct {
		FrameID   driver.FrameID `json:"frameId"`
		IsDefault bool           `json:"isDefault"`
	}
	if json.Unmarshal(e.Context.AuxData, &about) != nil {
		return
	}
	// The world of an extension's content scripts is named after the extension. For our own
	// extension, that is the same name.
	isInjected := e.Context.Name == worldName && !strings.HasPrefix(e.Context.Origin, "chrome-extension:")
	if !about.IsDefault && !isInjected {
		return
	}
	t.worlds[w.id] = w
	w.created = driver.WorldCreated{Frame: about.FrameID, World: w, IsIsolated: !about.IsDefault}
	t.page.emit(w.created)
}

func (t *target) removeWorld(w *world) {
	delete(t.worlds, w.id)
	t.page.emit(driver.WorldDestroyed{World: w})
}

// worldByID returns nil for a context that is an extension's, or another program's.
func (t *target) worldByID(id runtime.ExecutionContextID) driver.World {
	if w := t.worlds[id]; w != nil {
		return w
	}
	return nil
}

func (t *target) onBindingCalled(e *runtime.EventBindingCalled) {
	if from := t.worldByID(e.ExecutionContextID); from != nil && e.Name == injected.BindingFunction {
		t.page.emit(driver.BindingCalled{World: from, Payload: e.Payload})
		return
	}
	var report injected.Report
	if e.Name != injected.ReportFunction || json.Unmarshal([]byte(e.Payload), &report) != nil {
		return
	}
	if report.Kind == injected.ReportFreeze {
		t.page.unfreeze()
		return
	}
	t.page.emit(driver.Reported{World: t.worldByID(e.ExecutionContextID), Report: report})
}

func (t *target) CreateWorlds(frame driver.FrameID) driver.Pending {
	params := cdppage.CreateIsolatedWorldParams{FrameID: protocol.FrameID(frame), WorldName: worldName}
	return send(t, cdppage.CreateIsolatedWorld, params)
}

func (w *world) ID() string { return w.uniqueID }

func (w *world) Target() driver.Target { return w.target.asDriverTarget() }

func (w *world) HasScript() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.hasScript
}

func (w *world) loadScript() {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.hasScript {
		return
	}
	w.hasScript = true
	params := runtime.EvaluateParams{Expression: w.target.withPolicy(injected.Script), UniqueContextID: w.uniqueID}
	cdp.Send(w.target.session, runtime.Evaluate, params)
}

// callParams loads the injected script if need be, and returns the command that runs an operation.
func (w *world) callParams(request injected.Request, nodes []runtime.RemoteObjectID) runtime.CallFunctionOnParams {
	w.loadScript()
	params := runtime.CallFunctionOnParams{
		FunctionDeclaration: "(...args) => wheelhouse(...args)",
		UniqueContextID:     w.uniqueID,
		AwaitPromise:        new(true),
		Arguments:           []*runtime.CallArgument{{Value: jsonv2.Value(request)}},
	}
	for _, node := range nodes {
		params.Arguments = append(params.Arguments, &runtime.CallArgument{ObjectID: node})
	}
	return params
}

func (w *world) Call(request injected.Request) driver.Reply[injected.Envelope] {
	return converted(send(w.target, runtime.CallFunctionOn, w.callParams(request, nil)), envelopeOf)
}

// callWithObjects runs an operation with DOM nodes as its further arguments, and waits for it.
func (w *world) callWithObjects(
	waiter driver.Waiter, request injected.Request, nodes ...runtime.RemoteObjectID,
) (injected.Envelope, error) {
	if err := waiter.Ready(); err != nil {
		return nil, err
	}
	result, err := driver.Await(waiter, send(w.target, runtime.CallFunctionOn, w.callParams(request, nodes)))
	if err != nil {
		return nil, err
	}
	return envelopeOf(result)
}

// envelopeOf reads the string that the injected script returns.
func envelopeOf(result runtime.CallFunctionOnResult) (injected.Envelope, error) {
	if result.ExceptionDetails != nil {
		thrown := textutil.Quote(exceptionText(result.ExceptionDetails))
		return nil, api.Errorf(api.ExecutionError, "the page could not be read: %s", thrown)
	}
	var text string
	if err := jsonv2.Unmarshal(result.Result.Value, &text, jsonv2.AllowInvalidUTF8(true)); err != nil {
		return nil, fmt.Errorf("reading the page script's answer: %w", err)
	}
	return injected.Envelope(text), nil
}

func (w *world) CallWithNode(
	waiter driver.Waiter, request injected.Request, node driver.NodeID,
) (injected.Envelope, error) {
	object, err := w.resolveNode(waiter, node)
	if err != nil {
		return nil, err
	}
	defer w.releaseObject(object)
	return w.callWithObjects(waiter, request, object)
}

// FindNodes implements driver.World. With deep serialization, one command returns the ids of all
// the nodes.
func (w *world) FindNodes(waiter driver.Waiter, request injected.Request) ([]driver.NodeID, injected.Envelope, error) {
	params := w.callParams(request, nil)
	params.SerializationOptions = &runtime.SerializationOptions{Serialization: "deep", MaxDepth: new(int64(2))}
	found, err := call(waiter, w.target, runtime.CallFunctionOn, params)
	if err != nil {
		return nil, nil, err
	}
	if found.ExceptionDetails != nil || found.Result.ObjectID == "" {
		if serialized := found.Result.DeepSerializedValue; serialized != nil {
			found.Result.Value = serialized.Value
		}
		envelope, err := envelopeOf(found)
		return nil, envelope, err
	}
	defer w.releaseObject(found.Result.ObjectID)

	var items []struct {
		Value struct {
			ID driver.NodeID `json:"backendNodeId"`
		} `json:"value"`
	}
	err = json.Unmarshal(found.Result.DeepSerializedValue.Value, &items)
	var nodes []driver.NodeID
	for _, item := range items {
		nodes = append(nodes, item.Value.ID)
	}
	return nodes, nil, err
}

// resolveNode returns a node as an object of this world. The caller releases the object.
func (w *world) resolveNode(waiter driver.Waiter, node driver.NodeID) (runtime.RemoteObjectID, error) {
	params := dom.ResolveNodeParams{BackendNodeID: protocol.BackendNodeID(node), ExecutionContextID: w.id}
	resolved, err := call(waiter, w.target, dom.ResolveNode, params)
	if err != nil {
		return "", err
	}
	if resolved.Object == nil || resolved.Object.ObjectID == "" {
		return "", driver.ErrNavigated
	}
	return resolved.Object.ObjectID, nil
}

func (w *world) releaseObject(object runtime.RemoteObjectID) { w.target.releaseObject(object) }

func (w *world) ReleaseObject(object driver.ObjectID) {
	w.releaseObject(runtime.RemoteObjectID(object))
}

func (w *world) FrameElement(waiter driver.Waiter, child driver.FrameID) (driver.NodeID, error) {
	owner, err := call(waiter, w.target, dom.GetFrameOwner, dom.GetFrameOwnerParams{FrameID: protocol.FrameID(child)})
	if api.HasCode(err, api.CommandFailed) {
		return 0, driver.ErrNavigated // the frame has just been removed
	}
	return driver.NodeID(owner.BackendNodeID), err
}

func (w *world) SetInputFile(waiter driver.Waiter, input driver.NodeID, path string) error {
	params := dom.SetFileInputFilesParams{Files: []string{path}, BackendNodeID: protocol.BackendNodeID(input)}
	_, err := call(waiter, w.target, dom.SetFileInputFiles, params)
	return err
}

// splitPathsFunction runs with a file input as this. No script can set webkitRelativePath, so it is
// defined on each File object.
const splitPathsFunction = `function () { for (const file of this.files) Object.defineProperties(file, ` +
	`{ webkitRelativePath: { value: file.name }, name: { value: file.name.split('/').pop() } }) }`

func (w *world) SplitFilePaths(waiter driver.Waiter, input driver.NodeID) error {
	object, err := w.resolveNode(waiter, input)
	if err != nil {
		return err
	}
	defer w.releaseObject(object)
	params := runtime.CallFunctionOnParams{FunctionDeclaration: splitPathsFunction, ObjectID: object}
	result, err := call(waiter, w.target, runtime.CallFunctionOn, params)
	if err == nil && result.ExceptionDetails != nil {
		return api.Errorf(api.ExecutionError,
			"nothing was uploaded: the page threw %s when the files were given their paths",
			textutil.Quote(exceptionText(result.ExceptionDetails)))
	}
	return err
}
