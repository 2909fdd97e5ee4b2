package state

import (
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/nats-io/nats.go/jetstream"
)

const (
	auditStream    = "wheelhouse-audit"
	auditSubject   = "wheelhouse.audit.v1"
	auditRetention = 90 * 24 * time.Hour
	maxEvents      = 1_000_000
)

// An Event is an entry of the audit trail.
type Event struct {
	At time.Time `json:"at"`
	// Actor is "admin", "agent", "runner", or "person" followed by the start of the hash of the person's token.
	// The name of an admin's token, or of somebody who came by single sign-on, comes after that.
	Actor   string `json:"actor"`
	Act     string `json:"act"`
	Account string `json:"account,omitempty"`
	// Subject is the session, runner or setting that was acted on.
	Subject string `json:"subject,omitempty"`
	Detail  string `json:"detail,omitempty"`
	// Failure is the error message, if the action was refused or failed.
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

// AppendEvent adds an event to the audit trail.
func (s *State) AppendEvent(ctx context.Context, event Event) error {
	_, err := s.js.Publish(ctx, auditSubject, encode(event))
	return err
}

// Events returns the newest events, up to limit, oldest first.
func (s *State) Events(ctx context.Context, limit int) ([]Event, error) {
	stream, err := s.js.Stream(ctx, auditStream)
	if err != nil {
		return nil, unavailable(err)
	}
	stored := stream.CachedInfo().State
	first := stored.LastSeq + 1 - min(uint64(limit), stored.Msgs)
	events := []Event{}
	for sequence := first; sequence <= stored.LastSeq; sequence++ {
		message, err := stream.GetMsg(ctx, sequence)
		if errors.Is(err, jetstream.ErrMsgNotFound) {
			continue
		}
		if err != nil {
			return nil, unavailable(err)
		}
		var event Event
		if json.Unmarshal(message.Data, &event) == nil {
			events = append(events, event)
		}
	}
	return events, nil
}
