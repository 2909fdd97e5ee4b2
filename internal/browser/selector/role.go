package selector

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

var (
	roleName      = regexp.MustCompile(`^[a-zA-Z-]+`)
	roleAttribute = regexp.MustCompile(`^\s*\[\s*([a-zA-Z-]+)\s*(?:([*^$]?=)\s*` +
		`("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'|/(?:[^/\\]|\\.)+/[a-z]*|[^\s\]"']+)\s*([iIsS])?\s*)?\]`)
	nameModes = map[string]string{"=": Equals, "*=": Contains, "^=": Prefix, "$=": Suffix}
)

// parseRole parses the body of role=button[name="Send"][pressed].
func parseRole(body string) (Step, error) {
	name := roleName.FindString(body)
	if name == "" {
		return Step{}, errors.New(`role= takes a role, as in role=button[name="Send"]`)
	}
	step := Step{Kind: Role, Value: strings.ToLower(name), States: map[string]any{}}
	for rest := body[len(name):]; strings.TrimSpace(rest) != ""; {
		parts := roleAttribute.FindStringSubmatch(rest)
		if parts == nil {
			return Step{}, fmt.Errorf(`expected [name="..."] or another attribute at %.40q`, rest)
		}
		rest = rest[len(parts[0]):]
		if err := step.setAttribute(parts[1], parts[2], parts[3], strings.ToLower(parts[4])); err != nil {
			return Step{}, err
		}
	}
	return step, nil
}

func (s *Step) setAttribute(key, operator, value, flag string) error {
	text := value
	if isQuoted(value) {
		text = unquote(value)
	}
	switch key {
	case "name":
		if operator == "" {
			return errors.New(`name needs a value, as in [name="Send"]`)
		}
		s.Match = parseText(value)
		if s.Match.Mode != Pattern {
			s.Match = &Match{
				Mode:  nameModes[operator],
				Text:  text,
				Flags: strings.TrimSuffix(flag, "s"),
			}
		}
	case "level":
		level, err := strconv.Atoi(text)
		if err != nil {
			return errors.New("level takes a number")
		}
		s.States[key] = level
	case "checked", "pressed", "selected", "expanded", "disabled", "include-hidden":
		key = strings.Replace(key, "include-hidden", "includeHidden", 1)
		switch {
		case operator == "" || text == "true" || text == "false":
			s.States[key] = text != "false"
		case text == "mixed" && (key == "checked" || key == "pressed"):
			s.States[key] = text
		default:
			return fmt.Errorf("%s takes true or false", key)
		}
	default:
		return fmt.Errorf(
			"a role has no attribute %q. It has name, level, checked, pressed, selected, expanded, disabled and "+
				"include-hidden",
			key,
		)
	}
	return nil
}
