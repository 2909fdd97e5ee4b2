package service

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/mcpserver"
	"wheelhouse/internal/tools/catalog"
)

const (
	mcpPath = "/mcp"
	// operationHeader carries a call's operation ID, which gives the call a receipt.
	operationHeader = "Idempotency-Key"
)

// These types describe, for the OpenAPI document, bodies that the MCP SDK reads and writes.
type (
	cell struct {
		Code      string `json:"code"`
		Title     string `json:"title,omitempty"`
		TimeoutMs int    `json:"timeout_ms,omitempty"`
	}
	toolResult struct {
		Content []contentBlock `json:"content"`
		IsError bool           `json:"isError,omitempty"`
	}
	contentBlock struct {
		Type     string `json:"type"`
		Text     string `json:"text,omitempty"`
		Data     []byte `json:"data,omitempty"`
		MimeType string `json:"mimeType,omitempty"`
	}
	toolList struct {
		Instructions string `json:"instructions"`
		Tools        []tool `json:"tools"`
	}
	tool struct {
		Name        string         `json:"name"`
		Description string         `json:"description,omitempty"`
		InputSchema httpapi.Object `json:"inputSchema"`
	}
)

// calls has the handlers of an agent's routes.
type calls struct{ host host }

func (c calls) routes() []route {
	forMCP := map[string]string{}
	for _, key := range config.RemoteKeys {
		forMCP[key] = config.Usage(key)
	}
	query := maps.Clone(forMCP)
	delete(query, "session")
	return []route{
		{agents, httpapi.Route{
			ID: "sendMcpMessage", Method: "POST", Path: mcpPath, Summary: "Speak MCP, over Streamable HTTP",
			Query: forMCP, Body: httpapi.Object{}, Reply: httpapi.Bytes("text/event-stream"), Handler: c.mcp,
		}},
		{agents, httpapi.Route{
			ID: "listTools", Method: "GET", Path: "/api/app/tools", Summary: "List the tools, as MCP would",
			Query: query, Reply: toolList{}, Handler: c.listTools,
		}},
		{agents, httpapi.Route{
			ID: "runCell", Method: "POST", Path: httpapi.Session + "/cells",
			Summary: "Run a cell, opening the session if need be",
			Query:   query, Body: cell{}, Reply: toolResult{}, Handler: c.call,
		}},
		{agents, httpapi.Route{
			ID: "callTool", Method: "POST", Path: httpapi.Session + "/tools/{tool}",
			Summary: "Call a tool with these arguments",
			Query:   query, Body: httpapi.Object{}, Reply: toolResult{}, Handler: c.call,
		}},
		{agentsAndPeople, httpapi.Route{
			ID: "readSessionFile", Method: "GET", Path: httpapi.Session + "/file",
			Summary: "Download a file from an open session's folder",
			Query:   map[string]string{"path": "its path, as a cell's result gave it"},
			Reply:   anyBytes, Handler: c.downloadFromSession,
		}},
	}
}

// withRequest returns the settings with a request's query and session applied. HTTP has no connection
// to tie a session to, so a request that names none uses "default".
func withRequest(defaults config.Settings, r *http.Request) (config.Settings, error) {
	settings, err := defaults.WithQuery(r.URL.Query())
	settings.Session = cmp.Or(r.PathValue("id"), settings.Session, "default")
	return settings, err
}

// settingsOf returns a call with a request's settings, and the tools to offer for them.
func (c calls) settingsOf(r *http.Request) (api.Call, mcpserver.Offer, error) {
	call, offer, err := c.host.callFor(r)
	offer.Managed = offer.Managed || call.Session.Network.Policy == api.Managed
	return call, offer, err
}

func (c calls) mcp(w http.ResponseWriter, r *http.Request) {
	call, offer, err := c.settingsOf(r)
	call.OperationID = r.Header.Get(operationHeader)
	if err == nil && r.ContentLength > api.MaxRequestBytes {
		_, err = httpapi.ReadBytes(w, r, api.MaxRequestBytes)
	}
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	mcpserver.ServeHTTP(w, r, mcpserver.HTTPRequest{
		Service:   c.host.serviceFor(r),
		Template:  call,
		Offer:     offer,
		Canceller: c.host.cancellerFor(r),
	})
}

func (c calls) listTools(w http.ResponseWriter, r *http.Request) {
	_, offer, err := c.settingsOf(r)
	reply(w, httpapi.Object{"instructions": offer.Instructions(), "tools": offer.Tools()}, err)
}

func (c calls) call(w http.ResponseWriter, r *http.Request) {
	result, err := c.run(w, r)
	reply(w, result, err)
}

func (c calls) run(w http.ResponseWriter, r *http.Request) (*mcp.CallToolResult, error) {
	call, _, err := c.settingsOf(r)
	tool, arguments := cmp.Or(r.PathValue("tool"), catalog.JS), json.RawMessage("{}")
	if tool != catalog.JS && !catalog.Has(tool) {
		return nil, api.Errorf(
			api.NotFound,
			"there is no tool %.80q. GET /api/app/tools?tools=js,managed,computer lists them",
			tool,
		)
	}
	if err := cmp.Or(err, httpapi.ReadBody(w, r, api.MaxRequestBytes, &arguments)); err != nil {
		return nil, err
	}
	if err := mcpserver.SetArguments(&call, tool, arguments); err != nil {
		return nil, err
	}
	ctx := r.Context()
	call.OperationID = r.Header.Get(operationHeader)
	// A client repeats a request that was cut off, so the call runs on and stores its outcome.
	if call.OperationID != "" {
		ctx = context.WithoutCancel(ctx)
	}
	result, err := c.host.serviceFor(r).Run(ctx, call)
	if err != nil {
		return nil, err
	}
	return mcpserver.ToMCPResult(result), nil
}
