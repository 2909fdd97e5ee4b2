package secrets

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
)

const (
	placeholderStart = "[secret:"
	// maxValuesOfName bounds the values that are remembered of one secret, such as its codes. The oldest goes first.
	maxValuesOfName = 20
)

func placeholderOf(name string) string { return placeholderStart + name + "]" }

// A Redactor replaces values, in their common encodings, with [secret:name]. The zero value, and nil, know no
// value and cost nothing. It is safe for concurrent use.
type Redactor struct {
	// adding is held while a new matcher is made.
	adding  sync.Mutex
	matcher atomic.Pointer[matcher]
}

// A matcher holds the patterns of a Redactor. It never changes: Add replaces it with a new one.
type matcher struct {
	patterns []*pattern
	// byFirstByte has the patterns of which a match can start with that byte.
	byFirstByte [256][]*pattern
	// minBase64 is the length of the shortest value in base64.
	minBase64 int
}

// Add makes the Redactor replace a value from now on.
func (r *Redactor) Add(name, value string) {
	r.adding.Lock()
	defer r.adding.Unlock()
	var patterns []*pattern
	if old := r.matcher.Load(); old != nil {
		patterns = slices.Clone(old.patterns)
	}
	if slices.ContainsFunc(patterns, func(p *pattern) bool { return p.value == value }) {
		return
	}
	added := newPattern(name, value)
	var sameName []int
	for i, p := range patterns {
		if p.placeholder == added.placeholder {
			sameName = append(sameName, i)
		}
	}
	if len(sameName) == maxValuesOfName {
		patterns = slices.Delete(patterns, sameName[0], sameName[0]+1)
	}

	m := &matcher{patterns: append(patterns, added), minBase64: MaxBytes}
	for _, p := range m.patterns {
		m.minBase64 = min(m.minBase64, base64.RawStdEncoding.EncodedLen(len(strings.TrimSpace(p.value))))
		for _, spelling := range p.spellings[0] {
			if list := &m.byFirstByte[spelling[0]]; !slices.Contains(*list, p) {
				*list = append(*list, p)
			}
		}
	}
	r.matcher.Store(m)
}

// IsEmpty reports whether the Redactor knows no value.
func (r *Redactor) IsEmpty() bool { return r == nil || r.matcher.Load() == nil }

// A match is the bytes of a text from start up to end.
type match struct {
	start, end  int
	placeholder string
}

// Text returns a text with every value replaced.
func (r *Redactor) Text(text string) string {
	if r.IsEmpty() {
		return text
	}
	m := r.matcher.Load()
	matches := append(m.find(text), m.findInBase64(text)...)
	if len(matches) == 0 {
		return text
	}
	slices.SortStableFunc(matches, func(a, b match) int { return a.start - b.start })
	var redacted strings.Builder
	done := 0
	for _, found := range matches {
		if found.start >= done {
			redacted.WriteString(text[done:found.start])
			redacted.WriteString(found.placeholder)
		}
		done = max(done, found.end)
	}
	return redacted.String() + text[done:]
}

func (m *matcher) find(text string) (matches []match) {
	for at := 0; at < len(text); at++ {
		if text[at] == placeholderStart[0] { // a value may be a part of a placeholder, which must stay as it is
			i := slices.IndexFunc(
				m.patterns,
				func(p *pattern) bool { return strings.HasPrefix(text[at:], p.placeholder) },
			)
			if i >= 0 {
				at += len(m.patterns[i].placeholder) - 1
				continue
			}
		}
		longest := match{start: at, end: -1}
		for _, p := range m.byFirstByte[text[at]] {
			if end := p.matchAt(text, at); end > longest.end {
				longest.end, longest.placeholder = end, p.placeholder
			}
		}
		if longest.end > 0 {
			matches = append(matches, longest)
			at = longest.end - 1
		}
	}
	return matches
}

func isBase64(c byte) bool {
	return c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || strings.IndexByte("+/-_", c) >= 0
}

var toStandardBase64 = strings.NewReplacer("-", "+", "_", "/")

