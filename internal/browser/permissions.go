package browser

import (
	"maps"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
)

// The clipboard's two permissions are never given to the browser, whose clipboard all sessions share.
// Writing needs none here, and with clipboardRead a page reads the session's own clipboard.
const (
	clipboardRead  = "clipboard-read"
	clipboardWrite = "clipboard-write"
)

// maxGrantedOrigins bounds the origins that have permissions of their own in a Partition.
const maxGrantedOrigins = 100

var errPermissionsNotOurs = api.Errorf(api.CapabilityUnsupported,
	"permissions can be granted only in a browser that wheelhouse started. Ask the user to allow it in theirs")

func checkPermissions(names []string) error {
	known := append([]string{clipboardRead, clipboardWrite}, driver.Permissions...)
	for _, name := range names {
		if !slices.Contains(known, name) {
			return api.Errorf(api.InvalidArgument,
				"Unknown permission: %.40s. The permissions are %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// checkManagedPermissions refuses those that reach the machine's devices or its local network.
func checkManagedPermissions(names []string) error {
	for _, name := range names {
		if name != "geolocation" && name != "notifications" {
			return api.Errorf(api.CapabilityUnsupported,
				"the managed policy grants only geolocation and notifications, not %s", name)
		}
	}
	return nil
}

// GrantPermissions adds permissions for the origin of a URL, or for all origins if it is empty.
func (p *Partition) GrantPermissions(call Call, names []string, address string) error {
	c := p.context
	origin := driver.OriginOf(address)
	err := checkPermissions(names)
	if err == nil && c.options.Managed {
		err = checkManagedPermissions(names)
	}
	if err != nil {
		return err
	}
	if origin == "" && address != "" {
		return api.Errorf(api.InvalidArgument, "origin must be an http or https address, not %.100q", address)
	}
	c.update(func() {
		if len(p.granted) >= maxGrantedOrigins {
			err = api.Errorf(api.InvalidArgument,
				"%d origins have permissions, which is the limit. Call clearPermissions() first", maxGrantedOrigins)
			return
		}
		p.granted[origin] = slices.Compact(slices.Sorted(slices.Values(slices.Concat(p.granted[origin], names))))
	})
	if err == nil {
		err = p.sendPermissions(call)
	}
	if err != nil {
		return err
	}
	return p.applySettings(call)
}

// ClearPermissions takes back every permission, including those of the Partition's options.
func (p *Partition) ClearPermissions(call Call) error {
	p.context.update(func() { clear(p.granted) })
	if err := p.SetOptions(call, OptionChanges{"permissions": nil}); err != nil {
		return err
	}
	return p.sendPermissions(call)
}

// permissionsLocked returns the permissions by origin. The empty origin stands for all.
func (p *Partition) permissionsLocked() map[string][]string {
	all := maps.Clone(p.granted)
	if len(p.options.Permissions) > 0 {
		all[""] = slices.Concat(all[""], p.options.Permissions)
	}
	return all
}

// sendPermissions does nothing for a Partition with no browser, which gets them when it connects.
func (p *Partition) sendPermissions(call Call) error {
	c := p.context
	c.mu.Lock()
	conn, permissions := p.connection, p.permissionsLocked()
	c.mu.Unlock()
	if conn == nil || !c.Kind.IsOurs() {
		return nil
	}
	return conn.pages.SetPermissions(call, permissions)
}

func (p *Partition) mayReadClipboardLocked(origin string) bool {
	permissions := p.permissionsLocked()
	return slices.Contains(permissions[""], clipboardRead) || slices.Contains(permissions[origin], clipboardRead)
}

func (p *Partition) mayAnyReadClipboardLocked() bool {
	return slices.ContainsFunc(slices.Collect(maps.Keys(p.permissionsLocked())), p.mayReadClipboardLocked)
}
