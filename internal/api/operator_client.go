package api

import (
	"context"
	"encoding/json"
)

// A ControlSender is the part of a Service that carries an Operator's requests.
type ControlSender interface {
	Control(ctx context.Context, control Control) (*Answer, error)
}

// OperatorOf returns the Operator that sends its requests through a Service.
func OperatorOf(sender ControlSender) Operator { return operatorClient{sender} }

type operatorClient struct{ sender ControlSender }

func (c operatorClient) send(ctx context.Context, op Op, ref Ref, control Control) (Answer, error) {
	control.Op = op
	control.Session = ref.Session
	control.Backend = ref.Backend
	answer, err := c.sender.Control(ctx, control)
	if err != nil {
		return Answer{}, err
	}
	return *answer, nil
}

func decodeBody[T any](answer Answer, err error) (value T, _ error) {
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(answer.Body, &value); err != nil {
		return value, Errorf(CommandFailed, "the runner's answer cannot be read: %v", err)
	}
	return value, nil
}

func (c operatorClient) List(ctx context.Context) (Listing, error) {
	return decodeBody[Listing](c.send(ctx, OpList, Ref{}, Control{}))
}

func (c operatorClient) Install(ctx context.Context, settings *SessionSpec) (Installation, error) {
	return decodeBody[Installation](c.send(ctx, OpInstall, Ref{}, Control{Install: settings}))
}

func (c operatorClient) Describe(ctx context.Context, ref Ref) (Record, error) {
	return decodeBody[Record](c.send(ctx, OpDescribe, ref, Control{}))
}

func (c operatorClient) Picture(ctx context.Context, ref Ref, entry int64) ([]byte, error) {
	answer, err := c.send(ctx, OpPicture, ref, Control{Entry: entry})
	return answer.Data, err
}

func (c operatorClient) File(ctx context.Context, ref Ref, path string, isForPerson bool) ([]byte, error) {
	answer, err := c.send(ctx, OpFile, ref, Control{Path: path, IsForPerson: isForPerson})
	return answer.Data, err
}

func (c operatorClient) Closed(ctx context.Context, query ClosedQuery) (ClosedPage, error) {
	return decodeBody[ClosedPage](c.send(ctx, OpClosed, Ref{}, Control{Closed: query}))
}

func (c operatorClient) Steps(ctx context.Context, ref Ref, query StepQuery) (StepPage, error) {
	return decodeBody[StepPage](c.send(ctx, OpSteps, ref, Control{Steps: query}))
}

func (c operatorClient) RemoveRecord(ctx context.Context, ref Ref) error {
	_, err := c.send(ctx, OpRemoveRecord, ref, Control{})
	return err
}

func (c operatorClient) Files(ctx context.Context, ref Ref) (FileList, error) {
	return decodeBody[FileList](c.send(ctx, OpFiles, ref, Control{}))
}

func (c operatorClient) FileChunk(ctx context.Context, ref Ref, fileID string, offset int64) ([]byte, error) {
	answer, err := c.send(ctx, OpFileChunk, ref, Control{FileID: fileID, Offset: offset})
	return answer.Data, err
}

func (c operatorClient) Browser(ctx context.Context, ref Ref) (BrowserReport, error) {
	return decodeBody[BrowserReport](c.send(ctx, OpBrowser, ref, Control{}))
}

func (c operatorClient) PrepareBrowser(ctx context.Context, ref Ref, retry bool) (BrowserReport, error) {
	return decodeBody[BrowserReport](c.send(ctx, OpPrepare, ref, Control{Request: Request{Retry: retry}}))
}

func (c operatorClient) Mode(ctx context.Context, ref Ref) (Mode, error) {
	return decodeBody[Mode](c.send(ctx, OpMode, ref, Control{}))
}

func (c operatorClient) NextScene(ctx context.Context, ref Ref, cursor uint64) (Scene, error) {
	return decodeBody[Scene](c.send(ctx, OpScene, ref, Control{After: cursor}))
}

