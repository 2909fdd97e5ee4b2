package jsapi

import (
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/command"
)

const (
	maxReasonChars = 500
	// maxHumanWait ends before the 60 s at which many clients give up on a call.
	maxHumanWait = 50 * time.Second
)

// humanCommands are behind agent.human and agent.secrets.
func (c *cell) humanCommands() []command.Command {
	return []command.Command{
		command.New(command.Spec{Name: "human.ask", Scope: command.ControlScope, Effect: command.Write}, c.askPerson),
		command.New(command.Spec{Name: "human.wait", Scope: command.ControlScope}, c.awaitPerson),
		command.New(command.Spec{Name: "human.confirm", Scope: command.ControlScope}, c.confirm),
		command.New(command.Spec{Name: "human.askSecret", Scope: command.TabScope}, askSecret),
		command.New(command.Spec{Name: "secrets.list", Scope: command.ControlScope},
			func(r *command.Request, _ command.None) ([]api.SecretInfo, error) { return r.Secrets.List() }),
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

// text returns what the person is to read.
func (p askParams) text(r *command.Request) (string, error) {
	reason := strings.TrimSpace(p.Reason)
	if reason == "" || utf8.RuneCountInString(reason) > maxReasonChars {
		return "", api.Errorf(api.InvalidArgument,
			"the reason must tell the person what to do, in 1 to %d characters", maxReasonChars)
	}
	return r.Secrets.Redactor.Text(reason), nil
}

func (c *cell) askPerson(r *command.Request, p askParams) (askResult, error) {
	reason, err := p.text(r)
	if err != nil {
		return askResult{}, err
	}
	panelURL, err := c.AskPerson(r.Ctx, reason)
	return askResult{panelURL}, err
}

// confirm reports whether a person said yes. A notice has their note, and says why it was declined.
func (c *cell) confirm(r *command.Request, p askParams) (bool, error) {
	text, err := p.text(r)
	if err != nil {
		return false, err
	}
	question := api.Approval{Kind: api.ApproveQuestion, Summary: text, Subject: text}
	outcome, err := r.Approvals.Require(r.Ctx, approval.Question{Approval: question, Key: askParams{text}})
	if api.HasCode(err, api.Declined) {
		c.draft.Notice("Approval: " + err.Error() + ".")
		return false, nil
	}
	if outcome.Note != "" {
		c.draft.Notice(fmt.Sprintf("A person said yes, with the note %q.", outcome.Note))
	}
	return err == nil, err
}

// askSecret returns the name of the secret that a person has typed, or "" if none has yet.
func askSecret(r *command.Request, p askParams) (string, error) {
	reason, err := p.text(r)
	if err != nil {
		return "", err
	}
	origin, set := r.Tab.Origin(), r.Secrets
	if origin == "" {
		return "", api.Errorf(api.InvalidArgument, "a secret is asked for one site. Open the page that needs it first")
	}
	type secretKey struct{ reason, origin string }
	outcome, err := r.Approvals.Require(r.Ctx, approval.Question{
		Approval: api.Approval{Kind: api.ApproveSecret, Summary: reason, Subject: reason, URL: origin},
		Key:      secretKey{reason, origin},
		TakeValue: func(answer api.ApprovalAnswer) (string, error) {
			return set.AddAsked(reason, origin, answer.Value, answer.AnyField)
		},
	})
	if api.HasCode(err, api.ApprovalPending) {
		r.Tab.Notify(r.Ctx, "Approval: %v.", err)
		return "", nil
	}
	return outcome.Result, err
}

// A waitResult has the person's notes, or says that they have not handed back or answered yet.
type waitResult struct {
	Pending bool    `json:"pending,omitzero"`
	Notes   *string `json:"notes,omitzero"`
	// Approved is set if the wait was for an approval.
	Approved *bool `json:"approved,omitzero"`
}

func (c *cell) awaitPerson(r *command.Request, _ command.None) (waitResult, error) {
	// The first wait counts from the start of the cell. A cell that waits again has chosen to run for longer.
	limit := maxHumanWait
	if !c.hasWaitedForPerson.Swap(true) {
		limit -= time.Since(c.began)
	}
	ctx, cancel := approval.BeforeDeadline(r.Ctx, limit)
	defer cancel()
	if !c.IsPaused() {
		outcome, isPending := r.Approvals.AwaitAnswers(ctx)
		if isPending {
			return waitResult{Pending: true}, nil
		}
		if outcome != nil {
			return waitResult{Notes: &outcome.Note, Approved: &outcome.IsApproved}, nil
		}
	}
	handback, err := c.Grant.AwaitHandback(ctx)
	if handback == nil {
		return waitResult{Pending: true}, err
	}
	return waitResult{Notes: &handback.Notes}, nil
}
