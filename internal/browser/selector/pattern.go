package selector

import (
	"strings"
	"time"

	"github.com/dlclark/regexp2/v2"
)

// Compile returns the JavaScript regular expression of a Match whose Mode is Pattern. timeout bounds
// each use of it, since such an expression may backtrack without end.
func (m *Match) Compile(timeout time.Duration) (*regexp2.Regexp, error) {
	options := regexp2.ECMAScript
	if strings.Contains(m.Flags, "i") {
		options |= regexp2.IgnoreCase
	}
	if strings.ContainsAny(m.Flags, "uv") {
		options |= regexp2.Unicode
	}
	pattern, err := regexp2.Compile(m.Text, options)
	if err != nil {
		return nil, err
	}
	pattern.MatchTimeout = timeout
	return pattern, nil
}
