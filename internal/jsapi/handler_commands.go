package jsapi

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/command"
	"wheelhouse/internal/files"
	"wheelhouse/internal/har"
	"wheelhouse/internal/policy"
)

// This file has the commands that add and remove handlers, and those that a handler itself sends.

type addHandlerParams struct {
	command.OptionalTab
	browser.HandlerSpec
	// HARPath, if set, is the archive from which a route answers. NotFound is "abort" or "fallback".
	HARPath  string `json:"har"`
	NotFound string `json:"notFound"`
	// Times is how often a route may be used. Its engine counts that.
	Times int `json:"times"`
}

type removeHandlersParams struct {
	command.OptionalTab
	browser.HandlerFilter
	// URLs describes, for the record, the route that is removed. It is nil for all of them.
	URLs *browser.HandlerSpec `json:"urls"`
}

// addAndRemoveCommands add and remove handlers. Only a running cell sends them.
func (c *cell) addAndRemoveCommands() []command.Command {
	return []command.Command{
		// Its effect is Input, so that handlers are added in the order of the calls.
		command.New(
			command.Spec{Name: "handler.add", Scope: command.BrowserScope, Effect: command.Input},
			c.addHandler,
		),
		command.New(command.Spec{Name: "handler.remove", Scope: command.BrowserScope, Effect: command.Write},
			func(r *command.Request, p removeHandlersParams) (command.None, error) {
				return c.engine.removeHandlers(r, p)
			}),
	}
}

func (c *cell) addHandler(r *command.Request, p addHandlerParams) (none command.None, err error) {
	if p.Kind != browser.LocatorHandler && !r.FeaturesOf(r.Browser).Has(policy.Script) {
		return none, command.Unsupported("a " + string(p.Kind) + " handler")
	}
	tab, err := p.Find(r)
	if err != nil {
		return none, err
	}
	if p.HARPath != "" {
		p.FallsBack = p.NotFound == "fallback"
		p.Archive, err = openHAR(r.Files, p.HARPath)
	} else if p.Kind != browser.InitScript {
		c.engine.hasHandlers.Store(true)
		err = c.Engines.checkRoom()
	}
	if err != nil {
		return none, err
	}
	return none, r.Partition.AddHandler(r.Ctx, tab, c.engine, p.HandlerSpec)
}

func openHAR(view *files.View, path string) (*har.Archive, error) {
	data, err := view.ReadFile(path, har.MaxBytes)
	if err != nil {
		return nil, err
	}
	archive, err := har.Open(data, func(name string) ([]byte, error) {
		return view.ReadFile(filepath.Join(filepath.Dir(path), name), har.MaxBytes)
	})
	if err != nil {
		return nil, api.Errorf(
			api.InvalidArgument,
			"%.200q cannot be used: %.300v. It must be a HAR file as a browser's "+
				"developer tools or Playwright save one, or a zip file of Playwright's. { update: true } records one",
			path,
			err,
		)
	}
	return archive, nil
}

func (e *engine) removeHandlers(r *command.Request, p removeHandlersParams) (command.None, error) {
	tab, err := p.Find(r)
	if err != nil {
		return command.None{}, nil //nolint:nilerr // a tab's handlers went with it
	}
	return command.None{}, r.Partition.RemoveHandlers(r.Ctx, tab, e, p.HandlerFilter)
}

type answerParams struct {
	browser.Answer
	// Path, if set, is a file with the body of the response. Otherwise Request.Data is the body.
	Path string `json:"path"`
}

type routeFetchParams struct {
	browser.APIRequest
	// ID is that of the route's invocation.
	ID string `json:"id"`
}

type tellSocketParams struct {
	browser.SocketMessage
	Browser string `json:"browser"`
}

// handlerCommands work whether or not the handler's cell has ended.
func (e *engine) handlerCommands() []command.Command {
	return []command.Command{
		command.New(command.Spec{Name: "handler.answer", Scope: command.BrowserScope}, e.answer),
		// A handler removes itself when it has been used as often as it was meant to be.
		command.New(command.Spec{Name: "handler.expire", Scope: command.BrowserScope},
			func(r *command.Request, p removeHandlersParams) (command.None, error) {
				p.HandlerFilter = browser.HandlerFilter{Kind: p.Kind, Numbers: append([]int{}, p.Numbers...)}
				return e.removeHandlers(r, p)
			}),
		command.New(command.Spec{Name: "route.fetch", Scope: command.BrowserScope, Needs: policy.Secrets},
			func(r *command.Request, p routeFetchParams) (command.ValueAndBytes, error) {
				p.Body = r.Data
				return command.WithBody(r.Browser.FetchForRoute(r.Ctx, e, p.ID, p.APIRequest))
			}),
		// It runs at once, which keeps a socket's messages in order.
		onCell("socket.tell", func(p tellSocketParams) error {
			if c := e.env.Browsers.ByID(p.Browser); c != nil {
				c.TellSocket(e, p.SocketMessage)
			}
			return nil
		}),
	}
}

func (e *engine) answer(r *command.Request, p answerParams) (none command.None, err error) {
	if p.Response == nil {
		return none, r.Browser.Answer(r.Ctx, e, p.Answer)
	}
	if err := p.completeResponse(r); err != nil {
		failed := browser.Answer{ID: p.ID, Action: "failed", Reason: err.Error()}
		return none, cmp.Or(r.Browser.Answer(r.Ctx, e, failed), err)
	}
	return none, r.Browser.Answer(r.Ctx, e, p.Answer)
}

// maxMockBytes bounds the body of a mock response.
const maxMockBytes = 32 << 20

// completeResponse adds the body, its length, and the type of a file.
func (p answerParams) completeResponse(r *command.Request) (err error) {
	response := p.Response
	addHeader := func(name, value string) {
		if !slices.ContainsFunc(response.Headers, func(h driver.Header) bool { return h.Name == name }) {
			response.Headers = append(response.Headers, driver.Header{Name: name, Value: value})
		}
	}
	response.Body = r.Data
	if p.Path != "" {
		response.Body, err = r.Files.ReadFile(p.Path, maxMockBytes)
		addHeader("content-type", files.TypeOf(p.Path))
	}
	if len(response.Body) > maxMockBytes {
		return api.Errorf(api.InvalidArgument, "a mock's body can have at most %d MiB", maxMockBytes>>20)
	}
	if len(response.Body) > 0 {
		addHeader("content-length", strconv.Itoa(len(response.Body)))
	}
	return err
}
