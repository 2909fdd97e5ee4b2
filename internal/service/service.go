// Package service has the table of HTTP routes, which a fleet's server and the local runner both serve.
//
//	handler := service.New(server, service.NewMetrics(), options) // on a server
//	panelOptions.Routes = service.Local{...}.Routes               // on the local panel's port
//
// The table says who may use each route, and the OpenAPI document is generated from it. routes.go has
// the routes that the two share. This file adds those of a server, and local.go those of the local runner.
package service

import (
	"cmp"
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
	"wheelhouse/internal/sso"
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
	// Issuer is the OpenID provider for single sign-on, or nil.
	Issuer *sso.Issuer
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
	return metrics.countRequests(s.hostedPanel().Handler(routes, paths...))
}

// fleetTokens says where each audience gets its token.
var fleetTokens = map[audience]string{
	agents:  "From `wheelhouse admin account add`",
	people:  "From `wheelhouse admin account login`",
	runners: "From `wheelhouse admin runner add`",
	admins:  "From `wheelhouse admin token add`",
}

func (s *service) routes() []route {
	return slices.Concat(
		sharedRoutes(s, maxViewers), attachmentRoutes(), adminRoutes(), s.serverRoutes(), s.oauthRoutes(),
	)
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
		{anybody, httpapi.Route{
			ID: "getCaller", Method: "GET", Path: "/api/app/caller",
			Summary: "Say whether the request's token is a person's or an admin's, and how to sign in",
			Reply:   Caller{}, Handler: s.describeCaller,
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
	offer.Card = &mcpserver.Card{
		Page: panel.ChatCardPage,
		Locate: func(_ context.Context, session string) (string, bool, error) {
			return panel.SessionURL(s.PublicURL, session), false, nil
		},
	}
	return settings.Call(api.SessionSpec{}), offer, err
}

func (s *service) reserveFileMemory(r *http.Request) (release func(), _ error) {
	return principalOf(r).ReserveFileMemory(maxFileSize(r))
}

// admit authenticates a static token or a panel's cookie, and checks that it is of the audience.
func (s *service) admit(r *http.Request, token string, allowed audience) (*fleet.Principal, error) {
	principal, err := s.fleet.Admit(token)
	switch {
	case err != nil:
		return nil, cmp.Or(s.refuseOAuth(r, token), err)
	case allowed == people && !principal.Person:
		return nil, fleet.ErrNotAPerson
	case allowed == agents && principal.Person:
		return nil, fleet.ErrNotAnAgent
	}
	return principal, nil
}

type principalKey struct{}

func principalOf(r *http.Request) *fleet.Principal {
	return r.Context().Value(principalKey{}).(*fleet.Principal)
}

// authenticate checks a request's token and rate before any of its body is read.
func (s *service) authenticate(route route) http.Handler {
	switch {
	case route.audience == anybody || route.audience == runners:
		return route.Handler
	case route.audience == admins:
		return s.authenticateAdmin(route)
	case route.Path == mcpPath && s.Issuer != nil:
		return s.authenticateMCP(route)
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		principal, err := s.admit(r, panel.Bearer(r), route.audience)
		if err != nil {
			refuse(w, err)
			return
		}
		serveAs(principal, route, w, r)
	})
}

// serveAs counts a request against its token's limits while the route handles it.
func serveAs(principal *fleet.Principal, route route, w http.ResponseWriter, r *http.Request) {
	begin := principal.BeginRequest
	if _, isStream := route.Reply.(httpapi.Events); isStream || route.Socket {
		begin = principal.BeginConnection
	}
	ctx, done, err := begin(r.Context())
	if err != nil {
		refuse(w, err)
		return
	}
	defer done()
	route.Handler(w, r.WithContext(context.WithValue(ctx, principalKey{}, principal)))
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
