package test

import (
	"fmt"
	"testing"
)

func TestANotificationCancelsACallOverHTTP(t *testing.T) {
	t.Parallel()
	a := newUser(t).serve("--policy", "local").account("north")
	post := func(message string) string {
		return a.http("POST", "/mcp", `{"jsonrpc":"2.0",`+message+`}`,
			"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
			"Mcp-Protocol-Version", "2025-11-25")
	}
	const call = `"id":%d,"method":"tools/call","params":{"name":"js","arguments":%s}`
	ended := make(chan string, 1)
	go func() {
		ended <- post(fmt.Sprintf(
			call, 7, `{"timeout_ms":120000,"code":"await new Promise((r) => setTimeout(r, 1e6))"}`,
		))
	}()
	// A cancellation that arrives before its call is ignored, so it is repeated.
	eventually(t, "the call to be cancelled", func() bool {
		contains(t, post(`"method":"notifications/cancelled","params":{"requestId":7}`), "202 ")
		return len(ended) > 0
	})
	contains(t, <-ended, "cancel")
	// The next call has an id of its own, as MCP requires. The last cancellation may still be on its way.
	contains(t, post(fmt.Sprintf(call, 8, `{"code":"6 * 7","wait_for_previous":true}`)), " 42")
}
