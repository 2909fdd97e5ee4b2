// Package selector parses Playwright's selector syntax into steps that the injected script follows.
//
//	steps, err := selector.Parse(`form >> role=button[name="Send"]`)
//
// It checks only the structure. The browser decides whether a piece of plain CSS or XPath is valid.
package selector

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxBytes = 20_000
	maxDepth = 32
)

// The kinds of Step.
const (
	Unparsed   = "selector" // Value, in Playwright's syntax
	CSS        = "css"      // CSS
	XPath      = "xpath"    // Value
	Text       = "text"     // Match
	Role       = "role"     // Value, with Match for the name and States
	Label      = "label"    // Match
	Attribute  = "attr"     // Value names it; Match
	Nth        = "nth"      // Index, from the end if negative
	Has        = "has"      // Steps
	HasNot     = "hasNot"   // Steps
	HasText    = "hasText"  // Match
	HasNotText = "hasNotText"
	Visible    = "visible" // Value is "true" or "false"
	And        = "and"     // Steps
	Or         = "or"      // Steps
	Within     = "within"  // Steps, followed from each element so far
	EnterFrame = "frame"
	AnyFrame   = "anyFrame" // only as the first step: the rest may match in any one frame
	// Description keeps the elements whose accessible description fits Match.
	Description = "description"
	Ref         = "ref"  // Value, such as "e12"
	Node        = "node" // Index: the page script's own number for an element
)

// A Step leads from one list of elements to the next.
type Step struct {
	Kind   string         `json:"kind"`
	Value  string         `json:"value,omitempty"`
	Match  *Match         `json:"match,omitempty"`
	States map[string]any `json:"states,omitempty"`
	Index  int            `json:"index"`
	Steps  []Step         `json:"steps,omitempty"`
	CSS    []Complex      `json:"css,omitempty"`
}

// The modes of Match.
const (
	Contains = "contains"
	Equals   = "equals"
	Prefix   = "prefix"
	Suffix   = "suffix"
	OwnText  = "ownText" // equals one of the element's own runs of text
	Pattern  = "regex"
)

// A Match is a test of text.
type Match struct {
	Mode string `json:"mode"`
	Text string `json:"text"`
	// Flags are those of a regular expression. For other modes, "i" ignores case.
	Flags string `json:"flags,omitempty"`
}

// Expand parses every Unparsed step, at any depth.
func Expand(steps []Step) ([]Step, error) { return expand(steps, 0) }

func expand(steps []Step, depth int) ([]Step, error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("the locator is nested more than %d deep", maxDepth)
	}
	var expanded []Step
	for _, step := range steps {
		parsed := []Step{step}
		var err error
		if step.Kind == Unparsed {
			parsed, err = Parse(step.Value)
		} else {
			parsed[0].Steps, err = expand(step.Steps, depth+1)
		}
		if err != nil {
			return nil, err
		}
		if depth > 0 && slices.ContainsFunc(parsed, func(s Step) bool { return s.Kind == EnterFrame }) {
			return nil, errors.New(
				"a locator given to filter(), and(), or() or locator() cannot enter a frame",
			)
		}
		expanded = append(expanded, parsed...)
	}
	return expanded, nil
}

// Parse parses a selector: parts joined by >>, each CSS unless it names another engine.
func Parse(selector string) ([]Step, error) {
	if len(selector) > maxBytes {
		return nil, fmt.Errorf("the selector is over the limit of %d bytes", maxBytes)
	}
	var steps []Step
	capture := -1
	for _, part := range Split(selector) {
		if rest, starred := strings.CutPrefix(part, "*"); starred && engineName.MatchString(rest) &&
			capture < 0 {
			capture, part = len(steps), rest
		}
		step, err := parsePart(part)
		if err != nil {
			return nil, fmt.Errorf("the selector %.200q is not valid: %w", selector, err)
		}
		steps = append(steps, step)
	}
	// In "*css=a >> b" the result is the a, and the rest only has to be inside it.
	if capture >= 0 && capture < len(steps)-1 {
		steps = append(steps[:capture+1:capture+1], Step{Kind: Has, Steps: steps[capture+1:]})
	}
	return steps, nil
}

