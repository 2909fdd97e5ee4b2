package mcpserver

import (
	"testing"
	"time"
)

func TestCardTokensAreBoundedAndTiedToOneClient(t *testing.T) {
	var tokens CardTokens
	now := time.Now()
	first := tokens.issue("client", "shop", now)
	check := func(what, client, secret string, at time.Time, want string) {
		t.Helper()
		session, isValid := tokens.sessionOf(client, secret, at)
		if session != want || isValid != (want != "") {
			t.Errorf("%s gave %q, %v; want %q", what, session, isValid, want)
		}
	}
	check("a token just before its end", "client", first, now.Add(cardTokenLifetime-time.Second), "shop")
	check("a token at its end", "client", first, now.Add(cardTokenLifetime), "")
	check("another client's token", "other", first, now, "")
	check("no token", "client", "", now, "")

	second := tokens.issue("client", "bank", now)
	for range maxCardTokens - 1 {
		tokens.issue("client", "shop", now)
	}
	check("the token that the limit ended", "client", first, now, "")
	check("the oldest token within the limit", "client", second, now, "bank")
}
