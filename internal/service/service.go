// Package service is the HTTP side of a fleet's server: MCP, the HTTP API, the panel, and the
// WebSockets of runners and clients.
//
//	metrics := service.NewMetrics()
//	handler := service.New(server, metrics, options)
//
// One table lists every route and who may use it. The OpenAPI document is generated from that
// table.
package service

import (
	"context"
	"net/http"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/panel"
)

// maxViewers bounds the live views of all accounts. Each token has its own bound on connections.
const maxViewers = 4096

// Options configure the handler.
type Options struct {
	PublicURL string
	// Loopback is set if the server listens only on a loopback address.
	Loopback bool
	// Settings are the defaults of a call. A request's query can override them.
	Settings config.Settings
}

// An audience is who may use a route. Its values name the security schemes of the OpenAPI document.
type audience string

const (
	anybody         audience = ""
	agents          audience = "agent"
	people          audience = "person"
	agentsAndPeople audience = "agent person"
	runners         audience = "runner"
)

type route struct {
	audience audience
	httpapi.Route
}

type service struct {
	Options
	fleet   *fleet.Server
	metrics *Metrics
}

// New returns the handler for all of a server's routes.
func New(server *fleet.Server, metrics *Metrics, options Options) http.Handler {
	s := &service{options, server, metrics}
	metrics.addFleetGauges(server)
	routes := http.NewServeMux()
	routes.HandleFunc("/", httpapi.NoRoute)
	var paths []string
	for _, r := range s.routes() {
		if !strings.HasPrefix(r.Path, "/api/") {
			paths = append(paths, r.Path)
		}
		// The MCP handler refuses unsupported methods itself.
		if r.Path == mcpPath {
			r.Method = ""
		}
		routes.Handle(r.Method+" "+r.Path, s.authenticate(r))
	}
	hosted := panel.Hosted{
		PublicURL: options.PublicURL,
		Loopback:  options.Loopback,
		SignIn:    s.signIn,
		SignOut:   s.signOut,
	}
	return metrics.countRequests(hosted.Handler(routes, paths...))
}

func (s *service) routes() []route {
	all := append(s.callRoutes(), s.fileRoutes()...)
	serviceFor := func(r *http.Request) api.Service { return principalOf(r).Connect("") }
	for _, r := range httpapi.Controls(serviceFor, maxViewers) {
		allowed := people
		if strings.HasSuffix(r.Path, "/end") {
			allowed = agentsAndPeople
		}
		all = append(all, route{allowed, r})
	}
	return append(
		all,
		route{
			anybody,
			httpapi.Route{
				Method:  "GET",
				Path:    "/healthz",
				Summary: "Say whether the server can take calls",
				Reply:   httpapi.Done{},
				Handler: s.health,
			},
		},
		route{
			anybody,
			httpapi.Route{
				Method:  "GET",
				Path:    "/metrics",
				Summary: "Get metrics for Prometheus, which name no account",
				Reply:   httpapi.Bytes("text/plain"),
				Handler: s.metrics.handler().ServeHTTP,
			},
		},
		route{
			anybody,
			httpapi.Route{
				Method:  "GET",
				Path:    "/openapi.json",
				Summary: "Get this document",
				Reply:   httpapi.Object{},
				Handler: s.serveOpenAPI,
			},
		},
		route{
			runners,
			httpapi.Route{
				Method:  "GET",
				Path:    protocol.RunnerPath,
				Summary: "Join as a runner; for `wheelhouse runner` only",
				Socket:  true,
				Handler: s.joinRunner,
			},
		},
		route{
			agentsAndPeople,
			httpapi.Route{
				Method:  "GET",
				Path:    protocol.ClientPath,
				Summary: "Connect as a client; for `wheelhouse --server` only",
				Query:   map[string]string{"client": "an id of the client's own"},
				Socket:  true,
				Handler: s.serveClient,
			},
		},
	)
}

// signIn counts as a request of its token, and so has that token's rate limit.
func (s *service) signIn(r *http.Request, token string) (cookie string, err error) {
	principal, err := s.fleet.Admit(token)
	if err == nil {
		err = people.check(principal)
	}
	if err != nil {
		return "", err
	}
	ctx, done, err := principal.BeginRequest(r.Context())
	if err != nil {
		return "", err
	}
	defer done()
	return principal.SignIn(ctx, httpapi.DeviceOf(r))
}

func (s *service) signOut(r *http.Request) error {
	principal, err := s.fleet.Admit(panel.Bearer(r))
	if api.HasCode(err, api.Unauthorized) { // it has ended already
		return nil
	}
	if err != nil {
		return err
	}
	return principal.SignOut(r.Context())
}

func (a audience) check(principal *fleet.Principal) error {
	switch {
	case a == people && !principal.Person:
		return fleet.ErrNotAPerson
	case a == agents && principal.Person:
		return fleet.ErrNotAnAgent
	}
	return nil
}

type principalKey struct{}

func principalOf(r *http.Request) *fleet.Principal {
	return r.Context().Value(principalKey{}).(*fleet.Principal)
}

// authenticate checks a request's token and rate before any of its body is read.
func (s *service) authenticate(route route) http.HandlerFunc {
	if route.audience == anybody || route.audience == runners {
		return route.Handler
	}
	begin := (*fleet.Principal).BeginRequest
	if route.Socket {
		begin = (*fleet.Principal).BeginConnection
	}
	return func(w http.ResponseWriter, r *http.Request) {
		principal, err := s.fleet.Admit(panel.Bearer(r))
		if err == nil {
			err = route.audience.check(principal)
		}
		if err != nil {
			refuse(w, err)
			return
		}
		ctx, done, err := begin(principal, r.Context())
		if err != nil {
			refuse(w, err)
			return
		}
		defer done()
		route.Handler(w, r.WithContext(context.WithValue(ctx, principalKey{}, principal)))
	}
}

// refuse sends an authentication error. The realm in the header tells the panel to ask for a token.
func refuse(w http.ResponseWriter, err error) {
	if api.HasCode(err, api.Unauthorized) {
		w.Header().Set("WWW-Authenticate", `Bearer realm="wheelhouse"`)
	}
	httpapi.Fail(w, err)
}

// reply sends err if it is not nil, and otherwise value as JSON.
func reply(w http.ResponseWriter, value any, err error) {
	if err != nil {
		httpapi.Fail(w, err)
		return
	}
	httpapi.Reply(w, http.StatusOK, value)
}

func (s *service) health(w http.ResponseWriter, _ *http.Request) {
	reply(w, httpapi.Done{OK: true}, s.fleet.Err())
}

func (s *service) joinRunner(w http.ResponseWriter, r *http.Request) {
	credential, err := s.fleet.AdmitRunner(r.Context(), panel.Bearer(r), r.URL.Query().Get(protocol.NameParameter))
	if err != nil {
		refuse(w, err)
		return
	}
	attach := s.fleet.AttachRunner
	if r.URL.Query().Has(protocol.StoreParameter) {
		attach = s.fleet.AttachStoreClient
	}
	if conn, err := protocol.Accept(w, r); err == nil {
		attach(credential, conn)
	}
}

func (s *service) serveClient(w http.ResponseWriter, r *http.Request) {
	const maxIDBytes = 64
	principal, id := principalOf(r), r.URL.Query().Get("client")
	if len(id) > maxIDBytes {
		httpapi.Fail(
			w,
			api.Errorf(api.InvalidArgument, "a client's id can have at most %d bytes", maxIDBytes),
		)
	} else if conn, err := protocol.Accept(w, r); err == nil {
		principal.Serve(r.Context(), id, conn)
	}
}
