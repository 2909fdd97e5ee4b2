package fleet

import (
	"context"
	"log/slog"
	"slices"

	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// A pin must be written before the placement that needs it, or two runners could each open the
// same profile. JetStream has no transaction over both records, so the server that created a pin
// deletes it again if the placement fails.
//
// Another session may have begun to rely on the pin by then. A new pin is therefore marked
// Revocable, and whoever else uses it first clears that mark. Clearing it changes the pin's
// revision, which makes the creator's compare-and-set delete fail.

type pinRow = state.Row[state.Pin]

// pin ties each profile and desktop to a runner, and moves a pool's profile there. It returns the
// pins that it created, also when it fails.
func (p *placer) pin(
	ctx context.Context, owner state.Account, r runner, resources []protocol.PinnedResource,
) (created []pinRow, _ error) {
	account := owner.ID
	for _, resource := range resources {
		if resource.Kind == protocol.Profile {
			if err := p.mover.bringProfile(ctx, owner, resource.Name, r); err != nil {
				return created, err
			}
		}
		existing, exists := p.state.Pins.Get(account, state.PinName(resource))
		if exists && existing.Value.Runner != r.Name {
			return created, state.ErrConflict
		}
		if exists && !existing.Value.Revocable {
			continue
		}
		pin := state.Pin{PinnedResource: resource, Runner: r.Name, Pool: existing.Value.Pool, Revocable: !exists}
		if !exists {
			if err := checkNoLeftover(ctx, p.state, r, account, resource); err != nil {
				return created, err
			}
			if resource.Kind == protocol.Profile {
				pin.Pool = r.Pool
			}
		}
		revision, err := p.state.Pins.Put(ctx, account, state.PinName(resource), pin, existing.Rev)
		if err != nil {
			return created, err
		}
		if !exists {
			created = append(created, pinRow{Value: pin, Rev: revision})
		}
	}
	return created, nil
}

// unpin deletes the pins that were created for a session that did not open.
func (p *placer) unpin(ctx context.Context, account string, created []pinRow) {
	ctx = context.WithoutCancel(ctx)
	for _, pin := range created {
		// A placement whose write timed out may have been stored all the same.
		err := p.state.Sync(ctx)
		if err == nil && !p.wasPlacedSince(account, pin) {
			name := state.PinName(pin.Value.PinnedResource)
			err = ignoreConflict(p.state.Pins.Delete(ctx, account, name, pin.Rev))
		}
		if err != nil {
			slog.Warn("an unused profile or desktop stays tied to its runner. "+
				"`wheelhouse admin profile remove` or `desktop remove` frees it",
				"kind", pin.Value.Kind, "name", pin.Value.Name, "error", err)
		}
	}
}

// wasPlacedSince reports whether a placement that is newer than the pin uses it.
func (p *placer) wasPlacedSince(account string, pin pinRow) bool {
	for _, row := range p.state.Placements.In(account) {
		if row.Rev > pin.Rev && slices.Contains(row.Value.Resources, pin.Value.PinnedResource) {
			return true
		}
	}
	return false
}
