package runner

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync"

	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/store"
)

// pausePart is the content of protocol.RequestPart and of protocol.PausePart.
type pausePart struct {
	Format int         `json:"format"`
	Pause  store.Pause `json:"pause"`
}

// A sessionSource implements copysync.Source for a session's pause and record.
type sessionSource struct {
	runner *Runner
	name   string

	// mu guards the periods of the record, and the record's cursor from before they were listed.
	mu      sync.Mutex
	periods []store.PeriodVersion
	cursor  int64
}

func (s *sessionSource) Versions() (map[string]string, error) {
	versions := map[string]string{}
	if pause, isPaused := s.runner.host.Pauses.Get(s.name); isPaused {
		part := protocol.RequestPart
		if pause.ClientLeft {
			part = protocol.PausePart
		}
		versions[part] = fmt.Sprint(pause.Since.UnixNano())
	}
	periods, err := s.listPeriods()
	for _, period := range periods {
		versions[fmt.Sprint(protocol.RecordPrefix, period.Number)] = period.Version
	}
	return versions, err
}

// listPeriods asks the database only if the record may have changed.
func (s *sessionSource) listPeriods() ([]store.PeriodVersion, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	steps := s.runner.host.Steps
	cursor, _ := steps.Cursor(s.name)
	if cursor == s.cursor && cursor != store.NoCursor {
		return s.periods, nil
	}
	periods, err := steps.Periods(s.name, protocol.MaxRecordParts)
	if err == nil {
		s.periods, s.cursor = periods, cursor
	}
	return periods, err
}

func (s *sessionSource) Read(part string) ([]byte, error) {
	numberText, isRecord := strings.CutPrefix(part, protocol.RecordPrefix)
	if !isRecord {
		pause, isPaused := s.runner.host.Pauses.Get(s.name)
		if !isPaused {
			return nil, errors.New("the pause has just ended")
		}
		// The settings of the machine, such as its proxy's password, stay on it.
		pause.Spec = settingsChosenByClient(pause.Spec)
		return json.Marshal(pausePart{partFormat, pause})
	}
	number, _ := strconv.ParseInt(numberText, 10, 64) // Versions wrote it
	period, err := s.runner.host.Steps.ReadPeriod(s.name, number)
	if err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(period)
	if len(encoded) > protocol.MaxPartBytes {
		return nil, copysync.ErrTooLarge
	}
	return encoded, err
}

// Replace keeps the steps that this runner has and the copy lacks.
func (s *sessionSource) Replace(parts map[string][]byte) error {
	host := s.runner.host
	host.Pauses.Remove(s.name)
	for part, encoded := range parts {
		if strings.HasPrefix(part, protocol.RecordPrefix) {
			var period store.Period
			if err := json.Unmarshal(encoded, &period); err != nil {
				return err
			}
			if err := host.Steps.AddPeriod(s.name, period); err != nil {
				return err
			}
			continue
		}
		var stored pausePart
		if err := errors.Join(json.Unmarshal(encoded, &stored), checkPartFormat(stored.Format)); err != nil {
			return err
		}
		stored.Pause.Spec.ID = s.name
		host.Pauses.Put(stored.Pause)
	}
	return nil
}

func (s *sessionSource) Delete() error {
	s.runner.host.Pauses.Remove(s.name)
	_, err := s.runner.host.Steps.Remove(s.name)
	return errors.Join(err, s.runner.db.DeleteCard(s.name))
}
