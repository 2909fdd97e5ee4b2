package selector

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// A Complex is a chain of compounds, such as "ul > li.done".
type Complex []Compound

// A Compound tests one element. The browser evaluates Native. The injected script evaluates Tests
// and follows the combinators, so that they can cross shadow roots.
type Compound struct {
	// Combinator leads to it from the compound before: " ", ">", "+" or "~".
	Combinator string `json:"combinator,omitempty"`
	Native     string `json:"native"`
	Tests      []Test `json:"tests,omitempty"`
}

// A Test is a pseudo-class that the browser lacks, or one that holds selectors.
type Test struct {
	// Name is scope, visible, text, hasText, is, not, has, nthMatch, or a layout test such as left-of.
	Name  string    `json:"name"`
	Match *Match    `json:"match,omitempty"`
	Inner []Complex `json:"inner,omitempty"`
	Index int       `json:"index,omitempty"`
	// MaxDistance is in pixels, for a layout test.
	MaxDistance *float64 `json:"maxDistance,omitempty"`
}

func parseCSS(text string, depth int) (list []Complex, err error) {
	if depth > maxDepth {
		return nil, fmt.Errorf("it is nested more than %d deep", maxDepth)
	}
	parts, err := splitCommas(text)
	for _, part := range parts {
		complexSelector, err := parseComplex(part, depth)
		if err != nil {
			return nil, err
		}
		list = append(list, complexSelector)
	}
	return list, err
}

var hexEscape = regexp.MustCompile(`^\\[0-9a-fA-F]{1,6}[ \t\n]?`)

// skip returns the end of the token at i: an escape, a string, a bracketed group or one byte.
func skip(text string, i int) (int, error) {
	var closers []byte
	for ; i < len(text); i++ {
		c := text[i]
		inString := len(closers) > 0 &&
			(closers[len(closers)-1] == '"' || closers[len(closers)-1] == '\'')
		switch {
		case c == '\\':
			i += max(len(hexEscape.FindString(text[i:min(i+8, len(text))])), 2) - 1
		case len(closers) > 0 && c == closers[len(closers)-1]:
			closers = closers[:len(closers)-1]
		case inString:
		case c == '"' || c == '\'':
			closers = append(closers, c)
		case c == '(':
			closers = append(closers, ')')
		case c == '[':
			closers = append(closers, ']')
		case c == ')' || c == ']':
			return 0, fmt.Errorf("%c closes nothing", c)
		}
		if len(closers) == 0 {
			return min(i+1, len(text)), nil
		}
	}
	return 0, fmt.Errorf("a closing %c is missing", closers[len(closers)-1])
}

func splitCommas(text string) (parts []string, err error) {
	start := 0
	for i := 0; i < len(text); {
		if text[i] == ',' {
			parts, start = append(parts, text[start:i]), i+1
		}
		i, err = skip(text, i)
		if err != nil {
			return nil, err
		}
	}
	return append(parts, text[start:]), nil
}

const (
	spaces      = " \t\r\n\f"
	combinators = ">+~"
)

func parseComplex(text string, depth int) (chain Complex, err error) {
	for text = strings.TrimLeft(text, spaces); text != ""; text = strings.TrimLeft(text, spaces) {
		compound := Compound{}
		if len(chain) > 0 {
			compound.Combinator = " "
		}
		if strings.IndexByte(combinators, text[0]) >= 0 {
			if len(chain) == 0 {
				chain = Complex{{Native: "*", Tests: []Test{{Name: "scope"}}}}
			}
			compound.Combinator, text = text[:1], strings.TrimLeft(text[1:], spaces)
		}
		text, err = compound.parse(text, depth)
		if err != nil {
			return nil, err
		}
		chain = append(chain, compound)
	}
	if len(chain) == 0 {
		return nil, errors.New("a selector is missing")
	}
	return chain, nil
}

var pseudoClass = regexp.MustCompile(`^::?[a-zA-Z-]+`)

