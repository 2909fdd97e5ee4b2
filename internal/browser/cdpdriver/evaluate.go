package cdpdriver

import (
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"sync/atomic"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/textutil"
)

// keptObjects is the object group of results that stay in the page. Each is released by itself.
const keptObjects = "wheelhouse-handles"

// lastObjectGroup numbers the object groups of evaluations.
var lastObjectGroup atomic.Int64

// An evaluation implements driver.Evaluation.
type evaluation struct {
	world *world
	// objectGroup holds every object that the evaluation makes the page keep.
	objectGroup string
	hasObjects  bool
	arguments   []*runtime.CallArgument
}

// PrepareScript implements driver.World.
func (w *world) PrepareScript(waiter driver.Waiter, arguments []driver.Argument) (driver.Evaluation, error) {
	e := &evaluation{world: w, objectGroup: fmt.Sprint("wheelhouse-", lastObjectGroup.Add(1))}
	resolving := map[int]driver.Reply[dom.ResolveNodeResult]{}
	for i, argument := range arguments {
		e.arguments = append(e.arguments, &runtime.CallArgument{ObjectID: runtime.RemoteObjectID(argument.Object)})
		if argument.Node != 0 {
			e.hasObjects = true
			resolving[i] = send(w.target, dom.ResolveNode, dom.ResolveNodeParams{
				BackendNodeID:      protocol.BackendNodeID(argument.Node),
				ExecutionContextID: w.id,
				ObjectGroup:        e.objectGroup,
			})
		}
	}
	for i, reply := range resolving {
		resolved, err := driver.Await(waiter, reply)
		if err == nil && resolved.Object.ObjectID == "" {
			err = api.Errorf(api.InvalidArgument, "an element is in a frame that the script's frame may not read")
		}
		if err != nil {
			e.Release()
			return nil, err
		}
		e.arguments[i].ObjectID = resolved.Object.ObjectID
	}
	return e, nil
}

// Run implements driver.World.
func (w *world) Run(source string) driver.Reply[struct{}] {
	params := runtime.EvaluateParams{
		Expression:      source,
		UniqueContextID: w.uniqueID,
		AwaitPromise:    new(true),
		ReturnByValue:   new(true),
	}
	return converted(send(w.target, runtime.Evaluate, params), func(result runtime.EvaluateResult) (struct{}, error) {
		if result.ExceptionDetails == nil {
			return struct{}{}, nil
		}
		thrown := textutil.Ellipsize(exceptionText(result.ExceptionDetails), 2000)
		return struct{}{}, api.Errorf(api.ExecutionError, "the page threw %s", thrown)
	})
}

// NodeOf implements driver.World. Chromium names a frame only for the root element of its document.
func (w *world) NodeOf(
	waiter driver.Waiter, object driver.ObjectID, findFrame bool,
) (driver.NodeID, driver.FrameID, error) {
	id := runtime.RemoteObjectID(object)
	described, err := call(waiter, w.target, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: id})
	if err != nil {
		return 0, "", err
	}
	node := driver.NodeID(described.Node.BackendNodeID)
	if !findFrame {
		return node, "", nil
	}
	root, err := call(waiter, w.target, runtime.CallFunctionOn, runtime.CallFunctionOnParams{
		FunctionDeclaration: "function () { return (this.ownerDocument ?? this).documentElement }",
		ObjectID:            id,
	})
	if err != nil || root.ExceptionDetails != nil || root.Result.ObjectID == "" {
		return node, "", err
	}
	defer w.releaseObject(root.Result.ObjectID)
	described, err = call(waiter, w.target, dom.DescribeNode, dom.DescribeNodeParams{ObjectID: root.Result.ObjectID})
	if err != nil {
		return 0, "", err
	}
	return node, driver.FrameID(described.Node.FrameID), nil
}

func (e *evaluation) Release() {
	if e.hasObjects {
		e.world.target.releaseObjectGroup(e.objectGroup)
	}
}

