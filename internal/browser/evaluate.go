package browser

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"regexp"
	"strings"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/dom"
	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
)

// evaluateScript sets __wheelhouse to the function of injected/evaluate.ts.
//
//go:embed evaluate.gen.js
var evaluateScript string

// A Script is a cell's code, to run in a page's own world.
type Script struct {
	// Source is a function's text, or if IsFunction is false any script.
	Source     string `json:"source"`
	IsFunction bool   `json:"isFunction"`
	// Arg and the result are in the encoding of injected/codec.ts.
	Arg json.RawMessage `json:"arg"`
	// Handles are the elements that Arg refers to.
	Handles []Query `json:"handles"`
	// Subject is the function's first argument: the query's "one" element, "all" of them, or "" for none.
	Subject string `json:"subject"`
}

// Evaluate runs a script in the frame that a query leads to, and returns its value.
// If the script raises a dialog, there is no value, and a notice says why.
func (t *Tab) Evaluate(ctx context.Context, q Query, script Script) (value json.RawMessage, err error) {
	var run *evaluation
	var subjects []protocol.BackendNodeID
	prepare := func(ctx context.Context, s *spot) (err error) {
		if script.Subject != "" {
			subjects, err = s.nodes(ctx, script.Subject, s.with(nil))
			if err != nil {
				return err
			}
		}
		run, err = t.prepare(ctx, s.frame, script, subjects)
		return err
	}
	if script.Subject == "all" {
		err = t.survey(ctx, q, "evaluate on", prepare)
	}
	if err == nil && run == nil {
		find := q
		if script.Subject != "one" { // with its frame missing, "all" is an empty list
			find.Steps, find.Label = nil, "the page"
			prepare = func(ctx context.Context, s *spot) (err error) {
				run, err = t.prepare(ctx, s.frame, script, nil)
				return err
			}
		}
		err = t.retry(
			ctx,
			find,
			"evaluate on",
			func(ctx context.Context, s *spot, _ int) error { return prepare(ctx, s) },
		)
	}
	if err != nil {
		return nil, err
	}
	defer run.release()
	if err := t.ready(ctx); err != nil {
		return nil, err
	}

	w := t.before(run.frame)
	value, err = run.run(asLongAs(ctx, q.Timeout), limitOf(q.Timeout, waitTimeout))
	if api.HasCode(err, api.DialogOpen) {
		return nil, nil
	}
	if err == nil {
		w.settle(ctx)
	}
	return value, uncertain(err)
}

// An evaluation is a script, with its elements resolved in the page's own world.
type evaluation struct {
	*realm
	script  Script
	group   string
	held    bool // whether the group holds anything
	handles []*runtime.CallArgument
}

