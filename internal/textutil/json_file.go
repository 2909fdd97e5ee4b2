package textutil

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// DecodeFile returns the text of a file as editors save one: in UTF-8, or with a byte order mark.
func DecodeFile(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), data) // bad bytes are replaced
	return text
}

// DecodeJSONFile reads the JSON in a file's bytes. Its error names the line or the key that is wrong.
func DecodeJSONFile(data []byte, into any) error {
	text := DecodeFile(data)
	if len(bytes.TrimSpace(text)) == 0 {
		return errors.New("it is empty")
	}
	err := json.Unmarshal(text, into)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		before := text[:max(0, syntax.Offset-1)] // Offset includes the byte that is wrong
		return fmt.Errorf("line %d is not JSON (%w)", 1+bytes.Count(before, []byte("\n")), err)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("%s cannot be that %s", cmp.Or(wrong.Field, "the whole"), wrong.Value)
	}
	return err
}
