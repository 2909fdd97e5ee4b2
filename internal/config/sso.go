package config

import (
	"errors"
	"net/url"
	"strings"
)

// SSO holds the settings of a server's single sign-on.
type SSO struct {
	Issuer, Audience, AccountClaim string
	Scopes                         []string
	// These are for the panel. Admin is CLAIM=VALUE.
	ClientID, ClientSecretFile, Admin string
	PanelScopes                       []string
}

// SSOKeys are the keys of those settings.
var SSOKeys = strings.Fields(
	"oidcIssuer oidcAccountClaim oidcAudience oidcScopes oidcClientId oidcClientSecretFile oidcPanelScopes oidcAdmin",
)

func (s *SSO) table() []setting {
	return []setting{
		{"oidcIssuer", "also accept the tokens of the OpenID provider at this `URL`", &s.Issuer, s.checkIssuer},
		{
			"oidcAccountClaim",
			"the `CLAIM` that names a person's account (default wheelhouse_account)",
			&s.AccountClaim,
			nil,
		},
		{"oidcAudience", "the `AUDIENCE` of an access token (default: the public URL with /mcp)", &s.Audience, nil},
		{"oidcScopes", "the `SCOPES` that an access token must have", &s.Scopes, nil},
		{"oidcClientId", "sign people in to the panel as the provider's client with this `ID`", &s.ClientID, nil},
		{"oidcClientSecretFile", "the `FILE` with that client's secret, if it has one", &s.ClientSecretFile, nil},
		{
			"oidcPanelScopes",
			"the `SCOPES` that the panel asks for beside openid (default email,profile)",
			&s.PanelScopes,
			nil,
		},
		{"oidcAdmin", "make a person with this `CLAIM=VALUE` an admin in the panel", &s.Admin, s.checkAdmin},
	}
}

// checkIssuer changes nothing in the URL, which must match the iss claim of a token exactly.
func (s *SSO) checkIssuer() error {
	if s.Issuer == "" {
		return nil
	}
	u, err := url.Parse(s.Issuer)
	if err != nil || u.Hostname() == "" || u.User != nil || strings.ContainsAny(s.Issuer, "?#") {
		return errors.New("must be a URL like https://login.example.com, with no query")
	}
	if u.Scheme != "https" && (u.Scheme != "http" || !IsLoopback(u.Hostname())) {
		return errors.New("must be an https URL, unless it is on loopback")
	}
	return nil
}

func (s *SSO) checkAdmin() error {
	claim, value, _ := strings.Cut(s.Admin, "=")
	if s.Admin != "" && (claim == "" || value == "") {
		return errors.New("must be a claim and a value, like groups=wheelhouse-admins")
	}
	return nil
}
