package cdp

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"regexp"
)

const (
	// maxCommandBytes bounds a message to the browser. Chromium stops reading its pipe for good
	// after a message of 100 MiB, and an extension cannot pass on one of 64 MiB.
	maxCommandBytes = 60 << 20
	// maxMessageBytes bounds a message from the browser, whose size a page can choose.
	maxMessageBytes = 256 << 20
)

// ErrTooLarge is the error of a command that was not sent because of its size.
var ErrTooLarge = errors.New("the command is over the limit of 60 MiB for one message")

// replyID finds the id in the first bytes of a reply. An event has none there.
var replyID = regexp.MustCompile(`^\{(?:"sessionId":"[^"]*",)?"id":(\d+),`)

// readMessage reads one message to its end. It keeps none that is over limit, and returns in its
// place a message that fails the command which it answers. An event of that size is dropped.
func readMessage(message io.Reader, limit int64) ([]byte, error) {
	kept, err := io.ReadAll(io.LimitReader(message, limit+1))
	if err != nil || int64(len(kept)) <= limit {
		return kept, err
	}
	if _, err := io.Copy(io.Discard, message); err != nil {
		return nil, err
	}
	match := replyID.FindSubmatch(kept[:min(len(kept), 256)])
	if match == nil {
		slog.Warn("dropped an event from the browser that is over the size limit", "limit", limit)
		return []byte("{}"), nil
	}
	const refusal = `{"id":%s,"error":{"message":"its answer is over the limit of %d MiB. Ask for less"}}`
	return fmt.Appendf(nil, refusal, match[1], limit>>20), nil
}
