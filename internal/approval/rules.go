package approval

import (
	"errors"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/unicode/norm"

	"wheelhouse/internal/api"
)

const (
	// MaxRules bounds the rules of a client, and those of an admin.
	MaxRules      = 100
	maxRuleBytes  = 1000
	controlPrefix = "click:"
	writesRule    = "writes"
)

// A Rule says what must wait for a person's approval.
type Rule struct {
	Text    string
	IsAdmin bool

	// A rule has one of these three.
	control  *regexp.Regexp
	isWrites bool
	address  *addressPattern
	// methods are the HTTP methods that address applies to. Nil means all.
	methods []string
}

// Rules are the rules of one session. The admin's come first.
type Rules []Rule

var (
	readingMethods = []string{http.MethodGet, http.MethodHead, http.MethodOptions}
	knownMethods   = strings.Fields(
		"GET HEAD OPTIONS POST PUT PATCH DELETE QUERY COPY LOCK MKCOL MOVE PROPFIND PROPPATCH REPORT UNLOCK")
)

// ParseRules reads the rules of an admin and of a client.
func ParseRules(admins, clients []string) (rules Rules, err error) {
	if max(len(admins), len(clients)) > MaxRules {
		return nil, api.Errorf(api.InvalidRule, "there can be at most %d rules for --confirm", MaxRules)
	}
	for i, text := range slices.Concat(admins, clients) {
		rule, err := parseRule(text)
		if err != nil {
			return nil, api.Errorf(api.InvalidRule, "the rule %.200q for --confirm cannot be read: %v. A rule is like "+
				"'POST https://bank.example/pay*', 'writes' or 'click:pay|delete'", text, err)
		}
		rule.IsAdmin = i < len(admins)
		rules = append(rules, rule)
	}
	return rules, nil
}

func parseRule(text string) (rule Rule, err error) {
	rule.Text = strings.TrimSpace(text)
	lower := strings.ToLower(rule.Text)
	words := strings.Fields(rule.Text)
	switch {
	case len(words) == 0 || len(text) > maxRuleBytes:
		err = errors.New("it is empty, or too long")
	case strings.ContainsAny(rule.Text[:1], `'"`):
		err = errors.New("it has its quotes still around it")
	case lower == writesRule:
		rule.isWrites = true
	case strings.HasPrefix(lower, controlPrefix):
		rule.control, err = parseControlNames(rule.Text[len(controlPrefix):])
	case len(words) == 1 && strings.Contains(lower, "://"):
		rule.address, err = parseAddressPattern(words[0])
	case len(words) == 2:
		rule.methods, err = parseMethods(words[0])
		if err == nil {
			rule.address, err = parseAddressPattern(words[1])
		}
	default:
		err = errors.New("it is not one method and one address")
	}
	return rule, err
}

var spacedBar = regexp.MustCompile(`\s*\|\s*`)

func parseControlNames(names string) (*regexp.Regexp, error) {
	names = spacedBar.ReplaceAllString(normalizeName(names), "|")
	if names == "" {
		return nil, errors.New("it names no control")
	}
	if strings.Contains(names, ",") && !strings.Contains(names, "{") {
		return nil, errors.New("names are separated by |, not by commas")
	}
	return regexp.Compile("(?i)" + names)
}

func parseMethods(text string) ([]string, error) {
	if text == "*" {
		return nil, nil
	}
	methods := strings.Split(strings.ReplaceAll(strings.ToUpper(text), ",", "|"), "|")
	for _, method := range methods {
		if !slices.Contains(knownMethods, method) {
			return nil, errors.New("it does not start with an HTTP method, or with * for any")
		}
	}
	return methods, nil
}

// normalizeName makes names that look the same equal.
func normalizeName(name string) string {
	withoutInvisible := strings.Map(func(character rune) rune {
		if unicode.Is(unicode.Cf, character) {
			return -1
		}
		return character
	}, norm.NFKC.String(name))
	return strings.Join(strings.Fields(withoutInvisible), " ")
}

// HoldRequests reports whether any rule is about requests.
func (rules Rules) HoldRequests() bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.control == nil })
}

// HoldControls reports whether any rule is about controls.
func (rules Rules) HoldControls() bool {
	return slices.ContainsFunc(rules, func(rule Rule) bool { return rule.control != nil })
}

// ForControl returns the first rule that matches any of a control's names, and that name. The rule is nil if
// there is none.
func (rules Rules) ForControl(names []string) (_ *Rule, name string) {
	for i, rule := range rules {
		for _, name := range names {
			if name = normalizeName(name); rule.control != nil && rule.control.MatchString(name) {
				return &rules[i], name
			}
		}
	}
	return nil, ""
}

// ForRequest returns the first rule that matches a request, or nil.
func (rules Rules) ForRequest(request Request) *Rule {
	target := parseAddress(request.URL)
	methods := request.methods(target)
	isWrite := slices.ContainsFunc(
		methods,
		func(method string) bool { return !slices.Contains(readingMethods, method) },
	)
	for i, rule := range rules {
		hasMethod := rule.methods == nil ||
			slices.ContainsFunc(methods, func(method string) bool { return slices.Contains(rule.methods, method) })
		if rule.isWrites && isWrite || rule.address != nil && hasMethod && rule.address.matches(target) {
			return &rules[i]
		}
	}
	return nil
}
