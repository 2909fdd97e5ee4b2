package cdpdriver

// This file reads and restores all the cookies of the browser's profile, for saving them to disk.

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/storage"

	"wheelhouse/internal/api"
)

// A savedCookie is a cookie in a profile's cookies.json, which is a stored format. Its JSON names
// are CDP's, so the same type serves for reading cookies and for setting them.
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
	// PartitionKeyOpaque marks a cookie that belongs to a single document, and is not saved.
	PartitionKeyOpaque bool `json:"partitionKeyOpaque,omitzero"`
}

type savedCookies struct {
	Cookies []savedCookie `json:"cookies"`
}

var (
	getSavedCookies = protocol.Command[struct{}, savedCookies]{Method: storage.GetCookies.Method}
	setSavedCookies = protocol.Command[savedCookies, struct{}]{Method: storage.SetCookies.Method}
)

// Chromium has no event for a loss of cookies. So the profile has two canary cookies, which belong
// to no site, and whose absence shows what happened:
//   - When the last window closes, Chromium drops the session cookies. Only the session canary goes.
//   - When the network process crashes, either canary may go, and the process has a new id.
//   - When a person deletes the browsing data, both go, and the process is the same. That is no loss.
const (
	canaryDomain  = "wheelhouse.invalid"
	sessionCanary = "canary"
	lastingCanary = "lasting-canary"
)

func canaries() []savedCookie {
	expiry := float64(time.Now().AddDate(1, 0, 0).Unix())
	return []savedCookie{
		{Name: sessionCanary, Value: "1", Domain: canaryDomain, Path: "/canary", Expires: -1, HTTPOnly: true},
		{Name: lastingCanary, Value: "1", Domain: canaryDomain, Path: "/canary", Expires: expiry, HTTPOnly: true},
	}
}

// ErrCookiesLost says that the browser has dropped its cookies, and needs RestoreCookies.
var ErrCookiesLost = errors.New("the browser lost its cookies")

type profileCookies struct {
	// mu keeps the cookies from being read between their clearing and the return of the canaries.
	// It also guards networkProcess.
	mu sync.Mutex
	// networkProcess is the id of the process that was last given the canaries.
	networkProcess int64
}

// syncCookies is called before a page is closed and after one is opened, because a full Chromium
// drops its session cookies with its last window.
func (b *Browser) syncCookies(ctx context.Context) {
	if b.options.SyncCookies != nil && !b.IsLost() {
		b.options.SyncCookies(ctx)
	}
}

// ProfileCookies returns every cookie of the profile, as JSON that is the same for the same cookies.
// RestoreCookies must have been called before.
func (b *Browser) ProfileCookies(ctx context.Context) (json.RawMessage, error) {
	b.profileCookies.mu.Lock()
	defer b.profileCookies.mu.Unlock()
	found, err := callBrowser(ctx, b, getSavedCookies, struct{}{})
	if err != nil {
		return nil, err
	}
	if err := b.checkCanariesLocked(ctx, found.Cookies); err != nil {
		return nil, err
	}
	cookies := slices.DeleteFunc(found.Cookies, func(c savedCookie) bool {
		return c.PartitionKeyOpaque || c.Domain == canaryDomain
	})
	slices.SortFunc(cookies, func(a, b savedCookie) int {
		return cmp.Or(
			cmp.Compare(a.Domain, b.Domain),
			cmp.Compare(a.Path, b.Path),
			cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.PartitionKey.TopLevelSite, b.PartitionKey.TopLevelSite),
			cmp.Compare(a.Value, b.Value),
		)
	})
	return json.Marshal(cookies)
}

// checkCanariesLocked returns ErrCookiesLost unless the cookies are as sites and people left them.
func (b *Browser) checkCanariesLocked(ctx context.Context, cookies []savedCookie) error {
	has := func(name string) bool {
		return slices.ContainsFunc(cookies, func(c savedCookie) bool {
			return c.Domain == canaryDomain && c.Name == name
		})
	}
	if has(sessionCanary) {
		return nil
	}
	if has(lastingCanary) || b.profileCookies.networkProcess == 0 {
		return ErrCookiesLost
	}
	process, err := b.networkProcessID(ctx)
	if err != nil {
		return err
	}
	if process != b.profileCookies.networkProcess {
		return ErrCookiesLost
	}
	_, err = b.setAcceptedCookies(ctx, canaries())
	return err
}

// RestoreCookies replaces the profile's cookies with those that ProfileCookies once returned. If
// saved is nil, it keeps the present ones. It returns how many cookies the browser refused.
func (b *Browser) RestoreCookies(ctx context.Context, saved json.RawMessage) (refused int, err error) {
	b.profileCookies.mu.Lock()
	defer b.profileCookies.mu.Unlock()
	var cookies []savedCookie
	if saved != nil {
		if err := json.Unmarshal(saved, &cookies); err != nil {
			return 0, err
		}
		if _, err := callBrowser(ctx, b, storage.ClearCookies, storage.ClearCookiesParams{}); err != nil {
			return 0, err
		}
	}
	// A headless browser starts its network process only when something needs it.
	if _, err := callBrowser(ctx, b, getSavedCookies, struct{}{}); err != nil {
		return 0, err
	}
	// The id is read before the cookies are set, so that they count as lost if the process is
	// replaced in between. If the id cannot be read, every deletion counts as a loss.
	b.profileCookies.networkProcess, _ = b.networkProcessID(ctx)
	return b.setAcceptedCookies(ctx, append(cookies, canaries()...))
}

// setAcceptedCookies sets all the cookies that the browser accepts. One bad cookie fails its whole
// batch, so a batch that fails is split in two.
func (b *Browser) setAcceptedCookies(ctx context.Context, cookies []savedCookie) (refused int, err error) {
	if len(cookies) == 0 {
		return 0, nil
	}
	_, err = callBrowser(ctx, b, setSavedCookies, savedCookies{cookies})
	if !api.HasCode(err, api.CommandFailed) {
		return 0, err
	}
	if len(cookies) == 1 {
		return 1, nil
	}
	half := len(cookies) / 2
	first, err := b.setAcceptedCookies(ctx, cookies[:half])
	if err != nil {
		return first, err
	}
	second, err := b.setAcceptedCookies(ctx, cookies[half:])
	return first + second, err
}
