package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/storage"

	"wheelhouse/internal/node"
)

// A savedCookie is a stored format. Its names are the protocol's, for both reading and setting.
type savedCookie struct {
	Name         string  `json:"name"`
	Value        string  `json:"value"`
	Domain       string  `json:"domain"`
	Path         string  `json:"path"`
	Expires      float64 `json:"expires"` // -1 for a session cookie
	HTTPOnly     bool    `json:"httpOnly"`
	Secure       bool    `json:"secure"`
	SameSite     string  `json:"sameSite,omitzero"`
	Priority     string  `json:"priority,omitzero"`
	SourceScheme string  `json:"sourceScheme,omitzero"`
	SourcePort   int     `json:"sourcePort,omitzero"`
	PartitionKey struct {
		TopLevelSite         string `json:"topLevelSite"`
		HasCrossSiteAncestor bool   `json:"hasCrossSiteAncestor"`
	} `json:"partitionKey,omitzero"`
	// PartitionKeyOpaque marks one that belongs to a single document.
	PartitionKeyOpaque bool `json:"partitionKeyOpaque,omitzero"`
}

type jar struct {
	Cookies []savedCookie `json:"cookies"`
}

var (
	readJar = protocol.Command[struct{}, jar]{Method: storage.GetCookies.Method}
	fillJar = protocol.Command[jar, struct{}]{Method: storage.SetCookies.Method}
)

// canary is a cookie of no site's. When Chromium's network process crashes, cookies vanish
// without a word; that this one has gone too tells that from a site's signing out.
var canary = savedCookie{Name: "canary", Value: "1", Domain: "wheelhouse.invalid", Path: "/canary", Expires: -1, HTTPOnly: true}

// ErrCookiesLost says that the browser has dropped its cookies, and needs RestoreCookies.
var ErrCookiesLost = errors.New("the browser lost its cookies")

// syncCookies comes before a tab is closed and after one is opened, since a full Chromium drops its session cookies with its last window.
func (b *Browser) syncCookies(ctx context.Context) {
	if b.SyncCookies != nil && !b.Lost() {
		b.SyncCookies(ctx)
	}
}

// ProfileCookies returns every cookie of the browser's profile, as JSON that is the same while they are.
func (b *Browser) ProfileCookies(ctx context.Context) (json.RawMessage, error) {
	b.jar.Lock()
	got, err := ask(ctx, b, readJar, struct{}{})
	if b.jar.Unlock(); err != nil {
		return nil, err
	}
	isCanary := func(c savedCookie) bool { return c.Domain == canary.Domain }
	if !slices.ContainsFunc(got.Cookies, isCanary) {
		return nil, ErrCookiesLost
	}
	cookies := slices.DeleteFunc(got.Cookies, func(c savedCookie) bool { return c.PartitionKeyOpaque || isCanary(c) })
	slices.SortFunc(cookies, func(a, b savedCookie) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.PartitionKey.TopLevelSite, b.PartitionKey.TopLevelSite), cmp.Compare(a.Value, b.Value))
	})
	return json.Marshal(cookies)
}

// RestoreCookies makes the profile's cookies those that ProfileCookies gave, or with nil leaves them
// as they are. It must come before ProfileCookies, and returns how many the browser refused.
func (b *Browser) RestoreCookies(ctx context.Context, saved json.RawMessage) (refused int, err error) {
	b.jar.Lock()
	defer b.jar.Unlock()
	var cookies []savedCookie
	if saved != nil {
		if err = json.Unmarshal(saved, &cookies); err == nil {
			_, err = ask(ctx, b, storage.ClearCookies, storage.ClearCookiesParams{})
		}
	}
	if err != nil {
		return 0, err
	}
	return b.setCookies(ctx, append(cookies, canary))
}

// setCookies looks for those that are refused by halves, since one fails its whole batch.
func (b *Browser) setCookies(ctx context.Context, cookies []savedCookie) (refused int, err error) {
	if len(cookies) == 0 {
		return 0, nil
	}
	if _, err = ask(ctx, b, fillJar, jar{cookies}); !node.HasCode(err, node.CommandFailed) {
		return 0, err
	} else if len(cookies) == 1 {
		return 1, nil
	}
	first, err := b.setCookies(ctx, cookies[:len(cookies)/2])
	if err != nil {
		return first, err
	}
	second, err := b.setCookies(ctx, cookies[len(cookies)/2:])
	return first + second, err
}
