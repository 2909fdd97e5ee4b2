package store

import (
	"encoding/json"
	"time"

	"wheelhouse/internal/api"
)

// A Pause records that a session's agent is locked out until a person hands control back.
// It is stored as JSON, so its field names are part of the format.
type Pause struct {
	// Spec and Display are what is needed to open the session again.
	Spec    api.SessionSpec `json:"spec"`
	Display []string        `json:"display,omitempty"`
	// Request is why the agent asked for a person, if it did.
	Request string `json:"request,omitempty"`
	// Taken is set once a person has taken control.
	Taken bool `json:"taken,omitempty"`
	// ClientLeft is set if the session closed because its client left.
	ClientLeft bool      `json:"clientLeft,omitempty"`
	Since      time.Time `json:"since"`
}

// SavePause adds or replaces a session's pause.
func (d *DB) SavePause(pause Pause) error {
	encoded, _ := json.Marshal(pause) // plain data cannot fail
	return d.exec("REPLACE INTO pauses VALUES (?, ?)", pause.Spec.ID, encoded)
}

// DeletePause removes a session's pause, if it has one.
func (d *DB) DeletePause(session string) error {
	return d.exec("DELETE FROM pauses WHERE session = ?", session)
}

// Pauses returns every stored pause. It does not create the database.
func (d *DB) Pauses() ([]Pause, error) { return queryAll[Pause](&d.file, "SELECT pause FROM pauses") }
