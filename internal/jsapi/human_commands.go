package jsapi

import (
	"context"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
)

const (
	maxReasonChars = 500
	// maxHumanWait ends before the 60 s at which many clients give up on a call.
	maxHumanWait = 50 * time.Second
)

// humanCommands are behind agent.human.
func (c *cell) humanCommands() []command.Command {
	return []command.Command{
		command.New(command.Spec{Name: "human.ask", Scope: command.ControlScope, Effect: command.Write}, c.askPerson),
		command.New(command.Spec{Name: "human.wait", Scope: command.ControlScope}, c.awaitHandback),
		command.New(command.Spec{Name: "human.cancel", Scope: command.ControlScope, Effect: command.Write},
			func(*command.Request, command.None) (bool, error) { return c.Grant.Withdraw(), nil }),
	}
}

type askParams struct {
	Reason string `json:"reason"`
}

type askResult struct {
	URL string `json:"url"`
}

func (c *cell) askPerson(r *command.Request, p askParams) (askResult, error) {
	reason := strings.TrimSpace(p.Reason)
	if reason == "" || utf8.RuneCountInString(reason) > maxReasonChars {
		return askResult{}, api.Errorf(api.InvalidArgument,
			"the reason must tell the person what to do, in 1 to %d characters", maxReasonChars)
	}
	panelURL, err := c.AskPerson(r.Ctx, reason)
	return askResult{panelURL}, err
}

// A waitResult has the person's notes, or says that they have not handed back yet.
type waitResult struct {
	Pending bool    `json:"pending,omitzero"`
	Notes   *string `json:"notes,omitzero"`
}

func (c *cell) awaitHandback(r *command.Request, _ command.None) (waitResult, error) {
	// The first wait counts from the start of the cell. A cell that waits again has chosen to run for longer.
	limit := maxHumanWait
	if !c.hasWaitedForPerson.Swap(true) {
		limit -= time.Since(c.began)
	}
	if deadline, ok := r.Ctx.Deadline(); ok { // the cell needs time to return
		left := time.Until(deadline)
		limit = min(limit, left-min(left/4, time.Second))
	}
	ctx, cancel := context.WithTimeout(r.Ctx, limit)
	defer cancel()
	handback, err := c.Grant.AwaitHandback(ctx)
	if handback == nil {
		return waitResult{Pending: true}, err
	}
	return waitResult{Notes: &handback.Notes}, nil
}
