package fleet

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
)

// This file routes a person's requests. The server passes each on to the session's runner as it came,
// so that a runner of another release can answer what the server does not know.

// Control implements api.Service.
func (c *client) Control(ctx context.Context, request api.Control) (*api.Answer, error) {
	account, err := c.account()
	switch {
	case err != nil:
		return nil, err
	case !c.Person && !isOpenToAgents(request):
		return nil, ErrNotAPerson
	case request.Op == api.OpInstall || request.Install != nil:
		return nil, api.Errorf(api.Forbidden, "a runner installs its own browser, from its own source, at first use")
	case request.Op == api.OpList:
		return api.JSONAnswer(c.list(ctx, account), nil)
	case request.Op == api.OpClosed:
		return api.JSONAnswer(request.Closed.Page(c.closedCards()), nil)
	case isAboutLogins(request):
		return c.server.controlLogins(ctx, account, c.actor(), request)
	case isAboutRecordOrFiles(request):
		return c.controlRecordOrFiles(ctx, request)
	}
	request.IsForPerson = c.Person
	settings, _ := c.server.state.Settings.Get("", "")
	request.Backend, err = allowedBackend(request, settings.Value.Off)
	if err != nil {
		return nil, err
	}

	row, wasPlaced := c.server.state.Placements.Get(c.ID, request.Session)
	if !row.Value.Open {
		return c.controlClosed(ctx, account, request, row.Value, wasPlaced)
	}
	if request.Op == api.OpApprovals && !c.Person {
		operator := api.OperatorOf(c.on(row.Value.Runner))
		list, err := operator.Approvals(ctx, api.Ref{Session: request.Session}, request.After)
		list.Approvals = slices.DeleteFunc(list.Approvals, api.Approval.NeedsPerson)
		return api.JSONAnswer(list, err)
	}
	answer, err := c.on(row.Value.Runner).Control(ctx, request)
	switch {
	case request.Op == api.OpAnswer && request.Answer.Approve != nil && *request.Answer.Approve:
		c.audit("approve", request.Session, err)
	case request.Op == api.OpAnswer:
		c.audit("decline", request.Session, err)
	case request.Op == api.OpTake || request.Op == api.OpGiveBack || request.Op == api.OpRelease || request.Op == api.OpClose:
		c.audit(string(request.Op), request.Session, err)
	case request.Op == api.OpDescribe && api.HasCode(err, api.RunnerOffline):
		return api.JSONAnswer(api.Record{Card: c.lostCard(row.Value), Activity: []api.Activity{}}, nil)
	}
	return answer, err
}

// isOpenToAgents reports whether a request reads only what an agent has seen itself, or is one by which its MCP
// client asks the user for an approval.
func isOpenToAgents(request api.Control) bool {
	return slices.Contains([]api.Op{api.OpFile, api.OpSteps, api.OpApprovals, api.OpAnswer}, request.Op) ||
		request.Op == api.OpPicture && request.Entry != 0
}

// actor names the client's token in the audit trail.
func (c *client) actor() string {
	if c.Person {
		return personActor(c.hash, c.PersonName)
	}
	return strings.TrimSpace("agent " + c.PersonName)
}

// personActor names a person in the audit trail. name is empty unless they came by single sign-on.
func personActor(tokenHash, name string) string {
	return strings.TrimSpace("person " + tokenHash[:loginIDLength] + " " + name)
}

// audit records what the client did to a session.
func (c *client) audit(act, session string, outcome error) {
	c.server.audit.record(state.Event{Actor: c.actor(), Act: act, Account: c.Name, Subject: session}, outcome)
}

// allowedBackend refuses a request for what an admin has turned off. A request that names no backend
// gets the one that is still on.
func allowedBackend(request api.Control, off api.Switches) (string, error) {
	needsBrowser := request.Backend == api.BrowserBackend ||
		slices.Contains([]api.Op{api.OpBrowser, api.OpPrepare, api.OpAction}, request.Op)
	switch {
	case off.Browser && (needsBrowser || off.Computer):
		return "", errBrowserOff
	case off.Computer && request.Backend == api.DesktopBackend:
		return "", api.Errorf(api.ComputerUnavailable, "the server's admin has turned the computer off")
	case off.Browser:
		return cmp.Or(request.Backend, api.DesktopBackend), nil
	case off.Computer:
		return cmp.Or(request.Backend, api.BrowserBackend), nil
	}
	return request.Backend, nil
}

// controlClosed answers for a session that is not open. Its last runner may be gone, so the server
// answers from the last placement where it can.
func (c *client) controlClosed(
	ctx context.Context, account state.Account, request api.Control, last state.Placement, wasPlaced bool,
) (*api.Answer, error) {
	switch {
	case request.Op == api.OpMode || request.Op == api.OpScene:
		return api.JSONAnswer(api.Mode{Backend: api.BrowserBackend, Mode: api.OffMode}, nil)
	case request.Op == api.OpApprovals:
		return api.JSONAnswer(api.ApprovalList{Approvals: []api.Approval{}}, nil)
	case request.Op == api.OpAnswer || request.Op == api.OpApprovalPicture:
		return nil, api.ErrApprovalNotPending
	case request.Op == api.OpBrowser || request.Op == api.OpPrepare:
		name, err := c.runnerWithBrowser(account, last.Runner)
		if err != nil {
			return nil, err
		}
		return c.on(name).Control(ctx, request)
	case !wasPlaced:
		return nil, errNoSession(request.Session)
	case request.Op == api.OpDescribe:
		// Only a runner has the activity. Without it, the card is still worth giving.
		row, _ := c.state.Placements.Get(c.ID, request.Session)
		runners := []string{c.withReadableRecord(ctx, row, request.Session).Value.Runner}
		page, _ := c.mergedSteps(ctx, runners, api.Ref{Session: request.Session}, api.StepQuery{Limit: api.MaxActivity})
		record := api.Record{Activity: append([]api.Activity{}, api.ActivityOf(page.Steps)...)}
		record.Card = last.Card
		return api.JSONAnswer(record, nil)
	}
	return nil, api.NotOpenError(request.Credential)
}

// runnerWithBrowser returns the name of the preferred runner if that can start a browser, and otherwise
// of the least loaded one that can.
func (c *client) runnerWithBrowser(account state.Account, preferred string) (string, error) {
	candidates := slices.DeleteFunc(c.server.runners.usableBy(account), func(r runner) bool {
		return !r.Online || !r.has(protocol.Browser) || r.State == disabled
	})
	if len(candidates) == 0 {
		return "", api.Errorf(api.RunnerMissing, "none of this account's runners that has a browser is online")
	}
	if slices.ContainsFunc(candidates, func(r runner) bool { return r.Name == preferred }) {
		return preferred, nil
	}
	return slices.MinFunc(candidates, compareLoad).Name, nil
}
