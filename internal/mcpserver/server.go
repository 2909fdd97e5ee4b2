// Package mcpserver offers the tools over MCP. It parses, calls a node.Node, and presents.
//
//	err := mcpserver.Serve(ctx, &mcp.StdioTransport{}, n, template, []string{"js"})
package mcpserver

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/node"
	"wheelhouse/internal/tools/catalog"
	"wheelhouse/internal/version"
)

const (
	toolName = "js"
	// progressEvery keeps a client that asked for progress from giving up on a long cell.
	progressEvery = 10 * time.Second
)

var (
	//go:embed description.txt
	description string
	//go:embed instructions.txt
	instructions string
)

// A Template returns a cell with this client's settings, which each call then
// fills in. Its error, such as a bad config, becomes the result of the call,
// since nobody sees the standard error of an MCP server.
type Template func() (node.Call, error)

type server struct {
	node     node.Node
	template Template
	order    *orderedConn
}

// Serve offers those sets of tools to one client, until it leaves or ctx ends.
func Serve(ctx context.Context, transport mcp.Transport, n node.Node, template Template, sets []string) error {
	conn, err := transport.Connect(ctx)
	if err != nil {
		return err
	}
	s := &server{node: n, template: template}
	s.order = newOrderedConn(conn, s.queueOf)

	guidance := strings.TrimSpace(instructions)
	if !slices.Contains(sets, catalog.JS) {
		guidance = strings.NewReplacer("by JavaScript through the js tool", "through its tools", "Use js only", "Use them only").Replace(guidance)
	}
	if call, _ := template(); call.Session.Computer.Provider != "" {
		guidance = strings.Replace(guidance, "only for browser work and for handling what that yields.", "only for work in that browser, and on its separate Linux desktop, which has a shell and applications.", 1)
	}
	impl := mcp.NewServer(&mcp.Implementation{Name: "wheelhouse", Version: version.String()}, &mcp.ServerOptions{
		Instructions: guidance, Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	var names []string
	for _, tool := range toolsOf(sets, template) {
		annotations := &mcp.ToolAnnotations{Title: tool.Title, ReadOnlyHint: tool.ReadOnly, OpenWorldHint: new(true)}
		if !tool.ReadOnly { // it can buy, send and delete on any site
			annotations.DestructiveHint = new(true)
		}
		impl.AddTool(&mcp.Tool{Name: tool.Name, Description: tool.Description, InputSchema: tool.InputSchema, Annotations: annotations}, s.call)
		names = append(names, tool.Name)
	}
	impl.AddReceivingMiddleware(nameUnknownTools(names))

	defer context.AfterFunc(ctx, s.order.hangUp)()
	if err := impl.Run(ctx, s.order); err != nil && ctx.Err() == nil && !s.order.peerLeft.Load() && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

const desktopLine = "\n- There is a Linux desktop too: agent.computer.shell(cmd), and (await agent.computerUse.getApp(name)).getAXState(). First read " +
	"await agent.documentation.get('computer-use')"

func toolsOf(sets []string, template Template) []catalog.Tool {
	tools := catalog.Tools(sets...)
	if !slices.Contains(sets, catalog.JS) {
		return tools
	}
	text := strings.TrimSpace(description)
	call, _ := template() // without settings, every call fails at once
	if call.Session.Computer.Provider != "" {
		text += desktopLine
	}
	if call.Session.Network.Policy == node.Managed {
		text = strings.NewReplacer(" evaluate,", "", "no fetch or shell,", "no fetch, shell, evaluate or cookies,").Replace(text)
	}
	return append(tools, catalog.Tool{Name: toolName, Title: "Browser", Description: text, InputSchema: json.RawMessage(inputSchema)})
}

func nameUnknownTools(names []string) mcp.Middleware {
	known := "The tools are " + strings.Join(names, ", ")
	if len(names) == 1 {
		known = "The one tool is " + names[0]
	}
	return func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && !slices.Contains(names, call.Params.Name) {
				return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "Tool " + call.Params.Name + " not found. " + known}
			}
			return next(ctx, method, req)
		}
	}
}

// sessionOf returns the session that a request context names, or else the client's own.
func sessionOf(own node.SessionSpec, origin node.RequestContext) node.SessionSpec {
	if id := origin.SessionID(); id != "" && id != own.ID {
		own.ID, own.Named, own.Keep = id, true, false
	}
	return own
}

func (s *server) queueOf(meta map[string]any) string {
	cell, _ := s.template() // without settings, every call fails at once
	return sessionOf(cell.Session, requestContext(meta)).ID
}

func (s *server) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	call, err := s.template()
	if req.Params.Name == toolName {
		args, err := parseArguments(req.Params.Arguments)
		if err != nil {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "js: " + err.Error()}
		}
		call.Code, call.Title, call.Timeout = args.code, args.title, args.timeout
	} else {
		call.Tool, call.Arguments = req.Params.Name, req.Params.Arguments
	}
	if err == nil {
		call.OperationID, err = operationID(req.Params.Meta)
	}
	if err != nil {
		return present(call.Failure(err)), nil
	}
	call.Context = requestContext(req.Params.Meta)
	call.Session = sessionOf(call.Session, call.Context)
	if err := call.Check(); err != nil && call.Tool == "" {
		return present(&node.Result{IsError: true, Content: []node.Block{{Text: err.Error()}}}), nil
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.order.gone, cancel)()
	if token := req.Params.GetProgressToken(); token != nil {
		go s.reportProgress(ctx, req.Session, token)
	}
	var result *node.Result
	arrived := time.Now()
	if err = s.order.wait(ctx, req.ID); err == nil {
		if call.Queued = time.Since(arrived); call.Tool == catalog.Shell {
			s.order.stepAside(req.ID)
		}
		result, err = s.node.Run(ctx, call)
	}
	if err != nil {
		result = call.Failure(err)
	}
	return present(result), nil
}

// reportProgress tells of an installation as it goes, and otherwise only that the call is alive.
func (s *server) reportProgress(ctx context.Context, session *mcp.ServerSession, token any) {
	const running = "still running"
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for began, sent, said := time.Now(), time.Now(), running; ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		message := running
		if status, err := s.node.Status(ctx); err == nil && status.Runner.Installation.Status == node.Installing {
			message = status.Runner.Installation.String()
		}
		if ctx.Err() == nil && (message != said || time.Since(sent) >= progressEvery) {
			said, sent = message, time.Now()
			// A connection that has broken ends the call too.
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: time.Since(began).Seconds(), Message: message})
		}
	}
}

// rawBlock is a content block that a cell wrote. It embeds one of the SDK's, which alone can be Content.
type rawBlock struct {
	*mcp.TextContent
	raw json.RawMessage
}

func (b rawBlock) MarshalJSON() ([]byte, error) { return b.raw, nil }

func present(result *node.Result) *mcp.CallToolResult {
	presented := &mcp.CallToolResult{IsError: result.IsError, Meta: result.Meta}
	if result.Structured != nil {
		presented.StructuredContent = result.Structured
	}
	for _, block := range result.Content {
		var content mcp.Content = &mcp.TextContent{Text: block.Text}
		if block.Image != nil {
			content = &mcp.ImageContent{MIMEType: block.Image.MimeType, Data: block.Image.Data}
		} else if block.Raw != nil {
			content = rawBlock{&mcp.TextContent{}, block.Raw}
		}
		presented.Content = append(presented.Content, content)
	}
	return presented
}