// findInBase64 decodes each run of base64's characters, and finds the values in that. So it also finds a password
// inside an Authorization header or a token. Other text may come first in the run, so it tries all four offsets.
func (m *matcher) findInBase64(text string) (matches []match) {
	for start := 0; start < len(text); start++ {
		end := start
		for end < len(text) && isBase64(text[end]) {
			end++
		}
		padded := len(text) - len(strings.TrimLeft(text[end:], "="))
		for from := start; from < start+4 && end-from >= m.minBase64; from++ {
			run := toStandardBase64.Replace(text[from:end])
			if len(run)%4 == 1 { // a last character that is alone encodes no byte
				run = run[:len(run)-1]
			}
			decoded, _ := base64.RawStdEncoding.DecodeString(run) // it has only valid characters
			for _, found := range m.find(string(decoded)) {
				found.start, found.end = from+found.start*4/3, from+(found.end*4+2)/3
				if found.end >= end {
					found.end = padded
				}
				matches = append(matches, found)
			}
		}
		start = max(end, padded-1)
	}
	return matches
}

// screenshotTypes are left as they are. The signatures of other images, such as BM, can start a text.
var screenshotTypes = []string{"image/png", "image/jpeg", "image/webp"}

var jsonNumber = regexp.MustCompile(`-?\d[\d.eE+-]*`)

// Bytes is Text for the content of a file or a body. JSON stays valid, and a screenshot stays as it is.
func (r *Redactor) Bytes(data []byte) []byte {
	if r.IsEmpty() || len(data) == 0 || slices.Contains(screenshotTypes, http.DetectContentType(data)) {
		return data
	}
	redacted := []byte(r.Text(string(data)))
	if bytes.Equal(redacted, data) || json.Valid(redacted) || !json.Valid(data) {
		return redacted
	}
	return r.redactJSON(data, nil, func(syntax []byte) []byte {
		return jsonNumber.ReplaceAllFunc(syntax, func(number []byte) []byte {
			if changed := r.Text(string(number)); changed != string(number) {
				return strconv.AppendQuote(nil, changed)
			}
			return number
		})
	})
}

// JSON redacts each string of valid JSON, which stays valid. The value of a key in bytesKeys is a []byte.
func (r *Redactor) JSON(encoded []byte, bytesKeys ...string) []byte {
	if r.IsEmpty() {
		return encoded
	}
	return r.redactJSON(encoded, bytesKeys, func(syntax []byte) []byte { return syntax })
}

// redactJSON passes what is between the strings through betweenStrings.
func (r *Redactor) redactJSON(encoded []byte, bytesKeys []string, betweenStrings func([]byte) []byte) []byte {
	var redacted []byte
	var previous string
	for rest := encoded; ; {
		start := bytes.IndexByte(rest, '"')
		if start < 0 {
			return append(redacted, betweenStrings(rest)...)
		}
		end := endOfString(rest, start)
		literal := rest[start:end]
		var text string
		_ = json.Unmarshal(literal, &text) // the JSON is valid
		isBytes := string(bytes.TrimSpace(rest[:start])) == ":" && slices.Contains(bytesKeys, previous)
		if changed := r.stringOfJSON(text, isBytes); changed != text {
			literal, _ = json.Marshal(changed) // a string cannot fail
		}
		redacted = append(append(redacted, betweenStrings(rest[:start])...), literal...)
		previous, rest = text, rest[end:]
	}
}

func (r *Redactor) stringOfJSON(text string, isBytes bool) string {
	if isBytes {
		if data, err := base64.StdEncoding.DecodeString(text); err == nil {
			if redacted := r.Bytes(data); !bytes.Equal(redacted, data) {
				return base64.StdEncoding.EncodeToString(redacted)
			}
		}
	}
	return r.Text(text)
}

// endOfString returns the offset after the JSON string that starts at an offset.
func endOfString(encoded []byte, start int) int {
	for at := start + 1; at < len(encoded); at++ {
		switch encoded[at] {
		case '\\':
			at++
		case '"':
			return at + 1
		}
	}
	return len(encoded)
}

// logRedactors has the Redactor of each open Set, as its keys. A process has one log for all its sessions.
var logRedactors sync.Map

// RedactingLog returns a writer for a log, which redacts each write for every open Set.
func RedactingLog(to io.Writer) io.Writer { return redactingLog{to} }

type redactingLog struct{ to io.Writer }

func (l redactingLog) Write(line []byte) (int, error) {
	text := string(line)
	for redactor := range logRedactors.Range {
		text = redactor.(*Redactor).Text(text)
	}
	_, err := io.WriteString(l.to, text)
	return len(line), err
}
