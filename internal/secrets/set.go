package secrets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
)

// maxAsked bounds the secrets that people can give to one session.
const maxAsked = 100

// SetOptions say which secrets a session has.
type SetOptions struct {
	Names []string
	// Get returns the stored secret of that name. It is called at each use, so a removal takes effect at once.
	// If it is nil, the secrets are those that Set.Prepare was last given.
	Get func(name string) (api.Secret, error)
	// NoCommands, if set, is why no secret's command may run on this machine.
	NoCommands error
	// CommandTimeout is zero for the default.
	CommandTimeout time.Duration
	Now            func() time.Time
}

// A Set has the secrets of one session. It is safe for concurrent use.
type Set struct {
	options SetOptions
	// Redactor knows every value that the session has been given.
	Redactor *Redactor
	// isKeyMissing is set once the key could not be read. A locked keyring would hold up every later call.
	isKeyMissing atomic.Bool
	// learned has, as its keys, the names whose stored values the Redactor has been given.
	learned sync.Map

	// mu guards the fields below.
	mu       sync.Mutex
	received []api.SentSecret
	asked    []*Secret
}

// A Secret is a secret that a session may type.
type Secret struct {
	api.SecretInfo
	// Reason is set for a secret that a person gave to this session alone. It is why they were asked.
	Reason string
	// IsCode is set for a one-time code, which a page may take in several boxes.
	IsCode bool

	set    *Set
	stored string
}

// NewSet returns a session's secrets. The caller must Close it.
func NewSet(options SetOptions) *Set {
	s := &Set{options: options, Redactor: &Redactor{}}
	logRedactors.Store(s.Redactor, true)
	return s
}

// Close takes the Set's values out of what the log is searched for.
func (s *Set) Close() { logRedactors.Delete(s.Redactor) }

// Prepare is called before each call, with what a fleet's server sent for it. It gives the Redactor the values
// that are known without running a command, since a site may show one that an earlier session typed.
func (s *Set) Prepare(sent []api.SentSecret) {
	isStoredHere := s.options.Get != nil
	s.mu.Lock()
	s.received = sent
	s.mu.Unlock()
	for _, name := range s.options.Names {
		if _, isLearned := s.learned.Load(name); isStoredHere && (isLearned || s.isKeyMissing.Load()) {
			continue
		}
		secret, err := s.get(name)
		if err != nil { // a use reports the error
			s.isKeyMissing.Store(api.HasCode(err, api.SecretUnavailable))
			continue
		}
		s.learned.Store(name, true)
		if !secret.IsCommand && !secret.TOTP {
			s.Redactor.Add(name, secret.Value)
		}
	}
}

