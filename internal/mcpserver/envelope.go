package mcpserver

import (
	"bytes"
	"encoding/json"
	"slices"
)

// maxMemberBytes bounds each object member that envelopeScanner keeps. It leaves room for a
// _meta that holds the largest request context.
const maxMemberBytes = 2 * maxContextBytes

// envelopeScanner finds the id, method, tool name and _meta of a JSON-RPC request of any size,
// in bounded memory. A JSON decoder cannot do this, because it holds each string whole, and the
// start of the message is not enough, because the TypeScript SDK writes the id last.
type envelopeScanner struct {
	ID     json.RawMessage
	Method string
	Params struct {
		Name string         `json:"name"`
		Meta map[string]any `json:"_meta"`
	}

	depth             int
	inString, escaped bool
	// topMember is the text of the current member of the message, such as `"id":7`.
	// paramsMember is the same for the object one level down.
	topMember, paramsMember []byte
}

// scan takes the next bytes of the message.
func (s *envelopeScanner) scan(text []byte) {
	for _, c := range text {
		if s.inString {
			s.inString = s.escaped || c != '"'
			s.escaped = !s.escaped && c == '\\'
			s.keep(c)
			continue
		}
		switch c {
		case ' ', '\t', '\r', '\n':
		case '{', '[':
			s.keep(c)
			s.depth++
		case '}', ']':
			s.endMember()
			s.depth--
			s.keep(c)
		case ',':
			s.endMember()
			if s.depth > 2 {
				s.keep(c)
			}
		default:
			s.inString = c == '"'
			s.keep(c)
		}
	}
}

// keep adds a byte to the current member. A member that is cut short is not JSON, and so is
// ignored when it ends.
func (s *envelopeScanner) keep(c byte) {
	switch {
	case s.depth == 1 && len(s.topMember) < maxMemberBytes:
		s.topMember = append(s.topMember, c)
	case s.depth >= 2 && len(s.paramsMember) < maxMemberBytes:
		s.paramsMember = append(s.paramsMember, c)
	}
}

func (s *envelopeScanner) endMember() {
	switch s.depth {
	case 1:
		decodeMember(s.topMember, "id", &s.ID)
		decodeMember(s.topMember, "method", &s.Method)
		s.topMember = s.topMember[:0]
	case 2:
		if bytes.HasPrefix(s.topMember, []byte(`"params":`)) {
			decodeMember(s.paramsMember, "name", &s.Params.Name)
			decodeMember(s.paramsMember, "_meta", &s.Params.Meta)
		}
		s.paramsMember = s.paramsMember[:0]
	}
}

// decodeMember sets into if the member has that name and a value that fits.
func decodeMember[T any](member []byte, name string, into *T) {
	text, found := bytes.CutPrefix(member, slices.Concat([]byte(`"`), []byte(name), []byte(`":`)))
	var value T
	if found && json.Unmarshal(text, &value) == nil {
		*into = value
	}
}
