package tools

import (
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
)

const maxTextChars = 100_000

// arguments are those of every tool and action. Each says which of them it takes.
type arguments struct {
	Action                                                        json.RawMessage
	Kind, URL, TabID, SnapshotID, Ref, Key                        string
	Button, Direction, GestureID, Phase, ID                       string
	DownloadID, FileID                                            string
	Text                                                          *string
	X, Y, FromX, FromY, ToX, ToY                                  float64
	DeltaX, DeltaY                                                float64
	ClickCount, Count, Amount, Index                              *int
	Width, Height                                                 int64
	Modifiers                                                     []string
	Accept                                                        bool
	Command, User, Path, Content, Name, From, Source, Destination string
	TimeoutMs                                                     int64 `json:"timeout_ms"`
	Overwrite                                                     bool
	Files                                                         []browser.File
}

func invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, "nothing was done: "+format, args...)
}

// anyKeys are those of a tool whose arguments are an action, which is checked by its kind.
const anyKeys = "*"

// decode reads an object that has those keys and no others. A key that ends in ? may be left out.
func decode(what string, raw json.RawMessage, keys string) (*arguments, error) {
	if keys == anyKeys {
		return &arguments{Action: raw}, nil
	}
	var given map[string]json.RawMessage
	if len(raw) > 0 && json.Unmarshal(raw, &given) != nil {
		return nil, invalid("the arguments of %s must be an object", what)
	}
	if err := api.MatchKeys(what, given, keys); err != nil {
		return nil, invalid("%v", err)
	}
	a := &arguments{}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](json.Unmarshal(raw, a)); ok {
		return nil, invalid(
			"in %s, %s cannot be that %.40s",
			what,
			strings.ToLower(wrong.Field[:1])+strings.ReplaceAll(wrong.Field[1:], "ID", "Id"),
			wrong.Value,
		)
	}
	if a.Text != nil && utf8.RuneCountInString(*a.Text) > maxTextChars {
		return nil, invalid("text is over %d characters", maxTextChars)
	}
	return a, nil
}

// perform does an action of one of the kinds in those tables.
func (c *command) perform(raw json.RawMessage, tables ...map[string]tool) (any, error) {
	var named struct{ Kind string }
	if json.Unmarshal(raw, &named) != nil {
		return nil, invalid("action must be an object with a kind")
	}
	var kinds []string
	for _, table := range tables {
		kinds = slices.AppendSeq(kinds, maps.Keys(table))
		if action, known := table[named.Kind]; known {
			args, err := decode(named.Kind, raw, strings.TrimSpace("kind "+action.keys))
			if err != nil {
				return nil, err
			}
			return action.run(c, args)
		}
	}
	slices.Sort(kinds)
	return nil, api.Errorf(
		api.InputUnsupported,
		"there is no action %.40q here. The kinds are %s",
		named.Kind,
		strings.Join(kinds, ", "),
	)
}

// between returns an optional number, which must be from 1 to most.
func between(name string, value *int, fallback, most int) (int, error) {
	if value == nil {
		return fallback, nil
	}
	if *value < 1 || *value > most {
		return 0, invalid("%s must be 1 to %d", name, most)
	}
	return *value, nil
}
