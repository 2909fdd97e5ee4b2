package jsapi

import (
	"context"
	"slices"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/jsvm"
)

// maxKeptLooks bounds the looks that a cell keeps until its end. An earlier one counts as not printed.
const maxKeptLooks = 20

// cellLooks are a cell's newest looks, oldest first.
type cellLooks struct {
	// mu guards looks while commands are running.
	mu    sync.Mutex
	looks []*browser.Look
}

func (l *cellLooks) add(look *browser.Look) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.looks = append(l.looks, look)
	if len(l.looks) > maxKeptLooks {
		l.looks = slices.Delete(l.looks, 0, 1)
	}
}

func (c *cell) look(r *command.Request, p command.SnapshotParams) (string, error) {
	look, err := r.Tab.Look(r.Ctx, p.Query, p.View)
	if err != nil {
		return "", err
	}
	c.looks.add(look)
	return look.Text, nil
}

// printLooks finds the looks that are in the cell's output, and has each build only on looks that
// were printed too. No command may be running.
func (c *cell) printLooks() {
	for _, look := range c.looks.looks {
		c.draft.Revise(c.draft.Redact(look.Text), look.Print)
	}
}

var shortLook = command.New(command.Spec{Name: "shortLook", Scope: command.TabScope},
	func(r *command.Request, _ command.None) (string, error) { return r.Tab.ShortLook(r.Ctx) })

// lookAfterFailure adds a short look at the page, if the cell failed in an action or a wait on it.
func (c *cell) lookAfterFailure(ctx context.Context, failure *jsvm.Failure) {
	if failure == nil || ctx.Err() != nil {
		return
	}
	var tab *browser.Tab
	if last := c.usage.lastPageFailure; last != nil && last.message == failure.Message {
		tab = last.tab
	} else if failure.Code == api.Timeout { // a wait for an event times out inside the cell
		tab = c.usage.lastTab
	}
	// While the agent is locked out, the command would wait at the gate for a person.
	if tab == nil || !c.Grant.UnlessPaused(func() {}) {
		return
	}
	if text, err := shortLook.Run(ctx, c.call, command.OnTab(tab), command.None{}); err == nil {
		c.draft.Notice(text)
	}
}
