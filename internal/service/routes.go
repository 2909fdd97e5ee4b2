package service

import (
	"net/http"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/mcpserver"
)

// An audience is who may use a route. Its values name the security schemes of the OpenAPI document.
type audience string

const (
	anybody         audience = ""
	agents          audience = "agent"
	people          audience = "person"
	agentsAndPeople audience = "agent person"
	runners         audience = "runner"
	admins          audience = "admin"
)

type route struct {
	audience audience
	httpapi.Route
}

// A host is what the shared routes run on: a fleet's server, or the local runner. Each method takes a
// request that has been authenticated.
type host interface {
	serviceFor(*http.Request) api.Service
	// callFor returns a call with the request's settings, and the tools that it may use.
	callFor(*http.Request) (api.Call, mcpserver.Offer, error)
	cancellerFor(*http.Request) mcpserver.Canceller
	// isPerson reports whether the request's token may watch and take over.
	isPerson(*http.Request) bool
	// reserveFileMemory reserves the memory for one file of a session, until release is called.
	reserveFileMemory(*http.Request) (release func(), _ error)
}

// sharedRoutes returns the routes that every host serves.
func sharedRoutes(h host, maxViewers int) []route {
	all := calls{h}.routes()
	for _, r := range httpapi.Controls(h.serviceFor, maxViewers) {
		allowed := people
		if r.Path == httpapi.Session+"/end" {
			allowed = agentsAndPeople
		}
		all = append(all, route{allowed, r})
	}
	return all
}

// newMux serves a table of routes, each behind the handler that authenticate returns for it. paths
// are those of the routes that are not under /api/.
func newMux(table []route, authenticate func(route) http.Handler) (_ *http.ServeMux, paths []string) {
	mux := http.NewServeMux()
	for _, r := range table {
		if !strings.HasPrefix(r.Path, "/api/") {
			paths = append(paths, r.Path)
		}
		pattern := r.Method + " " + r.Path
		if r.Path == mcpPath { // The MCP handler refuses unsupported methods itself.
			pattern = r.Path
		}
		mux.Handle(pattern, authenticate(r))
	}
	return mux, paths
}
