package session

import (
	"slices"

	"wheelhouse/internal/api"
)

// Settings returns the settings that the session runs with.
func (s *Session) Settings() api.SessionSpec {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.spec
}

// SetDisplay sets the environment variables that name the user's screen, on which a window opens.
func (s *Session) SetDisplay(display []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.display = display
}

// AcceptSettings refuses a call that names other settings than those that the session runs with. Until
// its browser has started, the session takes the call's settings for starting one.
func (s *Session) AcceptSettings(named api.SessionSpec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if difference := s.differenceLocked(named); difference != "" {
		return s.conflictError(difference)
	}
	s.spec.Keep = s.spec.Keep || named.Keep
	if !s.hasLaunched {
		s.spec.Launch = named.Launch
		s.spec.Source = named.Source
		s.spec.Network.HTTPProxy = named.Network.HTTPProxy
		s.spec.Network.HTTPSProxy = named.Network.HTTPSProxy
		s.spec.Network.NoProxy = named.Network.NoProxy
		s.spec.Network.CA = named.Network.CA
	}
	return nil
}

// differenceLocked describes the first setting that a call names and the session lacks, or returns "".
func (s *Session) differenceLocked(named api.SessionSpec) string {
	network, own := named.Network, s.spec.Network
	namesOther := func(named, own []string) bool { return len(named) > 0 && !slices.Equal(named, own) }
	namesMore := func(named, own []string) bool {
		return slices.ContainsFunc(named, func(name string) bool { return !slices.Contains(own, name) })
	}
	needsOtherLaunch := !s.spec.Launch.Serves(named.Launch) || network.CA != "" && network.CA != own.CA
	switch {
	case network.Policy != "" && network.Policy != own.Policy:
		return "the policy " + string(own.Policy)
	case namesOther(network.Allow, own.Allow) || namesOther(network.Only, own.Only):
		return "another --allow or --only"
	case namesOther(network.Block, own.Block):
		return "another --block"
	case namesMore(named.Confirm, s.spec.Confirm):
		return "other rules for --confirm, or none"
	case namesMore(named.Secrets, s.spec.Secrets):
		return "other --secrets, or none"
	case named.Passkeys && !s.spec.Passkeys:
		return "no --passkeys"
	case !named.Page.IsZero() && !named.Page.Equal(s.spec.Page):
		return "other settings for its pages, such as --device or --locale"
	case named.Record != "" && named.Record != s.spec.Record:
		return "--record " + string(s.spec.Record)
	case namesOther(named.Backends, s.spec.Backends):
		return "another --browser-use"
	case named.Profile != "" && named.Profile != s.Profile:
		return "another profile, or none"
	case named.Temporary && !s.Ending.IsTemporary || s.hasLaunched && needsOtherLaunch:
		return "other settings"
	}
	return ""
}

func (s *Session) conflictError(difference string) error {
	return api.Errorf(api.SessionConflict,
		"session %q is already open with %s. Use another --session, or close it with `wheelhouse end --close %[1]s`",
		s.ID, difference)
}