// parse reads one compound from the start of text, and returns the rest.
func (c *Compound) parse(text string, depth int) (rest string, err error) {
	var native strings.Builder
	for text != "" && strings.IndexByte(spaces+combinators, text[0]) < 0 {
		name := pseudoClass.FindString(text)
		end := len(name)
		if name == "" || strings.HasPrefix(text[end:], "(") {
			end, err = skip(text, end)
			if err != nil {
				return "", err
			}
		}
		argument := strings.TrimSuffix(strings.TrimPrefix(text[len(name):end], "("), ")")
		test, err := parseTest(strings.ToLower(name), strings.TrimSpace(argument), depth)
		if err != nil {
			return "", err
		}
		if test != nil {
			c.Tests = append(c.Tests, *test)
		} else {
			native.WriteString(text[:end])
		}
		text = text[end:]
	}
	c.Native = native.String()
	if c.Native == "" {
		c.Native = "*"
		if len(c.Tests) == 0 {
			return "", errors.New("a selector is missing after a combinator")
		}
	}
	return text, nil
}

// parseTest returns nil for anything that the browser can evaluate natively.
func parseTest(name, argument string, depth int) (*Test, error) {
	switch name {
	case ":scope", ":visible":
		return &Test{Name: name[1:]}, nil
	case ":is", ":where", ":not", ":has":
		inner, err := parseCSS(argument, depth+1)
		return &Test{Name: strings.Replace(name[1:], "where", "is", 1), Inner: inner}, err
	case ":text", ":text-is", ":text-matches", ":has-text", ":contains":
		return parseTextTest(name, argument)
	case ":nth-match":
		comma := strings.LastIndexByte(argument, ',')
		index, err := strconv.Atoi(strings.TrimSpace(argument[comma+1:]))
		if comma < 0 || err != nil || index < 1 {
			return nil, errors.New(
				":nth-match takes a selector and a number from 1, as in :nth-match(li, 2)",
			)
		}
		inner, err := parseCSS(argument[:comma], depth+1)
		return &Test{Name: "nthMatch", Inner: inner, Index: index}, err
	case ":left-of", ":right-of", ":above", ":below", ":near":
		return parseLayoutTest(name, argument, depth)
	case ":first", ":last", ":eq":
		return nil, fmt.Errorf("%s is jQuery's. Use .first(), .last() or .nth(i) on the locator", name)
	}
	return nil, nil
}

// parseLayoutTest reads a selector, and an optional distance after it.
func parseLayoutTest(name, argument string, depth int) (test *Test, err error) {
	test = &Test{Name: name[1:]}
	comma := strings.LastIndexByte(argument, ',')
	if distance, err := strconv.ParseFloat(strings.TrimSpace(argument[comma+1:]), 64); err == nil && comma >= 0 {
		test.MaxDistance, argument = &distance, argument[:comma]
	}
	test.Inner, err = parseCSS(argument, depth+1)
	return test, err
}

func parseTextTest(name, argument string) (*Test, error) {
	if match := parseText(argument); match.Mode == Pattern && (name == ":has-text" || name == ":text") {
		return &Test{
			Name:  map[string]string{":has-text": "hasText", ":text": "text"}[name],
			Match: match,
		}, nil
	}
	arguments, err := splitCommas(argument)
	if err != nil {
		return nil, err
	}
	for i, quoted := range arguments {
		quoted = strings.TrimSpace(quoted)
		if !isQuoted(quoted) || i > 1 || i > 0 && name != ":text-matches" {
			return nil, fmt.Errorf(`%s takes text in quotes, as in %s("Send")`, name, name)
		}
		arguments[i] = unquote(quoted)
	}
	test := &Test{Name: "text", Match: &Match{Mode: Contains, Text: arguments[0], Flags: "i"}}
	switch name {
	case ":has-text", ":contains":
		test.Name = "hasText"
	case ":text-is":
		test.Match = &Match{Mode: OwnText, Text: arguments[0]}
	case ":text-matches":
		test.Match = &Match{Mode: Pattern, Text: arguments[0], Flags: strings.Join(arguments[1:], "")}
	}
	return test, nil
}