func (t *Tab) prepare(
	ctx context.Context,
	f *frame,
	script Script,
	subjects []protocol.BackendNodeID,
) (*evaluation, error) {
	r, err := t.realm(ctx, f, &f.page)
	if err != nil {
		return nil, err
	}
	var nodes []protocol.BackendNodeID
	for _, q := range script.Handles {
		err := t.retry(ctx, q, "pass", func(ctx context.Context, s *spot, _ int) error {
			if s.frame != f {
				return api.Errorf(api.InvalidArgument, "it is in another frame than the one that the script runs in")
			}
			found, err := s.nodes(ctx, "one", s.with(nil))
			nodes = append(nodes, found...)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	e := &evaluation{
		realm:  r,
		script: script,
		group:  locked(t.context, func() string { return t.context.nextID("wheelhouse-") }),
	}
	var resolving []*cdp.Reply[dom.ResolveNodeResult]
	for _, id := range append(nodes, subjects...) {
		e.held = true
		resolving = append(
			resolving,
			cdp.Send(
				r.session,
				dom.ResolveNode,
				dom.ResolveNodeParams{BackendNodeID: id, ExecutionContextID: r.id, ObjectGroup: e.group},
			),
		)
	}
	for _, reply := range resolving {
		resolved, err := await(ctx, t, reply)
		if err != nil {
			e.release()
			return nil, err
		}
		e.handles = append(e.handles, &runtime.CallArgument{ObjectID: resolved.Object.ObjectID})
	}
	return e, nil
}

// nodes runs an operation that yields elements.
func (r *realm) nodes(ctx context.Context, op string, args any) (ids []protocol.BackendNodeID, err error) {
	params := r.invocation(op, args, nil)
	params.SerializationOptions = &runtime.SerializationOptions{Serialization: "deep", MaxDepth: new(int64(2))}
	reply, err := call(ctx, r.tab, r.session, runtime.CallFunctionOn, params)
	if err != nil {
		return nil, err
	}
	if reply.ExceptionDetails != nil || reply.Result.ObjectID == "" {
		reply.Result.Value = reply.Result.DeepSerializedValue.Value
		return nil, r.open(reply, nil)
	}
	defer r.release(reply.Result.ObjectID)
	var list []struct {
		Value struct {
			ID protocol.BackendNodeID `json:"backendNodeId"`
		} `json:"value"`
	}
	err = json.Unmarshal(reply.Result.DeepSerializedValue.Value, &list)
	for _, item := range list {
		ids = append(ids, item.Value.ID)
	}
	return ids, err
}

func (e *evaluation) release() {
	if e.held {
		cdp.Send(e.session, runtime.ReleaseObjectGroup, runtime.ReleaseObjectGroupParams{ObjectGroup: e.group}).Forget()
	}
}

var startsAsExpression = regexp.MustCompile(`^\s*(\{|(async\s+)?function\b)`)

func (e *evaluation) run(ctx context.Context, limit time.Duration) (json.RawMessage, error) {
	deadline := time.Now().Add(limit)
	params := runtime.CallFunctionOnParams{
		UniqueContextID: e.unique,
		ReturnByValue:   new(true),
		AwaitPromise:    new(true),
		UserGesture:     new(true),
		ObjectGroup:     e.group,
	}
	subject := "(" + e.script.Source + "\n)"
	if !e.script.IsFunction {
		// A block keeps the script's declarations to itself, and has the value of its last statement.
		forms := []string{
			"{" + e.script.Source + "\n}",
			"(async () => " + subject + ")()",
			"(async () => {" + e.script.Source + "\n})()",
		}
		if startsAsExpression.MatchString(e.script.Source) {
			forms = append([]string{subject}, forms...)
		}
		result, err := e.firstThatCompiles(ctx, forms, deadline, limit)
		if err != nil || result.ObjectID == "" {
			return primitive(result), err
		}
		subject, params.UniqueContextID, params.ObjectID = "this", "", result.ObjectID
	}

	setup, _ := json.Marshal(
		[]any{e.script.Subject, len(e.script.Handles), e.script.Arg},
	) // the argument is known to be JSON
	params.FunctionDeclaration = "function () { let __wheelhouse; " + evaluateScript + "; return __wheelhouse(" + subject + ", arguments) }"
	params.Arguments = append([]*runtime.CallArgument{{Value: setup}}, e.handles...)
	reply, err := awaitScript(ctx, e, cdp.Send(e.session, runtime.CallFunctionOn, params), deadline, limit)
	if err = errors.Join(err, e.thrown(reply.ExceptionDetails)); err != nil {
		return nil, api.AsError(err, api.ExecutionError)
	}
	return json.RawMessage(strings.ToValidUTF8(string(reply.Result.Value), "\uFFFD")), nil
}

func (e *evaluation) firstThatCompiles(
	ctx context.Context,
	forms []string,
	deadline time.Time,
	limit time.Duration,
) (*runtime.RemoteObject, error) {
	var first error
	for _, form := range forms {
		reply, err := awaitScript(ctx, e, cdp.Send(e.session, runtime.Evaluate, runtime.EvaluateParams{
			Expression:      form,
			UniqueContextID: e.unique,
			AwaitPromise:    new(true),
			UserGesture:     new(true),
			ObjectGroup:     e.group,
		}), deadline, limit)
		if err != nil {
			return nil, err
		}
		e.held = e.held || reply.Result.ObjectID != ""
		thrown := reply.ExceptionDetails
		if thrown == nil || thrown.Exception == nil || thrown.Exception.ClassName != "SyntaxError" {
			return reply.Result, e.thrown(thrown)
		}
		// A script can throw one too, as JSON.parse does, and must not then run again in another form.
		compiled, err := call(
			ctx,
			e.tab,
			e.session,
			runtime.CompileScript,
			runtime.CompileScriptParams{Expression: form, ExecutionContextID: e.id},
		)
		if err != nil || compiled.ExceptionDetails == nil {
			return nil, e.thrown(thrown)
		}
		if first == nil {
			first = e.thrown(thrown)
		}
	}
	return nil, first
}

// awaitScript waits for a script that may rightly take long, while its page still answers.
func awaitScript[R any](
	ctx context.Context,
	e *evaluation,
	reply *cdp.Reply[R],
	deadline time.Time,
	limit time.Duration,
) (result R, err error) {
	defer reply.Forget()
	for time.Now().Before(deadline) {
		err = e.tab.watch(withPatience(ctx, min(time.Second, time.Until(deadline))), e.session, reply.Done())
		if err == nil {
			return await(ctx, e.tab, reply)
		}
		if ctx.Err() != nil || locked(e.tab.context, func() error { return e.tab.blocked(false) }) != nil {
			return result, err
		}
		if err = e.tab.ping(ctx, e.session); err != nil && !isClosed(reply.Done()) {
			return result, err
		}
	}
	if isClosed(reply.Done()) {
		return await(ctx, e.tab, reply)
	}
	return result, api.Errorf(
		api.Timeout,
		"the script did not finish within %s, and may still be running in the page",
		seconds(limit),
	)
}

func (e *evaluation) thrown(details *runtime.ExceptionDetails) error {
	if details == nil {
		return nil
	}
	e.held = true
	text := thrownText(details)
	if strings.HasPrefix(text, "ReferenceError") && e.script.IsFunction {
		text += ". The function runs in the page, where the cell's variables do not exist: pass them as its argument"
	}
	return api.Errorf(api.ExecutionError, "the page threw %s", strings.Join(strings.Fields(clip(text, 2000)), " "))
}

// thrownText returns an exception's name and message, without its stack.
func thrownText(details *runtime.ExceptionDetails) string {
	if details.Exception == nil {
		return details.Text
	}
	text, _, _ := strings.Cut(objectText(details.Exception), "\n    at ")
	return text
}

// primitive returns a value that is no object, in the encoding of injected/codec.ts.
func primitive(value *runtime.RemoteObject) json.RawMessage {
	switch {
	case value == nil || value.Type == "undefined":
		return nil
	case value.UnserializableValue == "":
		return json.RawMessage(strings.ToValidUTF8(string(value.Value), "\uFFFD"))
	}
	tagged, _ := json.Marshal(
		map[string]string{"$wh": string(value.Type), "v": strings.TrimSuffix(string(value.UnserializableValue), "n")},
	)
	return tagged
}
