package service

import (
	"context"
	"fmt"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/sso"
)

// This file makes /mcp an OAuth resource server, on a server that has an issuer.

// metadataPath is where RFC 9728 puts the metadata of a resource, in front of the resource's own path.
const metadataPath = "/.well-known/oauth-protected-resource"

// ResourceURL returns the URL by which OAuth clients name a server's MCP endpoint.
func ResourceURL(publicURL string) string { return publicURL + mcpPath }

var errOnlyForMCP = api.Errorf(api.Forbidden,
	"an OAuth access token is an agent's, and is only for /mcp. It cannot watch, take over, approve or "+
		"administer. A person signs in to the panel, and a program uses a token from `wheelhouse admin`")

func (s *service) oauthRoutes() []route {
	if s.Issuer == nil {
		return nil
	}
	handler := auth.ProtectedResourceMetadataHandler(&oauthex.ProtectedResourceMetadata{
		Resource:               ResourceURL(s.PublicURL),
		ResourceName:           "wheelhouse",
		AuthorizationServers:   []string{s.Issuer.Options().URL},
		ScopesSupported:        s.Issuer.Options().Scopes,
		BearerMethodsSupported: []string{"header"},
	})
	return []route{
		{anybody, httpapi.Route{
			ID: "getResourceMetadata", Method: "GET", Path: metadataPath + mcpPath,
			Summary: "Say where an MCP client gets an OAuth token, as RFC 9728 defines",
			Reply:   object{}, Handler: handler.ServeHTTP,
		}},
		{anybody, httpapi.Route{
			ID: "getRootResourceMetadata", Method: "GET", Path: metadataPath,
			Summary: "The same, for a client that leaves out the resource's path",
			Reply:   object{}, Handler: handler.ServeHTTP,
		}},
	}
}

// refuseOAuth returns the error for an issuer's token on a route other than /mcp. It returns nil for a
// token of another kind.
func (s *service) refuseOAuth(r *http.Request, token string) error {
	if s.Issuer == nil || !sso.LooksLikeJWT(token) {
		return nil
	}
	if _, err := s.Issuer.VerifyAccessToken(r.Context(), token); err != nil {
		return err
	}
	return errOnlyForMCP
}

// admitForMCP authenticates a static token or an access token, and describes it for the MCP SDK.
func (s *service) admitForMCP(r *http.Request) (*fleet.Principal, *auth.TokenInfo, error) {
	token := panel.Bearer(r)
	if !sso.LooksLikeJWT(token) {
		principal, err := s.admit(r, token, agents)
		return principal, &auth.TokenInfo{Scopes: s.Issuer.Options().Scopes}, err
	}
	identity, err := s.Issuer.VerifyAccessToken(r.Context(), token)
	if err != nil {
		return nil, nil, err
	}
	principal, err := s.fleet.AdmitOAuth(identity)
	return principal, &auth.TokenInfo{Scopes: identity.Scopes, Expiration: identity.ExpiresAt}, err
}

// authenticateMCP is authenticate for /mcp. The SDK checks the scopes, and sends the 401 or the 403
// that tells a client where to get a token. The SDK would send 500 for any other refusal, so the token
// is admitted first, and those refusals are sent here.
func (s *service) authenticateMCP(route route) http.Handler {
	options := &auth.RequireBearerTokenOptions{
		ResourceMetadataURL:    s.PublicURL + metadataPath + mcpPath,
		Scopes:                 s.Issuer.Options().Scopes,
		AllowMissingExpiration: true, // for static tokens; VerifyAccessToken requires an expiry
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		principal, info, err := s.admitForMCP(r)
		if err != nil && !api.HasCode(err, api.Unauthorized) {
			httpapi.Fail(w, err)
			return
		}
		verdict := func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
			if err != nil {
				return nil, fmt.Errorf("%w: %w", auth.ErrInvalidToken, err)
			}
			return info, nil
		}
		admitted := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { serveAs(principal, route, w, r) })
		auth.RequireBearerToken(verdict, options)(admitted).ServeHTTP(w, r)
	})
}
