package state

import (
	"maps"
	"slices"
	"time"

	"wheelhouse/internal/secrets"
)

// An index holds lookup tables derived from the records, so that no query scans them all. State.mu
// guards it.
type index struct {
	tokenOwners  map[string]TokenOwner // by the token's hash
	accountNames map[string]string     // by account ID
	// onRunner and ofAccount hold the open sessions, by runner name and by account ID.
	onRunner, ofAccount sessionSets
	copyBytes           map[string]int64 // by account ID
	// requests has the sessions whose copies have a request for a person.
	requests map[Session]bool
	// leftAt has, by ID, when each server's heartbeat was deleted.
	leftAt map[string]time.Time
}

type sessionSets map[string]map[Session]bool

func (s sessionSets) add(key string, session Session) {
	if s[key] == nil {
		s[key] = map[Session]bool{}
	}
	s[key][session] = true
}

func (s sessionSets) remove(key string, session Session) {
	delete(s[key], session)
	if len(s[key]) == 0 {
		delete(s, key)
	}
}

func (s *State) makeTables() {
	s.index = index{
		tokenOwners:  map[string]TokenOwner{},
		accountNames: map[string]string{},
		onRunner:     sessionSets{},
		ofAccount:    sessionSets{},
		copyBytes:    map[string]int64{},
		requests:     map[Session]bool{},
		leftAt:       map[string]time.Time{},
	}
	s.Accounts = newTable(s, "account", s.accountChangedLocked)
	s.Runners = newTable(s, "runner", s.runnerChangedLocked)
	s.Removed = newTable(s, "removed", func(_, _ string, _, _ *struct{}) { s.rulesChanged.Notify() })
	s.Settings = newTable(s, "settings", func(_, _ string, _, _ *Settings) { s.rulesChanged.Notify() })
	s.AdminTokens = newTable[AdminToken](s, "admin", nil)
	s.Servers = newTable(s, "server", s.heartbeatChangedLocked)
	s.Placements = newTable(s, "session", s.placementChangedLocked)
	s.Presence = newTable[Presence](s, "presence", nil)
	s.Pins = newTable(s, "pin", s.pinChangedLocked)
	s.Pools = newTable(s, "pool", s.poolChangedLocked)
	s.Copies = newTable(s, "copy", s.copyChangedLocked)
	s.Leftovers = newTable(s, "leftover", func(_, _ string, _, _ *Leftover) { s.rulesChanged.Notify() })
	s.Releases = newTable[Release](s, "release", nil)
	s.Reservations = newTable[Reservation](s, "reservation", nil)
	s.Files = newTable[File](s, "file", nil)
	s.Secrets = newTable[secrets.Stored](s, "secret", nil)
}

func (s *State) accountChangedLocked(_, name string, before, after *Account) {
	if before != nil {
		delete(s.accountNames, before.ID)
		delete(s.tokenOwners, before.Token)
		for _, hash := range before.Logins {
			delete(s.tokenOwners, hash)
		}
		for _, login := range before.PanelLogins {
			delete(s.tokenOwners, login.Hash)
		}
	}
	if after != nil {
		s.accountNames[after.ID] = name
		s.tokenOwners[after.Token] = TokenOwner{Name: name}
		for _, hash := range after.Logins {
			s.tokenOwners[hash] = TokenOwner{Name: name, Person: true}
		}
		for _, login := range after.ValidPanelLogins() {
			s.tokenOwners[login.Hash] = TokenOwner{
				Name: name, Person: true, PersonName: login.PersonName, Expires: login.Expires(),
			}
		}
	}
	s.rulesChanged.Notify()
}

func (s *State) runnerChangedLocked(_, name string, before, after *Runner) {
	if before != nil {
		delete(s.tokenOwners, before.Token)
	}
	if after != nil && after.Token != "" {
		s.tokenOwners[after.Token] = TokenOwner{Name: name, Runner: true}
	}
	s.rulesChanged.Notify()
}

// pinChangedLocked announces a pin that has left a runner, if that runner has leftovers which wait for it.
func (s *State) pinChangedLocked(_, _ string, before, after *Pin) {
	hasLeft := before != nil && (after == nil || after.Runner != before.Runner)
	if hasLeft && len(s.Leftovers.groups[before.Runner]) > 0 {
		s.rulesChanged.Notify()
	}
}

func (s *State) poolChangedLocked(_, name string, before, after *Pool) {
	if before != nil {
		delete(s.tokenOwners, before.Token)
	}
	if after != nil && after.Token != "" {
		s.tokenOwners[after.Token] = TokenOwner{Runner: true, Pool: name}
	}
	s.rulesChanged.Notify()
}

// heartbeatChangedLocked advances confirmedAt to the time at which this server sent a heartbeat
// that has now been stored.
func (s *State) heartbeatChangedLocked(_, serverID string, _, after *Heartbeat) {
	if after == nil {
		maps.DeleteFunc(s.leftAt, func(_ string, at time.Time) bool { return time.Since(at) > time.Hour })
		s.leftAt[serverID] = time.Now()
	}
	if serverID != s.ID || after == nil {
		return
	}
	sentAt := s.startedAt.Add(after.Uptime)
	if sentAt.After(s.confirmedAt) {
		s.confirmedAt = sentAt
	}
}

func (s *State) placementChangedLocked(account, name string, before, after *Placement) {
	session := Session{account, name}
	if before != nil && before.Open {
		s.onRunner.remove(before.Runner, session)
		s.ofAccount.remove(account, session)
	}
	if after != nil && after.Open {
		s.onRunner.add(after.Runner, session)
		s.ofAccount.add(account, session)
	}
}

// OwnerOfToken returns the owner of the token with that hash.
func (s *State) OwnerOfToken(hash string) (owner TokenOwner, found bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	owner, found = s.tokenOwners[hash]
	return owner, found && (owner.Expires.IsZero() || time.Now().Before(owner.Expires))
}

// AccountByID returns an account, and whether it exists and has not been marked as removed.
func (s *State) AccountByID(id string) (Account, bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	name, found := s.accountNames[id]
	_, removed := s.Removed.groups[""][id]
	return s.Accounts.groups[""][name].Value, found && !removed
}

// OpenOn lists the open sessions on a runner.
func (s *State) OpenOn(runner string) []Session { return s.list(s.onRunner, runner) }

// RunnersInUse lists the runners that have open sessions, even those that have been removed.
func (s *State) RunnersInUse() []string {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(s.onRunner))
}

// LastHeardOf returns when this server last saw a sign of the server with that ID, or the zero time.
func (s *State) LastHeardOf(serverID string) time.Time {
	if heartbeat, found := s.Servers.Get("", serverID); found {
		return heartbeat.SeenAt
	}
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.leftAt[serverID]
}

// OpenOf lists the open sessions of the account with that ID.
func (s *State) OpenOf(account string) []Session { return s.list(s.ofAccount, account) }

func (s *State) list(sets sessionSets, key string) []Session {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Collect(maps.Keys(sets[key]))
}

// CountOpenOn counts the open sessions on a runner.
func (s *State) CountOpenOn(runner string) int { return s.count(s.onRunner, runner) }

// CountOpenOf counts the open sessions of the account with that ID.
func (s *State) CountOpenOf(account string) int { return s.count(s.ofAccount, account) }

func (s *State) count(sets sessionSets, key string) int {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return len(sets[key])
}
