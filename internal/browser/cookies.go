package browser

import (
	"context"
	"slices"

	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/storage"
)

// Cookies returns the session's cookies.
func (c *Context) Cookies(ctx context.Context) ([]*network.Cookie, error) {
	b, id, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	got, err := ask(ctx, b, storage.GetCookies, storage.GetCookiesParams{BrowserContextID: id})
	return slices.DeleteFunc(got.Cookies, func(c *network.Cookie) bool { return c.Domain == canaryDomain }), err
}

// SetCookies adds cookies, after removing all others if replace is set.
func (c *Context) SetCookies(ctx context.Context, cookies []*network.CookieParam, replace bool) error {
	b, id, err := c.connect(ctx)
	if err == nil && replace && id == "" {
		_, err = b.RestoreCookies(context.WithoutCancel(ctx), []byte("[]"))
	} else if err == nil && replace {
		_, err = ask(ctx, b, storage.ClearCookies, storage.ClearCookiesParams{BrowserContextID: id})
	}
	if err == nil && len(cookies) > 0 {
		_, err = ask(ctx, b, storage.SetCookies, storage.SetCookiesParams{BrowserContextID: id, Cookies: cookies})
	}
	return err
}

// RemoveCookies removes some of the session's cookies, by setting each again as expired.
func (c *Context) RemoveCookies(ctx context.Context, cookies []*network.Cookie) error {
	var expired []*network.CookieParam
	for _, cookie := range cookies {
		expired = append(expired, &network.CookieParam{
			Name: cookie.Name, Domain: cookie.Domain, Path: cookie.Path, PartitionKey: cookie.PartitionKey,
			Secure: cookie.Secure, HTTPOnly: cookie.HTTPOnly, Value: "expired", Expires: 1,
		})
	}
	return c.SetCookies(ctx, expired, false)
}
