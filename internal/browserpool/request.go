package browserpool

import (
	"cmp"
	"net/url"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/proc"
)

// A Backend is one value of --browser-use: headless, window, extension, or the URL of a browser to
// attach to.
type Backend string

// Kind returns the kind of browser that the backend has.
func (b Backend) Kind() driver.Kind {
	switch b {
	case api.Headless:
		return driver.Headless
	case api.Window:
		return driver.Window
	case api.Extension:
		return driver.Extension
	}
	return driver.Attached
}

// String names the backend for a model or a log. Of a URL it gives only the host, because the rest may
// be a key.
func (b Backend) String() string {
	switch b.Kind() {
	case driver.Headless:
		return "wheelhouse headless Chromium"
	case driver.Window:
		return "wheelhouse window"
	case driver.Extension:
		return "the user's browser, through the extension"
	}
	u, _ := url.Parse(string(b))
	return "the browser at " + cmp.Or(u, &url.URL{}).Host
}

// holdsRequests reports whether a session has a rule for approvals that is about requests.
func holdsRequests(spec api.SessionSpec) bool {
	rules, _ := approval.ParseRules(spec.AdminConfirm, spec.Confirm) // a session with a bad rule does not open
	return rules.HoldRequests()
}

// CheckBackends refuses settings that a session's browsers cannot keep.
func CheckBackends(spec api.SessionSpec) error {
	isNotOurs := func(name string) bool { return !Backend(name).Kind().IsOurs() }
	hasRules := spec.Network.Policy == api.Managed || len(spec.Network.Only)+len(spec.Network.Block) > 0
	if hasRules && slices.ContainsFunc(spec.Backends, isNotOurs) {
		return api.Errorf(api.InvalidConfig,
			"the managed policy, --only and --block cannot be kept in a browser that wheelhouse did not start. "+
				"Use --browser-use window or headless, or leave them out")
	}
	if slices.ContainsFunc(spec.Backends, isNotOurs) && holdsRequests(spec) {
		return api.Errorf(api.InvalidConfig,
			"--confirm cannot hold requests in a browser that wheelhouse did not start, since that would send them "+
				"if wheelhouse crashed. Use --browser-use window or headless, or only click: rules")
	}
	if profile, _ := spec.StorageNames(); spec.Passkeys && profile == "" {
		return api.Errorf(api.InvalidConfig, "--passkeys needs a profile to keep them in. Add --profile NAME")
	}
	return nil
}

// A Request says which browser a session needs for one of its backends.
type Request struct {
	Backend Backend
	Spec    api.SessionSpec
	// Display has the variables that lead to the user's screen. It is nil for a headless browser.
	Display []string
	// reviewsRequests is set if the browser must be able to hold requests for approval.
	reviewsRequests bool
}

// NewRequest returns a session's request for one backend. If the session has both a window and a
// headless browser, the window has the profile.
func NewRequest(backend Backend, spec api.SessionSpec, display []string) (Request, error) {
	request := Request{Backend: backend, Spec: spec, Display: display, reviewsRequests: holdsRequests(spec)}
	switch backend.Kind() {
	case driver.Window:
		if !proc.HasScreen(display) {
			return request, api.Errorf(api.BackendUnavailable,
				"there is no display for a window: DISPLAY is not set where wheelhouse is started. "+
					"Pass it in the MCP client's settings, or use --browser-use headless")
		}
	case driver.Headless:
		request.Display = nil
		if slices.Contains(spec.Backends, api.Window) {
			request.Spec.Profile = ""
		}
	default:
		request.Spec.Profile = ""
	}
	return request, nil
}

func (r Request) isWindow() bool { return r.Backend.Kind() == driver.Window }

// A shareKey is what two requests must have in common to share a browser.
type shareKey struct {
	backend          Backend
	profile, session string
	launch           api.Launch
	hasCA            bool
}

func (r Request) key() shareKey {
	switch {
	case !r.Backend.Kind().IsOurs():
		return shareKey{backend: r.Backend}
	case r.Spec.Profile != "":
		return shareKey{profile: r.Spec.Profile}
	case r.isWindow():
		return shareKey{session: r.Spec.ID}
	case r.reviewsRequests: // every request in that browser is intercepted
		return shareKey{backend: r.Backend, session: r.Spec.ID}
	}
	return shareKey{launch: r.Spec.Launch, hasCA: r.Spec.Network.CA != ""}
}

// checkCanShare refuses to share the browser of an earlier request with the same key, if that has one
// proxy for all its sessions and other settings.
func (r Request) checkCanShare(first Request) error {
	agrees := first.Backend == r.Backend && first.Spec.Network.Serves(r.Spec.Network) &&
		first.Spec.Launch.Serves(r.Spec.Launch)
	switch {
	case r.reviewsRequests && !first.reviewsRequests:
		return api.Errorf(
			api.ProfileBusy,
			"this session's browser was opened with no --confirm rule for requests, so it "+
				"cannot hold any. Close the sessions that share its profile (`wheelhouse status` lists them) and any window of theirs",
		)
	case agrees:
	case r.Spec.Profile != "":
		return api.Errorf(api.ProfileBusy, "profile %q is open with another policy or browser. "+
			"Sessions share a profile only if their --browser-use, --policy, --allow, --only, proxy and --ca agree: "+
			"use the same, or close the others (`wheelhouse status` lists them) and any window of theirs", r.Spec.Profile)
	case r.isWindow():
		return api.Errorf(api.SessionConflict,
			"an earlier session of this name left a window open, with another policy or browser. "+
				"Close that window, or use another --session")
	}
	return nil
}
