package fleet

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
)

// OnCancel runs cancel when the same token calls Cancel with the same key at any server, until
// stop is called.
func (p *Principal) OnCancel(key string, cancel func()) (stop func()) {
	return p.server.bus.OnCancel(state.Hash(p.hash+key), cancel)
}

// Cancel cancels the calls that this token registered with OnCancel under that key.
func (p *Principal) Cancel(key string) error {
	if err := p.server.bus.Cancel(state.Hash(p.hash + key)); err != nil {
		return api.Errorf(api.ServerUnavailable,
			"the call was not cancelled, because the server cannot reach NATS (%v). Try again", err)
	}
	return nil
}
