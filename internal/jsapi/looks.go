package jsapi

import (
	"context"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/jsvm"
)

// maxKeptLooks bounds the looks that a cell keeps until its end. An earlier one counts as not printed.
const maxKeptLooks = 20

// cellLooks are a cell's newest looks, oldest first.
type cellLooks struct {
	mu    sync.Mutex
	looks []*browser.Look
}

func look(r *request, p locatorParams) (any, error) {
	l, err := r.tab.Look(r.ctx, p.Query, p.View)
	if err != nil {
		return nil, err
	}
	kept := &r.looks
	kept.mu.Lock()
	defer kept.mu.Unlock()
	kept.looks = append(kept.looks, l)
	if len(kept.looks) > maxKeptLooks {
		kept.looks[0] = nil
		kept.looks = kept.looks[1:]
	}
	return l.Text, nil
}

// printLooks finds the looks that are in the cell's output, and has each build only on looks that
// were printed too. No command may be running.
func (b *binding) printLooks() {
	for _, l := range b.looks.looks {
		b.draft.Revise(l.Text, l.Print)
	}
}

// lookAfterFailure adds a short look at the page, if the cell failed in an action or a wait on it.
func (b *binding) lookAfterFailure(ctx context.Context, failure *jsvm.Failure) {
	if failure == nil || ctx.Err() != nil {
		return
	}
	tab := b.trail.tab
	if failed := b.trail.failed; failed != nil && failed.message == failure.Message {
		tab = failed.tab
	} else if failure.Code != api.Timeout { // a wait for an event times out inside the cell
		return
	}
	mayLook := false
	b.Grant.Peek(func() { mayLook = true }) // Pass might otherwise wait for a person
	if tab == nil || !mayLook {
		return
	}
	ctx, leave, err := b.Grant.Pass(ctx)
	if err != nil {
		return
	}
	defer leave()
	if text, err := tab.ShortLook(ctx); err == nil { // otherwise the error stands alone
		b.draft.Notice(text)
	}
}
