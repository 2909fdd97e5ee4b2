package browserpool

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/logins"
	"wheelhouse/internal/profile"
)

// This file moves logins into a profile, and out of a profile or of somebody's browser.

// A transfer uses a browser, with no tab, to import or export logins.
type transfer struct {
	call     browser.Call
	context  *browser.Context
	instance *instance
}

// withBrowser starts a request's browser, or joins it with whatever settings it has. No session starts or joins
// that browser meanwhile, so none finds it open with the settings of a transfer.
func (p *Pool) withBrowser(ctx context.Context, request Request, use func(transfer) error) error {
	place := p.starting.Join(request.key())
	defer place.Leave()
	if err := place.Wait(ctx); err != nil {
		return err
	}
	if running := p.find(request.key()); running != nil {
		request = running.request
	} else if request.Backend.Kind().IsOurs() {
		if err := p.options.Installer.Prepare(ctx, ctx, request); err != nil {
			return err
		}
	}
	set := browser.NewSet(browser.Options{
		Kind:      request.Backend.Kind(),
		Name:      request.Backend.String(),
		IsPaused:  func() bool { return false },
		IsOwnPage: func(string) bool { return false },
		Acquire: func(ctx context.Context, user *browser.Context) (browser.Lease, error) {
			return p.acquireInTurn(ctx, request, user)
		},
	})
	defer set.Close()
	t := transfer{call: browser.NewCall(ctx, api.ByPerson), context: set.All[0]}
	defer t.call.End()
	if _, err := t.context.Version(t.call); err != nil {
		return err
	}
	t.instance = p.find(request.key())
	if t.instance == nil {
		return driver.ErrConnectionLost
	}
	return use(t)
}

// profileRequest is for a transfer, which loads no page and so needs no policy.
func profileRequest(spec api.SessionSpec) Request {
	spec.Network.Policy = api.Local
	return Request{Backend: api.Headless, Spec: spec}
}

// ImportLogins adds logins to the profile that spec names. data is in any format of package logins.
func (p *Pool) ImportLogins(
	ctx context.Context, spec api.SessionSpec, data []byte, siteNames []string,
) (report api.Logins, err error) {
	sites, sitesErr := logins.ParseSites(siteNames)
	state, err := logins.Parse(data)
	if err := cmp.Or(profile.CheckName(spec.Profile), sitesErr, err); err != nil {
		return report, err
	}
	state, report.LeftOut = sites.Select(state, time.Now())
	if len(state.Origins) > logins.MaxOrigins {
		return report, api.Errorf(api.InvalidArgument,
			"nothing was imported: there is storage of over %d origins. Name some with --site", logins.MaxOrigins)
	}
	if len(state.Cookies)+len(state.Origins) == 0 {
		return report, logins.NothingToImport(report.LeftOut)
	}

	isNew := p.options.Profiles.CheckExists(spec.Profile) != nil
	var hasChanged bool
	err = p.withBrowser(ctx, profileRequest(spec), func(t transfer) error {
		refused, err := t.try(state)
		report.LeftOut = append(report.LeftOut, refused...)
		if err != nil {
			return api.Errorf(api.InvalidArgument, "nothing was imported: %v", err)
		}
		if len(state.Cookies)+len(state.Origins) == 0 {
			return logins.NothingToImport(report.LeftOut)
		}
		hasChanged = true
		return t.add(state)
	})
	if isNew && !hasChanged {
		_ = p.options.Profiles.Remove(ctx, spec.Profile) // it may not have been made, or a session may have it by now
	}
	report.Taken = logins.Describe(state)
	return report, err
}

// try loads a state into a context that is then thrown away. It takes the cookies that the browser refuses out of
// the state, and returns a line for each.
func (t transfer) try(state *browser.StorageState) (refused []string, err error) {
	trial, err := t.context.NewPartition(t.call, nil, &browser.StorageState{Origins: state.Origins})
	if err != nil {
		return nil, err
	}
	defer func() { err = cmp.Or(err, trial.Close(t.call)) }()
	if trial.SetCookies(t.call, state.Cookies, false) != nil { // one bad cookie fails them all
		for _, cookie := range state.Cookies {
			_ = trial.SetCookies(t.call, []browser.Cookie{cookie}, false) // the reading below shows which
		}
	}
	accepted, err := trial.Cookies(t.call)
	if err != nil {
		return nil, err
	}
	keyOf := func(c browser.Cookie) [3]string { return [3]string{c.Name, strings.TrimPrefix(c.Domain, "."), c.Value} }
	isAccepted := map[[3]string]bool{}
	for _, cookie := range accepted {
		isAccepted[keyOf(cookie)] = true
	}
	state.Cookies = slices.DeleteFunc(state.Cookies, func(cookie browser.Cookie) bool {
		if !isAccepted[keyOf(cookie)] {
			refused = append(
				refused,
				fmt.Sprintf(
					"the cookie %.60q of %s, which the browser refused or replaced",
					cookie.Name,
					cookie.Domain,
				),
			)
		}
		return !isAccepted[keyOf(cookie)]
	})
	return refused, nil
}

