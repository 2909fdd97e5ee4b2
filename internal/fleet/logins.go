package fleet

import (
	"cmp"
	"context"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/secrets"
)

// This file answers the requests about an account's secrets and logins, which belong to no session. They come
// from a person or from the admin, and never from an agent.

// An AccountRequest is such a request of the admin's.
type AccountRequest struct {
	Account string      `json:"account"`
	Control api.Control `json:"control"`
}

const askAsAdmin = rpc.Method[AccountRequest, *api.Answer]("account-control")

// AdminOperator returns an Operator for an account's secrets and logins. socket leads to Server.Admin.
func AdminOperator(socket rpc.Handler, account string) api.Operator {
	return api.OperatorOf(adminService{socket, account})
}

type adminService struct {
	rpc.Handler
	account string
}

func (s adminService) Control(ctx context.Context, request api.Control) (*api.Answer, error) {
	return askAsAdmin.Call(ctx, s.Handler, AccountRequest{s.account, request})
}

func (s *Server) answerAdmin(ctx context.Context, _ rpc.Route, request AccountRequest) (*api.Answer, error) {
	if err := s.state.Sync(ctx); err != nil {
		return nil, err
	}
	account, err := s.admin.accountNamed(request.Account)
	if err != nil {
		return nil, err
	}
	return s.controlLogins(ctx, account.Value, adminActor, request.Control)
}

func isAboutLogins(request api.Control) bool {
	return slices.Contains([]api.Op{
		api.OpSecrets, api.OpSetSecret, api.OpRemoveSecret, api.OpReadLogins, api.OpImportLogins, api.OpExportLogins,
	}, request.Op)
}

// controlLogins answers a request, and records any but a listing in the audit trail.
func (s *Server) controlLogins(
	ctx context.Context, account state.Account, actor string, request api.Control,
) (answer *api.Answer, err error) {
	answer = &api.Answer{}
	switch request.Op {
	case api.OpSecrets:
		return api.JSONAnswer(secrets.ListOf(s.secrets.allOf(account.ID)), nil)
	case api.OpSetSecret:
		if request.Secret.IsCommand && actor != adminActor {
			err = api.Errorf(api.Forbidden, "only the server's admin can set a secret that runs a command")
		} else {
			err = s.secrets.set(ctx, account.ID, request.Secret)
		}
	case api.OpRemoveSecret:
		err = s.secrets.remove(ctx, account.ID, request.Secret.Name)
	case api.OpImportLogins, api.OpExportLogins:
		answer, err = s.transferLogins(ctx, account, request)
	default:
		return nil, api.Errorf(api.Forbidden, "a server does not do that for an account")
	}
	subject := cmp.Or(request.Secret.Name, request.Transfer.Profile)
	s.audit.record(state.Event{Actor: actor, Act: string(request.Op), Account: account.Name, Subject: subject}, err)
	return answer, err
}

// transferLogins sends an import or an export to the profile's runner. An import ties a new profile to one.
func (s *Server) transferLogins(ctx context.Context, account state.Account, request api.Control) (*api.Answer, error) {
	name := request.Transfer.Profile
	resources := []protocol.PinnedResource{{Kind: protocol.Profile, Name: name}}
	pin, isPinned := s.state.Pins.Get(account.ID, state.PinName(resources[0]))
	settings, _ := s.state.Settings.Get("", "")
	switch {
	case settings.Value.Off.Browser:
		return nil, errBrowserOff
	case name == "" || !isValidName(name, api.MaxSessionIDBytes):
		return nil, errInvalid("a profile's name must be 1 to %d bytes of text", api.MaxSessionIDBytes)
	case !isPinned && request.Op == api.OpExportLogins:
		return nil, api.Errorf(api.NotFound, "the account has no profile %q", name)
	}
	chosen, err := s.placer.chooseForTransfer(account, []runner{s.runners.get(pin.Value.Runner)})
	if !isPinned {
		chosen, err = s.placer.chooseForTransfer(account, s.runners.usableBy(account))
	} else if err != nil && pin.Value.Pool != "" {
		chosen, err = s.placer.chooseForTransfer(account, s.runners.inPool(pin.Value.Pool, account))
	}
	if err != nil {
		return nil, err
	}
	writing := context.WithoutCancel(ctx)
	release, err := s.placer.reserveQuotas(writing, account, "", resources)
	if err != nil {
		return nil, err
	}
	newPins, err := s.placer.pin(writing, account, chosen, resources)
	release()
	if err != nil {
		return nil, err
	}
	request.Transfer.Settings = nil
	request.Transfer.Limits = new(limitsOf(account.Quota))
	answer, err := s.router.to(rpc.Route{Runner: chosen.Name, Account: account.Account}).Control(ctx, request)
	switch {
	case api.HasCode(err, api.InvalidArgument),
		api.HasCode(err, api.RunnerOffline),
		api.HasCode(err, api.QuotaExceeded):
		// Nothing was stored.
		s.placer.unpin(ctx, account.ID, newPins)
	case api.HasCode(err, api.ErrMisplaced.Code):
		err = state.ErrConflict
	case err == nil && request.Op == api.OpImportLogins: // the profile is no longer empty
		_ = forgetRelease(ctx, s.state, account.ID, resources[0])
	}
	return answer, err
}

// chooseForTransfer chooses a runner as for a session with secrets, but needs no free slot on it.
func (p *placer) chooseForTransfer(account state.Account, candidates []runner) (runner, error) {
	withSecret := api.SessionSpec{Secrets: []string{"any"}} // the release that has secrets also has transfers
	for i := range candidates {
		candidates[i].MaxSessions += candidates[i].Sessions
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.chooseLocked(account, api.Call{Session: withSecret}, candidates)
}
