package sso

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/go-jose/go-jose/v4"

	"wheelhouse/internal/api"
	"wheelhouse/internal/textutil"
)

const (
	// maxClockSkew is how far the issuer's clock may be ahead of this server's.
	maxClockSkew = time.Minute
	// maxNameChars bounds each of the two parts of an Identity's Name.
	maxNameChars = 100
)

// algorithms are those that sign with a private key. A shared secret would let its holder make tokens.
var algorithms = []jose.SignatureAlgorithm{
	jose.RS256, jose.RS384, jose.RS512, jose.PS256, jose.PS384, jose.PS512,
	jose.ES256, jose.ES384, jose.ES512, jose.EdDSA,
}

// An Identity is what a valid token says about its person.
type Identity struct {
	// Subject is the issuer's id of the person, which never changes.
	Subject string
	// Name is for the audit trail. It includes the Subject, since people can often choose the rest.
	Name string
	// Accounts are the values of the account claim.
	Accounts []string
	// IsAdmin is only ever set by a sign-in to the panel.
	IsAdmin             bool
	Scopes              []string
	IssuedAt, ExpiresAt time.Time
}

// A verifiedToken has a valid signature, issuer, audience and age.
type verifiedToken struct {
	*oidc.IDToken
	headerType string
	claims     claims
}

func errInvalid(format string, args ...any) error {
	return api.Errorf(api.Unauthorized, "the token was refused: %.300s. Sign in again", fmt.Sprintf(format, args...))
}

// LooksLikeJWT tells an issuer's token from a static one, which has no dots.
func LooksLikeJWT(token string) bool { return strings.Count(token, ".") == 2 }

// VerifyAccessToken checks an agent's token, which must be a JWT. Its error has the code Unauthorized
// for a bad token, and ServerUnavailable if the token's key cannot be fetched.
func (i *Issuer) VerifyAccessToken(ctx context.Context, raw string) (Identity, error) {
	token, err := i.verify(ctx, raw, i.options.Audience)
	if err != nil {
		return Identity{}, err
	}
	if token.isIDToken(i.options.ClientID) {
		return Identity{}, errInvalid("it is an ID token, and not an access token")
	}
	return i.identityOf(token), nil
}

func (i *Issuer) verify(ctx context.Context, raw, audience string) (verifiedToken, error) {
	signed, err := jose.ParseSignedCompact(raw, algorithms)
	if err != nil {
		return verifiedToken{}, errInvalid("it is not a JWT that was signed with a private key")
	}
	header := signed.Signatures[0].Header
	keys, err := i.keysFor(ctx, header.KeyID)
	if err != nil {
		return verifiedToken{}, err
	}
	config := &oidc.Config{ClientID: audience, SupportedSigningAlgs: []string{header.Algorithm}, Now: i.options.Now}
	parsed, err := oidc.NewVerifier(i.options.URL, &oidc.StaticKeySet{PublicKeys: keys}, config).Verify(ctx, raw)
	if err != nil {
		return verifiedToken{}, errInvalid("%s", strings.TrimPrefix(err.Error(), "oidc: "))
	}
	token := verifiedToken{IDToken: parsed}
	token.headerType, _ = header.ExtraHeaders[jose.HeaderType].(string)
	switch {
	case parsed.Claims(&token.claims) != nil || parsed.Subject == "":
		return verifiedToken{}, errInvalid("it has no sub claim")
	case parsed.IssuedAt.IsZero() || parsed.IssuedAt.After(i.options.Now().Add(maxClockSkew)):
		return verifiedToken{}, errInvalid("its iat claim is missing, or in the future")
	}
	return token, nil
}

// isIDToken looks for the marks of an ID token, because many issuers do not give their access tokens
// the type that RFC 9068 defines.
func (t verifiedToken) isIDToken(panelClientID string) bool {
	if strings.TrimPrefix(strings.ToLower(t.headerType), "application/") == "at+jwt" {
		return false
	}
	return t.Nonce != "" || t.AccessTokenHash != "" || slices.Contains(t.Audience, panelClientID) ||
		t.claims.text("typ") == "ID" || t.claims.text("token_use") == "id"
}

func (i *Issuer) identityOf(token verifiedToken) Identity {
	name := textutil.Truncate(token.Subject, maxNameChars)
	if label := cmp.Or(token.claims.text("email"), token.claims.text("preferred_username")); label != "" {
		name = textutil.Truncate(label, maxNameChars) + " (" + name + ")"
	}
	scopes := slices.Concat(token.claims.values("scope"), token.claims.values("scp"))
	return Identity{
		Subject:   token.Subject,
		Name:      name,
		Accounts:  token.claims.values(i.options.AccountClaim),
		Scopes:    strings.Fields(strings.Join(scopes, " ")),
		IssuedAt:  token.IssuedAt,
		ExpiresAt: token.Expiry,
	}
}

type claims map[string]any

func (c claims) text(name string) string {
	text, _ := c[name].(string)
	return text
}

// values returns a claim that is a string, a boolean or a list of strings. A name with dots that is no
// claim itself is a path into nested objects, such as realm_access.roles.
func (c claims) values(name string) (values []string) {
	if name == "email" && fmt.Sprint(c["email_verified"]) != "true" {
		return nil // Anybody can enter somebody else's address.
	}
	switch value := c[name].(type) {
	case string, bool:
		return []string{fmt.Sprint(value)}
	case []any:
		for _, item := range value {
			if text, isText := item.(string); isText {
				values = append(values, text)
			}
		}
		return values
	}
	outer, rest, _ := strings.Cut(name, ".")
	if inner, isObject := c[outer].(map[string]any); isObject {
		return claims(inner).values(rest)
	}
	return nil
}
