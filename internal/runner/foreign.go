package runner

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
)

// attachTime allows for a hosted browser that starts when it is dialled, and for a person
// to press Allow in Chrome's prompt.
const attachTime = 20 * time.Second

// connect reaches a browser that is not ours.
func (b *browsers) connect(ctx context.Context, w want) (*cdp.Conn, error) {
	var transport cdp.Transport
	if w.backend.kind() == browser.Extension {
		transport, err := b.extension.Open(ctx)
		if err != nil {
			return nil, err
		}
		return cdp.New(transport), nil
	}
	through, err := egress.Transport(w.spec.Network)
	if err == nil {
		bounded, cancel := context.WithTimeout(ctx, attachTime)
		defer cancel()
		transport, err = cdp.Dial(bounded, string(w.backend), through)
	}
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, api.Errorf(api.BackendUnavailable, "%s cannot be reached: %.300v. "+
			"Check that it is running, with --remote-debugging-port and a --user-data-dir of its own. "+
			"In Chrome 144 and later the user can instead turn on chrome://inspect/#remote-debugging, "+
			"and must then press Allow when Chrome asks", w.backend, err)
	}
	return cdp.New(transport), nil
}

// reach says why a browser that is not ours cannot be had now.
func (b *browsers) reach(ctx context.Context, w want, user *browser.Context) error {
	if w.backend.kind() == browser.Extension {
		return b.extension.Await(ctx)
	}
	_, err := user.Version(ctx)
	return err
}
