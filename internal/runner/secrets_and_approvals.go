package runner

import (
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
)

// This file has the methods of api.Operator for approvals and secrets.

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
