package service

import (
	"cmp"
	"context"
	"net/http"
	"strconv"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/rpc"
)

// This file has the admin's routes. Each calls one of the methods behind `wheelhouse admin`.

const adminBase = "/api/admin"

// A rotation has the agent's token that replaces all of an account's tokens, or a pool's new join string.
type rotation struct {
	Token string `json:"token"`
}

func adminRoutes() []route {
	const runner, account = "/runners/{runner}", "/accounts/{account}"
	audit := adminList("listAuditEvents", "/audit", "List the newest entries of the audit trail", fleet.ListEvents)
	audit.Query = map[string]string{"last": "how many to give; 100 by default"}
	return []route{
		adminList("listRunners", "/runners", "List the runners", fleet.ListRunners),
		adminList("listPools", "/pools", "List the pools", fleet.ListPools),
		adminList("listAccounts", "/accounts", "List the accounts", fleet.ListAccounts),
		adminList("listFleetSessions", "/sessions", "List the open sessions of every account", fleet.ListSessions),
		adminList("listLogins", "/logins", "List the browsers that are signed in to an account", fleet.ListLogins),
		adminList("listAdminTokens", "/tokens", "List the admins' tokens and browsers", fleet.ListAdminTokens),
		audit,
		adminAction("drainRunner", "POST", runner+"/drain",
			"Send a runner no new sessions", fleet.SetRunner, fleet.Draining),
		adminAction("disableRunner", "POST", runner+"/disable",
			"Send a runner no new sessions, and close those that it has", fleet.SetRunner, fleet.Disabled),
		adminAction("enableRunner", "POST", runner+"/enable", "Undo drain or disable", fleet.SetRunner, fleet.Enabled),
		adminAction("revokeRunner", "DELETE", runner, "Revoke a runner", fleet.RemoveRunner, ""),
		adminAction("revokeLogin", "DELETE", account+"/logins/{loginId}", "Sign a browser out", fleet.RevokeLogin, ""),
		adminAction("revokeAdminToken", "DELETE", "/tokens/{tokenId}",
			"Revoke an admin's token or browser", fleet.RevokeAdminToken, ""),
		adminRotation("rotateAccountTokens", account+"/rotate",
			"Revoke all of an account's tokens, close its sessions, and give a new token for its agent",
			fleet.RotateTokens),
		adminRotation("rotatePoolJoinString", "/pools/{pool}/rotate",
			"Revoke a pool's join string and the runners that joined with it, and give a new one", fleet.RotatePool),
	}
}

func adminList[T any](id, path, summary string, method rpc.Method[fleet.AdminRequest, []T]) route {
	handler := func(w http.ResponseWriter, r *http.Request) {
		last := cmp.Or(r.URL.Query().Get("last"), "100")
		count, err := strconv.Atoi(last)
		if err != nil {
			httpapi.Fail(w, api.Errorf(api.InvalidArgument, "last must be a whole number, not %.40q", last))
			return
		}
		items, err := method.Call(r.Context(), adminOf(r), fleet.AdminRequest{Count: count})
		reply(w, items, err)
	}
	return route{admins, httpapi.Route{
		ID: id, Method: "GET", Path: adminBase + path, Summary: summary, Reply: []T{}, Handler: handler,
	}}
}

// adminAction returns the route of a method that has no result. to is the request's To.
func adminAction(id, verb, path, summary string, method rpc.Method[fleet.AdminRequest, string], to string) route {
	handler := func(w http.ResponseWriter, r *http.Request) {
		_, err := method.Call(r.Context(), adminOf(r), fleet.AdminRequest{
			Account: r.PathValue("account"),
			Name:    cmp.Or(r.PathValue("runner"), r.PathValue("loginId"), r.PathValue("tokenId")),
			To:      to,
		})
		reply(w, httpapi.Done{OK: true}, err)
	}
	return route{admins, httpapi.Route{
		ID: id, Method: verb, Path: adminBase + path, Summary: summary, Reply: httpapi.Done{}, Handler: handler,
	}}
}

func adminRotation(id, path, summary string, method rpc.Method[fleet.AdminRequest, string]) route {
	handler := func(w http.ResponseWriter, r *http.Request) {
		request := fleet.AdminRequest{Account: r.PathValue("account"), Name: r.PathValue("pool")}
		token, err := method.Call(r.Context(), adminOf(r), request)
		reply(w, rotation{token}, err)
	}
	return route{admins, httpapi.Route{
		ID: id, Method: "POST", Path: adminBase + path, Summary: summary, Reply: rotation{}, Handler: handler,
	}}
}

type adminKey struct{}

func adminOf(r *http.Request) rpc.Handler { return r.Context().Value(adminKey{}).(rpc.Handler) }

// authenticateAdmin is authenticate for the admin's routes.
func (s *service) authenticateAdmin(route route) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		admin, err := s.fleet.AdmitAdmin(panel.Bearer(r))
		if err != nil {
			refuse(w, cmp.Or(s.refuseOAuth(r, panel.Bearer(r)), err))
			return
		}
		route.Handler(w, r.WithContext(context.WithValue(r.Context(), adminKey{}, admin.Handler)))
	})
}
