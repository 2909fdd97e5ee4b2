// Package config merges settings from flags, variables and config.json.
//
//	config.AddFlags(cmd.Flags())
//	settings, err := config.Load(dir.Config(), os.Getenv, cmd.Flags())
//
// A flag beats a WHEELHOUSE_* variable, which beats the file. One table
// describes each setting for all three.
package config

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/pflag"

	"wheelhouse/internal/node"
)

// Settings are the merged values.
type Settings struct {
	Session           string
	Temporary         bool
	Workspace         string
	BrowserUse        string
	BrowserExecutable string
	MaxOutput         int
	AllowSubagents    bool
	NoSandbox         bool

	// These belong to the runner, which reads them when it starts.
	BrowserEnabled bool
	MaxSessions    int
	IdleTimeoutMs  int
	MaxFileBytes   int
}

// Defaults returns the settings of a new installation.
func Defaults() Settings {
	return Settings{
		BrowserUse:     "headless",
		MaxOutput:      node.DefaultMaxOutput,
		BrowserEnabled: true,
		MaxSessions:    32,
		IdleTimeoutMs:  int((30 * time.Minute).Milliseconds()),
		MaxFileBytes:   25 << 20,
	}
}

// A setting is one row of the table.
type setting struct {
	// key is its name in the file. The flag and the variable are derived from it.
	key string
	// usage is the flag's help. A setting without one is read from the file alone.
	usage string
	// field points to a string, a bool or an int.
	field any
	check func() error
}

func (s *Settings) table() []setting {
	maxSessions := between(&s.MaxSessions, 1, 1024)
	idleTimeout := between(&s.IdleTimeoutMs, 1000, 7*24*3600*1000)
	return []setting{
		{"session", "use the session of this `NAME`, and keep it open between runs", &s.Session, nil},
		{"temporary", "close the session when its turn ends", &s.Temporary, nil},
		{"workspace", "let cells read and change every file in `DIR`", &s.Workspace, nil},
		{"browserUse", "the browser's `BACKEND`: headless", &s.BrowserUse, s.checkBackEnd},
		{"browserExecutable", "the `PATH` of the Chromium, Chrome or Edge to run", &s.BrowserExecutable, nil},
		{"maxOutput", "cut a result's text to this many `BYTES`; 0 for no limit", &s.MaxOutput, s.checkMaxOutput},
		{"allowSubagents", "let subagents use the browser", &s.AllowSubagents, nil},
		{"noSandbox", "turn Chromium's own sandbox off", &s.NoSandbox, nil},
		{"maxSessions", "", &s.MaxSessions, maxSessions},
		{"idleTimeoutMs", "", &s.IdleTimeoutMs, idleTimeout},
		{"maxFileBytes", "", &s.MaxFileBytes, between(&s.MaxFileBytes, 1, 1<<30)},
		{"browser.enabled", "", &s.BrowserEnabled, nil},
		{"browser.maxSessions", "", &s.MaxSessions, maxSessions},
		{"browser.idleTimeoutMs", "", &s.IdleTimeoutMs, idleTimeout},
	}
}

func between(value *int, low, high int) func() error {
	return func() error {
		if *value < low || *value > high {
			return fmt.Errorf("must be between %d and %d", low, high)
		}
		return nil
	}
}

func (s *Settings) checkBackEnd() error {
	if s.BrowserUse != "headless" {
		return errors.New(`must be "headless"`)
	}
	return nil
}

func (s *Settings) checkMaxOutput() error {
	if s.MaxOutput != 0 && s.MaxOutput < node.MinMaxOutput {
		return fmt.Errorf("must be 0 (no limit) or at least %d", node.MinMaxOutput)
	}
	return nil
}

func (s setting) flag() string {
	var name strings.Builder
	for _, r := range s.key {
		if unicode.IsUpper(r) {
			name.WriteByte('-')
		}
		name.WriteRune(unicode.ToLower(r))
	}
	return name.String()
}

func (s setting) variable() string {
	return "WHEELHOUSE_" + strings.ToUpper(strings.ReplaceAll(s.flag(), "-", "_"))
}

// set parses and checks a value.
func (s setting) set(text string) (err error) {
	switch field := s.field.(type) {
	case *string:
		*field = text
	case *bool:
		if *field, err = strconv.ParseBool(text); err != nil {
			return errors.New("must be true or false")
		}
	case *int:
		if *field, err = strconv.Atoi(text); err != nil {
			return errors.New("must be a whole number")
		}
	}
	if s.check != nil {
		return s.check()
	}
	return nil
}

// AddFlags defines the session flags.
func AddFlags(flags *pflag.FlagSet) {
	defaults := Defaults()
	for _, s := range defaults.table() {
		if s.usage == "" {
			continue
		}
		switch field := s.field.(type) {
		case *string:
			flags.String(s.flag(), *field, s.usage)
		case *bool:
			flags.Bool(s.flag(), *field, s.usage)
		case *int:
			flags.Int(s.flag(), *field, s.usage)
		}
	}
}

// Load merges the file at path, which may be missing, the variables and the
// flags that were given. Its errors name the source of a bad value.
func Load(path string, getenv func(string) string, flags *pflag.FlagSet) (Settings, error) {
	settings := Defaults()
	if err := settings.readFile(path); err != nil {
		return settings, node.Errorf(node.InvalidConfig, "%s: %v. Correct the file and try again", path, err)
	}
	for _, s := range settings.table() {
		if s.usage == "" {
			continue
		}
		source, text := s.variable(), getenv(s.variable())
		if flags.Changed(s.flag()) {
			source, text = "--"+s.flag(), flags.Lookup(s.flag()).Value.String()
		} else if text == "" {
			continue
		}
		if err := s.set(text); err != nil {
			return settings, node.Errorf(node.InvalidConfig, "%s %v, not %q. Correct it where wheelhouse is started", source, err, text)
		}
	}
	return settings, nil
}
