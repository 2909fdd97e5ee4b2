package session

import (
	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/jsapi"
)

// The reasons why a call has no desktop.
var (
	errNoDesktop = api.Errorf(api.ComputerUnavailable, "Computer Use is unavailable for this session: it is off. "+
		"The user can turn it on by starting wheelhouse with --computer sandbox")
	errDesktopTurnedOff = api.Errorf(api.ComputerUnavailable,
		"Computer Use is unavailable for this session: the server's admin has turned it off")
	errRunnerHasNoDesktop = api.Errorf(api.ComputerUnavailable,
		"Computer Use is unavailable for this session: its runner has no desktop. "+
			"The server's admin can start one with --computer sandbox")
)

// AcceptDesktop gives the session the desktop that a call names, if it names one. It refuses the call if
// the session has another. It needs exclusive use.
func (s *Session) AcceptDesktop(wanted api.Computer) error {
	if wanted.Provider == "" {
		return nil
	}
	spec := s.Settings()
	if s.desktop.Load() != nil {
		if !spec.Computer.Same(wanted) || wanted.Desktop != "" && wanted.Desktop != spec.Computer.Desktop {
			return s.conflictError("another desktop")
		}
		return nil
	}

	spec.Computer = wanted
	_, wanted.Desktop = spec.StorageNames()
	lease, err := s.host.Desktops.Acquire(s.host.DesktopOwner, s.ID, wanted, spec.Network)
	if err != nil {
		return err
	}
	s.mu.Lock()
	s.spec.Computer = wanted
	s.mu.Unlock()
	s.desktop.Store(lease)
	s.Control.WithState(s.updateDesktop)
	return nil
}

// updateDesktop tells the desktop who has control. A request for a person pauses the other sessions on
// that desktop only once somebody has taken it.
func (s *Session) updateDesktop(state control.State) {
	if lease := s.desktop.Load(); lease != nil {
		lease.SetState(state.Turn || state.Paused(), s.wantsNetwork(state), state.Taken)
	}
}

func (s *Session) desktopLease() (*desktop.Lease, error) {
	lease := s.desktop.Load()
	if lease == nil {
		return nil, errNoDesktop
	}
	return lease, nil
}

func (s *Session) isDesktopRunning() bool {
	lease := s.desktop.Load()
	return lease != nil && lease.Running()
}

// desktopForAgent returns an agent's call's use of the desktop, or why it has none.
func (s *Session) desktopForAgent(request api.Call) (*desktop.CallHandle, error) {
	lease := s.desktop.Load()
	switch {
	case request.Context.Subagent() && !request.AllowSubagents:
		return nil, jsapi.ErrSubagentDesktop
	case request.Fleet.Off.Computer:
		return nil, errDesktopTurnedOff
	case lease != nil:
		return lease.ForAgent(), nil
	case s.host.IsInFleet:
		return nil, errRunnerHasNoDesktop
	}
	return nil, errNoDesktop
}
