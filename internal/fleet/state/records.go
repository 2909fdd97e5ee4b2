package state

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
)

// An Account is a party whose sessions no other can see.
type Account struct {
	api.Account
	// Token and Logins are the hashes of its agent's token and of its people's.
	Token  string   `json:"token"`
	Logins []string `json:"logins,omitempty"`
	// Rotations counts the times that all its tokens were revoked, which closes its sessions.
	Rotations int `json:"rotations,omitempty"`
	// Runners are those that it may use. None means all.
	Runners []string `json:"runners,omitempty"`
	Quota   Quota    `json:"quota"`
}

// A Quota bounds an account.
type Quota struct {
	Sessions int `json:"sessions,omitempty"`
	// Profiles bounds its profiles, and its named desktops.
	Profiles      int `json:"profiles,omitempty"`
	AttachmentMiB int `json:"attachmentMiB,omitempty"`
	// Rate is in requests a second, for each token at each server.
	Rate int `json:"rate,omitempty"`
}

// MayUse reports whether it may have sessions on a runner.
func (a Account) MayUse(runner string) bool {
	return len(a.Runners) == 0 || slices.Contains(a.Runners, runner)
}

// A Runner is what an admin has said of one.
type Runner struct {
	// Token is the hash of its credential. A server's own runner has none.
	Token    string `json:"token,omitempty"`
	Draining bool   `json:"draining,omitempty"`
	Disabled bool   `json:"disabled,omitempty"`
}

// Presence is what a runner last said of itself.
type Presence struct {
	// Server is the id of the one that it is connected to, if any.
	Server string `json:"server,omitempty"`
	protocol.Hello
	Incompatible bool             `json:"incompatible,omitempty"`
	Stopping     bool             `json:"stopping,omitempty"`
	Installation api.Installation `json:"installation"`
}

// Settings are the admin's switches. They are one record, with no name.
type Settings struct {
	Off api.Switches `json:"off"`
	// Epoch rises when one is turned off, which closes the sessions that were open.
	Epoch int `json:"epoch"`
}

// A Heartbeat shows that a server is alive.
type Heartbeat struct {
	Uptime time.Duration `json:"uptime"`
}

// A Placement says which runner has a session, or had it last.
type Placement struct {
	Runner string `json:"runner"`
	Open   bool   `json:"open,omitempty"`
	// These three are the runner's, the settings' and the account's when it was opened.
	Instance  string `json:"instance,omitempty"`
	Epoch     int    `json:"epoch,omitempty"`
	Rotations int    `json:"rotations,omitempty"`
	Temporary bool   `json:"temporary,omitempty"`
	// Resources names what pins it to the runner.
	Resources []protocol.PinnedResource `json:"kept,omitempty"`
	// Receipts is set for one that has closed and left some, or a pause, which keep it on that runner.
	Receipts bool `json:"receipts,omitempty"`
	// ClosedFor is what its agent has yet to be told of the session before.
	ClosedFor string   `json:"closedFor,omitempty"`
	Card      api.Card `json:"card"`
}

// NameOf returns the name of its profile or its desktop, or "".
func (p Placement) NameOf(kind string) string {
	for _, k := range p.Resources {
		if k.Kind == kind {
			return k.Name
		}
	}
	return ""
}

// A Pin ties a profile or a desktop to the runner that has its files. Its name is PinName's.
type Pin struct {
	protocol.PinnedResource
	Runner string `json:"runner"`
	// Revocable is set until a second placement uses the pin. While it is set, the server that
	// created the pin may delete it, if the first placement fails.
	Revocable bool `json:"revocable,omitempty"`
}

// PinName returns the name of a Pin.
func PinName(kept protocol.PinnedResource) string { return kept.Kind + "/" + kept.Name }

// A Session names one, by its account's id.
type Session struct{ Account, Name string }

// A TokenOwner is whose a token is: an account's agent's, one of its people's, or a runner's.
type TokenOwner struct {
	Name           string
	Person, Runner bool
}

