package approval

import (
	"fmt"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/textutil"
)

// This file says what the agent is told of approvals.

// subject names what the ticket holds, as the subject of a sentence.
func (t *Ticket) subject() string {
	question := t.question.Approval
	switch question.Kind {
	case api.ApproveRequest:
		return "the request " + textutil.Ellipsize(question.Summary, 200)
	case api.ApproveControl:
		return "the action on " + textutil.Quote(question.Subject)
	case api.ApproveSecret:
		return "the request for a secret"
	}
	return "the question " + textutil.Quote(question.Subject)
}

func (t *Ticket) note() string {
	if t.outcome.Note == "" {
		return ""
	}
	return fmt.Sprintf(" Their note: %q.", t.outcome.Note)
}

func (t *Ticket) pendingText(panelURL string) string {
	next := "then ask again in the same words"
	switch t.question.Kind {
	case api.ApproveRequest:
		next = "and do not repeat it: it is sent when they approve"
	case api.ApproveControl:
		next = "and after a yes repeat the action: it has not been done"
	}
	return fmt.Sprintf("%s waits for a person's approval. Tell the user to answer at %s . "+
		"Wait with await agent.human.wait(), %s", t.subject(), panelURL, next)
}

func (t *Ticket) declinedText() string {
	return fmt.Sprintf("%s was declined, because %s.%s It did not happen. Do not try another way: tell the user",
		t.subject(), t.outcome.Why, t.note())
}

func (t *Ticket) approvedText() string {
	text := "a person approved " + t.subject()
	switch t.question.Kind {
	case api.ApproveRequest:
	case api.ApproveControl:
		text += ", which has not been done. Repeat it, once and with the page as it was"
	default:
		text += ". Ask again in the same words, to get the answer"
	}
	return text + "." + t.note()
}

// PendingError is the failure of an action whose call has ended before the answer.
func (q *Queue) PendingError(ticket *Ticket) error {
	q.mu.Lock()
	ticket.isTold = ticket.isTold || ticket.IsPending()
	q.mu.Unlock()
	return api.Errorf(api.ApprovalPending, "%s", ticket.pendingText(q.options.PanelURL()))
}

// DeclinedError is the failure of an action that was declined. The agent then gets no notice of that.
func (q *Queue) DeclinedError(ticket *Ticket) error {
	q.remove(ticket)
	return api.Errorf(api.Declined, "%s", ticket.declinedText())
}

// TakeNotices returns a line for each approval whose present state the agent has not been told.
func (q *Queue) TakeNotices() (lines []string) {
	q.Expire()
	q.mu.Lock()
	var pending []*Ticket
	for _, ticket := range q.tickets {
		switch {
		case ticket.isTold:
		case ticket.IsPending():
			pending = append(pending, ticket)
		case ticket.outcome.IsApproved:
			lines = append(lines, "Approval: "+ticket.approvedText())
		default:
			lines = append(lines, "Approval: "+ticket.declinedText()+".")
		}
		ticket.isTold = true
	}
	// A ticket that has ended is kept only if it is a yes that a repeat of the action can use.
	q.tickets = slices.DeleteFunc(q.tickets, func(t *Ticket) bool {
		return !t.IsPending() && (t.question.Key == nil || !t.outcome.IsApproved)
	})
	if q.refused > 0 {
		lines = append(lines, fmt.Sprintf("Approval: %d more were declined at once, since %d were waiting already.",
			q.refused, maxPending))
		q.refused = 0
	}
	q.mu.Unlock()
	for _, ticket := range pending {
		lines = append(lines, "Approval: "+ticket.pendingText(q.options.PanelURL())+".")
	}
	return lines
}

// Headline is an approval's summary for a list or a notification. It has no query, which may hold a token.
func Headline(a api.Approval) string {
	if a.Kind != api.ApproveRequest {
		return a.Summary
	}
	withoutQuery, _, _ := strings.Cut(a.Summary, "?")
	return withoutQuery
}