func (c operatorClient) NextFrame(ctx context.Context, ref Ref, sequence uint64) (Frame, error) {
	answer, err := c.send(ctx, OpWatch, ref, Control{After: sequence})
	frame, err := decodeBody[Frame](answer, err)
	frame.Data = answer.Data
	return frame, err
}

func (c operatorClient) Frame(ctx context.Context, ref Ref) (Frame, error) {
	return decodeBody[Frame](c.send(ctx, OpFrame, ref, Control{}))
}

func (c operatorClient) Take(ctx context.Context, ref Ref, requestID, holder string) (Hold, error) {
	return decodeBody[Hold](c.send(ctx, OpTake, ref, Control{Request: Request{RequestID: requestID}, Holder: holder}))
}

func (c operatorClient) Renew(ctx context.Context, ref Ref, credential Credential) (Hold, error) {
	return decodeBody[Hold](c.send(ctx, OpRenew, ref, Control{Request: Request{Credential: credential}}))
}

func (c operatorClient) Input(ctx context.Context, ref Ref, request Request) (json.RawMessage, error) {
	answer, err := c.send(ctx, OpInput, ref, Control{Request: request})
	return answer.Body, err
}

func (c operatorClient) Act(ctx context.Context, ref Ref, request Request) (json.RawMessage, error) {
	answer, err := c.send(ctx, OpAction, ref, Control{Request: request})
	return answer.Body, err
}

func (c operatorClient) GiveBack(ctx context.Context, ref Ref, request Request) (Mode, error) {
	return decodeBody[Mode](c.send(ctx, OpGiveBack, ref, Control{Request: request}))
}

func (c operatorClient) Release(ctx context.Context, ref Ref, credential Credential) (Mode, error) {
	return decodeBody[Mode](c.send(ctx, OpRelease, ref, Control{Request: Request{Credential: credential}}))
}

func (c operatorClient) CloseSession(ctx context.Context, ref Ref, credential Credential) (Mode, error) {
	return decodeBody[Mode](c.send(ctx, OpClose, ref, Control{Request: Request{Credential: credential}}))
}

func (c operatorClient) Approvals(ctx context.Context, ref Ref, cursor uint64) (ApprovalList, error) {
	return decodeBody[ApprovalList](c.send(ctx, OpApprovals, ref, Control{After: cursor}))
}

func (c operatorClient) ApprovalPicture(ctx context.Context, ref Ref, id string) ([]byte, error) {
	answer, err := c.send(ctx, OpApprovalPicture, ref, Control{ApprovalID: id})
	return answer.Data, err
}

func (c operatorClient) AnswerApproval(
	ctx context.Context, ref Ref, id string, answer ApprovalAnswer, isForPerson bool,
) error {
	_, err := c.send(ctx, OpAnswer, ref, Control{ApprovalID: id, Answer: answer, IsForPerson: isForPerson})
	return err
}

func (c operatorClient) Secrets(ctx context.Context) (SecretList, error) {
	return decodeBody[SecretList](c.send(ctx, OpSecrets, Ref{}, Control{}))
}

func (c operatorClient) SetSecret(ctx context.Context, secret Secret) error {
	_, err := c.send(ctx, OpSetSecret, Ref{}, Control{Secret: secret})
	return err
}

func (c operatorClient) RemoveSecret(ctx context.Context, name string) error {
	_, err := c.send(ctx, OpRemoveSecret, Ref{}, Control{Secret: Secret{SecretInfo: SecretInfo{Name: name}}})
	return err
}

func (c operatorClient) ReadLogins(ctx context.Context, transfer LoginTransfer) (Logins, error) {
	return decodeBody[Logins](c.send(ctx, OpReadLogins, Ref{}, Control{Transfer: transfer}))
}

func (c operatorClient) ImportLogins(ctx context.Context, transfer LoginTransfer) (Logins, error) {
	return decodeBody[Logins](c.send(ctx, OpImportLogins, Ref{}, Control{Transfer: transfer}))
}

func (c operatorClient) ExportLogins(ctx context.Context, transfer LoginTransfer) (Logins, error) {
	return decodeBody[Logins](c.send(ctx, OpExportLogins, Ref{}, Control{Transfer: transfer}))
}