func (t transfer) add(state *browser.StorageState) error {
	own := t.context.DefaultPartition()
	for _, site := range state.Origins {
		t.instance.cookies.origins.add(site.Origin)
	}
	err := own.SetCookies(t.call, state.Cookies, false)
	if err == nil {
		err = own.AddStorage(t.call, state.Origins)
	}
	if err != nil {
		return api.Errorf(api.CommandFailed, "only a part may have been imported: %v. Then import again", err)
	}
	return t.instance.cookies.syncOrFail(t.call)
}

// ExportLogins reads the logins of the profile that spec names.
func (p *Pool) ExportLogins(
	ctx context.Context,
	spec api.SessionSpec,
	siteNames []string,
) (read api.Logins, err error) {
	sites, err := logins.ParseSites(siteNames)
	if err := cmp.Or(err, p.options.Profiles.CheckExists(spec.Profile)); err != nil {
		return read, err
	}
	err = p.withBrowser(ctx, profileRequest(spec), func(t transfer) error {
		cookies, err := t.context.DefaultPartition().Cookies(t.call)
		if err == nil {
			read, err = t.read(sites, cookies, t.instance.cookies.origins.all())
		}
		return err
	})
	return read, err
}

// ReadLogins reads the logins of some sites from a browser that is not ours.
func (p *Pool) ReadLogins(
	ctx context.Context, source Backend, spec api.SessionSpec, siteNames []string,
) (read api.Logins, err error) {
	sites, err := logins.ParseSites(siteNames)
	if err != nil {
		return read, err
	}
	if len(sites) == 0 || source.Kind().IsOurs() {
		return read, api.Errorf(
			api.InvalidArgument,
			"a browser has many logins. Name each site to take with --site HOST",
		)
	}
	spec.Profile = ""
	err = p.withBrowser(ctx, Request{Backend: source, Spec: spec}, func(t transfer) (err error) {
		if source.Kind() == driver.Extension {
			read, err = t.readAllowed(sites)
			return err
		}
		cookies, cookiesErr := t.context.DefaultPartition().Cookies(t.call)
		tabs, tabsErr := t.context.UserTabs(t.call)
		if err := cmp.Or(cookiesErr, tabsErr); err != nil {
			return err
		}
		var addresses []string
		for _, tab := range tabs {
			addresses = append(addresses, tab.URL)
		}
		read, err = t.read(sites, cookies, addresses)
		return err
	})
	return read, err
}

// readAllowed reads the sites that the user allows in the extension's popup.
func (t transfer) readAllowed(sites logins.Sites) (api.Logins, error) {
	allowed, err := t.instance.browser.AskForLogins(t.call, sites.Hosts())
	if err != nil {
		return api.Logins{}, api.Errorf(api.BackendUnavailable, "the extension gave no logins: %v. "+
			"If it is of an earlier release, run `wheelhouse extension`, and reload it in chrome://extensions", err)
	}
	var refused []string
	sites = slices.DeleteFunc(sites, func(site logins.Site) bool {
		isRefused := !slices.Contains(allowed.Sites, site.Host)
		if isRefused {
			refused = append(refused, site.Host+", which was not allowed in the extension's popup")
		}
		return isRefused
	})
	if len(sites) == 0 {
		return api.Logins{}, logins.NothingToImport(refused)
	}
	state, err := logins.Parse(allowed.Cookies)
	if err != nil {
		return api.Logins{}, err
	}
	read, err := t.read(sites, state.Cookies, allowed.Origins)
	read.LeftOut = append(read.LeftOut, refused...)
	return read, err
}

// read returns the sites' part of some cookies, with their storage. addresses are where that is known to be.
func (t transfer) read(sites logins.Sites, cookies []browser.Cookie, addresses []string) (read api.Logins, err error) {
	own, origins := t.context.DefaultPartition(), sites.Origins(addresses, cookies)
	if more := len(origins) - logins.MaxOrigins; more > 0 {
		origins = origins[:logins.MaxOrigins]
		read.LeftOut = []string{fmt.Sprintf("any storage of %d more origins. Name fewer sites with --site", more)}
	}
	stored, err := own.StorageOf(t.call, origins, true)
	if err != nil { // one origin must not cost the others
		stored = nil
		for _, origin := range origins {
			one, leftOut := t.readOrigin(origin)
			stored, read.LeftOut = append(stored, one...), append(read.LeftOut, leftOut...)
		}
	}
	if t.call.Err() != nil {
		return read, context.Cause(t.call)
	}
	state, leftOut := sites.Select(&browser.StorageState{Cookies: cookies, Origins: stored}, time.Now())
	read.Taken, read.LeftOut = logins.Describe(state), append(read.LeftOut, leftOut...)
	read.State, err = json.Marshal(state)
	return read, err
}

func (t transfer) readOrigin(origin string) (stored []browser.OriginState, leftOut []string) {
	own := t.context.DefaultPartition()
	stored, indexedDBErr := own.StorageOf(t.call, []string{origin}, true)
	if indexedDBErr == nil {
		return stored, nil
	}
	stored, err := own.StorageOf(t.call, []string{origin}, false)
	if err != nil {
		return nil, []string{fmt.Sprintf("the storage of %s: %v", origin, err)}
	}
	return stored, []string{fmt.Sprintf("the IndexedDB of %s: %v", origin, indexedDBErr)}
}
