// Package logins reads the files in which people keep logins, and limits a login to some sites.
//
//	state, err := logins.Parse(data) // a storageState, a cookies.txt, or a JSON list of cookies
//	sites, err := logins.ParseSites([]string{"shop.example"})
//	kept, leftOut := sites.Select(state, time.Now())
//
// No error and no report has the value of a cookie.
package logins

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/textutil"
)

// MaxBytes bounds a file of logins.
const MaxBytes = 64 << 20

// A savedCookie has the keys of Playwright, Puppeteer, Selenium, and Chrome's API for extensions.
type savedCookie struct {
	Name   *string `json:"name"`
	Value  string  `json:"value"`
	URL    string  `json:"url"`
	Domain string  `json:"domain"`
	Path   string  `json:"path"`

	Expires        float64 `json:"expires"`
	ExpirationDate float64 `json:"expirationDate"`
	Expiry         float64 `json:"expiry"`

	HostOnly *bool  `json:"hostOnly"`
	HTTPOnly bool   `json:"httpOnly"`
	Secure   bool   `json:"secure"`
	SameSite string `json:"sameSite"`
	// PartitionKey is a site, or an object with one.
	PartitionKey         json.RawMessage `json:"partitionKey"`
	HasCrossSiteAncestor *bool           `json:"_crHasCrossSiteAncestor"`
}

type savedState struct {
	Cookies []savedCookie         `json:"cookies"`
	Origins []browser.OriginState `json:"origins"`
}

// Parse reads a file of logins, in any of the formats. It reads all of it or nothing.
func Parse(data []byte) (*browser.StorageState, error) {
	state, err := parse(data)
	if err != nil {
		return nil, api.Errorf(api.InvalidArgument, "nothing was imported, because the logins cannot be read: %v. "+
			"Give a storageState file of Playwright's, a cookies.txt, or a JSON list of cookies", err)
	}
	return state, nil
}

func parse(data []byte) (_ *browser.StorageState, err error) {
	text := bytes.TrimSpace(textutil.DecodeFile(data))
	var saved savedState
	switch {
	case len(data) > MaxBytes:
		err = fmt.Errorf("it is over the limit of %d MiB", MaxBytes>>20)
	case len(text) == 0:
		err = errors.New("it is empty")
	case bytes.HasPrefix(text, []byte("SQLite format")):
		err = errors.New(
			"it is a browser's own database, which wheelhouse does not read. --from extension asks a browser",
		)
	case text[0] == '[':
		err = textutil.DecodeJSONFile(data, &saved.Cookies)
	case text[0] == '{':
		err = textutil.DecodeJSONFile(data, &saved)
		if err == nil && saved.Cookies == nil && saved.Origins == nil {
			err = errors.New("it has neither cookies nor origins")
		}
	default:
		saved.Cookies, err = parseCookieLines(string(textutil.DecodeFile(data)))
	}
	if err != nil {
		return nil, err
	}

	state := &browser.StorageState{Origins: saved.Origins}
	for i, each := range saved.Cookies {
		cookie, err := each.normalized()
		if err != nil {
			return nil, fmt.Errorf("cookie %d %w", i+1, err)
		}
		state.Cookies = append(state.Cookies, cookie)
	}
	return state, nil
}

var lineBreak = regexp.MustCompile(`\r\n?|\n`)

// parseCookieLines reads the format of Netscape's cookies.txt, which curl and yt-dlp use.
func parseCookieLines(text string) (cookies []savedCookie, err error) {
	for i, line := range lineBreak.Split(text, -1) {
		line, isHTTPOnly := strings.CutPrefix(strings.TrimLeft(line, " \t"), "#HttpOnly_")
		if strings.TrimSpace(line) == "" || !isHTTPOnly && strings.HasPrefix(line, "#") {
			continue
		}
		cookie, err := parseCookieLine(line)
		if err != nil {
			return nil, fmt.Errorf("line %d %w", i+1, err)
		}
		cookie.HTTPOnly = isHTTPOnly
		cookies = append(cookies, cookie)
	}
	return cookies, nil
}

