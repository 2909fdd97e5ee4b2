package cdpdriver

import (
	"context"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"

	"wheelhouse/internal/browser/driver"
)

// Cookies implements driver.Context.
func (c *browserContext) Cookies(ctx context.Context) ([]driver.Cookie, error) {
	id, err := c.awaitID(ctx)
	if err != nil {
		return nil, err
	}
	found, err := callBrowser(ctx, c.browser, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: id})
	var cookies []driver.Cookie
	for _, from := range found.Cookies {
		if from.Domain == canaryDomain {
			continue
		}
		cookie := driver.Cookie{
			Name:     from.Name,
			Value:    from.Value,
			Domain:   from.Domain,
			Path:     from.Path,
			Expires:  from.Expires,
			HTTPOnly: from.HTTPOnly,
			Secure:   from.Secure,
			SameSite: string(from.SameSite),
		}
		if key := from.PartitionKey; key != nil {
			cookie.PartitionKey = key.TopLevelSite
			cookie.HasCrossSiteAncestor = &key.HasCrossSiteAncestor
		}
		cookies = append(cookies, cookie)
	}
	return cookies, err
}

// SetCookies implements driver.Context.
func (c *browserContext) SetCookies(ctx context.Context, cookies []driver.Cookie) error {
	id, err := c.awaitID(ctx)
	if err != nil || len(cookies) == 0 {
		return err
	}
	params := storage.SetCookiesParams{BrowserContextID: id}
	for _, from := range cookies {
		cookie := &network.CookieParam{
			Name:     from.Name,
			Value:    from.Value,
			URL:      from.URL,
			Domain:   from.Domain,
			Path:     from.Path,
			Expires:  protocol.TimeSinceEpoch(max(from.Expires, 0)), // zero is omitted, for a session cookie
			HTTPOnly: from.HTTPOnly,
			Secure:   from.Secure,
			SameSite: network.CookieSameSite(from.SameSite),
		}
		if from.PartitionKey != "" {
			cookie.PartitionKey = &network.CookiePartitionKey{
				TopLevelSite:         from.PartitionKey,
				HasCrossSiteAncestor: from.HasCrossSiteAncestor == nil || *from.HasCrossSiteAncestor,
			}
		}
		params.Cookies = append(params.Cookies, cookie)
	}
	_, err = callBrowser(ctx, c.browser, storage.SetCookies, params)
	return err
}

// RemoveCookies implements driver.Context. CDP's Storage domain cannot remove single cookies, so
// each is set again with an expiry in the past.
func (c *browserContext) RemoveCookies(ctx context.Context, cookies []driver.Cookie) error {
	var expired []driver.Cookie
	for _, cookie := range cookies {
		cookie.Value = "expired"
		cookie.Expires = 1
		cookie.SameSite = ""
		expired = append(expired, cookie)
	}
	return c.SetCookies(ctx, expired)
}

// ClearCookies implements driver.Context.
func (c *browserContext) ClearCookies(ctx context.Context) error {
	id, err := c.awaitID(ctx)
	if err != nil {
		return err
	}
	if id == "" { // the profile must keep its canaries, or the clearing would look like a crash
		_, err = c.browser.RestoreCookies(context.WithoutCancel(ctx), []byte("[]"))
		return err
	}
	_, err = callBrowser(ctx, c.browser, storage.ClearCookies, storage.ClearCookiesParams{BrowserContextID: id})
	return err
}
