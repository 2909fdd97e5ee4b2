package fleet

import (
	"context"
	"encoding/base64"
	"fmt"
	"testing"

	"github.com/nats-io/nats.go/jetstream"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/member"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// fullMachine refuses every session, like a runner whose last slot another server has just taken.
type fullMachine struct{ *fakeMachine }

func (m fullMachine) For(account api.Account) (member.Runner, error) {
	return fullRunner{fakeRunner{machine: m.fakeMachine, id: account.ID}}, nil
}

type fullRunner struct{ fakeRunner }

func (t fullRunner) Connect() api.Service { return t }

func (fullRunner) Run(context.Context, api.Call) (*api.Result, error) {
	return nil, api.Errorf(api.Capacity, "the runner is full")
}

func TestAFailedPlacementLeavesNoPin(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	f, a := r.servers[0], r.account(AdminRequest{Account: "north"})
	accountID := r.principal(0, a.token).ID
	r.newRunner("full", fullMachine{newFakeMachine("full")}, helloOf(9)).start(r.servers[1]).await(online)

	// A record that no server can decode makes every write of this session's placement conflict.
	js, err := jetstream.New(f.bus.Conn)
	must(t, err)
	bucket, err := js.KeyValue(t.Context(), "wheelhouse")
	must(t, err)
	encode := base64.RawURLEncoding.EncodeToString
	key := fmt.Sprintf("session.x%s.x%s", encode([]byte(accountID)), encode([]byte("unwritable")))
	_, err = bucket.PutString(t.Context(), key, "not JSON")
	must(t, err)
	contains(t, a.inProfile("unwritable", "work"), "server_unavailable")
	equal(t, f.state.Pins.Count(accountID), 0)

	contains(t, a.inProfile("refused", "work"), "server_unavailable")
	equal(t, f.state.Pins.Count(accountID), 0)

	r.addFakeRunner("roomy", 99)
	equal(t, a.inProfile("shop", "work"), "roomy")
	equal(t, f.state.Pins.Count(accountID), 1)
}

func TestAPinThatAnotherPlacementUsesIsNotRevoked(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	work := []protocol.PinnedResource{{Kind: protocol.Profile, Name: "work"}}
	account, on := state.Account{Account: api.Account{ID: "account"}}, r.servers[0].runners.get("runner")
	created, err := r.servers[0].placer.pin(t.Context(), account, on, work)
	must(t, err)
	equal(t, len(created), 1)
	r.sync()

	// The second server is about to write its placement when the first one's fails.
	_, err = r.servers[1].placer.pin(t.Context(), account, on, work)
	must(t, err)
	r.servers[0].placer.unpin(t.Context(), "account", created)
	r.sync()
	equal(t, r.servers[0].state.Pins.Count("account"), 1)
}
