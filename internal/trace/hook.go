package trace

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/jscode"
)

// This file records the commands that are actions. describe.go says which those are.

// A runningAction is used only by the goroutine of its command.
type runningAction struct {
	action      api.Action
	description *Description
	began       time.Time
	// awaitSteps gives the lasting locator of the action's element. It is nil if the action has none.
	awaitSteps func() ([]selector.Step, error)
	// isPassword is set once it is known that the typed text goes into a password field.
	isPassword bool
}

// BeforeCommand implements command.Hook. It asks for the action's lasting locator now, since the action may
// remove its element.
func (r *Recorder) BeforeCommand(request *command.Request) error {
	r.mu.Lock()
	isRecorded := r.calls[request.Call] != nil
	r.mu.Unlock()
	if !isRecorded {
		return nil
	}
	d := describe(request)
	if d == nil {
		return nil
	}
	running := &runningAction{description: d, began: r.options.Now(), isPassword: d.mayBePassword}
	if d.On == api.OnDesktop && d.Typed != "" {
		running.isPassword = r.options.DesktopMayHavePasswordField()
	}
	running.action = r.actionOf(request, d)
	if d.Query != nil {
		running.awaitSteps = request.Tab.BeginLastingSteps(request.Ctx, *d.Query, r.options.TestIDAttribute)
	}
	running.action.BeganAt = running.began.UnixMicro()
	request.Ctx = request.Ctx.WithPasswordWatcher(func() { running.isPassword = true })
	r.mu.Lock()
	defer r.mu.Unlock()
	r.actions[request] = running
	for _, password := range d.Passwords {
		r.passwords = r.passwords.with(password)
	}
	return nil
}

// ContextOf returns the id by which the record names a command's context. It is empty for the session's own.
func ContextOf(request *command.Request) string {
	if p := request.Partition; p != nil && p != request.Browser.DefaultPartition() {
		return p.ID
	}
	return ""
}

func (r *Recorder) actionOf(request *command.Request, d *Description) api.Action {
	action := api.Action{
		On:           d.On,
		Method:       d.Method,
		Route:        d.Route,
		Unrepeatable: d.Unrepeatable,
		IsOptional:   d.IsOptional,
	}
	if !d.EventAt.IsZero() {
		action.EventAt = d.EventAt.UnixMicro()
	}
	action.Context, action.Tab = ContextOf(request), d.TabID
	tab := request.Tab
	if tab == nil && d.TabID != "" {
		tab, _ = request.Browser.Tab(d.TabID) // it may have closed
	}
	if tab != nil {
		info, history := tab.Info(), tab.History()
		action.Context, action.Tab, action.From = info.Partition, tab.ID, info.URL
		action.Opener, action.TabOpenedAt = history.Opener, history.OpenedAt.UnixMicro()
	}
	args := slices.Clone(d.Args)
	for i, arg := range args {
		if q, isQuery := arg.(browser.Query); isQuery {
			steps, err := request.Tab.LastingSteps(request.Ctx, q, r.options.TestIDAttribute)
			args[i] = jscode.Raw("page." + locatorSource(&action, q, steps, err))
		}
	}
	action.Args = jscode.Arguments(args...)
	return action
}

// locatorSource returns the code of a query's lasting locator. If the search for one ended in an error,
// it marks the action as unrepeatable.
func locatorSource(action *api.Action, q browser.Query, steps []selector.Step, err error) (source string) {
	if last := len(steps) - 1; last >= 0 && steps[last].Kind == selector.EnterFrame { // the whole of a frame
		steps = append(steps, selector.Step{Kind: selector.Unparsed, Value: ":root"})
	}
	if err == nil {
		source, err = selector.Source(steps)
	}
	if err != nil {
		action.Unrepeatable = "no lasting locator was found for its element"
		return jscode.Call("locator", q.Label)
	}
	return source
}

// awaitLocator completes an action with the locator that BeforeCommand asked for.
func (r *Recorder) awaitLocator(request *command.Request) {
	r.mu.Lock()
	running := r.actions[request]
	r.mu.Unlock()
	if running != nil && running.awaitSteps != nil {
		steps, err := running.awaitSteps()
		running.action.Locator = locatorSource(&running.action, *running.description.Query, steps, err)
	}
}

// passwordHint matches the locator of a field that seems to be for a password.
var passwordHint = regexp.MustCompile(`(?i)passw|passc|passph|pwd|\bpw\b|密码`)

// AfterCommand implements command.Hook. An action is written to the store before its result is returned.
func (r *Recorder) AfterCommand(request *command.Request, err error) {
	var url string
	if request.Tab != nil && request.Actor == api.ByAgent && r.IsOn() && !errors.Is(err, control.ErrChanged) {
		url = request.Tab.Info().URL
	}
	r.awaitLocator(request)
	step, isAction := r.finishCommand(request, url, err)
	if !isAction {
		return
	}
	r.add(step)
	r.Flush()
	if request.Tab != nil && r.isTracingWithPictures(step.Action.Context) {
		r.pictures.takeNow(request.Ctx, step.ID, request.Tab)
	}
}

