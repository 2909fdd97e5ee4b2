package api

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
)

// A receipt remembers the outcome of a request that has an id, so that a repeat of the request is
// answered without being run again. An agent's operations and a person's inputs both have them.

// MaxReceiptBytes bounds the result that a receipt holds.
const MaxReceiptBytes = 16 << 10

// The failures of a repeated request.
var (
	ErrIDReused = Errorf(IdempotencyConflict,
		"this id was already used with other arguments, so nothing was done. Give each operation an id of its own")
	ErrResultNotKept = Errorf(ResultUnavailable,
		"this operation was already done, and was not repeated. Its result was a reading, an image or over 16 KiB, "+
			"and so was not kept. Look again with a new id")
)

// Fingerprint identifies a request. It is the same for the same JSON, whatever the order of its keys.
func Fingerprint(name string, arguments json.RawMessage) string {
	var value any
	_ = json.Unmarshal(arguments, &value) // what is not JSON is refused later
	sorted, _ := json.Marshal([]any{name, value})
	return fmt.Sprintf("%x", sha256.Sum256(sorted))
}
