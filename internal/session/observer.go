package session

import (
	"wheelhouse/internal/control"
)

// A controlObserver keeps a session's browsers, desktop, network and recordings in step with who has
// control. It implements control.Observer, so it only sends commands, and never waits for them.
type controlObserver struct{ session *Session }

func (o controlObserver) StateChanged(change control.Change) {
	s, state := o.session, change.State
	s.updateDesktop(state)
	s.updateProxies(state)
	if state.Paused() != change.WasPaused {
		s.browsers.PauseChanged()
	}
	if state.Paused() {
		s.recorder.CancelAll()
		s.Approvals.ForgetOutcome()
	}
	switch change.Event {
	case control.Take:
		s.browsers.ReleaseInput()
		s.browsers.PersonTookControl()
	case control.HandBack, control.Lapse:
		s.browsers.ReleaseInput()
	}
	s.summary.touch()
	s.record.ControlChanged(change)
}

func (o controlObserver) InputEnded() { o.session.browsers.ReleaseInput() }

// updateProxies needs the mutex of Control held.
func (s *Session) updateProxies(state control.State) {
	for _, proxy := range s.proxies {
		proxy.SetNetworkWanted(s, s.wantsNetwork(state) || !s.networkUntil.IsZero())
	}
}

// wantsNetwork reports false while a session under the managed policy is parked, so that its pages and
// programs reach nothing while nobody is in charge of them.
func (s *Session) wantsNetwork(state control.State) bool {
	return !s.IsManaged || state.Mode != control.Idle && state.Mode != control.Off
}
