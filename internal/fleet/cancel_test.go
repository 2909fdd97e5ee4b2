package fleet

import "testing"

func TestACancellationReachesEveryServerButNoOtherToken(t *testing.T) {
	t.Parallel()
	r := newTestFleet(t)
	north, south := r.account(AdminRequest{Account: "north"}), r.account(AdminRequest{Account: "south"})
	cancelled := make(chan string, 3)
	defer r.principal(1, north.token).OnCancel("1", func() { cancelled <- "north 1" })()
	defer r.principal(1, north.token).OnCancel("2", func() { cancelled <- "north 2" })()
	r.sync()

	// NATS keeps one server's messages in order, so a wrong cancellation would come first.
	must(t, r.principal(0, south.token).Cancel("1"))
	must(t, r.principal(0, north.token).Cancel("2"))
	equal(t, <-cancelled, "north 2")
}
