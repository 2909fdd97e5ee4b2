package state

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	auditStream  = "wheelhouse-audit"
	auditSubject = "wheelhouse.audit.v1"
	auditRetention    = 90 * 24 * time.Hour
	maxEvents    = 1_000_000
)

// An Event is an entry of the audit trail.
type Event struct {
	At time.Time `json:"at"`
	// Actor is admin, or "person" and the start of the hash of their token.
	Actor   string `json:"actor"`
	Act     string `json:"act"`
	Account string `json:"account,omitempty"`
	// Subject is the session, runner or setting that it was done to.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Failure is set if it was refused, or did not work.
	Failure string `json:"failure,omitempty"`
}

func (s *State) openAudit(ctx context.Context, replicas int) error {
	_, err := s.js.Stream(ctx, auditStream)
	if !errors.Is(err, jetstream.ErrStreamNotFound) {
		return err
	}
	maxBytes, err := s.maxBytes(ctx, auditBudget, replicas)
	if err != nil {
		return err
	}
	_, err = s.js.CreateStream(ctx, jetstream.StreamConfig{
		Name: auditStream, Subjects: []string{auditSubject}, Replicas: replicas,
		MaxAge: auditRetention, MaxMsgs: maxEvents, MaxBytes: maxBytes, DenyDelete: true, DenyPurge: true,
	})
	return err
}

// AppendEvent adds to the audit trail.
func (s *State) AppendEvent(ctx context.Context, event Event) error {
	_, err := s.js.Publish(ctx, auditSubject, encode(event))
	return err
}

// Events returns the newest of the trail, oldest first.
func (s *State) Events(ctx context.Context, most int) ([]Event, error) {
	stream, err := s.js.Stream(ctx, auditStream)
	if err != nil {
		return nil, unavailable(err)
	}
	events, held := []Event{}, stream.CachedInfo().State
	for at := held.LastSeq + 1 - min(uint64(most), held.Msgs); at <= held.LastSeq; at++ {
		var event Event
		if message, err := stream.GetMsg(ctx, at); err != nil && !errors.Is(err, jetstream.ErrMsgNotFound) {
			return nil, unavailable(err)
		} else if err == nil && json.Unmarshal(message.Data, &event) == nil {
			events = append(events, event)
		}
	}
	return events, nil
}