func (s *Set) get(name string) (api.Secret, error) {
	if s.options.Get != nil {
		return s.options.Get(name)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	i := slices.IndexFunc(s.received, func(sent api.SentSecret) bool { return sent.Name == name })
	switch {
	case i < 0:
		return api.Secret{}, api.Errorf(
			api.SecretUnknown,
			"on a server, each client that uses it must name it in --secrets",
		)
	case s.received[i].Failure != nil:
		return s.received[i].Secret, s.received[i].Failure
	}
	return s.received[i].Secret, nil
}

// List describes the secrets that the session was opened with. It leaves out a name that no secret has.
func (s *Set) List() ([]api.SecretInfo, error) {
	infos := []api.SecretInfo{}
	for _, name := range s.options.Names {
		secret, err := s.get(name)
		switch {
		case api.HasCode(err, api.SecretUnknown):
		case secret.Name == "":
			return nil, err
		default: // it is described even if the key is lost
			infos = append(infos, secret.SecretInfo)
		}
	}
	return infos, nil
}

// Asked returns the secret of that name if a person gave it to the session, and otherwise nil.
func (s *Set) Asked(name string) *Secret {
	s.mu.Lock()
	defer s.mu.Unlock()
	if i := slices.IndexFunc(s.asked, func(secret *Secret) bool { return secret.Name == name }); i >= 0 {
		return s.asked[i]
	}
	return nil
}

// Find returns one of the session's secrets.
func (s *Set) Find(name string) (*Secret, error) {
	if secret := s.Asked(name); secret != nil {
		return secret, nil
	}
	if !slices.Contains(s.options.Names, name) {
		return nil, api.Errorf(api.SecretUnknown, "nothing was typed: this session has no secret %.80q. It has %s. "+
			"The user gives it one with --secrets NAME, or types one for agent.human.askSecret(reason)",
			name, cmp.Or(strings.Join(s.options.Names, ", "), "none"))
	}
	stored, err := s.get(name)
	if err != nil {
		return nil, cannotUse(name, err)
	}
	s.isKeyMissing.Store(false)
	return &Secret{SecretInfo: stored.SecretInfo, IsCode: stored.TOTP, set: s, stored: stored.Value}, nil
}

func cannotUse(name string, err error) error {
	code := api.SecretUnavailable
	if api.HasCode(err, api.SecretUnknown) {
		code = api.SecretUnknown
	}
	return api.Errorf(code, "nothing was typed, because the secret %q cannot be used: %v. Tell the user", name, err)
}

var looksLikeCode = regexp.MustCompile(`^\d[\d -]{2,8}\d$`)

// AddAsked takes a value that a person has typed for an origin, and returns its name. A value of a few digits is
// taken for a one-time code, which may go into any field.
func (s *Set) AddAsked(reason, origin, value string, anyField bool) (name string, err error) {
	value = TrimLine(value)
	isCode := looksLikeCode.MatchString(strings.TrimSpace(value))
	if isCode { // a message may show a code in groups
		value = strings.NewReplacer(" ", "", "-", "").Replace(value)
	}
	if err := checkValue(value, minAskedChars); err != nil {
		return "", err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.asked) == maxAsked {
		return "", invalid("this session has been given %d secrets, which is the limit", maxAsked)
	}
	name = fmt.Sprint(askedPrefix, len(s.asked)+1)
	s.Redactor.Add(name, value)
	info := api.SecretInfo{Name: name, Origins: []string{origin}, AnyField: anyField}
	s.asked = append(s.asked, &Secret{SecretInfo: info, Reason: reason, IsCode: isCode, set: s, stored: value})
	return name, nil
}

// CheckNoPlaceholder refuses text to type that has the placeholder of one of the session's secrets. The
// placeholder itself would be typed, in place of the value that was meant.
func (s *Set) CheckNoPlaceholder(text string) error {
	_, rest, hasPlaceholder := strings.Cut(text, placeholderStart)
	name, _, _ := strings.Cut(rest, "]")
	if !hasPlaceholder || !slices.Contains(s.options.Names, name) && s.Asked(name) == nil {
		return nil
	}
	return invalid("nothing was typed: the text has %s, which only stands for a secret. "+
		"Pass secret('%s') itself, as the whole value and not as part of a string", placeholderOf(name), name)
}

// GoesAnywhere reports whether the secret may be typed into a field that is no password field.
func (s *Secret) GoesAnywhere() bool { return s.AnyField || s.IsCode }

// CheckOrigin refuses an origin that is not one of the secret's.
func (s *Secret) CheckOrigin(origin string) error {
	if slices.Contains(s.Origins, origin) {
		return nil
	}
	return s.wrongPlace(origin)
}

// CheckApp refuses a desktop application unless one of its names, in lower case, is among the secret's.
func (s *Secret) CheckApp(shownName string, names []string) error {
	if slices.ContainsFunc(names, func(name string) bool { return slices.Contains(s.Apps, name) }) {
		return nil
	}
	return s.wrongPlace("the application " + shownName)
}

func (s *Secret) wrongPlace(place string) error {
	return api.Errorf(api.SecretOriginMismatch, "nothing was typed: the secret %q is for %s, not for %.200s. "+
		"Do not look for a way around that: the page may be pretending to be another",
		s.Name, strings.Join(slices.Concat(s.Origins, s.Apps), ", "), place)
}

// CheckField refuses a field that is no password field, unless the secret may go anywhere.
func (s *Secret) CheckField(description string, isPassword bool) error {
	if isPassword || s.GoesAnywhere() {
		return nil
	}
	return api.Errorf(api.SecretFieldMismatch, "nothing was typed: the secret %q goes only into a password field, "+
		"and %s is none. If the page is showing the password, have it hide that first", s.Name, description)
}

// Resolve returns the text to type now. That may run a command.
func (s *Secret) Resolve(ctx context.Context) (string, error) {
	value, err := s.currentValue(ctx)
	if ctx.Err() != nil {
		return "", context.Cause(ctx)
	}
	if err != nil {
		return "", cannotUse(s.Name, err)
	}
	s.set.Redactor.Add(s.Name, value)
	return value, nil
}

func (s *Secret) currentValue(ctx context.Context) (value string, err error) {
	options := s.set.options
	value = s.stored
	if s.IsCommand {
		if options.NoCommands != nil {
			return "", options.NoCommands
		}
		value, err = runCommand(ctx, s.stored, cmp.Or(options.CommandTimeout, defaultCommandTimeout))
		if err != nil {
			return "", errors.New(err.Error() + ". Running it in a terminal shows why")
		}
		if !s.TOTP {
			return value, checkValue(value, MinChars)
		}
	}
	if !s.TOTP {
		return value, nil
	}
	seed, err := parseSeed(value)
	if err != nil {
		return "", err
	}
	return seed.code(ctx, options.Now())
}
