package state

import "time"

// An AdminToken lets an admin use the admin's routes. It is stored under its hash. It is either a token
// from `wheelhouse admin token add`, or the cookie of a browser that has signed in.
type AdminToken struct {
	// Name names the admin in the audit trail.
	Name string    `json:"name"`
	At   time.Time `json:"at"`
	// The rest is set only for a browser. Parent is the hash of the token with which the browser signed
	// in, and is empty after single sign-on.
	Device  string    `json:"device,omitempty"`
	Parent  string    `json:"parent,omitempty"`
	Expires time.Time `json:"expires,omitzero"`
}

// IsBrowser reports whether the token is a browser's cookie.
func (t AdminToken) IsBrowser() bool { return !t.Expires.IsZero() }

// ValidAdminToken returns the token with that hash, unless it has expired, or its parent was revoked.
func (s *State) ValidAdminToken(hash string) (_ AdminToken, isValid bool) {
	row, found := s.AdminTokens.Get("", hash)
	token := row.Value
	if !found || token.IsBrowser() && time.Now().After(token.Expires) {
		return AdminToken{}, false
	}
	if token.Parent != "" {
		_, found = s.AdminTokens.Get("", token.Parent)
	}
	return token, found
}
