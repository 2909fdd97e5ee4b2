package jsapi

import (
	"encoding/json"

	"github.com/chromedp/cdproto/network"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/jsapi/manifest"
)

type pageParams struct {
	browser.Navigation
	URL, HTML, Property, ID, View string
	Delta                         int
	Accept, Whole                 bool
	Text                          *string
	Changes                       map[string]string
	Args                          map[string]any
}

// pageMethods serve what is done to a page as a whole.
func pageMethods() map[string]method {
	return map[string]method{
		"goto": handle(
			toInput,
			func(r *request, p pageParams) (any, error) { return r.tab.Goto(r.ctx, p.URL, p.Navigation) },
		),
		"travel": handle(toInput, func(r *request, p pageParams) (any, error) {
			if p.Delta == 0 {
				return r.tab.Reload(r.ctx, p.Navigation)
			}
			return r.tab.Go(r.ctx, p.Delta, p.Navigation)
		}),
		"setContent": handle(
			toInput,
			func(r *request, p pageParams) (any, error) { return nil, r.tab.SetContent(r.ctx, p.Frame, p.HTML) },
		).needing(
			manifest.Script,
		),
		"waitForLoad": handle(
			toTab,
			func(r *request, p pageParams) (any, error) { return nil, r.tab.WaitForLoad(r.ctx, p.Navigation) },
		),
		"readPage": handle(
			toTab,
			func(r *request, p pageParams) (any, error) { return r.tab.ReadPage(r.ctx, p.Frame, p.Property) },
		),
		"frames": handle(toTab, func(r *request, _ none) (any, error) { return r.tab.Frames(), nil }),
		"scan": handle(
			toTab,
			func(r *request, p pageParams) (any, error) { return r.tab.Scan(r.ctx, p.View, p.Args) },
		),
		"viewport": handle(
			toInput,
			func(r *request, size browser.Size) (any, error) { return nil, r.tab.SetViewport(r.ctx, size) },
		),
		"media": handle(
			toInput,
			func(r *request, p pageParams) (any, error) { return nil, r.tab.EmulateMedia(r.ctx, p.Changes) },
		),
		"mouse": handle(
			toInput,
			func(r *request, a browser.MouseAction) (any, error) { return nil, r.tab.Mouse(r.ctx, a) },
		),
		"keyboard": handle(
			toInput,
			func(r *request, a browser.KeyAction) (any, error) { return nil, r.tab.Keyboard(r.ctx, a) },
		),

		"dialog": handle(toTab, func(r *request, _ none) (any, error) { return r.tab.Dialog(), nil }),
		// An answer cannot wait its turn, since the action before it may be waiting for it.
		"dialog.answer": handle(
			toPage,
			func(r *request, p pageParams) (any, error) { return nil, r.tab.Answer(r.ctx, p.ID, p.Accept, p.Text) },
		),

		"history.console": handle(
			toTab,
			func(r *request, _ none) (any, error) { return r.tab.ConsoleMessages(), nil },
		),
		"history.errors":   handle(toTab, func(r *request, _ none) (any, error) { return r.tab.PageErrors(), nil }),
		"history.requests": handle(toTab, func(r *request, _ none) (any, error) { return r.tab.Requests(), nil }),
		"request.await": handle(
			toTab,
			func(r *request, p pageParams) (any, error) { return r.tab.AwaitRequest(r.ctx, p.ID, p.Whole) },
		),
		"request.body": handle(toTab, func(r *request, p pageParams) (any, error) {
			body, err := r.tab.Body(r.ctx, p.ID)
			return blob(body), err
		}).inBulk(),
		"cookies.get":    handle(toBrowser, getCookies).needing(manifest.Secrets),
		"cookies.set":    handle(toBrowser, setCookies).needing(manifest.Cookies),
		"cookies.remove": handle(toBrowser, removeCookies).needing(manifest.Cookies),
	}
}

// A cookie is in Playwright's form.
type cookie struct {
	Name     string  `json:"name"`
	Value    string  `json:"value"`
	URL      string  `json:"url,omitempty"`
	Domain   string  `json:"domain,omitempty"`
	Path     string  `json:"path,omitempty"`
	Expires  float64 `json:"expires,omitempty"`
	HTTPOnly bool    `json:"httpOnly"`
	Secure   bool    `json:"secure"`
	SameSite string  `json:"sameSite,omitempty"`
}

// convert copies between two types whose JSON is alike.
func convert(from, to any) error {
	raw, err := json.Marshal(from)
	if err != nil {
		return err
	}
	return json.Unmarshal(raw, to)
}

func getCookies(r *request, _ none) (any, error) {
	all, err := r.Browser.Cookies(r.ctx)
	cookies := []cookie{}
	if err == nil && len(all) > 0 {
		err = convert(all, &cookies)
	}
	for i := range cookies {
		if cookies[i].SameSite == "" {
			cookies[i].SameSite = "Lax"
		}
	}
	return cookies, err
}

func setCookies(r *request, p struct {
	Cookies []cookie
	Replace bool
},
) (any, error) {
	for i := range p.Cookies {
		p.Cookies[i].Expires = max(p.Cookies[i].Expires, 0) // -1 is a session cookie
	}
	var cookies []*network.CookieParam
	if err := convert(p.Cookies, &cookies); err != nil {
		return nil, err
	}
	return nil, r.Browser.SetCookies(r.ctx, cookies, p.Replace)
}
