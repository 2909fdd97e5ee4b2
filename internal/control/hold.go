package control

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"encoding/base64"
	"strconv"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
)

// HoldTime is how long a person's control lasts unless it is renewed.
const HoldTime = api.HoldTime

// maxUnreadHandbacks bounds the handbacks that wait for the agent's next result.
const maxUnreadHandbacks = 4

// A hold is a person's control of the session.
type hold struct {
	api.Credential
	// request is the id of the request that made it.
	request string
	expires time.Time
}

// A Hold is what the person who has control is told.
type Hold struct {
	State
	Token   string
	Expires time.Time
}

// Credential returns the proof that the person sends with each request.
func (h Hold) Credential() api.Credential {
	return api.Credential{ControlID: h.ControlID, Token: h.Token}
}

// A Handback is the end of a takeover, with the person's note to the agent.
type Handback struct{ Notes string }

// Notice words the handback for the agent.
func (h Handback) Notice() string {
	const text = "A person had control, and has handed it back. The page may have changed, and earlier refs are gone."
	if h.Notes == "" {
		return text
	}
	return text + " Their note: " + strconv.Quote(h.Notes)
}

var errHoldEnded = api.Errorf(api.ControlExpired, "this hold on the session has ended. Take control again")

// Take gives control to a person. It locks the agent out at once. The agent's running commands may
// end by themselves until graceOver is closed, and are then cancelled. Take returns when they have all
// ended. Repeating a request gives the same hold.
func (c *Controller) Take(ctx context.Context, request, holder string, graceOver <-chan struct{}) (Hold, error) {
	c.lock()
	defer c.mu.Unlock()
	switch {
	case c.state.Mode == Off:
		return Hold{}, errClosed
	case c.hold != nil && c.hold.request != request:
		return Hold{}, api.Errorf(api.ControlBusy,
			"somebody else has control of this session. It is free when they hand back, or 30 s after they leave")
	case c.hold == nil && c.lastHoldRequest == request:
		return Hold{}, errHoldEnded
	case c.hold == nil:
		c.state.Holder = holder
		c.beginHoldLocked(request)
	}

	own := c.hold
	mustWait := func() bool { return c.hold == own && c.hasOutdatedInputLocked() }
	for mustWait() {
		if !c.waitLocked(graceOver) {
			break
		}
	}
	c.cancelOutdatedLocked()
	for mustWait() {
		if !c.waitLocked(ctx.Done()) {
			return Hold{}, api.Errorf(
				api.ControlPending,
				"the agent's last command has not ended yet. Repeat the request",
			)
		}
	}
	if c.hold != own {
		return Hold{}, errHoldEnded
	}
	c.applyLocked(Take)
	return c.extendHoldLocked(), nil
}

func (c *Controller) beginHoldLocked(request string) {
	secret := make([]byte, 32)
	_, _ = rand.Read(secret) // it never fails
	credential := api.Credential{ControlID: uuid.NewString(), Token: base64.RawURLEncoding.EncodeToString(secret)}
	c.hold = &hold{Credential: credential, request: request, expires: c.now().Add(HoldTime)}
	c.lastHoldRequest = request
	c.lastHandback = nil
	c.state.ControlID = credential.ControlID
	c.state.Taken = true
	if c.state.Paused() {
		c.announceLocked(Pause, true) // the mode stays as it is, but Taken has changed
	} else {
		c.applyLocked(Pause)
	}
}

func (c *Controller) extendHoldLocked() Hold {
	c.hold.expires = c.now().Add(HoldTime)
	return Hold{c.state, c.hold.Token, c.hold.expires}
}

func (c *Controller) dropHoldLocked() {
	c.hold = nil
	c.state.ControlID = ""
	c.state.Holder = ""
}

func (c *Controller) checkLocked(credential api.Credential) error {
	switch {
	case credential.ControlID == "" || credential.Token == "":
		return api.Errorf(api.ControlForbidden, "this needs the controlId and token that taking control gives")
	case c.hold == nil || c.hold.ControlID != credential.ControlID:
		return errHoldEnded
	case subtle.ConstantTimeCompare([]byte(c.hold.Token), []byte(credential.Token)) != 1:
		return api.Errorf(api.ControlForbidden, "that is not the token of this hold")
	}
	return nil
}

// Check returns nil if a credential is that of the person who has control.
func (c *Controller) Check(credential api.Credential) error {
	c.lock()
	defer c.mu.Unlock()
	return c.checkLocked(credential)
}

// Renew extends a hold. It does not count as a use of the session.
func (c *Controller) Renew(credential api.Credential) (Hold, error) {
	c.lock()
	defer c.mu.Unlock()
	if err := c.checkLocked(credential); err != nil {
		return Hold{}, err
	}
	return c.extendHoldLocked(), nil
}

// HandBack ends a hold. The agent has control again if its turn is open. Otherwise the session is parked.
func (c *Controller) HandBack(credential api.Credential, notes string) error {
	c.lock()
	defer c.mu.Unlock()
	if err := c.checkLocked(credential); err != nil {
		return err
	}
	c.dropHoldLocked()
	c.state.Request = ""
	c.lastHandback = &Handback{notes}
	c.unreadHandbacks = append(c.unreadHandbacks, *c.lastHandback)
	if len(c.unreadHandbacks) > maxUnreadHandbacks {
		c.unreadHandbacks = c.unreadHandbacks[1:]
	}
	c.applyLocked(HandBack)
	return nil
}

// Release ends a hold at its holder's request, with no handback, as if it had not been renewed.
func (c *Controller) Release(credential api.Credential) error {
	c.lock()
	defer c.mu.Unlock()
	err := c.checkLocked(credential)
	if err == nil {
		c.lapseLocked()
	}
	return err
}

// Revoke ends a hold as if it had not been renewed.
func (c *Controller) Revoke() {
	c.lock()
	defer c.mu.Unlock()
	if c.hold != nil {
		c.lapseLocked()
	}
}

func (c *Controller) lapseLocked() {
	c.dropHoldLocked()
	c.applyLocked(Lapse)
}

// TakeHandbacks returns the handbacks that the agent has not been told of, and forgets them. It
// returns none while the agent is locked out.
func (g *Grant) TakeHandbacks() (unread []Handback) {
	g.UnlessPaused(func() {
		unread = g.controller.unreadHandbacks
		g.controller.unreadHandbacks = nil
	})
	return unread
}
