package api

import (
	"context"
	"encoding/json"
)

// A Ref names a session and, where it matters, its browser or its desktop.
type Ref struct {
	Session string
	// Backend is BrowserBackend or DesktopBackend. Empty is the desktop, if the session has one.
	Backend string
}

// An Operator does what a person asks of a runner: watch its sessions, take them over, and hand them
// back. No method waits for an agent's call.
//
// Between processes each method travels as one Control. OperatorOf sends those, and ServeControl
// receives them. Their ops and JSON never change, so any two releases can work together.
type Operator interface {
	List(ctx context.Context) (Listing, error)
	// Install installs the pinned browser, and returns when that has ended. Settings may be nil.
	Install(ctx context.Context, settings *SessionSpec) (Installation, error)

	Describe(ctx context.Context, ref Ref) (Record, error)
	// Picture returns the JPEG of a Step or, if entry is zero, of the page as it is now.
	Picture(ctx context.Context, ref Ref, entry int64) ([]byte, error)
	// File returns a file from the session's folder. Only a person gets one while the agent is locked out.
	File(ctx context.Context, ref Ref, path string, isForPerson bool) ([]byte, error)

	// These work for a session that has closed, too.
	Closed(ctx context.Context, query ClosedQuery) (ClosedPage, error)
	Steps(ctx context.Context, ref Ref, query StepQuery) (StepPage, error)
	RemoveRecord(ctx context.Context, ref Ref) error
	Files(ctx context.Context, ref Ref) (FileList, error)
	// FileChunk returns FileChunkBytes of a SessionFile, or fewer at its end.
	FileChunk(ctx context.Context, ref Ref, fileID string, offset int64) ([]byte, error)
	Browser(ctx context.Context, ref Ref) (BrowserReport, error)
	// PrepareBrowser is Browser, but first starts any installation that is needed, and does not wait
	// for it. With retry, it starts one again that has failed.
	PrepareBrowser(ctx context.Context, ref Ref, retry bool) (BrowserReport, error)
	Mode(ctx context.Context, ref Ref) (Mode, error)

	// NextScene waits until the session's Scene has another Cursor. NextFrame waits until its picture
	// has another Sequence, and returns that as a JPEG. Both return after a few seconds in any case,
	// and at once for zero.
	NextScene(ctx context.Context, ref Ref, cursor uint64) (Scene, error)
	NextFrame(ctx context.Context, ref Ref, sequence uint64) (Frame, error)
	// Frame takes one picture, as a PNG.
	Frame(ctx context.Context, ref Ref) (Frame, error)

	Take(ctx context.Context, ref Ref, requestID, holder string) (Hold, error)
	Renew(ctx context.Context, ref Ref, credential Credential) (Hold, error)
	// Input sends mouse or keyboard input, which must cite a Frame. Act does an action that needs no
	// frame, such as opening a tab. The JSON that each returns depends on the kind of action.
	Input(ctx context.Context, ref Ref, request Request) (json.RawMessage, error)
	Act(ctx context.Context, ref Ref, request Request) (json.RawMessage, error)
	GiveBack(ctx context.Context, ref Ref, request Request) (Mode, error)
	// Release ends a hold as if it had not been renewed.
	Release(ctx context.Context, ref Ref, credential Credential) (Mode, error)
	// CloseSession closes a session that the person has control of.
	CloseSession(ctx context.Context, ref Ref, credential Credential) (Mode, error)

	// Approvals waits for a few seconds until the list has another Cursor, and not at all for zero.
	Approvals(ctx context.Context, ref Ref, cursor uint64) (ApprovalList, error)
	// ApprovalPicture returns the JPEG of an Approval that has a Mark.
	ApprovalPicture(ctx context.Context, ref Ref, id string) ([]byte, error)
	// AnswerApproval needs isForPerson on a fleet, for an Approval that NeedsPerson.
	AnswerApproval(ctx context.Context, ref Ref, id string, answer ApprovalAnswer, isForPerson bool) error

	Secrets(ctx context.Context) (SecretList, error)
	// SetSecret replaces any secret of the same name.
	SetSecret(ctx context.Context, secret Secret) error
	RemoveSecret(ctx context.Context, name string) error

	// ReadLogins reads from a browser that wheelhouse did not start. The other two use a profile, even one in use.
	ReadLogins(ctx context.Context, transfer LoginTransfer) (Logins, error)
	ImportLogins(ctx context.Context, transfer LoginTransfer) (Logins, error)
	ExportLogins(ctx context.Context, transfer LoginTransfer) (Logins, error)
}

// ServeControl calls the Operator's method that a Control stands for, and encodes its result.
func ServeControl(ctx context.Context, o Operator, c Control) (*Answer, error) {
	ref := Ref{c.Session, c.Backend}
	switch c.Op {
	case OpList:
		return JSONAnswer(o.List(ctx))
	case OpInstall:
		return JSONAnswer(o.Install(ctx, c.Install))
	case OpDescribe:
		return JSONAnswer(o.Describe(ctx, ref))
	case OpPicture:
		return dataAnswer(o.Picture(ctx, ref, c.Entry))
	case OpFile:
		return dataAnswer(o.File(ctx, ref, c.Path, c.IsForPerson))
	case OpClosed:
		return JSONAnswer(o.Closed(ctx, c.Closed))
	case OpSteps:
		return JSONAnswer(o.Steps(ctx, ref, c.Steps))
	case OpRemoveRecord:
		return dataAnswer(nil, o.RemoveRecord(ctx, ref))
	case OpFiles:
		return JSONAnswer(o.Files(ctx, ref))
	case OpFileChunk:
		return dataAnswer(o.FileChunk(ctx, ref, c.FileID, c.Offset))
	case OpBrowser:
		return JSONAnswer(o.Browser(ctx, ref))
	case OpPrepare:
		return JSONAnswer(o.PrepareBrowser(ctx, ref, c.Retry))
	case OpMode:
		return JSONAnswer(o.Mode(ctx, ref))
	case OpScene:
		return JSONAnswer(o.NextScene(ctx, ref, c.After))
	case OpWatch:
		return frameAnswer(o.NextFrame(ctx, ref, c.After))
	case OpFrame:
		return JSONAnswer(o.Frame(ctx, ref))
	case OpTake:
		return JSONAnswer(o.Take(ctx, ref, c.RequestID, c.Holder))
	case OpRenew:
		return JSONAnswer(o.Renew(ctx, ref, c.Credential))
	case OpInput:
		return JSONAnswer(o.Input(ctx, ref, c.Request))
	case OpAction:
		return JSONAnswer(o.Act(ctx, ref, c.Request))
	case OpGiveBack:
		return JSONAnswer(o.GiveBack(ctx, ref, c.Request))
	case OpRelease:
		return JSONAnswer(o.Release(ctx, ref, c.Credential))
	case OpClose:
		return JSONAnswer(o.CloseSession(ctx, ref, c.Credential))
	case OpApprovals:
		return JSONAnswer(o.Approvals(ctx, ref, c.After))
	case OpApprovalPicture:
		return dataAnswer(o.ApprovalPicture(ctx, ref, c.ApprovalID))
	case OpAnswer:
		return dataAnswer(nil, o.AnswerApproval(ctx, ref, c.ApprovalID, c.Answer, c.IsForPerson))
	case OpSecrets:
		return JSONAnswer(o.Secrets(ctx))
	case OpSetSecret:
		return dataAnswer(nil, o.SetSecret(ctx, c.Secret))
	case OpRemoveSecret:
		return dataAnswer(nil, o.RemoveSecret(ctx, c.Secret.Name))
	case OpReadLogins:
		return JSONAnswer(o.ReadLogins(ctx, c.Transfer))
	case OpImportLogins:
		return JSONAnswer(o.ImportLogins(ctx, c.Transfer))
	case OpExportLogins:
		return JSONAnswer(o.ExportLogins(ctx, c.Transfer))
	}
	return nil, Errorf(RunnerVersion,
		"the runner does not know this request. Restart it with this wheelhouse: locally, run `wheelhouse stop`")
}

// JSONAnswer returns an Answer whose Body is a value, unless err is set.
func JSONAnswer(value any, err error) (*Answer, error) {
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(value)
	return &Answer{Body: body}, err
}

func dataAnswer(data []byte, err error) (*Answer, error) {
	if err != nil {
		return nil, err
	}
	return &Answer{Data: data}, nil
}

// frameAnswer sends the picture beside the JSON, which spares it base64.
func frameAnswer(frame Frame, err error) (*Answer, error) {
	picture := frame.Data
	frame.Data = nil
	answer, err := JSONAnswer(frame, err)
	if err == nil {
		answer.Data = picture
	}
	return answer, err
}

// NotOpenError is the failure of a request that needs an open session, for one that has closed.
func NotOpenError(credential Credential) error {
	if credential.ControlID != "" {
		return Errorf(ControlExpired, "this session has closed, and the hold on it with it")
	}
	return Errorf(Closed, "this session has closed. It opens again at its agent's next call")
}
