package session

import (
	"cmp"
	"context"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/trace"
)

// This file connects a session to its record.

const pictureQuality = 50

func (s *Session) openRecord(spec api.SessionSpec) *trace.Recorder {
	emulation, _ := optionsOf(spec.Page) // the browser's start reports a mistake
	return trace.Open(trace.Options{
		Session:                     s.ID,
		Store:                       s.host.Steps,
		Level:                       spec.Record,
		Now:                         s.host.Now,
		Emulation:                   emulation,
		TestIDAttribute:             cmp.Or(spec.Page.TestIDAttribute, "data-testid"),
		TakePicture:                 s.takePicture,
		DesktopMayHavePasswordField: s.desktopMemory.MayHavePasswordField,
	})
}

var captureTab = command.New(command.Spec{Name: "record.picture", Scope: command.TabScope},
	func(r *command.Request, _ command.None) ([]byte, error) {
		return r.Tab.CaptureAsItIs(r.Ctx, pictureQuality)
	})

// takePicture returns a JPEG of a tab or, for nil, of the desktop.
func (s *Session) takePicture(ctx context.Context, tab *browser.Tab) (jpeg []byte, err error) {
	pauses := s.Control.Pauses()
	call := s.beginRecordingCall()
	if call == nil {
		return nil, control.ErrPaused
	}
	defer func() { call.End(err != nil) }()
	if tab != nil {
		jpeg, err = captureTab.Run(ctx, call, command.OnTab(tab), command.None{})
	} else if lease := s.desktop.Load(); lease != nil && lease.Running() && !lease.IsTaken() {
		_, jpeg, err = lease.Capture(ctx, link.Shot{JPEG: true, Settle: true})
		if lease.IsTaken() { // a person of another session has the desktop
			return nil, control.ErrPaused
		}
	}
	if s.Control.Pauses() != pauses { // a takeover began meanwhile
		return nil, control.ErrPaused
	}
	return jpeg, err
}

// FlushRecord writes the steps that are waiting, and returns the ID of the first since the session opened.
func (s *Session) FlushRecord() (openingID int64) {
	s.record.Flush()
	return s.record.OpeningID()
}
