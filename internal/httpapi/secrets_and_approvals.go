package httpapi

import (
	"net/http"

	"wheelhouse/internal/api"
)

// This file has the routes for approvals and secrets.

func (a *handlers) approvalAndSecretRoutes() []Route {
	const approvals, secrets = Session + "/approvals", "/api/app/secrets"
	return []Route{
		{
			ID:     "listApprovals",
			Method: "GET", Path: approvals, Summary: "List the pending approvals", Reply: api.ApprovalList{},
			Query:   map[string]string{"cursor": "that of the last reply, to wait up to 5 s for a change"},
			Handler: jsonHandler(a, maxBodyBytes, listApprovals),
		},
		{
			ID:     "answerApproval",
			Method: "POST", Path: approvals + "/{approvalId}", Summary: "Approve or decline one of those",
			Body: api.ApprovalAnswer{}, Reply: Done{}, Handler: bodyHandler(a, answerApproval),
		},
		{
			ID:     "getApprovalPicture",
			Method: "GET", Path: approvals + "/{approvalId}/picture", Summary: "Get the picture in which its mark lies",
			Reply: Bytes("image/jpeg"), Handler: a.approvalPicture,
		},
		{
			ID:     "listSecrets",
			Method: "GET", Path: secrets, Summary: "List the secrets, without their values",
			Reply: api.SecretList{}, Handler: jsonHandler(a, maxBodyBytes, listSecrets),
		},
		{
			ID:     "setSecret",
			Method: "POST", Path: secrets, Summary: "Add or replace a secret",
			Body: api.Secret{}, Reply: Done{}, Handler: bodyHandler(a, setSecret),
		},
		{
			ID:     "deleteSecret",
			Method: "DELETE", Path: secrets + "/{name}", Summary: "Delete a secret",
			Reply: Done{}, Handler: jsonHandler(a, maxBodyBytes, removeSecret),
		},
	}
}

// bodyHandler returns the handler of a route that has a body of its own type, and no result.
func bodyHandler[B any](a *handlers, do func(controlRequest, B) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var body B
		err := ReadBody(w, r, maxBodyBytes, &body)
		if err == nil {
			err = do(controlRequest{Request: r, operator: api.OperatorOf(a.serviceFor(r)), ref: refOf(r)}, body)
		}
		if err != nil {
			Fail(w, err)
			return
		}
		Reply(w, http.StatusOK, Done{true})
	}
}

func listApprovals(r controlRequest) (api.ApprovalList, error) {
	var cursor int64
	if err := r.numbers(map[string]*int64{"cursor": &cursor}); err != nil {
		return api.ApprovalList{}, err
	}
	return r.operator.Approvals(r.Context(), r.ref, uint64(cursor))
}

func answerApproval(r controlRequest, answer api.ApprovalAnswer) error {
	return r.operator.AnswerApproval(r.Context(), r.ref, r.PathValue("approvalId"), answer, true)
}

func (a *handlers) approvalPicture(w http.ResponseWriter, r *http.Request) {
	jpeg, err := api.OperatorOf(a.serviceFor(r)).ApprovalPicture(r.Context(), refOf(r), r.PathValue("approvalId"))
	sendJPEG(w, jpeg, err)
}

func listSecrets(r controlRequest) (api.SecretList, error) { return r.operator.Secrets(r.Context()) }

func setSecret(r controlRequest, secret api.Secret) error {
	if secret.IsCommand { // a login to the panel must not be a shell
		return api.Errorf(api.Forbidden, "a secret that runs a command can be set only on the command line")
	}
	return r.operator.SetSecret(r.Context(), secret)
}

func removeSecret(r controlRequest) (Done, error) {
	return Done{true}, r.operator.RemoveSecret(r.Context(), r.PathValue("name"))
}
