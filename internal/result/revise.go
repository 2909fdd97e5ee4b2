package result

import (
	"encoding/json"
	"slices"
	"strings"
)

// Revise searches the logs and the value for text. The first literal occurrence is replaced by the
// result of revision. If text occurs only as a JSON string, revision is still called, but nothing
// is replaced.
func (d *Draft) Revise(text string, revision func() string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	var entries []*string
	for i := range d.logs {
		entries = append(entries, &d.logs[i])
	}
	if d.value != nil {
		entries = append(entries, d.value)
	}
	for _, entry := range entries {
		if strings.Contains(*entry, text) {
			*entry = strings.Replace(*entry, text, revision(), 1)
			return
		}
	}

	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // a string cannot fail
	quoted := strings.TrimSpace(encoded.String())
	if slices.ContainsFunc(entries, func(entry *string) bool { return strings.Contains(*entry, quoted) }) {
		revision()
	}
}
