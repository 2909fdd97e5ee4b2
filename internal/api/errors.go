package api

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"strings"
)

// A Code names a kind of failure. Programs match on it, so it never changes.
type Code string

// Failures of a call or a session.
const (
	InvalidArgument  Code = "invalid_argument"
	InvalidConfig    Code = "invalid_config"
	Cancelled        Code = "cancelled"
	Timeout          Code = "timeout"
	MemoryLimit      Code = "memory_limit"
	OutputLimit      Code = "output_limit"
	KernelFailed     Code = "kernel_failed"
	SessionConflict  Code = "session_conflict"
	SessionNotFound  Code = "session_not_found"
	Capacity         Code = "browser_capacity"
	ControlBusy      Code = "browser_control_busy"
	StaleGeneration  Code = "browser_generation_expired"
	RunnerOffline    Code = "runner_offline"
	RunnerBusy       Code = "runner_busy"
	RunnerVersion    Code = "runner_version_mismatch"
	CommandUncertain Code = "runner_command_uncertain"
)

// Failures of a request to a server.
const (
	Unauthorized   Code = "unauthorized"
	Forbidden      Code = "forbidden"
	NotFound       Code = "not_found"
	PayloadLimit   Code = "runner_payload_limit"
	Revoked        Code = "browser_authorization_revoked"
	QuotaExceeded  Code = "quota_exceeded"
	RunnerMissing  Code = "browser_runner_missing"
	RunnerDisabled Code = "browser_node_disabled"
	RunnerTooOld   Code = "browser_runner_upgrade_required"
	// ServerUnavailable says that a server is stopping, cannot be reached, or cannot reach NATS.
	ServerUnavailable Code = "server_unavailable"
)

// Failures of a browser command.
const (
	BackendUnavailable    Code = "backend_unavailable"
	CapabilityUnsupported Code = "capability_unsupported"
	RefNotFound           Code = "ref_not_found"
	NavigationBlocked     Code = "navigation_blocked"
	RendererUnreachable   Code = "renderer_unreachable"
	DialogOpen            Code = "dialog_open"
	ExecutionError        Code = "execution_error"
	CommandFailed         Code = "browser_command_failed"
)

// Failures of a person's control.
const (
	ControlForbidden Code = "browser_control_forbidden"
	ControlPending   Code = "browser_control_pending"
	ControlExpired   Code = "browser_control_expired"
	FrameStale       Code = "browser_frame_stale"
	GestureExpired   Code = "browser_gesture_expired"
	InputUnsupported Code = "browser_input_unsupported"
	Busy             Code = "browser_busy"
	Closed           Code = "browser_closed"
)

// Failures of a profile or an installation.
const (
	ProfileBusy    Code = "browser_profile_busy"
	StorageInvalid Code = "browser_storage_invalid"
	Preparing      Code = "browser_preparing"
	InstallFailed  Code = "browser_install_failed"
	InstallTimeout Code = "browser_install_timeout"
)

// Failures of a secret or an approval.
const (
	SecretUnknown        Code = "secret_unknown"
	SecretUnavailable    Code = "secret_unavailable"
	SecretOriginMismatch Code = "secret_origin_mismatch"
	SecretFieldMismatch  Code = "secret_field_mismatch"
	ApprovalPending      Code = "approval_pending"
	Declined             Code = "declined"
	// InvalidRule is for a --confirm rule that does not parse.
	InvalidRule Code = "invalid_rule"
)

// Failures that concern a receipt.
const (
	InvalidOperationID  Code = "invalid_operation_id"
	IdempotencyConflict Code = "idempotency_conflict"
	ResultUnavailable   Code = "tool_operation_result_unavailable"
	OperationUncertain  Code = "tool_operation_uncertain"
)

// Failures of the managed_browser tools.
const (
	Disabled        Code = "browser_disabled"
	Unavailable     Code = "browser_unavailable"
	ToolForbidden   Code = "browser_tool_forbidden"
	SnapshotExpired Code = "browser_snapshot_expired"
	TabMissing      Code = "browser_tab_missing"
	TabLimit        Code = "browser_tab_limit"
	UploadInvalid   Code = "browser_upload_invalid"
	UploadLimit     Code = "browser_upload_limit"
	UploadRequired  Code = "browser_upload_required"
	UploadForbidden Code = "browser_upload_forbidden"
	DownloadMissing Code = "browser_download_missing"
	DownloadChanged Code = "browser_download_changed"
	FileInvalid     Code = "browser_file_invalid"
	FileLimit       Code = "browser_file_limit"
)

