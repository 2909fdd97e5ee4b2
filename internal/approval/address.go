package approval

import (
	"cmp"
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	whatwg "github.com/nlnwa/whatwg-url/url"
	"golang.org/x/net/idna"
)

// Servers treat many spellings of an address as one. A rule must hold them all, so this file compares addresses
// loosely: without the scheme, case, escapes, a final dot or slash, doubled slashes or the order of the query.

// An address is a request's URL in that loose form.
type address struct {
	host, port string
	// paths has the path with its escaped dots and slashes resolved, and with those as they are. Servers differ.
	paths []string
	// query has each parameter as name=value.
	query []string
}

// parseAddress returns nil for a URL that cannot be read, which every pattern matches.
func parseAddress(text string) *address {
	parsed, err := whatwg.Parse(text)
	if err != nil {
		return nil
	}
	a := &address{
		host:  strings.TrimRight(parsed.Hostname(), "."),
		port:  strconv.Itoa(parsed.DecodedPort()),
		paths: []string{loosePath(parsed.Pathname()), unescaped(parsed.Pathname())},
	}
	for parameter := range strings.SplitSeq(parsed.Query(), "&") {
		a.query = append(a.query, looseParameter(parameter))
	}
	return a
}

var (
	percentEscape = regexp.MustCompile(`%[0-9a-fA-F]{2}`)
	// pathParameters are what Java's servers leave out of a segment, as in /pay;jsessionid=1.
	pathParameters = regexp.MustCompile(`;[^/]*`)
)

// unescaped decodes each valid escape, and leaves a stray % as it is.
func unescaped(text string) string {
	return strings.ToLower(percentEscape.ReplaceAllStringFunc(text, func(escape string) string {
		decoded, _ := url.PathUnescape(escape) // it is valid
		return decoded
	}))
}

func loosePath(text string) string {
	return path.Clean("/" + pathParameters.ReplaceAllString(strings.ReplaceAll(unescaped(text), `\`, "/"), ""))
}

func looseParameter(text string) string { return unescaped(strings.ReplaceAll(text, "+", " ")) }

// An addressPattern is the address of a rule, in which * stands for any text.
type addressPattern struct {
	host, path *regexp.Regexp
	// anywhere is set for an address such as *delete*, which may be meant for any part.
	anywhere *regexp.Regexp
	// port is empty for any.
	port string
	// query has a pattern for each parameter that the request must have, among any others.
	query []*regexp.Regexp
}

var (
	patternParts = regexp.MustCompile(
		`^(?:([^/:]*)://)?(\[[0-9a-fA-F:.]+\]|[^/:?#@\[\]]+)(?::(\d{1,5}|\*))?(/[^?#]*)?(?:\?([^#]*))?$`)
	validHost = regexp.MustCompile(`^(\[.*\]|[a-z0-9_.*-]+)$`)
)

func parseAddressPattern(text string) (*addressPattern, error) {
	if strings.HasPrefix(text, "**/") { // Playwright's way to say any host and folder
		text = "*/" + text
	}
	parts := patternParts.FindStringSubmatch(text)
	if parts == nil {
		return nil, errors.New("its address must be a host, or * for any, and then any path and query, with no #")
	}
	scheme, host, port, pathText, query := strings.ToLower(parts[1]), parts[2], parts[3], parts[4], parts[5]
	if !slices.Contains([]string{"", "*", "http", "https", "http*"}, scheme) {
		return nil, errors.New("only http and https requests can be held, and not the messages of a WebSocket")
	}
	host, err := normalizeHost(host)
	if err != nil {
		return nil, err
	}
	pattern := &addressPattern{host: globOf(host), port: strings.TrimLeft(port, "0*"), path: globOf("*")}
	if strings.HasPrefix(text, "*") && !strings.HasPrefix(text, "*.") && text == parts[2] {
		pattern.anywhere = globOf(unescaped(text))
	}
	if pathText != "" {
		pattern.path = globOf(strings.ReplaceAll(loosePath(pathText), "/**/", "*/"))
	}
	for parameter := range strings.FieldsFuncSeq(query, func(character rune) bool { return character == '&' }) {
		pattern.query = append(pattern.query, globOf(looseParameter(parameter)))
	}
	return pattern, nil
}

func normalizeHost(host string) (string, error) {
	if !strings.Contains(host, "*") {
		parsed, err := whatwg.Parse("http://" + host)
		if err != nil {
			return "", errors.New("its host is not valid")
		}
		host = parsed.Hostname()
	}
	host, err := idna.Punycode.ToASCII(strings.TrimRight(strings.ToLower(host), "."))
	if err != nil || !validHost.MatchString(host) {
		return "", errors.New("its host is not valid")
	}
	return host, nil
}

// globOf returns the expression for a text in which * stands for anything. "*.a.example" matches a.example too.
func globOf(glob string) *regexp.Regexp {
	quoted := regexp.QuoteMeta(strings.ToValidUTF8(glob, "*"))
	if rest, hasPrefix := strings.CutPrefix(quoted, `\*\.`); hasPrefix {
		quoted = `(.*\.)?` + rest
	}
	return regexp.MustCompile(`(?s)^` + strings.ReplaceAll(quoted, `\*`, ".*") + `$`)
}

func (p *addressPattern) matches(a *address) bool {
	if a == nil {
		return true
	}
	for _, parameter := range p.query {
		if !slices.ContainsFunc(a.query, parameter.MatchString) {
			return false
		}
	}
	hasPath := false
	for _, plain := range a.paths {
		for _, spelling := range []string{plain, plain + "/", plain + "?" + strings.Join(a.query, "&")} {
			if p.anywhere != nil && p.anywhere.MatchString(a.host+spelling) {
				return true
			}
			hasPath = hasPath || p.path.MatchString(spelling)
		}
	}
	return hasPath && p.host.MatchString(a.host) && cmp.Or(p.port, a.port) == a.port
}
