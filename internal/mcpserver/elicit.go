package mcpserver

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
	"wheelhouse/internal/textutil"
)

// This file asks for approvals in the user's MCP client, by form elicitation. Before 2026-07-28 a server sends the
// form as a request of its own. resume.go has the later way.

// approvalsInterval is how long a call runs before its approvals are first read, and the pause between readings.
const approvalsInterval = 200 * time.Millisecond

// maxReadFailures is how many readings in a row may fail before the open forms are closed.
const maxReadFailures = 3

const answerSchema = `{"type":"object","properties":{` +
	`"note":{"type":"string","title":"Note for the agent (optional)","maxLength":4000}}}`

func offersForms(req *mcp.CallToolRequest) bool {
	capabilities := req.ClientCapabilities()
	if capabilities == nil || capabilities.Elicitation == nil {
		return false
	}
	return capabilities.Elicitation.Form != nil || capabilities.Elicitation.URL == nil // {} means forms
}

// formFor returns the form for an approval. It quotes the text that comes from a page or from the agent.
func formFor(approval api.Approval) *mcp.ElicitParams {
	const maxFields = 20
	lines := []string{"The agent asks: " + strconv.Quote(approval.Subject)}
	switch approval.Kind {
	case api.ApproveRequest:
		lines = []string{fmt.Sprintf("Send this request? %s %s", approval.Method, strconv.Quote(approval.URL))}
	case api.ApproveControl:
		lines = []string{
			fmt.Sprintf("Activate %s on %s?", strconv.Quote(approval.Subject), cmp.Or(approval.URL, "the desktop")),
		}
	}
	for _, field := range approval.Fields[:min(len(approval.Fields), maxFields)] {
		lines = append(lines, fmt.Sprintf("%s = %s", strconv.Quote(field.Name), strconv.Quote(field.Value)))
	}
	if approval.IsPartial || len(approval.Fields) > maxFields {
		lines = append(lines, "The request has more than is shown here.")
	}
	lines = append(lines, "Accept to approve it, or decline.")
	return &mcp.ElicitParams{
		Mode:            "form",
		Message:         strings.Join(lines, "\n"),
		RequestedSchema: json.RawMessage(answerSchema),
	}
}

// approvalsOf reads and answers the approvals of one session.
type approvalsOf struct {
	operator api.Operator
	ref      api.Ref
}

func (s *server) approvalsOf(call api.Call) approvalsOf {
	return approvalsOf{api.OperatorOf(s.service), api.Ref{Session: call.Session.ID}}
}

// pending returns the approvals that a client may answer, after a wait for a change if the cursor is not zero.
func (a approvalsOf) pending(ctx context.Context, cursor uint64) (api.ApprovalList, error) {
	list, err := a.operator.Approvals(ctx, a.ref, cursor)
	list.Approvals = slices.DeleteFunc(list.Approvals, api.Approval.NeedsPerson)
	return list, err
}

// watch calls changed with the pending approvals, at each change and every few seconds, until that reports false
// or ctx ends. A short call ends before the first reading.
func (a approvalsOf) watch(ctx context.Context, changed func(pending []api.Approval) (goesOn bool)) {
	var last api.ApprovalList
	failures := 0
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(approvalsInterval << failures):
		}
		list, err := a.pending(ctx, last.Cursor)
		switch {
		case err == nil:
			last, failures = list, 0
		case failures < maxReadFailures:
			failures++
			continue
		default: // a runner that has gone has no approvals
			last = api.ApprovalList{}
		}
		if !changed(last.Approvals) {
			return
		}
	}
}

// answer passes on what the user did with a form. A form that was dismissed leaves its approval to the panel.
func (a approvalsOf) answer(ctx context.Context, id string, form *mcp.ElicitResult) {
	if form == nil || form.Action != "accept" && form.Action != "decline" {
		return
	}
	note, _ := form.Content["note"].(string)
	answer := api.ApprovalAnswer{Approve: new(form.Action == "accept"), Note: textutil.Truncate(note, api.MaxNotes)}
	_ = a.operator.AnswerApproval(ctx, a.ref, id, answer, false) // somebody may have answered in the panel
}

// runWithForms runs a call, and sends a form for each approval. A form stays open after the call, until it is
// answered here or in the panel.
func (s *server) runWithForms(ctx context.Context, session *mcp.ServerSession, call api.Call) (*api.Result, error) {
	// Reading stops with a call that leaves no approval. Otherwise it stops once the last form has closed.
	reading, stopReading := context.WithCancel(s.clientCtx)
	var isOver atomic.Bool
	task.Go(func() {
		defer stopReading()
		approvals, forms := s.approvalsOf(call), map[string]context.CancelFunc{}
		defer s.updateForms(session, approvals, nil, forms)
		approvals.watch(reading, func(pending []api.Approval) bool {
			s.updateForms(session, approvals, pending, forms)
			return len(forms) > 0 || !isOver.Load()
		})
	})
	result, err := s.service.Run(ctx, call)
	if err == nil && !result.HasApprovals {
		stopReading()
	}
	// A reading that began before the call ended may not have its last approval.
	time.AfterFunc(2*approvalsInterval, func() { isOver.Store(true) })
	return result, err
}

// updateForms opens a form for each pending approval that has none, and closes the form of each
// approval that is no longer pending.
func (s *server) updateForms(
	session *mcp.ServerSession, approvals approvalsOf, pending []api.Approval, forms map[string]context.CancelFunc,
) {
	for id, closeForm := range forms {
		if !slices.ContainsFunc(pending, func(approval api.Approval) bool { return approval.ID == id }) {
			closeForm()
			delete(forms, id)
			s.approvalsWithForms.Delete(id)
		}
	}
	for _, approval := range pending {
		if _, hasForm := s.approvalsWithForms.LoadOrStore(approval.ID, true); hasForm {
			continue
		}
		ctx, closeForm := context.WithCancel(s.clientCtx)
		forms[approval.ID] = closeForm
		task.Go(func() {
			form, _ := session.Elicit(ctx, formFor(approval)) // the panel can still answer
			approvals.answer(ctx, approval.ID, form)
		})
	}
}
