package browser

import (
	"cmp"
	"context"
	"encoding/json"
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

// ProfileCookies returns every cookie of the browser's profile, as JSON that is the same while they are.
func (b *Browser) ProfileCookies(ctx context.Context) (json.RawMessage, error) {
	got, err := ask(ctx, b, readJar, struct{}{})
	if err != nil {
		return nil, err
	}
	cookies := slices.DeleteFunc(append([]savedCookie{}, got.Cookies...), func(c savedCookie) bool { return c.PartitionKeyOpaque })
	slices.SortFunc(cookies, func(a, b savedCookie) int {
		return cmp.Or(cmp.Compare(a.Domain, b.Domain), cmp.Compare(a.Path, b.Path), cmp.Compare(a.Name, b.Name),
			cmp.Compare(a.PartitionKey.TopLevelSite, b.PartitionKey.TopLevelSite), cmp.Compare(a.Value, b.Value))
	})
	return json.Marshal(cookies)
}

// RestoreCookies makes the profile's cookies those that ProfileCookies gave. It returns how many the browser refused.
func (b *Browser) RestoreCookies(ctx context.Context, saved json.RawMessage) (refused int, err error) {
	var cookies []savedCookie
	if err := json.Unmarshal(saved, &cookies); err != nil {
		return 0, err
	}
	if _, err := ask(ctx, b, storage.ClearCookies, storage.ClearCookiesParams{}); err != nil {
		return 0, err
	}
	return b.setCookies(ctx, cookies)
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
