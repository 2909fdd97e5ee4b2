// Package service has the table of HTTP routes, which a fleet's server and the local runner both serve.
//
//	handler := service.New(server, service.NewMetrics(), options) // on a server
//	panelOptions.Routes = service.Local{...}.Routes               // on the local panel's port
//
// The table says who may use each route, and the OpenAPI document is generated from it. routes.go has
// the routes that the two share. This file adds those of a server, and local.go those of the local runner.
package service

import (
	"context"
	"net/http"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/mcpserver"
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

// A service is the host of a fleet's server.
type service struct {
	Options
	fleet   *fleet.Server
	metrics *Metrics
}

// New returns the handler for all of a server's routes.
func New(server *fleet.Server, metrics *Metrics, options Options) http.Handler {
	s := &service{options, server, metrics}
	metrics.addFleetGauges(server)
	table := withOpenAPI(s.routes(), options.PublicURL, fleetTokens)
	routes, paths := newMux(table, s.authenticate)
	routes.HandleFunc("/", httpapi.NoRoute)
	hosted := panel.Hosted{
		PublicURL: options.PublicURL,
		Loopback:  options.Loopback,
		SignIn:    s.signIn,
		SignOut:   s.signOut,
	}
	return metrics.countRequests(hosted.Handler(routes, paths...))
}

// fleetTokens says where each audience gets its token.
var fleetTokens = map[audience]string{
	agents:  "From `wheelhouse admin account add`",
	people:  "From `wheelhouse admin account login`",
	runners: "From `wheelhouse admin runner add`",
}

func (s *service) routes() []route {
	return slices.Concat(sharedRoutes(s, maxViewers), attachmentRoutes(), s.serverRoutes())
}

func (s *service) serverRoutes() []route {
	return []route{
		{anybody, httpapi.Route{
			ID: "getHealth", Method: "GET", Path: "/healthz", Summary: "Say whether the server can take calls",
			Reply: httpapi.Done{}, Handler: s.health,
		}},
		{anybody, httpapi.Route{
			ID: "getMetrics", Method: "GET", Path: "/metrics",
			Summary: "Get metrics for Prometheus, which name no account",
			Reply:   httpapi.Bytes("text/plain"), Handler: s.metrics.handler().ServeHTTP,
		}},
		{runners, httpapi.Route{
			ID: "joinAsRunner", Method: "GET", Path: protocol.RunnerPath,
			Summary: "Join as a runner; for `wheelhouse runner` only",
			Socket:  true, Handler: s.joinRunner,
		}},
		{agentsAndPeople, httpapi.Route{
			ID: "connectAsClient", Method: "GET", Path: protocol.ClientPath,
			Summary: "Connect as a client; for `wheelhouse --server` only",
			Query:   map[string]string{"client": "an id of the client's own"},
			Socket:  true, Handler: s.serveClient,
		}},
	}
}

func (s *service) serviceFor(r *http.Request) api.Service { return principalOf(r).Connect("") }

func (s *service) cancellerFor(r *http.Request) mcpserver.Canceller { return principalOf(r) }

func (s *service) isPerson(r *http.Request) bool { return principalOf(r).Person }

func (s *service) callFor(r *http.Request) (api.Call, mcpserver.Offer, error) {
	settings, err := withRequest(s.Settings, r)
	offer := mcpserver.Offer{Sets: settings.Tools, Offer: principalOf(r).Offer()}
	return settings.Call(api.SessionSpec{}), offer, err
}

func (s *service) reserveFileMemory(r *http.Request) (release func(), _ error) {
	return principalOf(r).ReserveFileMemory(maxFileSize(r))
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
func (s *service) authenticate(route route) http.Handler {
	if route.audience == anybody || route.audience == runners {
		return route.Handler
	}
	begin := (*fleet.Principal).BeginRequest
	if _, isStream := route.Reply.(httpapi.Events); isStream || route.Socket {
		begin = (*fleet.Principal).BeginConnection
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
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
	})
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
	credential, err := s.fleet.AdmitRunner(panel.Bearer(r))
	if err != nil {
		refuse(w, err)
	} else if conn, err := protocol.Accept(w, r); err == nil {
		s.fleet.AttachRunner(credential, conn)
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
