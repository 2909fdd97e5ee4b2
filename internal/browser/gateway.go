package browser

import (
	"context"
	"strconv"
	"strings"

	"github.com/chromedp/cdproto/runtime"

	"wheelhouse/internal/egress"
	"wheelhouse/internal/node"
)

// greet gives the proxy its password from a blank tab. The browser then sends it with
// every request of the context, so that no later one has to be intercepted.
func (t *Tab) greet(ctx context.Context) error {
	if t.proxy.Greeted() {
		return nil
	}
	name, password, address := t.proxy.Login()
	defer answerChallenges(t.session, address, name, password, "Proxy", "http://"+t.proxy.Address())()
	world, err := t.world(ctx, t.main)
	if err != nil {
		return err
	}
	_, err = call(withPatience(ctx, browserPatience), t, t.session, runtime.Evaluate, runtime.EvaluateParams{
		Expression: "fetch(" + strconv.Quote(address) + ", {mode: 'no-cors', credentials: 'include'}).catch(() => {})", UniqueContextID: world.unique, AwaitPromise: new(true),
	})
	t.context.update(func() { t.network, t.console = traffic{}, ring[Message]{} })
	if err == nil && !t.proxy.Greeted() {
		return node.Errorf(node.BackendUnavailable, "the browser does not use wheelhouse's proxy, so it cannot be kept to a policy. "+
			"A policy of this machine's may set its proxy: use another browser, such as the one from `wheelhouse install`")
	}
	return err
}

// greetAgain restores a password that the browser has forgotten, as it does when its network process crashes.
func (t *Tab) greetAgain(ctx context.Context) error {
	if t.proxy.Greeted() {
		return nil
	}
	spare, err := t.context.openTarget(ctx)
	if err != nil {
		return err
	}
	return spare.Close(ctx)
}

// explain replaces an error that only says that the proxy failed a request with why it did.
func (t *Tab) explain(address, said string) (string, egress.Failure) {
	if !strings.Contains(said, "net::ERR_") {
		return said, egress.Failure{}
	}
	return t.proxy.Explain(address, said)
}
