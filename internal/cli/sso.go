package cli

import (
	"cmp"
	"context"
	"os"
	"reflect"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/service"
	"wheelhouse/internal/sso"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

// startIssuer returns a server's OpenID provider, or nil if it has none. The provider's keys are fetched
// in the background until stop is called, so a provider that is down does not delay the server.
func startIssuer(settings config.SSO, publicURL string) (_ *sso.Issuer, stop func(), _ error) {
	if reflect.ValueOf(settings).IsZero() {
		return nil, func() {}, nil
	}
	options, err := issuerOptions(settings, publicURL)
	if err != nil {
		return nil, nil, err
	}
	issuer := sso.New(options)
	ctx, cancel := context.WithCancel(context.Background())
	var running task.Group
	running.Go(func() { issuer.Run(ctx) })
	return issuer, func() { cancel(); running.Wait() }, nil
}

func issuerOptions(settings config.SSO, publicURL string) (sso.Options, error) {
	options := sso.Options{
		URL:          settings.Issuer,
		Audience:     cmp.Or(settings.Audience, service.ResourceURL(publicURL)),
		Scopes:       settings.Scopes,
		AccountClaim: cmp.Or(settings.AccountClaim, "wheelhouse_account"),
		ClientID:     settings.ClientID,
		RedirectURL:  publicURL + panel.SSOCallbackPath,
		PanelScopes:  settings.PanelScopes,
		Now:          time.Now,
	}
	options.AdminClaim, options.AdminValue, _ = strings.Cut(settings.Admin, "=")
	if len(options.PanelScopes) == 0 {
		options.PanelScopes = []string{"email", "profile"}
	}
	hasPanelSettings := settings.ClientSecretFile != "" || settings.Admin != "" || len(settings.PanelScopes) > 0
	switch {
	case options.URL == "":
		return options, api.Errorf(api.InvalidConfig, "the other --oidc flags need --oidc-issuer. Give it, or none")
	case options.ClientID == "" && hasPanelSettings:
		return options, api.Errorf(api.InvalidConfig,
			"--oidc-admin, --oidc-client-secret-file and --oidc-panel-scopes are for the panel. "+
				"Give --oidc-client-id too")
	case options.Audience == options.ClientID:
		return options, api.Errorf(api.InvalidConfig,
			"--oidc-audience is the same as --oidc-client-id, so an ID token could pass for an access token. "+
				"Register the panel as a client of its own")
	case settings.ClientSecretFile == "":
		return options, nil
	}
	secret, err := os.ReadFile(settings.ClientSecretFile)
	if err != nil {
		return options, api.Errorf(api.InvalidConfig,
			"the client's secret cannot be read: %v. Check --oidc-client-secret-file", err)
	}
	options.ClientSecret = strings.TrimSpace(string(textutil.DecodeFile(secret)))
	return options, nil
}
