// Package secrets keeps values that an agent may type and may not see.
//
//	err := store.Set(api.Secret{SecretInfo: info, Value: "..."})
//	set := secrets.NewSet(secrets.SetOptions{Names: []string{"shop"}, Get: store.Get}) // one for each session
//	secret, err := set.Find("shop")
//	value, err := secret.Resolve(ctx)
//	text = set.Redactor.Text(text)
//
// Values are encrypted on disk. Each value that a Set gives out is in its Redactor first.
package secrets

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/nlnwa/whatwg-url/url"

	"wheelhouse/internal/api"
)

const (
	// MinChars is the length of the shortest stored value. A shorter one would turn up in other text by chance.
	MinChars = 6
	// minAskedChars is the length of the shortest value that a person can give for one session, such as a code.
	minAskedChars = 4
	// MaxBytes bounds a value, a seed and a command.
	MaxBytes = 4096
	// MaxSecrets bounds the secrets of one account, and maxPlaces the origins and applications of one secret.
	MaxSecrets = 500
	maxPlaces  = 32
	// askedPrefix starts the name of each secret that a person gave for one session. No stored name can have it.
	askedPrefix = "asked:"
)

const maxNameLength = 64

// validName leaves the length to maxNameLength: with a counted repeat, the compiled pattern takes 2 MB.
var validName = regexp.MustCompile(`^[\pL\d][\pL\d_.-]*$`)

func invalid(format string, args ...any) error {
	return api.Errorf(api.InvalidArgument, format, args...)
}

// CheckName refuses what cannot be a secret's name.
func CheckName(name string) error {
	if !validName.MatchString(name) || utf8.RuneCountInString(name) > maxNameLength {
		return invalid("a secret's name has 1 to 64 letters, digits, dots, hyphens and underscores, "+
			"and starts with a letter or a digit. %.80q does not", name)
	}
	return nil
}

// NormalizeInfo checks all of a secret but its value, and returns it with its origins as a browser writes them.
func NormalizeInfo(info api.SecretInfo) (api.SecretInfo, error) {
	if err := CheckName(info.Name); err != nil {
		return info, err
	}
	if places := len(info.Origins) + len(info.Apps); places == 0 || places > maxPlaces {
		return info, invalid("a secret needs 1 to %d places into which it may be typed: "+
			"origins such as https://shop.example, or desktop applications", maxPlaces)
	}
	origins, apps := []string{}, []string(nil)
	for _, given := range info.Origins {
		origin, err := NormalizeOrigin(given)
		if err != nil {
			return info, err
		}
		origins = append(origins, origin)
	}
	for _, given := range info.Apps {
		app := strings.ToLower(strings.TrimSpace(given))
		if app == "" || len(app) > 256 {
			return info, invalid("an application is named as in agent.computerUse.getApp(name), not %.80q", given)
		}
		apps = append(apps, app)
	}
	slices.Sort(origins)
	info.Origins, info.Apps = slices.Compact(origins), apps
	return info, nil
}

// Normalize is NormalizeInfo for a secret with its value. No error quotes the value.
func Normalize(secret api.Secret) (_ api.Secret, err error) {
	secret.SecretInfo, err = NormalizeInfo(secret.SecretInfo)
	switch {
	case err != nil:
	case len(secret.Value) > MaxBytes:
		err = invalid("the value is over the limit of %d bytes", MaxBytes)
	case secret.IsCommand && strings.TrimSpace(secret.Value) == "":
		err = invalid("the command is empty")
	case secret.IsCommand:
	case secret.TOTP:
		_, err = parseSeed(secret.Value)
	default:
		err = checkValue(secret.Value, MinChars)
	}
	return secret, err
}

func checkValue(value string, minChars int) error {
	switch {
	case len(value) > MaxBytes:
		return invalid("the value is over the limit of %d bytes", MaxBytes)
	case !utf8.ValidString(value) || strings.ContainsRune(value, utf8.RuneError):
		return invalid("the value is not text in UTF-8")
	case strings.ContainsFunc(value, unicode.IsControl):
		return invalid("the value has a line break or another control character, which no field takes. Give one line")
	case utf8.RuneCountInString(strings.TrimSpace(value)) < minChars:
		return invalid("the value is too short: it needs at least %d characters. A shorter one turns up in "+
			"other text by chance, so it cannot be redacted without changing that text and giving itself away", minChars)
	}
	return nil
}

// NormalizeOrigin returns the origin of an address. A bare host means https.
func NormalizeOrigin(given string) (string, error) {
	address := strings.TrimSpace(given)
	if !strings.Contains(address, "://") {
		address = "https://" + address
	}
	parsed, err := url.Parse(address)
	if err != nil || parsed.Scheme() != "http" && parsed.Scheme() != "https" || strings.Contains(parsed.Host(), "*") {
		return "", invalid(
			"%.200q is not an origin. Give each one whole, such as https://shop.example, with no *",
			given,
		)
	}
	return parsed.Protocol() + "//" + parsed.Host(), nil
}

// TrimLine removes the line break with which a file, a pipe or a command ends a value.
func TrimLine(text string) string { return strings.TrimRight(text, "\r\n") }

// ErrUnknown returns the failure for a name that no stored secret has.
func ErrUnknown(name string) error {
	return api.Errorf(api.SecretUnknown, "there is no secret %.80q. "+
		"`wheelhouse secret list` shows those that there are, and `wheelhouse secret set` adds one", name)
}
