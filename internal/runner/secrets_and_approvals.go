package runner

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browserpool"
)

// This file has the methods of api.Operator for approvals, secrets and logins.

func (o operator) Approvals(ctx context.Context, ref api.Ref, cursor uint64) (api.ApprovalList, error) {
	if s := o.find(ref.Session); s != nil {
		return s.NextApprovals(ctx, cursor), nil
	}
	return api.ApprovalList{Approvals: []api.Approval{}}, nil
}

// approvalsOf returns the queue of a session that is open.
func (o operator) approvalsOf(ref api.Ref) (*approval.Queue, error) {
	if s := o.find(ref.Session); s != nil {
		return s.Approvals, nil
	}
	return nil, api.ErrApprovalNotPending
}

func (o operator) ApprovalPicture(_ context.Context, ref api.Ref, id string) ([]byte, error) {
	approvals, err := o.approvalsOf(ref)
	if err != nil {
		return nil, err
	}
	return approvals.Picture(id)
}

func (o operator) AnswerApproval(
	_ context.Context, ref api.Ref, id string, answer api.ApprovalAnswer, isForPerson bool,
) error {
	approvals, err := o.approvalsOf(ref)
	if err != nil {
		return err
	}
	return approvals.Answer(id, answer, isForPerson || !o.host.IsInFleet)
}

var errServerHasSecrets = api.Errorf(api.Forbidden, "a fleet's secrets are kept by its server, and not by a runner")

func (o operator) Secrets(context.Context) (api.SecretList, error) {
	if o.host.IsInFleet {
		return api.SecretList{}, errServerHasSecrets
	}
	return o.secrets.List()
}

func (o operator) SetSecret(_ context.Context, secret api.Secret) error {
	if o.host.IsInFleet {
		return errServerHasSecrets
	}
	return o.secrets.Set(secret)
}

func (o operator) RemoveSecret(_ context.Context, name string) error {
	if o.host.IsInFleet {
		return errServerHasSecrets
	}
	return o.secrets.Remove(name)
}

// settingsOf returns the settings with which a transfer starts or reaches a browser.
func (o operator) settingsOf(transfer api.LoginTransfer) api.SessionSpec {
	spec := o.machine.options.Defaults
	if transfer.Settings != nil && !o.host.IsInFleet {
		spec = *transfer.Settings
	}
	spec.Profile = transfer.Profile
	return spec
}

func (o operator) ReadLogins(ctx context.Context, transfer api.LoginTransfer) (api.Logins, error) {
	if o.host.IsInFleet {
		return api.Logins{}, api.Errorf(api.Forbidden, "a fleet's runner reads logins from no other browser")
	}
	return o.host.Browsers.ReadLogins(ctx, browserpool.Backend(transfer.Source), o.settingsOf(transfer), transfer.Sites)
}

// withProfile runs a transfer, which needs a browser and the newest files of its profile.
func (o operator) withProfile(
	ctx context.Context, transfer api.LoginTransfer, use func(api.SessionSpec) (api.Logins, error),
) (api.Logins, error) {
	if o.host.NoBrowser != nil {
		return api.Logins{}, api.Errorf(api.Disabled, "%v", o.host.NoBrowser)
	}
	copied := o.itemsOf("", transfer.Profile)
	if err := o.openCopies(ctx, copied); err != nil {
		return api.Logins{}, err
	}
	defer o.closeCopies(copied)
	defer o.disk.noteChange(transfer.Profile)
	return use(o.settingsOf(transfer))
}

func (o operator) ImportLogins(ctx context.Context, transfer api.LoginTransfer) (api.Logins, error) {
	if err := o.checkDiskQuota(ctx, transfer.Profile); err != nil {
		return api.Logins{}, err
	}
	return o.withProfile(ctx, transfer, func(spec api.SessionSpec) (api.Logins, error) {
		return o.host.Browsers.ImportLogins(ctx, spec, transfer.State, transfer.Sites)
	})
}

func (o operator) ExportLogins(ctx context.Context, transfer api.LoginTransfer) (api.Logins, error) {
	return o.withProfile(ctx, transfer, func(spec api.SessionSpec) (api.Logins, error) {
		return o.host.Browsers.ExportLogins(ctx, spec, transfer.Sites)
	})
}
