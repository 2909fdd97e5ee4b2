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

// HoldTime is how long a person's credential lasts unless it is renewed.
const HoldTime = 30 * time.Second

// maxUnread bounds the handbacks that wait for the agent's next result.
const maxUnread = 4

// A hold is a person's control.
type hold struct {
	api.Credential
	request string
	expires time.Time
}

// A Handback is the end of a takeover.
type Handback struct{ Notes string }

// Notice tells the agent of it.
func (h Handback) Notice() string {
	const text = "A person had control, and has handed it back. The page may have changed, and earlier refs are gone."
	if h.Notes == "" {
		return text
	}
	return text + " Their note: " + strconv.Quote(h.Notes)
}

// A Hold is what a person who has control knows of it.
type Hold struct {
	State
	Token   string
	Expires time.Time
}

var errExpired = api.Errorf(api.ControlExpired, "this hold on the session has ended. Take control again")

// Take gives control to a person. It locks the agent out at once, and lets its running commands
// end by themselves until impatient closes. Repeating a request gives the same hold.
func (s *Controller) Take(ctx context.Context, request string, impatient <-chan struct{}) (Hold, error) {
	s.lock()
	defer s.mu.Unlock()
	switch {
	case s.state.Mode == Off:
		return Hold{}, errClosed
	case s.hold != nil && s.hold.request != request:
		return Hold{}, api.Errorf(
			api.ControlBusy,
			"somebody else has control of this session. It is free when they hand back, or 30 s after they leave",
		)
	case s.hold == nil && s.spent == request:
		return Hold{}, errExpired
	case s.hold == nil:
		secret := make([]byte, 32)
		_, _ = rand.Read(secret) // never fails
		s.hold = &hold{
			api.Credential{ControlID: uuid.NewString(), Token: base64.RawURLEncoding.EncodeToString(secret)},
			request,
			s.now().Add(HoldTime),
		}
		s.state.ControlID, s.spent, s.state.Taken, s.answer = s.hold.ControlID, request, true, nil
		s.apply(Pause)
		s.follow(Again, s.state) // it may have been paused already
	}
	h := s.hold
	for patient := true; patient && s.hold == h && s.unsettled(); {
		patient = s.wait(impatient)
	}
	s.interrupt()
	for s.hold == h && s.unsettled() {
		if !s.wait(ctx.Done()) {
			return Hold{}, api.Errorf(
				api.ControlPending,
				"the agent's last command has not ended yet. Repeat the request",
			)
		}
	}
	if s.hold != h {
		return Hold{}, errExpired
	}
	s.apply(Take)
	return s.extend(), nil
}

func (s *Controller) extend() Hold {
	s.hold.expires = s.now().Add(HoldTime)
	return Hold{s.state, s.hold.Token, s.hold.expires}
}

func (s *Controller) check(c api.Credential) error {
	switch {
	case c.ControlID == "" || c.Token == "":
		return api.Errorf(api.ControlForbidden, "this needs the controlId and token that taking control gives")
	case s.hold == nil || s.hold.ControlID != c.ControlID:
		return errExpired
	case subtle.ConstantTimeCompare([]byte(s.hold.Token), []byte(c.Token)) != 1:
		return api.Errorf(api.ControlForbidden, "that is not the token of this hold")
	}
	return nil
}

// Check reports whether a credential is that of the person who has control.
func (s *Controller) Check(c api.Credential) error {
	s.lock()
	defer s.mu.Unlock()
	return s.check(c)
}

// Renew extends a hold. It does not count as a use of the session.
func (s *Controller) Renew(c api.Credential) (Hold, error) {
	s.lock()
	defer s.mu.Unlock()
	if err := s.check(c); err != nil {
		return Hold{}, err
	}
	return s.extend(), nil
}

// Drive is the gate for a person's command, as Grant.Pass is for an agent's.
func (s *Controller) Drive(
	ctx context.Context,
	c api.Credential,
	generation uint64,
) (_ context.Context, leave func(), err error) {
	s.lock()
	defer s.mu.Unlock()
	if err := s.check(c); err != nil {
		return nil, nil, err
	}
	if s.state.Mode != Human || generation != s.state.Generation {
		return nil, nil, api.Errorf(
			api.StaleGeneration,
			"the session is at generation %d, not %d. Get a new frame",
			s.state.Generation,
			generation,
		)
	}
	s.state.LastUsed = s.now()
	ctx, leave = s.enter(ctx, errChanged)
	return ctx, leave, nil
}

// HandBack ends a hold. The agent drives again if its turn is open; otherwise the session is parked.
func (s *Controller) HandBack(c api.Credential, notes string) error {
	s.lock()
	defer s.mu.Unlock()
	if err := s.check(c); err != nil {
		return err
	}
	s.hold, s.state.ControlID, s.state.Request = nil, "", ""
	s.answer = &Handback{notes}
	s.unread = append(s.unread[max(0, len(s.unread)+1-maxUnread):], *s.answer)
	s.apply(HandBack)
	return nil
}

// Revoke ends a hold as if it had not been renewed.
func (s *Controller) Revoke() {
	s.lock()
	defer s.mu.Unlock()
	if s.hold != nil {
		s.lapse()
	}
}

func (s *Controller) lapse() {
	s.hold, s.state.ControlID = nil, ""
	s.apply(Lapse)
}

// Handbacks returns, once, those that the agent has not been told of. While it is locked out there are none.
func (g *Grant) Handbacks() (unread []Handback) {
	g.Peek(func() { unread, g.session.unread = g.session.unread, nil })
	return unread
}
