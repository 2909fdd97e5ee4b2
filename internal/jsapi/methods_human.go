package jsapi

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
)

const (
	maxReasonChars = 500
	// maxHumanWait ends before the 60 s at which many clients give up on a call.
	maxHumanWait = 50 * time.Second
)

// humanMethods serve agent.human.
func humanMethods() map[string]method {
	return map[string]method{
		"human.ask": handle(toControl, func(r *request, p struct{ Reason string }) (any, error) {
			reason := strings.TrimSpace(p.Reason)
			if reason == "" || utf8.RuneCountInString(reason) > maxReasonChars {
				return nil, api.Errorf(
					api.InvalidArgument,
					"the reason must tell the person what to do, in 1 to %d characters",
					maxReasonChars,
				)
			}
			url, err := r.Ask(r.ctx, reason)
			return map[string]string{"url": url}, err
		}),
		"human.wait": handle(toControl, func(r *request, _ none) (any, error) {
			// The first wait counts from the start of the cell. One that waits again has chosen to run for longer.
			limit := maxHumanWait
			if !r.waited.Swap(true) {
				limit -= time.Since(r.began)
			}
			if deadline, ok := r.ctx.Deadline(); ok {
				left := time.Until(deadline)
				limit = min(limit, left-min(left/4, time.Second))
			}
			ctx, cancel := context.WithTimeout(r.ctx, limit)
			defer cancel()
			handback, err := r.Grant.Await(ctx)
			if handback == nil {
				return map[string]bool{"pending": true}, err
			}
			return map[string]string{"notes": handback.Notes}, nil
		}),
		"human.cancel": handle(toControl, func(r *request, _ none) (any, error) { return r.Grant.Withdraw(), nil }),
	}
}
