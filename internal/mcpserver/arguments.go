package mcpserver

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
)

// inputSchema requires title so that models give one, though a call without it runs.
const inputSchema = `{"type":"object","properties":{` +
	`"code":{"type":"string","description":"JavaScript, with top-level await"},` +
	`"title":{"type":"string","minLength":1,"maxLength":120,` +
	`"description":"What this does, in a few words for the user"},` +
	`"timeout_ms":{"type":"integer","minimum":1,"maximum":120000,"description":"Default 60000"}` +
	`},"required":["code","title"],"additionalProperties":false}`

// ignoredArgument is added to every tool's schema by Gemini CLI, which uses it to order its own
// calls and then sends it on to the server.
const ignoredArgument = "wait_for_previous"

// withoutIgnoredArgument leaves malformed arguments as they are, for the tool to refuse.
func withoutIgnoredArgument(raw json.RawMessage) json.RawMessage {
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil || given[ignoredArgument] == nil {
		return raw
	}
	delete(given, ignoredArgument)
	stripped, _ := json.Marshal(given) // Every value has just been decoded.
	return stripped
}

// SetArguments puts a tool's name and arguments in a call.
func SetArguments(call *api.Call, tool string, raw json.RawMessage) error {
	if tool != toolName {
		call.Tool, call.Arguments = tool, withoutIgnoredArgument(raw)
		return nil
	}
	args, err := parseArguments(raw)
	call.Code, call.Title, call.Timeout = args.code, args.title, args.timeout
	if err != nil {
		return api.Errorf(api.InvalidArgument, "js: %v", err)
	}
	return nil
}

type arguments struct {
	code, title string
	timeout     time.Duration
}

func parseArguments(raw json.RawMessage) (args arguments, err error) {
	var given map[string]any
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return args, errors.New("the arguments must be an object")
	}
	var ok bool
	for key, value := range given {
		switch key {
		case "code", ignoredArgument:
		case "title":
			args.title, ok = value.(string)
			if value != nil && (!ok || args.title == "" || utf8.RuneCountInString(args.title) > 120) {
				return args, errors.New("title must be a string of 1 to 120 characters")
			}
		case "timeout_ms":
			ms, _ := value.(float64)
			if value != nil &&
				(ms != math.Trunc(ms) || ms < 1 || ms > float64(api.MaxTimeout.Milliseconds())) {
				return args, fmt.Errorf(
					"timeout_ms must be a whole number from 1 to %d", api.MaxTimeout.Milliseconds(),
				)
			}
			args.timeout = time.Duration(ms) * time.Millisecond
		default:
			return args, fmt.Errorf(
				"there is no argument %.40q. The arguments are code, title and timeout_ms", key,
			)
		}
	}
	args.code, ok = given["code"].(string)
	if !ok {
		return args, errors.New("code is required, and must be a string")
	}
	return args, nil
}

// operationID returns the operation ID in a call's _meta, or else fallback.
func operationID(meta map[string]any, fallback string) (string, error) {
	given := meta["wheelhouse/operation-id"]
	id, _ := given.(string)
	if given != nil && (id == "" || len(id) > api.MaxOperationID) {
		return "", api.Errorf(
			api.InvalidOperationID,
			"wheelhouse/operation-id must be a string of 1 to %d bytes. Nothing was done",
			api.MaxOperationID,
		)
	}
	return cmp.Or(id, fallback), nil
}

const (
	contextKey      = "com.zcode/request-context"
	maxContextBytes = 64 << 10
)

// contextFields must be strings if they are there. Any other field passes through.
var contextFields = []string{
	"session_id", "runtime_scope", "turn_id", "trace_id", "span_id", "parent_span_id", "workspace_path",
	"workspace_identity", "workspace_key", "remote_session_id", "client_mode", "delivery_kind",
}

// requestContext returns the request context in a call's _meta, or nil if it is malformed.
func requestContext(meta map[string]any) api.RequestContext {
	given, _ := meta[contextKey].(map[string]any)
	for _, field := range contextFields {
		if _, isText := given[field].(string); !isText && given[field] != nil {
			return nil
		}
	}
	if encoded, err := json.Marshal(given); err != nil || len(encoded) > maxContextBytes {
		return nil
	}
	return given
}
