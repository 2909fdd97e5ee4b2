package mcpserver

import (
	"context"
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// This file offers the card, which is the panel as an MCP App, to the clients that declare that
// extension. card_calls.go has the handlers of its tools.

const (
	appsExtension = "io.modelcontextprotocol/ui"
	appMIMEType   = "text/html;profile=mcp-app"
	cardURI       = "ui://wheelhouse/panel"
	// The model calls showTool. The card calls requestTool, which the host should hide from the model.
	showTool    = "show_panel"
	requestTool = "panel_request"
)

const showDescription = "Show the user a card in this chat with the live browser, where they can watch, " +
	"answer approvals, take over and hand back. Call it when the user wants to watch, and before a step " +
	"that waits for them, such as agent.human.wait(). It tells you nothing about the page."

// addCard registers the card's tools and its resource. hideCard keeps them from other clients.
func (s *server) addCard(impl *mcp.Server) {
	impl.AddTool(&mcp.Tool{
		Name:        showTool,
		Description: showDescription,
		InputSchema: json.RawMessage(`{"type":"object","properties":{}}`),
		Annotations: &mcp.ToolAnnotations{Title: "Show the browser", ReadOnlyHint: true, OpenWorldHint: new(false)},
		Meta:        mcp.Meta{"ui": map[string]any{"resourceUri": cardURI, "visibility": []string{"model"}}},
	}, s.showCard)
	impl.AddTool(&mcp.Tool{
		Name:        requestTool,
		Description: "Only for the card of " + showTool + ". It does nothing for a model.",
		InputSchema: json.RawMessage(`{"type":"object","required":["token","request"],` +
			`"properties":{"token":{"type":"string"},"request":{"type":"object"}}}`),
		Meta: mcp.Meta{"ui": map[string]any{"visibility": []string{"app"}}},
	}, s.answerCard)
	impl.AddResource(&mcp.Resource{URI: cardURI, Name: "panel", MIMEType: appMIMEType}, s.readCard)
}

func (s *server) readCard(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
	// The resource names no domain, so the host's default policy applies, which allows no network.
	ui := map[string]any{"prefersBorder": true, "permissions": map[string]any{"clipboardWrite": struct{}{}}}
	page := &mcp.ResourceContents{URI: cardURI, MIMEType: appMIMEType, Text: s.card.Page(), Meta: mcp.Meta{"ui": ui}}
	return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{page}}, nil
}

// declaresApps reports whether a client's extensions include MCP Apps, with HTML.
func declaresApps(extensions map[string]any) bool {
	settings, isDeclared := extensions[appsExtension].(map[string]any)
	types, hasTypes := settings["mimeTypes"].([]any)
	return isDeclared && (!hasTypes || slices.Contains(types, any(appMIMEType)))
}

// requestWithCapabilities is implemented by every request to a server, though mcp.Request omits it.
type requestWithCapabilities interface {
	ClientCapabilities() *mcp.ClientCapabilities
}

// offersCard reports whether the card exists for a request. From 2026-07-28 each request has the
// client's capabilities. Before that, they are those of the initialize request.
func (s *server) offersCard(req mcp.Request) bool {
	if s.card == nil {
		return false
	}
	if s.declaredAppsEarlier {
		return true
	}
	sender, ok := req.(requestWithCapabilities)
	if !ok {
		return false
	}
	capabilities := sender.ClientCapabilities()
	return capabilities != nil && declaresApps(capabilities.Extensions)
}

// hideCard removes every sign of the card from the answers to a client that cannot show it.
func (s *server) hideCard(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		read, isRead := req.(*mcp.ReadResourceRequest)
		if isRead && read.Params != nil && !s.offersCard(req) {
			return nil, mcp.ResourceNotFoundError(read.Params.URI)
		}
		result, err := next(ctx, method, req)
		// The session has the capabilities of an initialize request only once that has been handled.
		if err != nil || s.offersCard(req) {
			return result, err
		}
		switch answer := result.(type) {
		case *mcp.InitializeResult:
			answer.Capabilities = plainCapabilities()
		case *mcp.DiscoverResult:
			answer.Capabilities = plainCapabilities()
		case *mcp.ListResourcesResult:
			answer.Resources = []*mcp.Resource{}
		case *mcp.ListToolsResult:
			answer.Tools = slices.DeleteFunc(slices.Clone(answer.Tools), func(tool *mcp.Tool) bool {
				return isCardTool(tool.Name)
			})
		}
		return result, nil
	}
}

func isCardTool(name string) bool { return name == showTool || name == requestTool }

func plainCapabilities() *mcp.ServerCapabilities {
	return &mcp.ServerCapabilities{Tools: &mcp.ToolCapabilities{}}
}

func capabilitiesWithCard() *mcp.ServerCapabilities {
	capabilities := plainCapabilities()
	capabilities.Resources = &mcp.ResourceCapabilities{}
	capabilities.AddExtension(appsExtension, nil)
	return capabilities
}