func (r *Recorder) finishCommand(request *command.Request, url string, err error) (step api.Step, isAction bool) {
	step = r.newStep(api.StepAction, "")
	r.mu.Lock()
	defer r.mu.Unlock()
	call, running := r.calls[request.Call], r.actions[request]
	delete(r.actions, request)
	if call == nil {
		return step, false
	}
	if url != "" {
		call.step.URL, call.lastTab = url, request.Tab
	}
	if running == nil {
		return step, false
	}
	d, action := running.description, &running.action
	// An action that failed may never have reached its field.
	if running.isPassword || err != nil && d.Query != nil && passwordHint.MatchString(d.Query.Label) {
		r.hideTypedTextLocked(call, action, d)
	}
	if d.On == api.OnBrowser && request.Partition != nil {
		action.Context = request.Partition.ID
	}
	if request.Command.Spec().Effect != command.Read && !d.isPoll {
		call.changedDesktop = d.On == api.OnDesktop
		call.changedTab = cmp.Or(request.Tab, call.changedTab)
	}
	code := action.Code(action.On)
	isRepeat := d.isPoll && code == call.lastAction
	call.lastAction = code

	step.Parent, step.Action, step.URL, step.Outcome = call.step.ID, action, url, outcomeOf(err != nil)
	step.At = running.began.UnixMilli()
	step.DurationMs = r.options.Now().Sub(running.began).Milliseconds()
	if err != nil {
		step.Result = err.Error()
	}
	return step, !isRepeat
}

// hideTypedTextLocked adds an action's text to the passwords. One key is too short to look for in other text.
func (r *Recorder) hideTypedTextLocked(call *runningCall, action *api.Action, d *Description) {
	switch {
	case d.Typed == "":
	case d.isOneKey:
		call.passwordKeys += d.Typed
		action.Args = []string{jscode.String(keyPlaceholder)}
		action.Unrepeatable = "it is one key of a password"
	default:
		r.passwords = r.passwords.with(d.Typed)
	}
}

// maxAnswers bounds the answers of routes that are recorded between a session's opening and its close.
const maxAnswers = 1000

// RouteAnswered implements browser.Observer. An export gives the same answers again, since it cannot
// have the variables that the route's function used.
func (r *Recorder) RouteAnswered(key, method, url string, answer browser.Answer) {
	action := answerOf(answer)
	if action == nil || !r.IsOn() {
		return
	}
	r.mu.Lock()
	r.answers++
	count := r.answers
	r.mu.Unlock()
	if count > maxAnswers+1 {
		return
	}
	if count > maxAnswers {
		action.Args = nil
		action.Unrepeatable = fmt.Sprintf("routes answered over %d requests, which is the record's limit", maxAnswers)
	}
	action.Route = key
	step := r.newStep(api.StepAnswer, method)
	step.Parent, step.URL, step.Action = r.openingID, url, action
	r.add(step)
}

// answerOf returns nil if the route did not want the request. It leaves out the headers that may hold a login.
func answerOf(answer browser.Answer) *api.Action {
	action := &api.Action{On: api.OnRoute, Method: answer.Action}
	switch {
	case answer.Action == "fulfill":
		headers := jscode.Object{}
		for _, header := range answer.Response.Headers {
			if isKept := strings.HasPrefix(header.Name, "access-control-") ||
				!browser.IsSecretHeader(header.Name); isKept &&
				header.Name != "content-length" {
				headers[header.Name] = header.Value
			}
		}
		action.Args = jscode.Arguments(
			jscode.Object{"status": answer.Response.Status, "headers": headers, "body": bytesOf(answer.Response.Body)})
	case answer.Action == "abort":
		action.Args = jscode.Arguments(answer.Reason)
	case answer.Action == "failed":
		action.Method = "abort"
	case answer.Changes != nil:
		changes := jscode.Options(answer.Changes, "url", "method", "headers")
		if headers, hasHeaders := changes["headers"].(jscode.Object); hasHeaders {
			maps.DeleteFunc(headers, func(name string, _ any) bool { return browser.IsSecretHeader(name) })
			// The request that is repeated has a login of its own.
			changes["headers"] = jscode.Raw("{ ...route.request().headers(), ..." + jscode.Value(headers) + " }")
		}
		if answer.Changes.Body != nil {
			changes["postData"] = bytesOf(answer.Changes.Body)
		}
		action.Args = jscode.Arguments(changes)
	case answer.Action != "continue" && answer.Action != "fallback":
		return nil
	}
	return action
}

// bytesOf returns bytes as text where they are that, in which a password can be redacted.
func bytesOf(data []byte) any {
	data = data[:min(len(data), maxActionBytes)] // an action with more is over the limit in any case
	if utf8.Valid(data) {
		return string(data)
	}
	return jscode.Raw(jscode.Call("Buffer.from", base64.StdEncoding.EncodeToString(data), "base64"))
}