var (
	engineName = regexp.MustCompile(`^([a-zA-Z_][a-zA-Z_0-9:-]*)\s*=`)
	bareText   = regexp.MustCompile(`^\s*text\s*=\s*[^\s"']`)
	xpathStart = regexp.MustCompile(`^(\(*//|\.\.|\./)`)
	refName    = regexp.MustCompile(`^(?:@(e\d+)|\[(?:aria-)?ref=["']?(e\d+)["']?\])$`)
)

// Split returns the parts of a selector that >> joins.
func Split(selector string) (parts []string) {
	start := 0
	var quote byte
	for i := 0; i < len(selector); i++ {
		switch c := selector[i]; {
		case c == '\\':
			i++
		case quote != 0:
			if c == quote {
				quote = 0
			}
		case c == '"' || c == '\'':
			if !bareText.MatchString(selector[start:min(i, start+64)]) { // the apostrophe in text=it's opens nothing
				quote = c
			}
		case strings.HasPrefix(selector[i:], ">>"):
			parts = append(parts, strings.TrimSpace(selector[start:i]))
			i++
			start = i + 1
		}
	}
	return append(parts, strings.TrimSpace(selector[start:]))
}

func parsePart(part string) (Step, error) {
	engine, body := "css", part
	switch named := engineName.FindStringSubmatch(part); {
	case named != nil:
		engine, body = named[1], strings.TrimSpace(part[len(named[0]):])
	case isQuoted(part):
		engine = "text"
	case xpathStart.MatchString(part):
		engine = "xpath"
	case refName.MatchString(part):
		engine, body = "aria-ref", refName.ReplaceAllString(part, "$1$2")
	}
	if body == "" {
		return Step{}, errors.New("a part of it is empty")
	}

	switch engine {
	case "css":
		list, err := parseCSS(body, 0)
		return Step{Kind: CSS, CSS: list}, err
	case "xpath":
		return Step{Kind: XPath, Value: body}, nil
	case "text":
		return Step{Kind: Text, Match: parseText(body)}, nil
	case "role":
		return parseRole(body)
	case "id", "data-testid", "data-test-id", "data-test":
		if isQuoted(body) {
			body = unquote(body)
		}
		return Step{Kind: Attribute, Value: engine, Match: &Match{Mode: Equals, Text: body}}, nil
	case "nth":
		index, err := strconv.Atoi(body)
		if err != nil {
			return Step{}, errors.New("nth= takes a whole number, from 0")
		}
		return Step{Kind: Nth, Index: index}, nil
	case "visible":
		if body != "true" && body != "false" {
			return Step{}, errors.New("visible= takes true or false")
		}
		return Step{Kind: Visible, Value: body}, nil
	case "aria-ref", "ref":
		return Step{Kind: Ref, Value: body}, nil
	case "internal:control":
		if body == "enter-frame" {
			return Step{Kind: EnterFrame}, nil
		}
	}
	return Step{}, fmt.Errorf(
		"there is no engine %s=. The engines are css, text, role, xpath, id, data-testid, nth, visible and aria-ref; "+
			"getByLabel(), getByPlaceholder() and their kin cover the rest",
		engine,
	)
}

var regexLiteral = regexp.MustCompile(`(?s)^/(.+)/([dgimsuvy]*)$`)

func parseText(body string) *Match {
	if parts := regexLiteral.FindStringSubmatch(body); parts != nil {
		return &Match{Mode: Pattern, Text: parts[1], Flags: parts[2]}
	}
	if isQuoted(body) {
		return &Match{Mode: OwnText, Text: unquote(body)}
	}
	return &Match{Mode: Contains, Text: body, Flags: "i"}
}

func isQuoted(s string) bool {
	return len(s) >= 2 && (s[0] == '"' || s[0] == '\'') && s[len(s)-1] == s[0]
}

// unquote removes the quotes from a string, and the backslash from each escaped character.
func unquote(quoted string) string {
	var text strings.Builder
	for i := 1; i < len(quoted)-1; i++ {
		if quoted[i] == '\\' && i+2 < len(quoted) {
			i++
		}
		text.WriteByte(quoted[i])
	}
	return text.String()
}
