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
		Content []httpapi.Object `json:"content"`
		IsError bool             `json:"isError,omitempty"`
	}
	toolList[T any] struct {
		Instructions string `json:"instructions"`
		Tools        []T    `json:"tools"`
	}
)

func (s *service) callRoutes() []route {
	forMCP := map[string]string{}
	for _, key := range config.RemoteKeys {
		forMCP[key] = config.Usage(key)
	}
	query := maps.Clone(forMCP)
	delete(query, "session")
	return []route{
		{
			agents,
			httpapi.Route{
				Method:  "POST",
				Path:    mcpPath,
				Summary: "Speak MCP, over Streamable HTTP",
				Query:   forMCP,
				Body:    httpapi.Object{},
				Reply:   httpapi.Bytes("text/event-stream"),
				Handler: s.mcp,
			},
		},
		{
			agents,
			httpapi.Route{
				Method:  "GET",
				Path:    "/api/app/tools",
				Summary: "List the tools, as MCP would",
				Query:   query,
				Reply:   toolList[httpapi.Object]{},
				Handler: s.listTools,
			},
		},
		{
			agents,
			httpapi.Route{
				Method:  "POST",
				Path:    httpapi.Session + "/cells",
				Summary: "Run a cell, opening the session if need be",
				Query:   query,
				Body:    cell{},
				Reply:   toolResult{},
				Handler: s.call,
			},
		},
		{
			agents,
			httpapi.Route{
				Method:  "POST",
				Path:    httpapi.Session + "/tools/{tool}",
				Summary: "Call a tool with these arguments",
				Query:   query,
				Body:    httpapi.Object{},
				Reply:   toolResult{},
				Handler: s.call,
			},
		},
	}
}

// settingsOf returns a call with a request's settings, and the tool sets that it asks for. HTTP has
// no connection to tie a session to, so a request that names none uses "default".
func (s *service) settingsOf(r *http.Request) (api.Call, []string, error) {
	settings, err := s.Settings.WithQuery(r.URL.Query())
	settings.Session = cmp.Or(r.PathValue("id"), settings.Session, "default")
	return settings.Call(api.SessionSpec{}), settings.Tools, err
}

func offerOf(r *http.Request, call api.Call, sets []string) mcpserver.Offer {
	offer := mcpserver.Offer{Sets: sets, Offer: principalOf(r).Offer()}
	offer.Managed = offer.Managed || call.Session.Network.Policy == api.Managed
	return offer
}

func (s *service) mcp(w http.ResponseWriter, r *http.Request) {
	call, sets, err := s.settingsOf(r)
	call.OperationID = r.Header.Get(operationHeader)
	if err == nil && r.ContentLength > api.MaxRequestBytes {
		_, err = httpapi.ReadBytes(w, r, api.MaxRequestBytes)
	}
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	principal := principalOf(r)
	mcpserver.ServeHTTP(w, r, mcpserver.HTTPRequest{
		Service:   principal.Connect(""),
		Template:  call,
		Offer:     offerOf(r, call, sets),
		Canceller: principal,
	})
}

func (s *service) listTools(w http.ResponseWriter, r *http.Request) {
	call, sets, err := s.settingsOf(r)
	offer := offerOf(r, call, sets)
	reply(w, toolList[*mcp.Tool]{offer.Instructions(), offer.Tools()}, err)
}

func (s *service) call(w http.ResponseWriter, r *http.Request) {
	result, err := s.run(w, r)
	reply(w, result, err)
}

func (s *service) run(w http.ResponseWriter, r *http.Request) (*mcp.CallToolResult, error) {
	call, _, err := s.settingsOf(r)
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
	result, err := principalOf(r).Connect("").Run(ctx, call)
	if err != nil {
		return nil, err
	}
	return mcpserver.ToMCPResult(result), nil
}