var spaces = regexp.MustCompile(`[ \t]+`)

func parseCookieLine(line string) (cookie savedCookie, err error) {
	const fieldCount = 7
	fields := strings.SplitN(line, "\t", fieldCount)
	if len(fields) < fieldCount-1 { // an editor or a chat has turned the tabs into spaces
		fields = spaces.Split(line, fieldCount)
	}
	if len(fields) < fieldCount-1 {
		return cookie, errors.New("is not a cookie, which has a domain, TRUE or FALSE, a path, TRUE or FALSE, " +
			"an expiry, a name and a value, with tabs between them")
	}
	fields = append(fields, "") // an empty value may have lost its tab
	for i, field := range fields {
		fields[i] = strings.TrimSpace(field)
	}
	hasSubdomains, subdomainsErr := strconv.ParseBool(fields[1])
	isSecure, secureErr := strconv.ParseBool(fields[3])
	if subdomainsErr != nil || secureErr != nil {
		return cookie, errors.New("needs TRUE or FALSE as its second and its fourth field")
	}
	expires, err := strconv.ParseFloat(cmp.Or(fields[4], "0"), 64)
	if err != nil || math.IsNaN(expires) || math.IsInf(expires, 0) {
		return cookie, errors.New("needs a number as its fifth field, which is the expiry")
	}
	return savedCookie{
		Domain:   fields[0],
		HostOnly: new(!hasSubdomains && !strings.HasPrefix(fields[0], ".")),
		Path:     fields[2],
		Secure:   isSecure,
		Expires:  expires,
		Name:     &fields[5],
		Value:    fields[6],
	}, nil
}

var sameSites = map[string]string{"strict": "Strict", "lax": "Lax", "none": "None", "no_restriction": "None"}

func (saved savedCookie) normalized() (browser.Cookie, error) {
	host := hostOf(cmp.Or(saved.Domain, saved.URL))
	switch {
	case saved.Name == nil:
		return browser.Cookie{}, errors.New("has no name")
	case host == "":
		return browser.Cookie{}, errors.New("has no domain, or one that is not valid")
	}
	cookie := browser.Cookie{
		Name:                 *saved.Name,
		Value:                saved.Value,
		Domain:               host,
		Path:                 cmp.Or(saved.Path, "/"),
		Expires:              inSeconds(cmp.Or(saved.Expires, saved.ExpirationDate, saved.Expiry)),
		HTTPOnly:             saved.HTTPOnly,
		Secure:               saved.Secure || strings.HasPrefix(saved.URL, "https:"),
		SameSite:             sameSites[strings.ToLower(saved.SameSite)],
		HasCrossSiteAncestor: saved.HasCrossSiteAncestor,
	}
	hasSubdomains := strings.HasPrefix(saved.Domain, ".")
	if saved.HostOnly != nil {
		hasSubdomains = !*saved.HostOnly
	}
	if hasSubdomains && !isAddress(host) {
		cookie.Domain = "." + host
	}
	if cookie.SameSite == "None" && !cookie.Secure { // other browsers write that, and Chromium refuses it
		cookie.SameSite = ""
	}
	var key struct {
		TopLevelSite         string
		HasCrossSiteAncestor *bool
	}
	if json.Unmarshal(saved.PartitionKey, &cookie.PartitionKey) != nil &&
		json.Unmarshal(saved.PartitionKey, &key) == nil {
		cookie.PartitionKey, cookie.HasCrossSiteAncestor = key.TopLevelSite, key.HasCrossSiteAncestor
	}
	return cookie, nil
}

// inSeconds returns an expiry in seconds since 1970, or -1 for a session cookie. Some programs write milliseconds,
// and some the microseconds since 1601 of Chromium's database.
func inSeconds(expires float64) float64 {
	const secondsFrom1601To1970, endOfYear9999 = 11_644_473_600, 253_402_300_799
	switch {
	case expires <= 0:
		return -1
	case expires > 1.2e16:
		expires = expires/1e6 - secondsFrom1601To1970
	case expires > 1e12:
		expires /= 1000
	}
	return min(expires, endOfYear9999)
}
