package state

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
)

// An Account is a tenant of the fleet. No account can see another's sessions.
type Account struct {
	api.Account
	// Token is the hash of the agent's token. Logins are the hashes of people's tokens.
	Token  string   `json:"token"`
	Logins []string `json:"logins,omitempty"`
	// PanelLogins are the browsers that have signed in with one of those, oldest first.
	PanelLogins []PanelLogin `json:"panelLogins,omitempty"`
	// Rotations counts how often all the account's tokens were revoked. Each rotation closes the
	// account's open sessions.
	Rotations int `json:"rotations,omitempty"`
	// RotatedAt is the time of the last rotation. An OAuth token that was issued before it is refused.
	RotatedAt time.Time `json:"rotatedAt,omitzero"`
	// Runners and Pools name those that the account may use. If both are empty, it may use all.
	Runners []string `json:"runners,omitempty"`
	Pools   []string `json:"pools,omitempty"`
	Quota   Quota    `json:"quota"`
	// Confirm has the admin's rules for approvals.
	Confirm []string `json:"confirm,omitempty"`
}

// A PanelLogin is one browser's login. Its cookie is a person's token of its own, which signing out ends.
type PanelLogin struct {
	// Hash is that of the cookie, and Parent that of the token with which the person signed in.
	Hash   string    `json:"hash"`
	Parent string    `json:"parent"`
	Device string    `json:"device"`
	At     time.Time `json:"at"`
	// PersonName is set, in place of Parent, for a person who came by single sign-on.
	PersonName string `json:"person,omitempty"`
}

const (
	// LoginLifetime is how long a PanelLogin that was made with a token lasts.
	LoginLifetime = 14 * 24 * time.Hour
	// ShortLoginLifetime is for an admin, and for single sign-on: the issuer does not tell a server that a
	// person has lost their access.
	ShortLoginLifetime = 12 * time.Hour
)

// Expires returns when the login ends.
func (l PanelLogin) Expires() time.Time {
	if l.PersonName != "" {
		return l.At.Add(ShortLoginLifetime)
	}
	return l.At.Add(LoginLifetime)
}

// ValidPanelLogins returns those that have not expired, and whose token has not been revoked.
func (a Account) ValidPanelLogins() []PanelLogin {
	return slices.DeleteFunc(slices.Clone(a.PanelLogins), func(login PanelLogin) bool {
		return time.Now().After(login.Expires()) || login.PersonName == "" && !slices.Contains(a.Logins, login.Parent)
	})
}

// A Quota holds an account's limits.
type Quota struct {
	Sessions int `json:"sessions,omitempty"`
	// Profiles limits the number of profiles and, separately, the number of named desktops.
	Profiles      int `json:"profiles,omitempty"`
	AttachmentMiB int `json:"attachmentMiB,omitempty"`
	// Rate is in requests a second, for each token at each server.
	Rate int `json:"rate,omitempty"`
	// These limit all the account's browsers on each runner together. DiskMiB also limits its copies
	// in the store. They are zero, for no limit, in an account from a release that had none.
	CPUs      int `json:"cpus,omitempty"`
	MemoryMiB int `json:"memoryMiB,omitempty"`
	DiskMiB   int `json:"diskMiB,omitempty"`
}

// MayUse reports whether the account may have sessions on a runner, whose pool may be "".
func (a Account) MayUse(runner, pool string) bool {
	return len(a.Runners)+len(a.Pools) == 0 || slices.Contains(a.Runners, runner) || slices.Contains(a.Pools, pool)
}

// A Pool is a set of runners that share their profiles.
type Pool struct {
	// Token is the hash of the credential with which any number of runners can join, or "".
	Token string `json:"token,omitempty"`
}

