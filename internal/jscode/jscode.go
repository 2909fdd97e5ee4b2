// Package jscode writes values as JavaScript source, in which text can never become code.
//
//	jscode.Value(map[string]any{"name": "it's"}) // { name: 'it\'s' }
//
// All text goes into single-quoted strings, even that of a regular expression. So ReplaceInStrings can
// find every piece of text in what this package wrote.
package jscode

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Raw is source that Value passes on as it is. It must come from this package, or be a constant.
type Raw string

// An Object is written with its keys in order.
type Object = map[string]any

var escapes = map[rune]string{'\'': `\'`, '\\': `\\`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// Escape returns text as it stands between the quotes of a string.
func Escape(text string) string {
	var escaped strings.Builder
	for _, r := range text {
		switch {
		case escapes[r] != "":
			escaped.WriteString(escapes[r])
		case !unicode.IsPrint(r):
			fmt.Fprintf(&escaped, `\u{%x}`, r)
		default:
			escaped.WriteRune(r)
		}
	}
	return escaped.String()
}

// String returns a string literal.
func String(text string) string { return "'" + Escape(text) + "'" }

var escapeSequence = regexp.MustCompile(`\\u\{[0-9a-f]+\}|\\.`)

// Text returns the text of a literal that String wrote.
func Text(literal string) string {
	return escapeSequence.ReplaceAllStringFunc(literal[1:len(literal)-1], func(sequence string) string {
		for r, known := range escapes {
			if known == sequence {
				return string(r)
			}
		}
		code, _ := strconv.ParseInt(strings.Trim(sequence, `\u{}`), 16, 32) // Escape wrote it
		return string(rune(code))
	})
}

// RegExp returns the expression for a regular expression.
func RegExp(source, flags string) Raw {
	if flags == "" {
		return Raw(Call("new RegExp", source))
	}
	return Raw(Call("new RegExp", source, flags))
}

// Call returns a call of a function. It leaves out a last argument that is an empty Object.
func Call(function string, args ...any) string {
	return function + "(" + strings.Join(Arguments(args...), ", ") + ")"
}

// Arguments returns the source of each argument, without a last one that is an empty Object.
func Arguments(args ...any) (sources []string) {
	for i, arg := range args {
		if options, isObject := arg.(Object); !isObject || len(options) > 0 || i < len(args)-1 {
			sources = append(sources, Value(arg))
		}
	}
	return sources
}

var plainKey = regexp.MustCompile(`^[A-Za-z][A-Za-z0-9]*$`)

// Value returns the expression for a Raw, or for anything that can be encoded as JSON.
func Value(value any) string {
	var parts []string
	switch value := value.(type) {
	case Raw:
		return string(value)
	case string:
		return String(value)
	case nil, bool, int, int64, float64:
		encoded, _ := json.Marshal(value) // JSON has no number that JavaScript lacks
		return string(encoded)
	case []any:
		for _, item := range value {
			parts = append(parts, Value(item))
		}
		return "[" + strings.Join(parts, ", ") + "]"
	case Object:
		for _, key := range slices.Sorted(maps.Keys(value)) {
			parts = append(parts, keyOf(key)+": "+Value(value[key]))
		}
		if len(parts) == 0 {
			return "{}"
		}
		return "{ " + strings.Join(parts, ", ") + " }"
	}
	return Value(Plain(value))
}

func keyOf(key string) string {
	switch {
	case plainKey.MatchString(key):
		return key
	case key == "__proto__": // any other form would set the object's prototype
		return "[" + String(key) + "]"
	}
	return String(key)
}

// Plain returns a value as it would be after a round trip through JSON.
func Plain(value any) (plain any) {
	encoded, _ := json.Marshal(value) // what cannot be encoded becomes null
	_ = json.Unmarshal(encoded, &plain)
	return plain
}

// Options returns the fields of a struct's JSON that have those keys, and are not null, false, zero or empty.
func Options(from any, keys ...string) Object {
	all, _ := Plain(from).(Object)
	options := Object{}
	for _, key := range keys {
		if value := all[key]; !slices.Contains([]string{"null", "false", "0", "''", "[]", "{}"}, Value(value)) {
			options[key] = value
		}
	}
	return options
}

var stringLiteral = regexp.MustCompile(`'(?:[^'\\\n]|\\.)*'`)

// ReplaceInStrings returns source with each string literal, quotes included, replaced.
func ReplaceInStrings(source string, replace func(literal string) string) string {
	return stringLiteral.ReplaceAllStringFunc(source, replace)
}

// Comment returns text as a comment of one line.
func Comment(text string) string {
	onOneLine := func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return ' '
	}
	return "// " + strings.Map(onOneLine, text)
}
