package mcpserver

import (
	"crypto/rand"
	"crypto/subtle"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// maxCardTokens bounds the tokens that are valid. One more ends the oldest.
	maxCardTokens     = 32
	cardTokenLifetime = 8 * time.Hour
	// maxOpenCardRequests bounds the unanswered requests of all those cards together.
	maxOpenCardRequests = 128
)

// CardTokens has the tokens of the cards that one process has shown. They are only in memory. The zero
// value is ready to use, and a nil one has no valid token.
type CardTokens struct {
	openRequests atomic.Int32

	mu     sync.Mutex  // guards issued
	issued []cardToken // oldest first
}

// A cardToken lets one client's card control one session.
type cardToken struct {
	secret, client, session string
	expires                 time.Time
}

func (c *CardTokens) issue(client, session string, now time.Time) string {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.issued) == maxCardTokens {
		c.issued = slices.Delete(c.issued, 0, 1)
	}
	// Round(0) drops the monotonic clock, which stands still while the machine sleeps.
	expires := now.Add(cardTokenLifetime).Round(0)
	token := cardToken{secret: rand.Text(), client: client, session: session, expires: expires}
	c.issued = append(c.issued, token)
	return token.secret
}

// sessionOf returns the session of a token, if it was issued to that client and has not expired.
func (c *CardTokens) sessionOf(client, secret string, now time.Time) (session string, isValid bool) {
	if c == nil {
		return "", false
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, token := range c.issued {
		matches := subtle.ConstantTimeCompare([]byte(token.secret), []byte(secret)) == 1
		if matches && token.client == client && now.Before(token.expires) {
			return token.session, true
		}
	}
	return "", false
}
