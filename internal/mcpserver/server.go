// Package mcpserver offers the tools over MCP. It parses each tool call, passes it to an
// api.Service, and converts the result.
//
//	transport := mcpserver.Stdio(os.Stdin, os.Stdout)
//	err := mcpserver.Serve(ctx, transport, service, template, mcpserver.Offer{Sets: []string{"js"}})
package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/memory"
	"wheelhouse/internal/task"
	"wheelhouse/internal/tools/catalog"
	"wheelhouse/internal/version"
)

const (
	toolName = "js"
	// progressInterval keeps a client that asked for progress from giving up on a long cell.
	progressInterval = 10 * time.Second
)

// A Template returns a call with this client's settings, which each tool call then fills in. Its
// error, such as an invalid config, becomes the tool's result, because nobody sees the standard
// error of an MCP server.
type Template func() (api.Call, error)

type server struct {
	service  api.Service
	template Template
	// ordered is nil over HTTP, where calls run in the order in which they reach the runner.
	ordered *orderedConn
	// clientCtx ends when the client can no longer be answered.
	clientCtx context.Context
	// onCancel registers a call for cancellation by a later HTTP request. It is nil over stdio,
	// where the SDK matches a cancellation to its call.
	onCancel func(id jsonrpc.ID, cancel context.CancelFunc) (stop func())
	// approvalsWithForms has, as its keys, the ids of the approvals for which the client has been sent a form.
	approvalsWithForms sync.Map
	// card is nil if no client gets one.
	card *Card
	// clientID tells apart the HTTP clients that share a card's tokens. declaredAppsEarlier is set if such
	// a client declared MCP Apps in its initialize request. Over stdio neither is set.
	clientID            string
	declaredAppsEarlier bool
}

// Serve offers tools to one client, until it leaves or ctx ends.
func Serve(
	ctx context.Context,
	transport mcp.Transport,
	service api.Service,
	template Template,
	offer Offer,
) error {
	conn, err := transport.Connect(ctx)
	if err != nil {
		return err
	}
	s := &server{service: service, template: template}
	s.ordered = newOrderedConn(conn, s.queueKey)
	s.clientCtx = s.ordered.clientCtx
	defer context.AfterFunc(ctx, s.ordered.disconnect)()
	err = s.newMCPServer(offer).Run(ctx, s.ordered)
	if err != nil && ctx.Err() == nil && !s.ordered.peerLeft.Load() && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func (s *server) newMCPServer(offer Offer) *mcp.Server {
	tools, capabilities := offer.Tools(), plainCapabilities()
	if offer.Card != nil && len(tools) > 0 {
		s.card = offer.Card
		capabilities = capabilitiesWithCard()
	}
	impl := mcp.NewServer(&mcp.Implementation{
		Name:    "wheelhouse",
		Version: version.String(),
	}, &mcp.ServerOptions{
		Instructions: offer.Instructions(),
		Capabilities: capabilities,
		// The tools and the instructions depend on the token, so no shared cache may keep them.
		SetCacheable: func(_ context.Context, _ mcp.Request, c *mcp.Cacheable) {
			c.CacheScope = "private"
		},
	})
	var names []string
	for _, tool := range tools {
		impl.AddTool(tool, s.call)
		names = append(names, tool.Name)
	}
	if s.card != nil {
		s.addCard(impl)
	}
	impl.AddReceivingMiddleware(s.nameUnknownTools(names), s.refuseAbsentMethods, s.hideCard)
	return impl
}

func (s *server) nameUnknownTools(names []string) mcp.Middleware {
	known := "The tools are " + strings.Join(names, ", ")
	if len(names) == 1 {
		known = "The one tool is " + names[0]
	} else if len(names) == 0 {
		known = "The server's admin has turned its tools off"
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			call, ok := req.(*mcp.CallToolRequest)
			if !ok || call.Params == nil || slices.Contains(names, call.Params.Name) {
				return next(ctx, method, req)
			}
			message := "Tool " + call.Params.Name + " not found. " + known
			if s.offersCard(req) {
				if isCardTool(call.Params.Name) {
					return next(ctx, method, req)
				}
				message += ", besides " + showTool
			}
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: message}
		}
	}
}

// refuseAbsentMethods refuses prompts/*, and resources/* for a client that gets no card. The SDK would answer
// them with empty lists, which protocol versions from 2026-07-28 forbid.
func (s *server) refuseAbsentMethods(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		client := req.GetSession().(*mcp.ServerSession).InitializeParams()
		isAbsent := strings.HasPrefix(method, "prompts/") ||
			strings.HasPrefix(method, "resources/") && !s.offersCard(req)
		if isAbsent && client != nil && client.ProtocolVersion >= "2026-07-28" {
			return nil, &jsonrpc.Error{
				Code:    jsonrpc.CodeMethodNotFound,
				Message: "wheelhouse has only tools",
			}
		}
		return next(ctx, method, req)
	}
}

// sessionOf returns the session that a request context names, or else the client's own.
func sessionOf(own api.SessionSpec, origin api.RequestContext) api.SessionSpec {
	if id := origin.SessionID(); id != "" && id != own.ID {
		own.ID, own.Named, own.Keep = id, true, false
	}
	return own
}

