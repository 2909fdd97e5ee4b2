package config

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"wheelhouse/internal/api"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/tools/catalog"
)

func between(value *int, low, high int) func() error {
	return func() error {
		if *value < low || *value > high {
			return fmt.Errorf("must be between %d and %d", low, high)
		}
		return nil
	}
}

// checkBackends validates and sorts BrowserUse. It turns a bare HOST:PORT into a URL.
func (s *Settings) checkBackends() error {
	for i, given := range s.BrowserUse {
		if slices.Contains([]string{api.Headless, api.Window, api.Extension}, given) {
			continue
		}
		if _, _, err := net.SplitHostPort(given); err == nil && !strings.Contains(given, "/") {
			s.BrowserUse[i] = "http://" + given
		}
		u, err := url.Parse(s.BrowserUse[i])
		if err != nil || u.Host == "" ||
			!slices.Contains([]string{"http", "https", "ws", "wss"}, u.Scheme) {
			return errors.New(
				`must be "headless", "window", "extension", or a URL like http://127.0.0.1:9222`,
			)
		}
	}
	slices.Sort(s.BrowserUse)
	if len(s.BrowserUse) > maxBackends {
		return fmt.Errorf("must be at most %d", maxBackends)
	}
	return nil
}

const maxBackends = 8

// oneOf returns a check that the value is empty or one of the choices.
func oneOf(value *string, choices ...string) func() error {
	return func() error {
		if *value != "" && !slices.Contains(choices, *value) {
			return fmt.Errorf(`must be "%s"`, strings.Join(choices, `" or "`))
		}
		return nil
	}
}

func (s *Settings) checkTransferMiB() error {
	s.MaxFileBytes = s.transferMiB << 20
	return between(&s.transferMiB, 1, 100)()
}

// systemPaths matches the folders of a desktop that a workspace must not be mounted over.
var systemPaths = regexp.MustCompile(
	`^/(|home|home/cua|var|wheelhouse|(proc|sys|dev|run|tmp|etc|usr|s?bin|lib(32|64|x32)?)(/.*)?)$`,
)

func (s *Settings) checkDirectory() error {
	switch dir := s.Computer.Directory; {
	case dir == "":
	case !path.IsAbs(dir) || path.Clean(dir) != dir || len(dir) > 4096 ||
		strings.ContainsAny(dir, `,"`) || strings.ContainsFunc(dir, unicode.IsControl):
		return errors.New(
			"must be a plain absolute path like /srv/work, with no comma, quote, .. or final slash",
		)
	case systemPaths.MatchString(dir):
		return errors.New("must be a folder that the desktop's system does not use, like /srv/work")
	}
	return nil
}

func (s *Settings) checkTools() error {
	if len(s.Tools) == 0 ||
		slices.ContainsFunc(s.Tools, func(set string) bool {
			return !slices.Contains(catalog.Sets, set)
		}) {
		return errors.New("must be one or more of " + strings.Join(catalog.Sets, ", "))
	}
	return nil
}

func (s *Settings) checkMaxOutput() error {
	if s.MaxOutput != 0 && s.MaxOutput < api.MinMaxOutput {
		return fmt.Errorf("must be 0 (no limit) or at least %d", api.MinMaxOutput)
	}
	return nil
}

// checkOrigin returns a check that normalizes an origin. One with no scheme gets https, or http if
// it is on loopback.
func checkOrigin(origin *string) func() error {
	return func() error {
		*origin = strings.ToLower(strings.TrimSuffix(strings.TrimSpace(*origin), "/"))
		if *origin == "" {
			return nil
		}
		if !strings.Contains(*origin, "://") {
			scheme := "https://"
			if IsLoopback((&url.URL{Host: *origin}).Hostname()) {
				scheme = "http://"
			}
			*origin = scheme + *origin
		}
		u, err := url.Parse(*origin)
		if err != nil || u.Scheme != "http" && u.Scheme != "https" ||
			*origin != u.Scheme+"://"+u.Host ||
			u.Hostname() == "" {
			return errors.New("must be like https://wheelhouse.example.com, with no path")
		}
		// A browser leaves the default port out of its Origin header.
		defaultPort := map[string]string{"http": ":80", "https": ":443"}[u.Scheme]
		*origin = strings.TrimSuffix(*origin, defaultPort)
		return nil
	}
}

// IsLoopback reports whether a host is "localhost" or a loopback address. It makes no DNS query.
func IsLoopback(host string) bool {
	address, _ := netip.ParseAddr(host)
	return host == "localhost" || address.IsLoopback()
}

func (s *Settings) checkServers() (err error) {
	for i := range s.Servers {
		s.Servers[i] = strings.TrimSuffix(s.Servers[i], "/mcp")
		err = errors.Join(err, checkOrigin(&s.Servers[i])())
	}
	return err
}

// checkListen validates the listen address. A bare port means that port on loopback.
func (s *Settings) checkListen() error {
	if !strings.Contains(s.Service.Listen, ":") {
		s.Service.Listen = "127.0.0.1:" + s.Service.Listen
	}
	_, port, _ := net.SplitHostPort(s.Service.Listen)
	if _, err := strconv.ParseUint(port, 10, 16); err != nil {
		return errors.New("must be like 127.0.0.1:7420, or :7420 for every interface")
	}
	return nil
}

var viewportText = regexp.MustCompile(`^\s*(\d{1,4})\s*[xX×,*]\s*(\d{1,4})\s*$`)

// checkViewport also sets Page.Viewport.
func (s *Settings) checkViewport() error {
	var width, height int64
	if sides := viewportText.FindStringSubmatch(s.viewport); sides != nil {
		width, _ = strconv.ParseInt(sides[1], 10, 64) // the pattern allows only digits
		height, _ = strconv.ParseInt(sides[2], 10, 64)
	}
	if s.viewport != "" && min(width, height) == 0 {
		return errors.New("must be a width and a height in pixels, such as 1280x720")
	}
	s.Page.Viewport = api.Size{Width: width, Height: height}
	return nil
}

var attributeName = regexp.MustCompile(`^[\pL\d_:.-]*$`)

func (s *Settings) checkTestIDAttribute() error {
	if !attributeName.MatchString(s.Page.TestIDAttribute) {
		return errors.New("must be the name of one attribute, such as data-qa")
	}
	return nil
}

func (s *Settings) checkNotifyURL() error {
	parsed, err := url.Parse(s.NotifyURL)
	if s.NotifyURL != "" && (err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https") {
		return errors.New("must be an http or https URL")
	}
	return nil
}

func (s *Settings) checkSecrets() error {
	isInvalid := func(name string) bool { return secrets.CheckName(name) != nil }
	if slices.ContainsFunc(s.Secrets, isInvalid) || len(s.Secrets) > secrets.MaxSecrets {
		return errors.New("must be names from `wheelhouse secret list`, between commas")
	}
	return nil
}
