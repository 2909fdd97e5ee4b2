package jsapi

import (
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/secrets"
)

// This file takes secrets out of all that goes to an engine, which is its replies and its events.

// bytesKeys are the JSON keys of replies and events whose values are bytes in base64.
var bytesKeys = []string{"postData", "payload"}

// redactedValue returns a value that encodes to the same JSON, with any secret replaced.
func redactedValue(redactor *secrets.Redactor, value any) any {
	if redactor.IsEmpty() || value == nil {
		return value
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return nil
	}
	return json.RawMessage(redactor.JSON(encoded, bytesKeys...))
}

// redactReply makes a request redact whatever it is answered with.
func redactReply(redactor *secrets.Redactor, request *jsvm.Request) {
	send := request.Reply
	request.Reply = func(value any, data []byte, failure *api.Error) {
		if failure != nil {
			redacted := *failure
			redacted.Message = redactor.Text(failure.Message)
			failure = &redacted
		}
		send(redactedValue(redactor, value), redactor.Bytes(data), failure)
	}
}
