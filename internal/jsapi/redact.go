package jsapi

import (
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/secrets"
)

// This file takes secrets out of all that goes to an engine, which is its replies and its events.

// bytesKeys are the keys, in those, whose values are bytes in base64.
var bytesKeys = []string{"postData", "payload"}

// redactedValue returns what is encoded as the value would be, but for any secret.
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
