package command

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"strings"
	"unicode/utf8"

	"wheelhouse/internal/api"
)

// maxTextChars bounds a Text.
const maxTextChars = 100_000

// A Decoder reads the JSON parameters of the command with that name into a pointer.
type Decoder func(name string, raw json.RawMessage, into any) error

// DecodeLenient ignores keys that the parameters do not have. It is for a cell's requests, whose
// options the cell's own objects have already checked.
func DecodeLenient(_ string, raw json.RawMessage, into any) error {
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		key := wrong.Field[strings.LastIndexByte(wrong.Field, '.')+1:]
		return api.Errorf(api.InvalidArgument, "%s cannot be %s", key, wrong.Value)
	}
	if err != nil {
		return api.Errorf(api.InvalidArgument, "the arguments are not valid: %v", err)
	}
	return nil
}

// DecodeStrict is for arguments that a model or a client wrote. They must have each key of the
// parameters' struct and no other. A key whose field is tagged omitzero may be left out.
func DecodeStrict(name string, raw json.RawMessage, into any) error {
	return decodeKeys(name, raw, into, keysOf(reflect.TypeOf(into).Elem()))
}

// DecodeRaw is for a command whose parameters are a json.RawMessage, which it decodes by itself.
func DecodeRaw(_ string, raw json.RawMessage, into any) error {
	*into.(*json.RawMessage) = raw
	return nil
}

func decodeKeys(name string, raw json.RawMessage, into any, keys []string) error {
	if len(raw) == 0 {
		raw = json.RawMessage("{}")
	}
	var given map[string]json.RawMessage
	if json.Unmarshal(raw, &given) != nil {
		return Invalid("the arguments of %s must be an object", name)
	}
	if err := api.MatchKeys(name, given, strings.Join(keys, " ")); err != nil {
		return Invalid("%v", err)
	}
	err := json.Unmarshal(raw, into)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return Invalid("in %s, %s cannot be that %.40s", name, wrong.Field, wrong.Value)
	}
	if err != nil {
		return Invalid("%v", err)
	}
	return nil
}

// keysOf returns the JSON keys of a struct's fields, with "?" after each that is tagged omitzero.
func keysOf(params reflect.Type) (keys []string) {
	if params.Kind() != reflect.Struct {
		return nil
	}
	for field := range params.Fields() {
		key, option, _ := strings.Cut(field.Tag.Get("json"), ",")
		if option == "omitzero" {
			key += "?"
		}
		keys = append(keys, key)
	}
	return keys
}

// Invalid is the failure of a tool or an action whose arguments are wrong.
func Invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, "nothing was done: "+format, args...)
}

// A Text is text to type, as an argument of a tool or an action. Its length is bounded.
type Text string

// UnmarshalJSON refuses a text that is too long.
func (t *Text) UnmarshalJSON(raw []byte) error {
	if err := json.Unmarshal(raw, (*string)(t)); err != nil {
		return err
	}
	if utf8.RuneCountInString(string(*t)) > maxTextChars {
		return fmt.Errorf("text is over %d characters", maxTextChars)
	}
	return nil
}

// CountOr returns an optional argument, which must be from 1 to most, or fallback if it was left out.
func CountOr(name string, given *int, fallback, most int) (int, error) {
	if given == nil {
		return fallback, nil
	}
	if *given < 1 || *given > most {
		return 0, Invalid("%s must be 1 to %d", name, most)
	}
	return *given, nil
}
