package node

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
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

// An Error is a failure worded for a model: what happened and what to do next.
type Error struct {
	Code    Code   `json:"code,omitempty"`
	Message string `json:"message"`
	// Uncertain is set when the failed command may have had its effect.
	Uncertain bool `json:"uncertain,omitempty"`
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

// Failure presents an error that kept a cell from running as that cell's result.
func Failure(err error) *Result {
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
	return &Error{Code: CommandFailed, Uncertain: true, Message: "wheelhouse failed inside, which is a bug of its own. Its runner.log has the details"}
}