func (s *server) queueKey(meta map[string]any) string {
	cell, _ := s.template() // without settings, every call fails at once
	return sessionOf(cell.Session, requestContext(meta)).ID
}

func (s *server) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	defer memory.ReleaseWhenIdle()
	call, err := s.template()
	argumentsErr := SetArguments(&call, req.Params.Name, req.Params.Arguments)
	if req.Params.Meta[oversizedKey] != nil {
		argumentsErr = errOversized
	}
	// A client need not show a JSON-RPC error to the model, so a bad argument is a tool result.
	err = cmp.Or(argumentsErr, err)
	if err == nil {
		call.OperationID, err = operationID(req.Params.Meta, call.OperationID)
	}
	if err != nil {
		return ToMCPResult(call.Failure(err)), nil
	}
	call.Context = requestContext(req.Params.Meta)
	call.Session = sessionOf(call.Session, call.Context)
	if err := call.Check(); err != nil && call.Tool == "" {
		return ToMCPResult(&api.Result{IsError: true, Content: []api.Block{{Text: err.Error()}}}), nil
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// An HTTP client repeats a request that was cut off, so a call with an operation ID runs on and
	// stores its outcome.
	if s.ordered != nil || call.OperationID == "" {
		defer context.AfterFunc(s.clientCtx, cancel)()
	}
	if s.onCancel != nil {
		defer s.onCancel(req.ID, cancel)()
	}
	if token := req.Params.GetProgressToken(); token != nil {
		task.Go(func() { s.reportProgress(ctx, req.Session, token) })
	}
	var result *api.Result
	var forms *mcp.CallToolResult
	isRepeat := req.Params.RequestState != "" // its first request has already waited in the queue
	if arrived := time.Now(); s.ordered != nil && !isRepeat {
		err = s.ordered.wait(ctx, req.ID)
		call.Queued = time.Since(arrived)
		if call.Tool == catalog.Shell {
			s.ordered.leaveQueue(req.ID)
		}
	}
	switch {
	case err != nil:
	case isRepeat || offersForms(req) && req.ProtocolVersion() >= "2026-07-28":
		result, forms, err = s.runResumably(ctx, req, call)
	case offersForms(req) && s.ordered != nil: // over HTTP, such a client's answer could reach another server
		result, err = s.runWithForms(ctx, req.Session, call)
	default:
		result, err = s.service.Run(ctx, call)
	}
	if forms != nil {
		return forms, nil
	}
	// A request that the server has ended, as for a revoked token, has the reason as its cause.
	why, isKnown := errors.AsType[*api.Error](context.Cause(s.clientCtx))
	if isKnown && errors.Is(err, context.Canceled) {
		err = why
	}
	if err != nil {
		result = call.Failure(err)
	}
	mcpResult := ToMCPResult(result)
	// A cell can set _meta, but not the key that a card trusts.
	mcpResult.Meta = maps.Clone(mcpResult.Meta)
	delete(mcpResult.Meta, cardKey)
	if s.ordered != nil {
		s.ordered.stashBulk(req.ID, mcpResult)
	}
	return mcpResult, nil
}

// reportProgress sends progress notifications until ctx ends. They show a browser installation, if
// there is one, and otherwise only that the call is still running.
func (s *server) reportProgress(ctx context.Context, session *mcp.ServerSession, token any) {
	const running = "still running"
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for began, lastSent, lastMessage := time.Now(), time.Now(), running; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		message := running
		if status, err := s.service.Status(ctx); err == nil &&
			status.Runner.Installation.Status == api.Installing {
			message = status.Runner.Installation.String()
		}
		if ctx.Err() == nil && (message != lastMessage || time.Since(lastSent) >= progressInterval) {
			lastMessage, lastSent = message, time.Now()
			// A connection that has broken ends the call too.
			_ = session.NotifyProgress(
				ctx,
				&mcp.ProgressNotificationParams{
					ProgressToken: token,
					Progress:      time.Since(began).Seconds(),
					Message:       message,
				},
			)
		}
	}
}

// rawBlock is a content block that a cell wrote as JSON. It embeds an SDK type, because mcp.Content
// has unexported methods.
type rawBlock struct {
	*mcp.TextContent
	raw json.RawMessage
}

func (b rawBlock) MarshalJSON() ([]byte, error) { return b.raw, nil }

// ToMCPResult converts a result to the MCP SDK's type.
func ToMCPResult(result *api.Result) *mcp.CallToolResult {
	converted := &mcp.CallToolResult{IsError: result.IsError, Meta: result.Meta}
	if result.Structured != nil {
		converted.StructuredContent = result.Structured
	}
	for _, block := range result.Content {
		var content mcp.Content = &mcp.TextContent{Text: block.Text}
		if block.Image != nil {
			content = &mcp.ImageContent{MIMEType: block.Image.MimeType, Data: block.Image.Data}
		} else if block.Raw != nil {
			content = rawBlock{&mcp.TextContent{}, block.Raw}
		}
		converted.Content = append(converted.Content, content)
	}
	return converted
}
