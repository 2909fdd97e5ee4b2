package browser

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/storage"
	"github.com/chromedp/cdproto/systeminfo"

	"wheelhouse/internal/api"
	"wheelhouse/internal/cdp"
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

// canaryDomain is that of two cookies that belong to no site. Chromium has no event for a loss of
// cookies, so the canaries show one:
//   - When its last window closes, it drops the session cookies, and so the session canary alone.
//   - When its network process crashes, either may go, and that process has a new id.
//   - When a person deletes the browsing data, both go, and the process is the same. That is no loss.
const canaryDomain = "wheelhouse.invalid"

const sessionCanary, lastingCanary = "canary", "lasting-canary"

func canaries() []savedCookie {
	expiry := float64(time.Now().AddDate(1, 0, 0).Unix())
	return []savedCookie{
		{Name: sessionCanary, Value: "1", Domain: canaryDomain, Path: "/canary", Expires: -1, HTTPOnly: true},
		{Name: lastingCanary, Value: "1", Domain: canaryDomain, Path: "/canary", Expires: expiry, HTTPOnly: true},
	}
}

// networkProcessID returns the id of the browser's network process, or zero if it has none of its own.
func (b *Browser) networkProcessID(ctx context.Context) (int64, error) {
	got, err := ask(ctx, b, systeminfo.GetProcessInfo, cdp.None{})
	return networkProcessOf(got), err
}

// checkCanariesLocked returns ErrCookiesLost unless the cookies are as sites and people left them.
// The jar's lock must be held.
func (b *Browser) checkCanariesLocked(ctx context.Context, cookies []savedCookie) error {
	has := func(name string) bool {
		return slices.ContainsFunc(
			cookies,
			func(c savedCookie) bool { return c.Domain == canaryDomain && c.Name == name },
		)
	}
	if has(sessionCanary) {
		return nil
	}
	if has(lastingCanary) || b.networkProcess == 0 {
		return ErrCookiesLost
	}
	process, err := b.networkProcessID(ctx)
	if err != nil {
		return err
	}
	if process != b.networkProcess {
		return ErrCookiesLost
	}
	_, err = b.setCookies(ctx, canaries())
	return err
}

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
	defer b.jar.Unlock()
	got, err := ask(ctx, b, readJar, struct{}{})
	if err == nil {
		err = b.checkCanariesLocked(ctx, got.Cookies)
	}
	if err != nil {
		return nil, err
	}
	cookies := slices.DeleteFunc(
		got.Cookies,
		func(c savedCookie) bool { return c.PartitionKeyOpaque || c.Domain == canaryDomain },
	)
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
	// A headless browser starts its network process only when something needs it.
	if _, err := ask(ctx, b, readJar, struct{}{}); err != nil {
		return 0, err
	}
	// The id is read before the cookies are set. If the process is replaced in between, its cookies count as lost.
	b.networkProcess, _ = b.networkProcessID(ctx) // without it, so does any deletion
	return b.setCookies(ctx, append(cookies, canaries()...))
}

// setCookies looks for those that are refused by halves, since one fails its whole batch.
func (b *Browser) setCookies(ctx context.Context, cookies []savedCookie) (refused int, err error) {
	if len(cookies) == 0 {
		return 0, nil
	}
	if _, err = ask(ctx, b, fillJar, jar{cookies}); !api.HasCode(err, api.CommandFailed) {
		return 0, err
	}
	if len(cookies) == 1 {
		return 1, nil
	}
	first, err := b.setCookies(ctx, cookies[:len(cookies)/2])
	if err != nil {
		return first, err
	}
	second, err := b.setCookies(ctx, cookies[len(cookies)/2:])
	return first + second, err
}
