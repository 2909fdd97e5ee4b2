package setup

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/tailscale/hujson"
)

// jsonEditor returns an editor for a JSON file that lists its servers under key. The file may have
// comments and trailing commas. entryType, if not empty, is the "type" of a new entry.
func jsonEditor(key, entryType string) editor {
	return func(text []byte, s Server) ([]byte, error) {
		lineBreak := lineBreakOf(text)
		// The file is empty, or has only comments.
		if _, err := hujson.Parse(slices.Concat(text, []byte("\n0"))); err == nil {
			text = append(endLine(text, lineBreak), "{}"+lineBreak...)
		}
		// The newline ends a comment on the last line.
		root, err := hujson.Parse(append(slices.Clip(text), '\n'))
		if err != nil {
			return nil, errors.New(strings.TrimPrefix(err.Error(), "hujson: "))
		}
		top, ok := root.Value.(*hujson.Object)
		if !ok {
			return nil, errors.New("it must hold one JSON object, { ... }")
		}
		entry := jsonObject{top, lineBreak, "  "}
		if len(top.Members) > 0 {
			entry.indentUnit = strings.TrimLeft(entry.memberIndent(), "\r\n")
		}
		for _, name := range []string{key, s.Name} {
			entry, err = entry.child(name)
			if err != nil {
				return nil, err
			}
		}
		if len(entry.Members) > 0 {
			if err := s.checkReplaceable(entry.stringMember("command")); err != nil {
				return nil, err
			}
		} else if entryType != "" {
			entry.set("type", entryType)
		}
		entry.set("command", s.Command)
		if s.Flags != nil || entry.find("args") == nil {
			entry.set("args", s.args())
		}
		return bytes.TrimSuffix(root.Pack(), []byte("\n")), nil
	}
}

// hasJSONEntry reports whether the file at path lists a server of that name under key.
func hasJSONEntry(path, key, name string) bool {
	raw, err := os.ReadFile(path)
	if err != nil {
		return false
	}
	text, err := encodingOf(raw).NewDecoder().Bytes(raw)
	if err != nil {
		return false
	}
	text, err = hujson.Standardize(append(text, '\n'))
	var settings map[string]any
	if err != nil || json.Unmarshal(text, &settings) != nil {
		return false
	}
	servers, _ := settings[key].(map[string]any)
	return servers[name] != nil
}

func endLine(text []byte, lineBreak string) []byte {
	if len(text) == 0 || bytes.HasSuffix(text, []byte("\n")) {
		return slices.Clone(text)
	}
	return slices.Concat(text, []byte(lineBreak))
}

// A jsonObject is an object being edited. closingIndent is the line break and indent before its
// closing brace, and indentUnit is one level of the file's indentation.
type jsonObject struct {
	*hujson.Object
	closingIndent, indentUnit string
}

// memberIndent returns the line break and indent that go before a member's name.
func (b jsonObject) memberIndent() string {
	if len(b.Members) > 0 {
		before := string(b.Members[len(b.Members)-1].Name.BeforeExtra)
		if at := strings.LastIndexByte(before, '\n'); at >= 0 && strings.TrimSpace(before[at:]) == "" {
			return strings.TrimRight(b.closingIndent, " \t") + before[at+1:]
		}
	}
	return b.closingIndent + b.indentUnit
}

// find returns the last member of that name, because JSON parsers keep the last duplicate.
func (b jsonObject) find(name string) *hujson.Value {
	for i, member := range slices.Backward(b.Members) {
		if member.Name.Value.(hujson.Literal).String() == name {
			return &b.Members[i].Value
		}
	}
	return nil
}

// stringMember returns the member of that name, if it is a string.
func (b jsonObject) stringMember(name string) string {
	if value := b.find(name); value != nil && value.Value.Kind() == '"' {
		return value.Value.(hujson.Literal).String()
	}
	return ""
}

func (b jsonObject) child(name string) (jsonObject, error) {
	value := b.find(name)
	if value == nil {
		value = b.add(name, &hujson.Object{})
	} else if value.Value.Kind() == 'n' {
		value.Value = &hujson.Object{}
	}
	object, ok := value.Value.(*hujson.Object)
	if !ok {
		return b, fmt.Errorf("%q must be an object", name)
	}
	return jsonObject{object, b.memberIndent(), b.indentUnit}, nil
}

func (b jsonObject) add(name string, value hujson.ValueTrimmed) *hujson.Value {
	// A comment after the last member stays with it.
	trailing := string(b.AfterExtra)
	comment := strings.TrimRight(trailing, " \t\r\n")
	member := hujson.ObjectMember{
		Name: hujson.Value{
			BeforeExtra: hujson.Extra(comment + b.memberIndent()),
			Value:       hujson.String(name),
		},
		Value: hujson.Value{BeforeExtra: hujson.Extra(" "), Value: value},
	}
	b.AfterExtra = hujson.Extra(trailing[len(comment):])
	if !bytes.Contains(b.AfterExtra, []byte("\n")) {
		b.AfterExtra = hujson.Extra(b.closingIndent)
	}
	b.Members = append(b.Members, member)
	return &b.Members[len(b.Members)-1].Value
}

func (b jsonObject) set(name string, value any) {
	parsed, _ := hujson.Parse([]byte(literal(value))) // it has just been encoded
	there := b.find(name)
	if there == nil {
		b.add(name, parsed.Value)
		return
	}
	var old any
	standard, _ := hujson.Standardize(there.Pack())
	if json.Unmarshal(standard, &old) != nil || fmt.Sprintf("%q", old) != fmt.Sprintf("%q", value) {
		there.Value = parsed.Value
	}
}

// literal writes a string, or a list of them, in a way that JSON and TOML read alike.
func literal(value any) string {
	if list, isList := value.([]string); isList {
		items := make([]string, len(list))
		for i, item := range list {
			items[i] = literal(item)
		}
		return "[" + strings.Join(items, ", ") + "]"
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // a string cannot fail
	return strings.TrimSpace(text.String())
}