// A Runner is a runner's registration, with the state that an admin has given it.
type Runner struct {
	// Token is the hash of the runner's credential. It is empty for a runner inside a server's
	// process.
	Token    string `json:"token,omitempty"`
	Draining bool   `json:"draining,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
	Pool     string `json:"pool,omitempty"`
	// JoinedByPool is set if the runner registered itself, with its pool's credential. It then has no Token.
	JoinedByPool bool `json:"joinedByPool,omitempty"`
}

// Presence is what a runner last reported about itself, and where it is connected.
type Presence struct {
	// Server is the ID of the server that the runner is connected to, or "".
	Server string `json:"server,omitempty"`
	protocol.Hello
	Incompatible bool             `json:"incompatible,omitempty"`
	Stopping     bool             `json:"stopping,omitempty"`
	Installation api.Installation `json:"installation"`
}

// Settings are the admin's fleet-wide switches. They are a single record, with an empty name.
type Settings struct {
	Off api.Switches `json:"off"`
	// Epoch increases when a switch is turned off. Sessions that opened in an earlier epoch are
	// closed.
	Epoch int `json:"epoch"`
	// KeyID names the key that encrypts new data. It is empty until the first pool or rotation.
	KeyID string `json:"keyId,omitempty"`
}

// A Heartbeat is a record that each server rewrites every second, to show that it is alive.
type Heartbeat struct {
	Uptime time.Duration `json:"uptime"`
}

// A Placement says which runner has a session, or had it last. The record's revision is the ticket
// of the fence; see fleet/fence.go.
type Placement struct {
	Runner string `json:"runner"`
	Open   bool   `json:"open,omitempty"`
	// Pool is set if the runner keeps the session's receipts, pause and record in the store.
	Pool string `json:"pool,omitempty"`
	// Earlier are other runners that have had the session, and so a part of its record, the last one first.
	Earlier []string `json:"earlier,omitempty"`
	// EarlierInPool are those whose part of the record has moved with the session. They keep its files.
	EarlierInPool []string `json:"earlierInPool,omitempty"`
	// Instance, Epoch and Rotations are copies of Presence.Instance, Settings.Epoch and
	// Account.Rotations from when the session was opened.
	Instance  string `json:"instance,omitempty"`
	Epoch     int    `json:"epoch,omitempty"`
	Rotations int    `json:"rotations,omitempty"`
	Temporary bool   `json:"temporary,omitempty"`
	// Resources are the session's profile and desktop, which tie it to the runner.
	Resources []protocol.PinnedResource `json:"kept,omitempty"`
	// Receipts is set if the session, when it last closed, left receipts or a pause that only the
	// runner has. The session must then reopen on the same runner.
	Receipts bool `json:"receipts,omitempty"`
	// ClosedFor is why the session last closed. The agent is told when the session reopens.
	ClosedFor string   `json:"closedFor,omitempty"`
	Card      api.Card `json:"card"`
}

// NameOf returns the name of the session's resource of that kind (profile or desktop), or "".
func (p Placement) NameOf(kind string) string {
	for _, resource := range p.Resources {
		if resource.Kind == kind {
			return resource.Name
		}
	}
	return ""
}

// A Pin ties a profile or a desktop to the runner that has its files. It is stored under PinName.
type Pin struct {
	protocol.PinnedResource
	Runner string `json:"runner"`
	// Pool is set for a profile that has a copy, and so can move to another runner of that pool.
	Pool string `json:"pool,omitempty"`
	// Revocable is set until a second placement uses the pin. While it is set, the server that
	// created the pin may delete it, if the first placement fails.
	Revocable bool `json:"revocable,omitempty"`
}

// PinName returns the name of a resource's record in State.Pins.
func PinName(resource protocol.PinnedResource) string { return resource.Kind + "/" + resource.Name }

// A Leftover is a profile or a desktop whose files are on a runner that it is no longer pinned to.
type Leftover struct {
	protocol.PinnedResource
	Account string    `json:"account"`
	At      time.Time `json:"at"`
	Why     string    `json:"why"`
	// IsSetAside is set once the runner has moved the files to where no session finds them.
	IsSetAside bool `json:"isSetAside,omitempty"`
	// MustDelete is set if an admin has removed them.
	MustDelete bool `json:"mustDelete,omitempty"`
}

// A Release is kept from an admin's release of a profile or a desktop until a session has been told.
type Release struct {
	Runner string    `json:"runner"`
	At     time.Time `json:"at"`
}

// A Reservation is a part of an account's quotas that a server is about to use.
type Reservation struct {
	Server    string                    `json:"server"`
	Session   string                    `json:"session,omitempty"`
	Resources []protocol.PinnedResource `json:"resources,omitempty"`
	// File is the key of an attachment of FileBytes.
	File      string `json:"file,omitempty"`
	FileBytes int64  `json:"fileBytes,omitempty"`
}

// A Session identifies a session by its account's ID and its name.
type Session struct{ Account, Name string }

// A TokenOwner says who a token belongs to. If neither flag is set, the token is an agent's.
type TokenOwner struct {
	// Name is the name of the account or of the runner.
	Name           string
	Person, Runner bool
	// PersonName is that of a PanelLogin.
	PersonName string
	// Pool is set, with Runner, for the credential of a whole pool. Name is then empty.
	Pool string
	// Expires is zero unless the token is that of a PanelLogin.
	Expires time.Time
}

// Hash returns the form in which a token is stored. Tokens are long and random, so no salt is
// needed.
func Hash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }
