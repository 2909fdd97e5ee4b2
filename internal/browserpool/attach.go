package browserpool

import (
	"context"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/egress"
)

// This file reaches a browser that is not ours.

// attachTimeout allows for a hosted browser that starts when it is dialled, and for the user to press
// Allow in Chrome's prompt.
const attachTimeout = 20 * time.Second

func (p *Pool) connect(ctx context.Context, request Request) (*cdp.Conn, error) {
	if request.Backend.Kind() == driver.Extension {
		transport, err := p.options.Extension.Open(ctx)
		if err != nil {
			return nil, err
		}
		return cdp.New(transport), nil
	}

	transport, err := dial(ctx, request)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if err != nil {
		return nil, api.Errorf(api.BackendUnavailable, "%s cannot be reached: %.300v. "+
			"Check that it is running, with --remote-debugging-port and a --user-data-dir of its own. "+
			"In Chrome 144 and later the user can instead turn on chrome://inspect/#remote-debugging, "+
			"and must then press Allow when Chrome asks", request.Backend, err)
	}
	return cdp.New(transport), nil
}

func dial(ctx context.Context, request Request) (cdp.Transport, error) {
	through, err := egress.Transport(request.Spec.Network)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, attachTimeout)
	defer cancel()
	return cdp.Dial(ctx, string(request.Backend), through)
}

// CheckAvailable returns why a browser that is not ours cannot be reached now. For one of ours it
// returns nil, because the only way to know is to start it.
func (p *Pool) CheckAvailable(ctx context.Context, request Request, user *browser.Context) (err error) {
	switch request.Backend.Kind() {
	case driver.Extension:
		err = p.options.Extension.Await(ctx)
	case driver.Attached:
		call := browser.NewCall(ctx, api.ByAgent)
		defer call.End()
		_, err = user.Version(call)
	}
	return err
}
