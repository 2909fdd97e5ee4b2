package mcpserver

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
)

const (
	clientIDHeader = "Mcp-Session-Id"
	// appsPrefix starts the id of a client that declared MCP Apps, since the server keeps no capabilities.
	appsPrefix = "apps-"
	// maxControlBytes bounds a body that is searched for an initialize request or a cancellation.
	maxControlBytes = 64 << 10
)

// A Canceller carries a client's cancellation to the running call that it names. The two arrive
// in different HTTP requests, and perhaps at different servers.
type Canceller interface {
	// OnCancel runs cancel when Cancel is called with the same key, until stop is called.
	OnCancel(key string, cancel func()) (stop func())
	Cancel(key string) error
}

// An HTTPRequest is what ServeHTTP needs to know about a request that has been admitted.
type HTTPRequest struct {
	Service api.Service
	// Template has the settings of the request's query.
	Template api.Call
	Offer    Offer
	// Canceller must keep the keys of different tokens apart.
	Canceller Canceller
}

// ServeHTTP answers one request of Streamable HTTP. It keeps nothing for the next request, which
// any server may get. The caller has checked the host, the origin and the token.
//
// Clients of 2025-11-25 and older cancel a call by sending its request id in a notification.
// Clients that share a token use the same ids, so each is given a random Mcp-Session-Id, which
// it sends back with every request. The server stores none of them.
func ServeHTTP(w http.ResponseWriter, r *http.Request, request HTTPRequest) {
	cancelKey := func(id jsonrpc.ID) string {
		client := r.Header.Get(clientIDHeader)
		return fmt.Sprintf("%q %q %#v", client, request.Template.Session.ID, id.Raw())
	}
	for _, message := range peekControlMessages(r) {
		switch message.Method {
		case "initialize":
			id := rand.Text()
			if declaresApps(message.Params.Capabilities.Extensions) {
				id = appsPrefix + id
			}
			w.Header().Set(clientIDHeader, id)
		case "notifications/cancelled":
			id, err := jsonrpc.MakeID(message.Params.RequestID)
			if err != nil || !id.IsValid() {
				continue // The protocol says to ignore a malformed cancellation.
			}
			if err := request.Canceller.Cancel(cancelKey(id)); err != nil {
				http.Error(w, err.Error(), http.StatusServiceUnavailable)
				return
			}
		}
	}
	s := &server{
		service:             request.Service,
		template:            func() (api.Call, error) { return request.Template, nil },
		clientCtx:           r.Context(),
		clientID:            fmt.Sprintf("%.64q %q", r.Header.Get(clientIDHeader), request.Template.Session.ID),
		declaredAppsEarlier: strings.HasPrefix(r.Header.Get(clientIDHeader), appsPrefix),
		onCancel: func(id jsonrpc.ID, cancel context.CancelFunc) func() {
			return request.Canceller.OnCancel(cancelKey(id), cancel)
		},
	}
	options := &mcp.StreamableHTTPOptions{
		Stateless:                  true,
		DisableLocalhostProtection: true,
		StreamKeepAlive:            progressInterval,
		MaxRequestBodyBytes:        api.MaxRequestBytes,
	}
	newServer := func(*http.Request) *mcp.Server { return s.newMCPServer(request.Offer) }
	mcp.NewStreamableHTTPHandler(newServer, options).ServeHTTP(w, r)
}

type controlMessage struct {
	Method string `json:"method"`
	Params struct {
		RequestID    any `json:"requestId"`
		Capabilities struct {
			Extensions map[string]any `json:"extensions"`
		} `json:"capabilities"`
	} `json:"params"`
}

// peekControlMessages decodes a small body, which is one message or a batch, and leaves the body
// for the SDK to read. The SDK reports whatever is wrong with it.
func peekControlMessages(r *http.Request) []controlMessage {
	if r.Method != http.MethodPost {
		return nil
	}
	start, _ := io.ReadAll(io.LimitReader(r.Body, maxControlBytes))
	r.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(start), r.Body), r.Body}

	var message controlMessage
	if json.Unmarshal(start, &message) == nil {
		return []controlMessage{message}
	}
	var batch []controlMessage
	if json.Unmarshal(start, &batch) == nil {
		return batch
	}
	return nil
}
