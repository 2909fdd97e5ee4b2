package fleet

import (
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// reserveQuotas fails if a new session, or a new profile or desktop among resources, would exceed
// the account's quota. Otherwise they count toward it on every server until release is called. The
// session's name is empty for a transfer of logins.
func (p *placer) reserveQuotas(
	ctx context.Context, account state.Account, session string, resources []protocol.PinnedResource,
) (release func(), _ error) {
	// An account that is already at its quota is refused without writing a reservation.
	if err := p.checkQuotas(account, session, resources, nil); err != nil {
		return nil, err
	}
	wanted := state.Reservation{Session: session, Resources: resources}
	earlier, release, err := p.reservations.reserve(ctx, account.ID, wanted)
	if err != nil {
		return nil, err
	}
	if err := p.checkQuotas(account, session, resources, earlier); err != nil {
		release()
		return nil, err
	}
	return release, nil
}

func (p *placer) checkQuotas(
	account state.Account, session string, resources []protocol.PinnedResource, earlier []state.Reservation,
) error {
	if session != "" {
		if err := p.checkSessionQuota(account, session, earlier); err != nil {
			return err
		}
	}
	for _, resource := range resources {
		if err := p.checkResourceQuota(account, resource, earlier); err != nil {
			return err
		}
	}
	return nil
}

func (p *placer) checkSessionQuota(account state.Account, session string, earlier []state.Reservation) error {
	if p.state.CountOpenOf(account.ID)+len(earlier) < account.Quota.Sessions {
		return nil
	}
	others := map[string]bool{}
	for _, s := range p.state.OpenOf(account.ID) {
		others[s.Name] = true
	}
	for _, reservation := range earlier {
		others[reservation.Session] = true
	}
	delete(others, "")
	delete(others, session)
	if len(others) < account.Quota.Sessions {
		return nil
	}
	return api.Errorf(api.QuotaExceeded,
		"this account has %d sessions open, which is its quota. "+
			"Close one with `wheelhouse end --close SESSION`, or ask the server's admin for more",
		len(others))
}

// checkResourceQuota counts profiles and desktops separately.
func (p *placer) checkResourceQuota(
	account state.Account, resource protocol.PinnedResource, earlier []state.Reservation,
) error {
	_, pinned := p.state.Pins.Get(account.ID, state.PinName(resource))
	if pinned || p.state.Pins.Count(account.ID)+len(earlier) < account.Quota.Profiles {
		return nil
	}
	var all []protocol.PinnedResource
	for _, pin := range p.state.Pins.In(account.ID) {
		all = append(all, pin.Value.PinnedResource)
	}
	for _, reservation := range earlier {
		for _, reserved := range reservation.Resources {
			if !slices.Contains(all, reserved) {
				all = append(all, reserved)
			}
		}
	}
	others := slices.DeleteFunc(all, func(other protocol.PinnedResource) bool {
		return other.Kind != resource.Kind || other == resource
	})
	if len(others) < account.Quota.Profiles {
		return nil
	}
	return api.Errorf(api.QuotaExceeded,
		"this account has %d %ss, which is its quota. Use one of those, or a --temporary session, or ask "+
			"the server's admin to remove some", len(others), resource.Kind)
}