// Hash returns what is stored of a token. Tokens are random and long, so it needs no salt.
func Hash(token string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(token))) }

// An index answers what would otherwise take a look at every record.
type index struct {
	tokenOwners map[string]TokenOwner
	accountNames   map[string]string
	// onRunner and ofAccount hold the open sessions.
	onRunner, ofAccount sessionSets
}

type sessionSets map[string]map[Session]bool

func (s sessionSets) mark(set string, session Session, in bool) {
	if s[set] == nil {
		s[set] = map[Session]bool{}
	}
	s[set][session] = true
	if !in {
		delete(s[set], session)
		if len(s[set]) == 0 {
			delete(s, set)
		}
	}
}

func (s *State) makeTables() {
	s.index = index{map[string]TokenOwner{}, map[string]string{}, sessionSets{}, sessionSets{}}
	s.Accounts = newTable(s, "account", func(_, name string, before, after *Account) {
		if before != nil {
			delete(s.accountNames, before.ID)
			for _, hash := range append([]string{before.Token}, before.Logins...) {
				delete(s.tokenOwners, hash)
			}
		}
		if after != nil {
			s.accountNames[after.ID], s.tokenOwners[after.Token] = name, TokenOwner{Name: name}
			for _, hash := range after.Logins {
				s.tokenOwners[hash] = TokenOwner{Name: name, Person: true}
			}
		}
		renew(&s.rulesChanged)
	})
	s.Runners = newTable(s, "runner", func(_, name string, before, after *Runner) {
		if before != nil {
			delete(s.tokenOwners, before.Token)
		}
		if after != nil && after.Token != "" {
			s.tokenOwners[after.Token] = TokenOwner{Name: name, Runner: true}
		}
		renew(&s.rulesChanged)
	})
	s.Removed = newTable(s, "removed", func(_, _ string, _, _ *struct{}) { renew(&s.rulesChanged) })
	s.Settings = newTable(s, "settings", func(_, _ string, _, _ *Settings) { renew(&s.rulesChanged) })
	s.Servers = newTable(s, "server", func(_, id string, _, after *Heartbeat) {
		if id == s.ID && after != nil && s.startedAt.Add(after.Uptime).After(s.confirmedAt) {
			s.confirmedAt = s.startedAt.Add(after.Uptime)
		}
	})
	s.Placements = newTable(s, "session", func(account, name string, before, after *Placement) {
		for i, p := range []*Placement{before, after} {
			if p != nil && p.Open {
				s.onRunner.mark(p.Runner, Session{account, name}, i == 1)
				s.ofAccount.mark(account, Session{account, name}, i == 1)
			}
		}
	})
	s.Presence, s.Pins, s.Files = newTable[Presence](
		s,
		"presence",
		nil,
	), newTable[Pin](
		s,
		"pin",
		nil,
	), newTable[File](
		s,
		"file",
		nil,
	)
}

// OwnerOfToken returns whose token has that hash.
func (s *State) OwnerOfToken(hash string) (bearer TokenOwner, found bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	bearer, found = s.tokenOwners[hash]
	return bearer, found
}

// AccountByID returns one that has not been removed.
func (s *State) AccountByID(id string) (Account, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	name, found := s.accountNames[id]
	_, removed := s.Removed.groups[""][id]
	return s.Accounts.groups[""][name].Value, found && !removed
}

// OpenOn lists the open sessions of a runner, and OpenOf those of an account.
func (s *State) OpenOn(runner string) []Session { return s.list(s.onRunner, runner) }

// OpenOf is like OpenOn.
func (s *State) OpenOf(account string) []Session { return s.list(s.ofAccount, account) }

func (s *State) list(in sessionSets, set string) []Session {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(in[set]))
}

// CountOpenOn counts the open sessions of a runner.
func (s *State) CountOpenOn(runner string) int { return s.count(s.onRunner, runner) }

// CountOpenOf counts those of an account.
func (s *State) CountOpenOf(account string) int { return s.count(s.ofAccount, account) }

func (s *State) count(in sessionSets, set string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(in[set])
}