// Failures of a desktop, and of the computer tools.
const (
	ComputerUnavailable Code = "computer_unavailable"
	NoDisplay           Code = "computer_no_display"
	GuestVersion        Code = "computer_image_incompatible"
	ImageRequired       Code = "computer_image_required"
	ConfigurationUnsafe Code = "computer_configuration_unsafe"
	ComputerForbidden   Code = "computer_tool_forbidden"
	ComputerBusy        Code = "computer_busy"
	ComputerQuota       Code = "computer_quota"
	ComputerPaused      Code = "computer_paused"
	NotRunning          Code = "computer_not_running"
	CancelUncertain     Code = "computer_cancel_uncertain"
	StopUncertain       Code = "computer_stop_uncertain"
	ActionFailed        Code = "computer_action_failed"
	PointInvalid        Code = "computer_point_invalid"
	ScreenStale         Code = "computer_frame_stale"
	VMPathInvalid       Code = "browser_vm_path_invalid"
	TransferLimit       Code = "desktop_transfer_limit"
	TransferInvalid     Code = "desktop_transfer_invalid"
	TransferUnconfirmed Code = "desktop_transfer_unconfirmed"
	TransferTimeout     Code = "file_transfer_timeout"
	ComposeManaged      Code = "compose_desktop_managed"
	ComposeOffline      Code = "compose_desktop_offline"
	ArtifactLimit       Code = "artifact_limit"
)

// Failures of agent.computerUse, as ZCode names them.
const (
	AppNotFound        Code = "APP_NOT_FOUND"
	AmbiguousApp       Code = "AMBIGUOUS_APP"
	InvalidApp         Code = "INVALID_APP"
	LaunchFailed       Code = "LAUNCH_FAILED"
	ElementUnavailable Code = "ELEMENT_UNAVAILABLE"
	StaleState         Code = "STALE_STATE"
	ForegroundRequired Code = "FOREGROUND_REQUIRED"
	ActionUnavailable  Code = "ACTION_UNAVAILABLE"
	NotSettable        Code = "NOT_SETTABLE"
	NotSelectable      Code = "NOT_SELECTABLE"
	ControlStopped     Code = "CONTROL_STOPPED"
	AppTimeout         Code = "TIMEOUT"
	LimitExceeded      Code = "LIMIT_EXCEEDED"
)

// An Error is a failure worded for a model: what happened and what to do next.
type Error struct {
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message"`
	// Uncertain is set when the failed command may have had its effect.
	Uncertain bool `json:"uncertain,omitempty"`
	// Owner is who has what was asked for, if that is why it failed.
	Owner string `json:"owner,omitempty"`
}

func (e *Error) Error() string { return e.Message }

// Errorf returns an Error with a formatted message.
func Errorf(code Code, format string, args ...any) *Error {
	return &Error{Code: code, Message: fmt.Sprintf(format, args...)}
}

// AsError returns the Error inside err, or makes one with the fallback code.
func AsError(err error, fallback Code) *Error {
	if e, ok := errors.AsType[*Error](err); ok {
		return e
	}
	if errors.Is(err, context.Canceled) {
		return Errorf(Cancelled, "the call was cancelled")
	}
	return &Error{Code: fallback, Message: err.Error()}
}

// HasCode reports whether err is an Error with that code.
func HasCode(err error, code Code) bool {
	e, ok := errors.AsType[*Error](err)
	return ok && e.Code == code
}

// Failure presents an error as the result of the call: as text for js, and as JSON for the other tools.
func (c *Call) Failure(err error) *Result {
	if c.Tool != "" {
		failure := struct {
			*Error
			// Text repeats the message where Yaoyao's computer tools have it.
			Text string `json:"error,omitempty"`
		}{Error: AsError(err, CommandFailed)}
		if strings.HasPrefix(c.Tool, "computer_") {
			failure.Text = failure.Message
		}
		encoded, _ := json.Marshal(failure) // plain data cannot fail
		return &Result{IsError: true, Content: []Block{{Text: string(encoded)}}}
	}
	e := AsError(err, "")
	text := e.Message
	if e.Code != "" {
		text += "\ncode: " + string(e.Code)
	}
	return &Result{IsError: true, Content: []Block{{Text: text}}}
}

// Internal logs a recovered panic, and returns the error for the call that it ended.
func Internal(fault any) *Error {
	slog.Error("panic", "fault", fault, "stack", string(debug.Stack()))
	return &Error{
		Code:      CommandFailed,
		Uncertain: true,
		Message:   "wheelhouse failed inside, which is a bug of its own. Its log has the details",
	}
}

// Recover must be deferred. It turns a panic into the error that its function returns.
func Recover(err *error) {
	if fault := recover(); fault != nil {
		*err = Internal(fault)
	}
}
