package config

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"wheelhouse/internal/api"

	"github.com/tailscale/hujson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// fileVersion is the format of config.json. A file that names none has this one.
const fileVersion = 1

func (s *Settings) readFile(path string) error {
	// An inaccessible home is reported elsewhere, with a clearer message.
	if info, _ := os.Stat(path); info == nil {
		return nil
	}
	raw, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	values, err := parse(raw)
	if err != nil {
		return err
	}
	if version, ok := values["version"]; ok &&
		strings.Trim(string(version), `"`) != fmt.Sprint(fileVersion) {
		return fmt.Errorf(`"version" is %s, but this wheelhouse reads version %d`, version, fileVersion)
	}
	delete(values, "version")

	var known []string
	for _, row := range s.table() {
		known = append(known, row.key)
		value, ok := values[row.key]
		delete(values, row.key)
		if !ok || string(value) == "null" {
			continue
		}
		text := string(value)
		var list []string
		_, wantsList := row.field.(*[]string)
		_, wantsRules := row.field.(*ruleList)
		wantsList = wantsList || wantsRules
		if wantsList && json.Unmarshal(value, &list) == nil {
			if wantsRules && len(list) == 0 {
				continue
			}
			text = strings.Join(list, row.separator())
		} else if json.Unmarshal(value, &text) != nil {
			if wantsList {
				return fmt.Errorf("%q must be a list of strings, not %s", row.key, value)
			}
			if _, wantsText := row.field.(*string); wantsText {
				return fmt.Errorf("%q must be a string, not %s", row.key, value)
			}
		}
		if err := row.set(text); api.HasCode(err, api.InvalidRule) {
			return err
		} else if err != nil {
			return fmt.Errorf("%q %w, not %s", row.key, err, value)
		}
	}
	if len(values) > 0 {
		return fmt.Errorf(
			"unknown key %q; the keys are %s",
			slices.Min(slices.Collect(maps.Keys(values))),
			strings.Join(known, ", "),
		)
	}
	return nil
}

// parse reads JSON as editors save it: with a byte order mark, comments or
// trailing commas. Keys of a nested object come back as "outer.inner".
func parse(raw []byte) (map[string]json.RawMessage, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), raw)
	if err != nil {
		return nil, err
	}
	// An empty file, or one with only comments, becomes valid with a value after it.
	if _, err := hujson.Parse(slices.Concat(text, []byte("\n0"))); err == nil {
		return nil, nil
	}
	text, err = hujson.Standardize(append(text, '\n'))
	if err != nil {
		message := strings.TrimPrefix(err.Error(), "hujson: ")
		if strings.Contains(message, `\`) {
			message += ` (in JSON, write \ as \\)`
		}
		return nil, errors.New(message)
	}
	var values map[string]json.RawMessage
	if json.Unmarshal(text, &values) != nil {
		return nil, errors.New("it must hold one JSON object, { ... }")
	}
	for _, outer := range []string{"browser", "computers"} {
		var inner map[string]json.RawMessage
		if block, ok := values[outer]; ok && json.Unmarshal(block, &inner) != nil {
			return nil, fmt.Errorf("%q must be an object, not %s", outer, bytes.TrimSpace(block))
		}
		delete(values, outer)
		for key, value := range inner {
			values[outer+"."+key] = value
		}
	}
	return values, nil
}
