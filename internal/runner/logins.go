package runner

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browserpool"
)

// This file has the operator's methods that read, import and export logins.

// settingsOf returns the settings with which a transfer starts or reaches a browser.
func (o operator) settingsOf(transfer api.LoginTransfer) api.SessionSpec {
	spec := o.machine.options.Defaults
	if transfer.Settings != nil && !o.host.IsInFleet {
		spec = *transfer.Settings
	}
	spec.Profile = transfer.Profile
	return spec
}

func (o operator) ReadLogins(ctx context.Context, transfer api.LoginTransfer) (api.Logins, error) {
	if o.host.IsInFleet {
		return api.Logins{}, api.Errorf(api.Forbidden, "a fleet's runner reads logins from no other browser")
	}
	return o.host.Browsers.ReadLogins(ctx, browserpool.Backend(transfer.Source), o.settingsOf(transfer), transfer.Sites)
}

// withProfile runs a transfer, which needs a browser and the newest files of its profile.
func (o operator) withProfile(
	ctx context.Context, transfer api.LoginTransfer, use func(api.SessionSpec) (api.Logins, error),
) (api.Logins, error) {
	if o.host.NoBrowser != nil {
		return api.Logins{}, api.Errorf(api.Disabled, "%v", o.host.NoBrowser)
	}
	copied := o.itemsOf("", transfer.Profile)
	if err := o.openCopies(ctx, copied); err != nil {
		return api.Logins{}, err
	}
	defer o.closeCopies(copied)
	defer o.disk.noteChange(transfer.Profile)
	return use(o.settingsOf(transfer))
}

func (o operator) ImportLogins(ctx context.Context, transfer api.LoginTransfer) (api.Logins, error) {
	o.applyLimitsOf(transfer)
	o.disk.measure(o.life, o.openProfiles())
	if err := o.checkDiskQuota(ctx, transfer.Profile); err != nil {
		return api.Logins{}, err
	}
	return o.withProfile(ctx, transfer, func(spec api.SessionSpec) (api.Logins, error) {
		return o.host.Browsers.ImportLogins(ctx, spec, transfer.State, transfer.Sites)
	})
}

func (o operator) ExportLogins(ctx context.Context, transfer api.LoginTransfer) (api.Logins, error) {
	o.applyLimitsOf(transfer)
	return o.withProfile(ctx, transfer, func(spec api.SessionSpec) (api.Logins, error) {
		return o.host.Browsers.ExportLogins(ctx, spec, transfer.Sites)
	})
}

// applyLimitsOf applies the limits that came with a transfer. The runner may have had no call that
// brought them.
func (o operator) applyLimitsOf(transfer api.LoginTransfer) {
	if transfer.Limits != nil {
		o.applyLimits(*transfer.Limits)
	}
}