// Run implements driver.Evaluation. The code in injected/evaluate.ts decodes the argument, calls
// the function, and encodes its value.
func (e *evaluation) Run(waiter driver.Waiter, script driver.Script) (none driver.Object, err error) {
	params := runtime.CallFunctionOnParams{
		ReturnByValue: new(!script.KeepsResult),
		AwaitPromise:  new(true),
		UserGesture:   new(true),
		ObjectGroup:   e.objectGroup,
	}
	if script.KeepsResult {
		params.ObjectGroup = keptObjects
	}
	var subject string
	if script.IsFunction {
		subject = "(" + script.Source + "\n)"
		params.UniqueContextID = e.world.uniqueID
	} else {
		// A plain script runs first. If its value is an object, evaluate.ts gets that as this.
		value, err := e.runPlainScript(waiter, script)
		if err != nil || value.ObjectID == "" {
			return driver.Object{Value: encodePrimitive(value)}, err
		}
		subject = "this"
		params.ObjectID = value.ObjectID
	}

	setup, _ := json.Marshal(
		[]any{script.Subject, script.HandleCount, script.Arg, script.KeepsResult},
	) // Arg is known to be JSON
	params.Arguments = append([]*runtime.CallArgument{{Value: setup}}, e.arguments...)
	params.FunctionDeclaration = "function () { let __wheelhouse; " + injected.EvaluateScript +
		"; return __wheelhouse(" + subject + ", arguments) }"
	result, err := driver.Await(waiter, send(e.world.target, runtime.CallFunctionOn, params))
	if err != nil {
		return none, api.AsError(err, api.ExecutionError)
	}
	if result.ExceptionDetails != nil {
		return none, e.scriptError(script, result.ExceptionDetails)
	}
	if script.KeepsResult {
		return convertObject(result.Result), nil
	}
	return driver.Object{Value: validUTF8(result.Result.Value)}, nil
}

// startsAsExpression matches a script that would mean something else as a statement.
var startsAsExpression = regexp.MustCompile(`^\s*(\{|(async\s+)?function\b)`)

// scriptForms returns the ways to run a script that is no function, in the order to try them.
func scriptForms(source string) []string {
	expression := "(" + source + "\n)"
	forms := []string{
		// A block keeps its declarations to itself, and has the value of its last statement.
		"{" + source + "\n}",
		// These two allow await, and the last also allows return.
		"(async () => " + expression + ")()",
		"(async () => {" + source + "\n})()",
	}
	if startsAsExpression.MatchString(source) {
		return append([]string{expression}, forms...)
	}
	return forms
}

// runPlainScript runs the first form of a script that compiles.
func (e *evaluation) runPlainScript(waiter driver.Waiter, script driver.Script) (*runtime.RemoteObject, error) {
	t := e.world.target
	var firstSyntaxError error
	for _, form := range scriptForms(script.Source) {
		result, err := driver.Await(waiter, send(t, runtime.Evaluate, runtime.EvaluateParams{
			Expression:      form,
			UniqueContextID: e.world.uniqueID,
			AwaitPromise:    new(true),
			UserGesture:     new(true),
			ObjectGroup:     e.objectGroup,
		}))
		if err != nil {
			return nil, err
		}
		e.hasObjects = e.hasObjects || result.Result.ObjectID != ""
		thrown := result.ExceptionDetails
		if thrown == nil {
			return result.Result, nil
		}
		if thrown.Exception == nil || thrown.Exception.ClassName != "SyntaxError" {
			return nil, e.scriptError(script, thrown)
		}
		// A script that ran can throw a SyntaxError too, as JSON.parse does. It must not run again.
		params := runtime.CompileScriptParams{Expression: form, ExecutionContextID: e.world.id}
		compiled, err := call(waiter, t, runtime.CompileScript, params)
		if err != nil || compiled.ExceptionDetails == nil {
			return nil, e.scriptError(script, thrown)
		}
		if firstSyntaxError == nil {
			firstSyntaxError = e.scriptError(script, thrown)
		}
	}
	return nil, firstSyntaxError
}

func (e *evaluation) scriptError(script driver.Script, details *runtime.ExceptionDetails) error {
	e.hasObjects = true // the exception is one
	text := exceptionText(details)
	if strings.HasPrefix(text, "ReferenceError") && script.IsFunction {
		text += ". The function runs in the page, where the cell's variables do not exist: pass them as its argument"
	}
	oneLine := strings.Join(strings.Fields(textutil.Ellipsize(text, 2000)), " ")
	return api.Errorf(api.ExecutionError, "the page threw %s", oneLine)
}

// encodePrimitive returns a value that is no object in the encoding of injected/codec.ts.
func encodePrimitive(value *runtime.RemoteObject) json.RawMessage {
	switch {
	case value == nil || value.Type == "undefined":
		return nil
	case value.Subtype == "null":
		return json.RawMessage("null")
	case value.UnserializableValue == "":
		return validUTF8(value.Value)
	}
	// JSON has no NaN, Infinity, -0 or BigInt.
	text := strings.TrimSuffix(string(value.UnserializableValue), "n")
	tagged, _ := json.Marshal(map[string]string{"$wh": string(value.Type), "v": text})
	return tagged
}

func validUTF8(raw []byte) json.RawMessage {
	return json.RawMessage(strings.ToValidUTF8(string(raw), "\uFFFD"))
}
