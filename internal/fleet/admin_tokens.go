package fleet

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
)

// This file has the tokens with which an admin reaches the admin methods over HTTP.

const (
	maxAdminTokens = 64
	// maxAdminBrowsers bounds the browsers that are signed in as admins. A new one replaces the oldest.
	maxAdminBrowsers = 256
)

// The admin methods for admins' tokens. RevokeAdminToken takes an ID or an admin's name.
const (
	AddAdminToken    = rpc.Method[AdminRequest, string]("token-add")
	RevokeAdminToken = rpc.Method[AdminRequest, string]("token-revoke")
	ListAdminTokens  = rpc.Method[AdminRequest, []AdminTokenInfo]("token-list")
)

// An AdminTokenInfo describes an admin's token or, if it has a Device, a browser that has signed in.
type AdminTokenInfo struct {
	Name   string    `json:"name"`
	ID     string    `json:"id"`
	Device string    `json:"device,omitempty"`
	At     time.Time `json:"at"`
}

var (
	errNotAnAdmin = api.Errorf(api.Forbidden,
		"this token is not an admin's. The server's admin gets one with `wheelhouse admin token add NAME`")
	errOnlyAnAdmin = api.Errorf(api.Forbidden,
		"an admin's token only manages the fleet. An account's sessions need one of that account's tokens")
)

// An Administrator is an admin whose token has been authenticated.
type Administrator struct {
	Name string
	// Handler answers the admin methods, and records each change under the admin's name.
	Handler rpc.Handler
}

// AdmitAdmin authenticates an admin's token.
func (s *Server) AdmitAdmin(token string) (Administrator, error) {
	if err := s.Err(); err != nil {
		return Administrator{}, err
	}
	hash := state.Hash(token)
	record, isValid := s.state.ValidAdminToken(hash)
	if owner, isKnown := s.state.OwnerOfToken(hash); !isValid && isKnown && !owner.Runner {
		return Administrator{}, errNotAnAdmin
	}
	if !isValid {
		return Administrator{}, api.Errorf(api.Unauthorized,
			"the token is missing, wrong or revoked. An admin's comes from `wheelhouse admin token add NAME`")
	}
	handler := func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		req.Route.Client = record.Name
		return s.admin.handler()(ctx, req)
	}
	return Administrator{Name: record.Name, Handler: handler}, nil
}

// adminActorOf names an admin in the audit trail. One who uses the server's own socket has no name.
func adminActorOf(route rpc.Route) string {
	if route.Client == "" {
		return adminActor
	}
	return adminActor + " " + route.Client
}

// handleTokens adds the methods for admins' tokens to h.
func (a *admin) handleTokens(h rpc.Handler) rpc.Handler {
	h = a.handleAudited(h, AddAdminToken, a.addAdminToken)
	h = a.handleAudited(h, RevokeAdminToken, a.revokeAdminToken)
	return ListAdminTokens.Handle(h, func(context.Context, rpc.Route, AdminRequest) ([]AdminTokenInfo, error) {
		return a.adminTokens(), nil
	})
}

// adminTokens lists the valid tokens and browsers, by name and then oldest first.
func (a *admin) adminTokens() []AdminTokenInfo {
	all := []AdminTokenInfo{}
	for hash := range a.state.AdminTokens.In("") {
		if token, isValid := a.state.ValidAdminToken(hash); isValid {
			all = append(all, AdminTokenInfo{token.Name, hash[:loginIDLength], token.Device, token.At})
		}
	}
	slices.SortFunc(all, func(x, y AdminTokenInfo) int {
		return cmp.Or(cmp.Compare(x.Name, y.Name), x.At.Compare(y.At))
	})
	return all
}

func (a *admin) addAdminToken(ctx context.Context, req AdminRequest) (string, error) {
	count, exists := 0, false
	for _, row := range a.state.AdminTokens.In("") {
		if !row.Value.IsBrowser() {
			count++
			exists = exists || row.Value.Name == req.Name
		}
	}
	if err := checkNew("token", req.Name, exists, count, maxAdminTokens); err != nil {
		return "", err
	}
	token := newToken("whm")
	_, err := a.state.AdminTokens.Put(ctx, "", state.Hash(token), state.AdminToken{Name: req.Name, At: a.now()}, 0)
	return token, err
}

func (a *admin) revokeAdminToken(ctx context.Context, req AdminRequest) (string, error) {
	found := false
	err := prune(ctx, a.state.AdminTokens, "", func(hash string, row state.Row[state.AdminToken]) bool {
		matches := hash[:loginIDLength] == req.Name || row.Value.Name == req.Name
		found = found || matches
		return matches
	})
	if err == nil && !found {
		err = errMissing("token", req.Name)
	}
	return "", err
}

// addAdminBrowser stores a browser's cookie. It first deletes the browsers that are no longer valid,
// and the oldest if there is no room.
func (a *admin) addAdminBrowser(ctx context.Context, hash string, browser state.AdminToken) error {
	rows := a.state.AdminTokens.In("")
	kept := slices.DeleteFunc(slices.Collect(maps.Keys(rows)), func(hash string) bool {
		token, isValid := a.state.ValidAdminToken(hash)
		return !isValid || !token.IsBrowser()
	})
	slices.SortFunc(kept, func(x, y string) int { return rows[x].Value.At.Compare(rows[y].Value.At) })
	kept = kept[max(0, len(kept)+1-maxAdminBrowsers):]
	err := prune(ctx, a.state.AdminTokens, "", func(hash string, row state.Row[state.AdminToken]) bool {
		_, wasSeen := rows[hash] // Another server may just have added one.
		return wasSeen && row.Value.IsBrowser() && !slices.Contains(kept, hash)
	})
	if err == nil {
		_, err = a.state.AdminTokens.Put(ctx, "", hash, browser, 0)
	}
	return err
}

// removeAdminBrowser deletes the browser with that hash, if there is one.
func (a *admin) removeAdminBrowser(ctx context.Context, hash string) error {
	row, found := a.state.AdminTokens.Get("", hash)
	if !found || !row.Value.IsBrowser() {
		return nil
	}
	return ignoreConflict(a.state.AdminTokens.Delete(ctx, "", hash, row.Rev))
}

// SignInAdmin returns the token for the cookie of a browser in which an admin has given theirs.
func (s *Server) SignInAdmin(ctx context.Context, token, device string) (cookie string, _ error) {
	parent, isValid := s.state.ValidAdminToken(state.Hash(token))
	if !isValid || parent.IsBrowser() {
		return "", api.Errorf(api.Unauthorized, "that is not an admin's token")
	}
	cookie = newToken("whs")
	err := s.admin.addAdminBrowser(ctx, state.Hash(cookie), state.AdminToken{
		Name:    parent.Name,
		At:      time.Now(),
		Device:  device,
		Parent:  state.Hash(token),
		Expires: time.Now().Add(state.ShortLoginLifetime),
	})
	s.audit.record(state.Event{Actor: adminActor + " " + parent.Name, Act: signInAct, Detail: device}, err)
	return cookie, err
}

// SignOutAdmin ends what a browser's cookie may do as an admin, if anything.
func (s *Server) SignOutAdmin(ctx context.Context, cookie string) error {
	return s.admin.removeAdminBrowser(ctx, state.Hash(cookie))
}
