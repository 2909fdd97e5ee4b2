package jsapi

import (
	"fmt"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/jsapi/manual"
)

const maxVisits = 1000

// featuresOf returns what a browser and the policy together allow.
func (b *binding) featuresOf(c *browser.Context) manifest.Features {
	has := map[string]bool{
		manifest.Script:     !b.Managed,
		manifest.Secrets:    !b.Managed && c.Kind.IsOurs(),
		manifest.Cookies:    c.Kind.IsOurs(),
		manifest.Downloads:  c.Kind.IsOurs(),
		manifest.History:    c.Kind == browser.Extension,
		manifest.Visibility: c.Kind == browser.Window,
	}
	return slices.DeleteFunc(slices.Clone(manifest.All), func(feature string) bool { return !has[feature] })
}

func (b *binding) audience(c *browser.Context) manual.Audience {
	return manual.Audience{
		ID:       c.ID,
		Type:     c.Type(),
		Name:     c.Name(),
		Features: b.featuresOf(c),
		Beside:   c.Kind != browser.Headless || len(b.Browsers.All) > 1,
	}
}

// describe returns ZCode's BrowserDescriptor.
func (b *binding) describe(c *browser.Context) map[string]any {
	capabilities, overrides, features := []any{}, map[string]bool{}, b.featuresOf(c)
	if features.Has(manifest.Visibility) {
		capabilities = append(
			capabilities,
			map[string]string{"id": manifest.Visibility, "description": "Show or hide the browser's window"},
		)
	}
	for _, object := range manifest.Get().Objects {
		for _, member := range object.Members {
			if member.Needs != manifest.Script && member.Needs != manifest.Visibility && !features.Has(member.Needs) {
				overrides[object.Name+"."+member.Name] = false
			}
		}
	}
	return map[string]any{
		"id":                  c.ID,
		"type":                c.Type(),
		"name":                c.Name(),
		"capabilities":        map[string][]any{"browser": capabilities, "tab": {}},
		"apiSupportOverrides": overrides,
		"metadata": map[string]string{
			"provider":   "wheelhouse",
			"launchMode": map[bool]string{true: "managed", false: "attached"}[c.Kind.IsOurs()],
			"headless":   fmt.Sprint(c.Kind == browser.Headless),
		},
	}
}

// browserMethods serve the choice of a browser, and what only some have.
func browserMethods() map[string]method {
	return map[string]method{
		"browsers.list": handle(toBrowser, func(r *request, _ none) (any, error) {
			all := []any{}
			for _, c := range r.Browsers.Live(r.ctx) {
				all = append(all, r.describe(c))
			}
			return all, nil
		}),
		"browsers.choose": handle(toBrowser, func(r *request, p struct{ By, Text string }) (any, error) {
			switch p.By {
			case "name":
				chosen, err := r.Browsers.Get(r.ctx, p.Text)
				if err != nil {
					return nil, err
				}
				r.Browser = chosen
			case "url":
				r.Browser = r.Browsers.ForAddress(r.ctx, p.Text)
			case "default":
				r.Browser = r.Browsers.Default(r.ctx)
			default:
				r.Browser = r.Browsers.Current(r.ctx)
			}
			return r.Browser.ID, nil
		}),
		"browser.describe": handle(
			toBrowser,
			func(r *request, _ none) (any, error) { return r.describe(r.Browser), nil },
		),
		"browser.version": handle(
			toBrowser,
			func(r *request, _ none) (any, error) { return r.Browser.Version(r.ctx) },
		),
		"manual.browser": handle(
			toBrowser,
			func(r *request, _ none) (any, error) { return manual.Browser(r.audience(r.Browser)), nil },
		),
		"visibility.get": handle(
			toBrowser,
			func(r *request, _ none) (any, error) { return r.Browser.Visible(r.ctx) },
		).needing(
			manifest.Visibility,
		),
		"visibility.set": handle(toBrowser, func(r *request, p struct{ Visible bool }) (any, error) {
			return nil, r.Browser.SetVisible(r.ctx, p.Visible)
		}).needing(manifest.Visibility),
		"user.history": handle(toBrowser, func(r *request, search browser.Search) (any, error) {
			if search.Limit < 1 || search.Limit > maxVisits || len(search.Queries) > 20 {
				return nil, api.Errorf(
					api.InvalidArgument,
					"the limit must be 1 to %d, with at most 20 queries",
					maxVisits,
				)
			}
			return r.Browser.History(r.ctx, search)
		}).needing(manifest.History),
	}
}
