package session

import (
	"cmp"
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/task"
	"wheelhouse/internal/trace"
)

// This file connects a session to its record.

func (s *Session) openRecord(spec api.SessionSpec) *trace.Recorder {
	emulation, _ := optionsOf(spec.Page) // the browser's start reports a mistake
	return trace.Open(trace.Options{
		Session:                     s.ID,
		Store:                       s.host.Steps,
		Level:                       spec.Record,
		Now:                         s.host.Now,
		Emulation:                   emulation,
		Redactor:                    s.secrets.Redactor,
		TestIDAttribute:             cmp.Or(spec.Page.TestIDAttribute, "data-testid"),
		TakePicture:                 s.takePicture,
		DesktopMayHavePasswordField: s.desktopMemory.MayHavePasswordField,
	})
}

// takePicture returns a JPEG of a tab or, for nil, of the desktop.
func (s *Session) takePicture(ctx context.Context, tab *browser.Tab) (jpeg []byte, err error) {
	pauses := s.Control.Pauses()
	call := s.beginRecordingCall()
	if call == nil {
		return nil, control.ErrPaused
	}
	defer func() { call.End(err != nil) }()
	if tab != nil {
		jpeg, err = command.CaptureAsItIs.Run(ctx, call, command.OnTab(tab), command.None{})
	} else if lease := s.desktop.Load(); lease != nil && lease.Running() && !lease.IsTaken() {
		jpeg, err = captureDesktop(ctx, lease)
		if lease.IsTaken() { // a person of another session has the desktop
			return nil, control.ErrPaused
		}
	}
	if s.Control.Pauses() != pauses { // a takeover began meanwhile
		return nil, control.ErrPaused
	}
	return jpeg, err
}

// captureDesktop stops waiting when ctx ends, but leaves its request to finish. A desktop that is too busy to
// confirm a cancellation would be stopped, and a picture is not worth that.
func captureDesktop(ctx context.Context, lease *desktop.Lease) ([]byte, error) {
	captured := make(chan []byte, 1)
	task.Go(func() {
		// A desktop that fails has no picture, and the agent's next call reports why.
		_, jpeg, _ := lease.Capture(context.WithoutCancel(ctx), link.Shot{JPEG: true, Settle: true})
		captured <- jpeg
	})
	select {
	case jpeg := <-captured:
		return jpeg, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// FlushRecord writes the steps that are waiting, and returns the ID of the first since the session opened.
func (s *Session) FlushRecord() (openingID int64) {
	s.record.Flush()
	return s.record.OpeningID()
}
