package jsapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"regexp"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/selector"
	"wheelhouse/internal/command"
	"wheelhouse/internal/desktop/a11y"
	"wheelhouse/internal/jscode"
	"wheelhouse/internal/policy"
	"wheelhouse/internal/trace"
)

// This file has the commands behind locator.normalize() and context.tracing, and describes this package's
// own commands to the session's record.

func (c *cell) traceCommands() []command.Command {
	onContext := func(name string) command.Spec {
		return command.Spec{Name: name, Scope: command.BrowserScope, Needs: policy.Secrets}
	}
	return []command.Command{
		command.New(command.Spec{Name: "normalize", Scope: command.TabScope}, c.normalize),
		command.New(onContext("tracing.start"), c.startTracing),
		command.New(onContext("tracing.stop"), c.stopTracing),
		// These two do nothing themselves. They exist so that the record's hook sees them.
		command.New(
			onContext("tracing.group"),
			func(*command.Request, groupParams) (none command.None, _ error) { return none, nil },
		),
		command.New(command.Spec{Name: "expect.passed", Scope: command.TabScope},
			func(*command.Request, passedParams) (none command.None, _ error) { return none, nil }),
	}
}

type normalized struct {
	Steps []selector.Step `json:"steps"`
	Label string          `json:"label"`
}

func (c *cell) normalize(r *command.Request, p command.QueryParams) (normalized, error) {
	steps, err := r.Tab.Normalize(r.Ctx, p.Query, cmp.Or(c.TestIDAttribute, "data-testid"))
	if err != nil {
		return normalized{}, err
	}
	label, err := selector.Source(steps)
	return normalized{steps, label}, err
}

type tracingParams struct {
	trace.TracingOptions
	IsChunk bool `json:"isChunk"`
	// Path, if set, is where to save the trace that stops.
	Path string `json:"path"`
}

func (c *cell) startTracing(r *command.Request, p tracingParams) (command.None, error) {
	return command.None{}, c.Record.StartTracing(trace.ContextOf(r), p.TracingOptions, p.IsChunk)
}

func (c *cell) stopTracing(r *command.Request, p tracingParams) (command.None, error) {
	save := func(write func(io.Writer) error) error {
		spooled, err := r.Files.Own().Spool(write)
		if err != nil {
			return err
		}
		defer spooled.Close()
		_, err = r.Files.SaveFrom(r.Ctx, p.Path, spooled)
		return err
	}
	if p.Path == "" {
		save = nil
	}
	return command.None{}, c.Record.StopTracing(r.Ctx, trace.ContextOf(r), p.IsChunk, save)
}

// groupParams with no name end a group.
type groupParams struct {
	Name *string `json:"name"`
}

// Describe implements trace.Describer.
func (p groupParams) Describe(*command.Request) *trace.Description {
	if p.Name == nil {
		return &trace.Description{On: api.OnGroup, Method: "groupEnd"}
	}
	return &trace.Description{On: api.OnGroup, Method: "group", Args: []any{*p.Name}}
}

// passedParams describe an assertion on a page or a locator that has passed.
type passedParams struct {
	Query   *browser.Query `json:"query"`
	Matcher string         `json:"matcher"`
	IsNot   bool           `json:"isNot"`
	// Args has each regular expression as {"$regExp": [source, flags]}, and each function as {"$function": true}.
	Args []any `json:"args"`
}

var matcherName = regexp.MustCompile(`^to[A-Za-z]{1,40}$`)

// Describe implements trace.Describer.
func (p passedParams) Describe(*command.Request) *trace.Description {
	if !matcherName.MatchString(p.Matcher) {
		return nil
	}
	d := &trace.Description{On: api.OnExpect, Method: p.Matcher, Query: p.Query, IsOptional: true}
	if p.IsNot {
		d.Method = "not." + d.Method
	}
	d.Args, _ = withRegExps(p.Args, d).([]any)
	if p.Matcher == "toHaveScreenshot" {
		d.Unrepeatable = "its picture is not in the record"
	}
	return d
}

func withRegExps(value any, d *trace.Description) any {
	switch value := value.(type) {
	case []any:
		for i, item := range value {
			value[i] = withRegExps(item, d)
		}
	case jscode.Object:
		if parts, _ := value["$regExp"].([]any); len(parts) == 2 {
			return jscode.RegExp(fmt.Sprint(parts[0]), fmt.Sprint(parts[1]))
		}
		if value["$function"] != nil {
			d.Unrepeatable = "it has a function"
		}
		for key, item := range value {
			value[key] = withRegExps(item, d)
		}
	}
	return value
}

// urlPatternOf returns what Playwright takes for the URLs of a route. A function stands for every URL.
func urlPatternOf(key string, pattern *selector.Match) any {
	glob, isText := strings.CutPrefix(strings.TrimSuffix(key, "'"), "'")
	switch {
	case isText && (strings.HasPrefix(glob, "**") || strings.HasPrefix(glob, "http")):
		return glob
	case pattern != nil:
		return jscode.RegExp(pattern.Text, pattern.Flags)
	}
	return "**"
}

// Describe implements trace.Describer.
func (p addHandlerParams) Describe(*command.Request) *trace.Description {
	d := &trace.Description{On: api.OnContext}
	if p.TabID != "" {
		d.On, d.TabID = api.OnPage, p.TabID
	}
	urls := urlPatternOf(p.Key, p.Pattern)
	const hasFunction = "its function is not in the record"
	switch {
	case p.IsTemporary || p.Kind == browser.LocatorHandler: // what a locator handler does is recorded as it happens
		return nil
	case p.HARPath != "":
		d.Method, d.Args = "routeFromHAR", []any{p.HARPath, jscode.Object{"url": urls, "notFound": p.NotFound}}
	case p.Kind == browser.RouteHandler:
		d.Method, d.Route, d.Args = "route", p.Key, []any{urls, jscode.Options(p, "times")}
	case p.Kind == browser.InitScript:
		d.Method, d.Args = "addInitScript", []any{jscode.Object{"content": p.Source}}
	case p.Kind == browser.SocketHandler:
		d.Method, d.Args, d.Unrepeatable = "routeWebSocket", []any{urls}, hasFunction
	default:
		d.Method, d.Args, d.Unrepeatable = "exposeFunction", []any{p.Key}, hasFunction
	}
	return d
}

// Describe implements trace.Describer.
func (p removeHandlersParams) Describe(*command.Request) *trace.Description {
	if p.Kind != browser.RouteHandler {
		return nil
	}
	d := &trace.Description{On: api.OnContext, Method: "unrouteAll"}
	if p.TabID != "" {
		d.On, d.TabID = api.OnPage, p.TabID
	}
	if p.URLs != nil {
		d.Method, d.Args = "unroute", []any{urlPatternOf(p.URLs.Key, p.URLs.Pattern)}
	}
	return d
}

// Describe implements trace.Describer.
func (p desktopToolParams) Describe(*command.Request) *trace.Description {
	if !a11y.SendsInput(p.Name) {
		return nil
	}
	d := trace.OnDesktop(p.Name, p.Arguments)
	var typing struct{ Text, Value string }
	_ = json.Unmarshal(p.Arguments, &typing) // the tool itself says what is wrong
	if p.Name != "key" {
		d.Typed = cmp.Or(typing.Text, typing.Value)
	}
	return d
}
