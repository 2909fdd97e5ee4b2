package runner

import (
	"context"
	"encoding/json"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/tools"
)

// agreeOnDesktop makes the session a holder of the desktop that a call names, unless it has another. The caller has its turn.
func (s *live) agreeOnDesktop(spec api.SessionSpec) error {
	wanted, own := spec.Computer, s.settings()
	if wanted.Provider == "" {
		return nil
	}
	if s.holder.Load() != nil {
		if !own.Computer.Same(wanted) || wanted.Desktop != "" && wanted.Desktop != own.Computer.Desktop {
			return s.conflict("another desktop")
		}
		return nil
	}
	own.Computer = wanted
	_, wanted.Desktop = own.StorageNames()
	holder, err := s.runner.desktops.Acquire(s.runner.owner(), s.id, wanted, own.Network)
	if err != nil {
		return err
	}
	s.locked(func() { s.spec.Computer = wanted })
	s.holder.Store(holder)
	s.state.Refollow()
	return nil
}

// followOnDesktop runs under the lock of state. A request for a person pauses no other session until somebody takes it.
func (s *live) followOnDesktop(state control.State, networked bool) {
	if holder := s.holder.Load(); holder != nil {
		holder.SetState(state.Turn || state.Paused(), networked, state.Taken)
	}
	if state.Mode != control.Human {
		s.desk.ForgetGesture()
	}
}

// onDesktop reports whether a request is for the desktop. One that names no back end is, if the session has one.
func (s *live) onDesktop(c api.Control) bool {
	return c.Backend == api.DesktopBackend || c.Backend == "" && s.holder.Load() != nil
}

// desktopWorld returns what a person may use of the desktop.
func (s *live) desktopWorld() (tools.World, error) {
	world, holder := s.world(), s.holder.Load()
	if holder == nil {
		return world, tools.ErrNoComputer
	}
	world.Desktop = holder.ForPerson()
	return world, nil
}

// lookAtDesktop takes a picture, and returns the frame that input can cite. It starts a desktop only for a person who has control.
func (s *live) lookAtDesktop(ctx context.Context, shot link.Shot) (frame api.Frame, data []byte, err error) {
	holder, state := s.holder.Load(), s.state.State()
	if holder == nil {
		return frame, nil, tools.ErrNoComputer
	}
	if state.Mode == control.Human && !holder.Running() {
		during, leave := s.state.Until(ctx, state.Generation)
		err = holder.ForPerson().Start(during)
		leave()
		if err != nil {
			return frame, nil, err
		}
	}
	picture, data, err := holder.Capture(ctx, shot)
	if err != nil {
		return frame, nil, err
	}
	s.screen.Store(&picture.Area)
	frame = api.Frame{
		Generation: s.state.State().Generation, Width: int64(picture.Area.Width), Height: int64(picture.Area.Height),
		CapturedAt: s.runner.options.Now().UnixMilli(), Sequence: uint64(picture.Hash),
	}
	frame.ID, err = s.state.Frame(frame.Generation, control.Desktop, shot.JPEG)
	return frame, data, err
}

func (s *live) desktopStill(ctx context.Context) (any, error) {
	frame, data, err := s.lookAtDesktop(ctx, link.Shot{})
	frame.Data, frame.Sequence = data, 0
	return frame, err
}

func (s *live) watchDesktop(ctx context.Context, after uint64) (*api.Answer, error) {
	frame, data, err := s.lookAtDesktop(ctx, link.Shot{JPEG: true, Unlike: uint32(after)})
	if err != nil {
		return nil, err
	}
	body, err := json.Marshal(frame)
	return &api.Answer{Body: body, Data: data}, err
}

func (s *live) desktopRunning() bool {
	holder := s.holder.Load()
	return holder != nil && holder.Running()
}

// gripFor returns an agent's call's use of the desktop, or why it has none.
func (s *live) gripFor(call api.Call) (*desktop.CallHandle, error) {
	if call.Context.Subagent() && !call.AllowSubagents {
		return nil, jsapi.ErrSubagentDesktop
	}
	if call.Fleet.Off.Computer {
		return nil, errComputerOff
	}
	if holder := s.holder.Load(); holder != nil {
		return holder.ForAgent(), nil
	}
	if s.runner.account.ID != "" {
		return nil, errNoProvider
	}
	return nil, tools.ErrNoComputer
}
