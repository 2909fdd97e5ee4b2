package session

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/control"
	"wheelhouse/internal/secrets"
)

// This file connects a session to its secrets and its approvals.

const (
	// approvedRequestTime is how long a parked session under the managed policy has a network after an approval.
	approvedRequestTime = 2 * time.Minute
	// approvalsPollTime is how long a reader of the approvals waits for a change.
	approvalsPollTime = 5 * time.Second
)

func (h *Host) newSecrets(spec api.SessionSpec) *secrets.Set {
	return secrets.NewSet(secrets.SetOptions{
		Names:      spec.Secrets,
		Get:        h.Secret,
		NoCommands: h.NoSecretCommands,
		Now:        h.Now,
	})
}

func (s *Session) newApprovals(rules approval.Rules) *approval.Queue {
	return approval.NewQueue(approval.Options{
		Rules:    rules,
		Now:      s.host.Now,
		Redact:   func(text string) string { return s.secrets.Redactor.Text(text) },
		PanelURL: s.panelURL,
		Asked:    s.approvalAsked,
		Ended:    s.approvalEnded,
	})
}

func (s *Session) panelURL() string {
	address, err := s.host.Panel.URL(s.ID)
	if err != nil {
		return fmt.Sprintf("the panel, which cannot be served now (%v)", err)
	}
	return address
}

// approvalAsked records a new approval, shows the panel if no other is pending, and sends a notification.
func (s *Session) approvalAsked(asked api.Approval) {
	s.record.ApprovalAsked(asked)
	s.summary.touch()
	if len(s.Approvals.List().Approvals) == 1 {
		s.mu.Lock()
		display := s.display
		s.mu.Unlock()
		s.host.Panel.Summon(s.ID, display)
	}
	if s.host.Notify != nil {
		s.host.Notify(s.ID, approval.Headline(asked), s.panelURL())
	}
}

func (s *Session) approvalEnded(ended api.Approval, outcome approval.Outcome) {
	s.record.ApprovalEnded(ended, outcome)
	s.summary.touch()
	if outcome.IsApproved && ended.Kind == api.ApproveRequest {
		s.Control.WithState(func(state control.State) {
			s.networkUntil = s.host.Now().Add(approvedRequestTime)
			s.updateProxies(state)
		})
	}
}

// ExpireApprovals declines the approvals that have waited too long. It reports whether the session must stay
// open, because an approval is pending or an approved request may still be using the network.
func (s *Session) ExpireApprovals() (isNeeded bool) {
	s.Approvals.Expire()
	s.Control.WithState(func(state control.State) {
		isNeeded = s.host.Now().Before(s.networkUntil)
		if !isNeeded && !s.networkUntil.IsZero() {
			s.networkUntil = time.Time{}
			s.updateProxies(state)
		}
	})
	return isNeeded || s.Approvals.FirstHeadline() != ""
}

// NextApprovals returns the pending approvals, after a short wait for a change if they still have that cursor.
func (s *Session) NextApprovals(ctx context.Context, cursor uint64) api.ApprovalList {
	s.Approvals.Expire()
	changed := s.Approvals.Changed()
	if s.Approvals.List().Cursor == cursor {
		select {
		case <-changed:
		case <-time.After(approvalsPollTime):
		case <-ctx.Done():
		}
	}
	return s.Approvals.List()
}

// finishResult redacts a result, and marks whether approvals are pending. It is the last step of every
// result, whichever tool it comes from.
func (s *Session) finishResult(result *api.Result) {
	result.HasApprovals = s.Approvals.FirstHeadline() != ""
	redactor := s.secrets.Redactor
	if redactor.IsEmpty() {
		return
	}
	for i, block := range result.Content {
		if json.Valid([]byte(block.Text)) { // a tool's JSON must stay valid
			result.Content[i].Text = string(redactor.JSON([]byte(block.Text)))
		} else {
			result.Content[i].Text = redactor.Text(block.Text)
		}
		result.Content[i].Raw = redactor.JSON(block.Raw)
	}
	result.Structured = redactor.JSON(result.Structured)
	for key, value := range result.Meta {
		encoded, _ := json.Marshal(value) // plain data cannot fail
		result.Meta[key] = json.RawMessage(redactor.JSON(encoded))
	}
}
