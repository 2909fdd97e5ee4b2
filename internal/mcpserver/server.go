// Package mcpserver offers the js tool over MCP. It parses, calls a node.Node, and presents.
//
//	err := mcpserver.Serve(ctx, &mcp.StdioTransport{}, n, template)
package mcpserver

import (
	"context"
	_ "embed"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/node"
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
type Template func() (node.Cell, error)

type server struct {
	node     node.Node
	template Template
	order    *orderedConn
}

// Serve answers one client until it leaves or ctx ends.
func Serve(ctx context.Context, transport mcp.Transport, n node.Node, template Template) error {
	conn, err := transport.Connect(ctx)
	if err != nil {
		return err
	}
	s := &server{node: n, template: template}
	s.order = newOrderedConn(conn, s.queueOf)

	impl := mcp.NewServer(&mcp.Implementation{Name: "wheelhouse", Version: version.String()}, &mcp.ServerOptions{
		Instructions: strings.TrimSpace(instructions),
		Capabilities: &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}},
	})
	impl.AddTool(&mcp.Tool{
		Name: toolName, Description: strings.TrimSpace(description), InputSchema: json.RawMessage(inputSchema),
		// A cell can buy, send and delete on any site.
		Annotations: &mcp.ToolAnnotations{Title: "Browser", DestructiveHint: new(true), OpenWorldHint: new(true)},
	}, s.call)
	impl.AddReceivingMiddleware(nameUnknownTools)

	defer context.AfterFunc(ctx, s.order.hangUp)()
	if err := impl.Run(ctx, s.order); err != nil && ctx.Err() == nil && !s.order.peerLeft.Load() && !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func nameUnknownTools(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		if call, ok := req.(*mcp.CallToolRequest); ok && call.Params != nil && call.Params.Name != toolName {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "Tool " + call.Params.Name + " not found. The one tool is js"}
		}
		return next(ctx, method, req)
	}
}

// sessionOf returns the session that a request context names, or else the client's own.
func sessionOf(own node.SessionSpec, origin node.RequestContext) node.SessionSpec {
	if id := origin.SessionID(); id != "" && id != own.ID {
		own.ID, own.Keep = id, false
	}
	return own
}

func (s *server) queueOf(meta map[string]any) string {
	cell, _ := s.template() // without settings, every call fails at once
	return sessionOf(cell.Session, requestContext(meta)).ID
}

func (s *server) call(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
	args, err := parseArguments(req.Params.Arguments)
	if err != nil {
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "js: " + err.Error()}
	}
	cell, err := s.template()
	if err != nil {
		return present(node.Failure(err)), nil
	}
	cell.Code, cell.Title, cell.Timeout = args.code, args.title, args.timeout
	cell.Context = requestContext(req.Params.Meta)
	cell.Session = sessionOf(cell.Session, cell.Context)
	if err := cell.Check(); err != nil {
		return present(&node.Result{IsError: true, Content: []node.Block{{Text: err.Error()}}}), nil
	}

	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(s.order.gone, cancel)()
	if token := req.Params.GetProgressToken(); token != nil {
		go reportProgress(ctx, req.Session, token)
	}
	var result *node.Result
	if err = s.order.wait(ctx, req.ID); err == nil {
		result, err = s.node.Run(ctx, cell)
	}
	if err != nil {
		result = node.Failure(err)
	}
	return present(result), nil
}

func reportProgress(ctx context.Context, session *mcp.ServerSession, token any) {
	ticker := time.NewTicker(progressEvery)
	defer ticker.Stop()
	for began := time.Now(); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			// A connection that has broken ends the call too.
			_ = session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: time.Since(began).Seconds(), Message: "still running"})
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
