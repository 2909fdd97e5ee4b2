package command

import (
	"cmp"
	"encoding/json"
	"maps"
	"strings"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/secrets"
)

// This file lets the commands that take text take a secret in its place.

// FindSecret returns the secret that a command names. Only the agent types secrets.
func (r *Request) FindSecret(name string) (*secrets.Secret, error) {
	if r.Actor != api.ByAgent {
		return nil, Unsupported("a secret")
	}
	return r.Secrets.Find(name)
}

// checkTypedText refuses an agent's text that has a secret's placeholder.
func (r *Request) checkTypedText(text string) error {
	if r.Actor != api.ByAgent {
		return nil
	}
	return r.Secrets.CheckNoPlaceholder(text)
}

func fill(r *Request, p FillParams) (None, error) {
	if p.Secret == "" {
		if err := r.checkTypedText(p.Value); err != nil {
			return None{}, err
		}
		return None{}, r.Tab.Fill(r.Ctx, p.Query, p.Value)
	}
	secret, err := r.FindSecret(p.Secret)
	if err != nil {
		return None{}, err
	}
	return None{}, r.Tab.TypeSecretOn(r.Ctx, p.Query, browser.SecretTyping{Secret: secret, Replaces: true})
}

// secretTypingOf returns nil for an action that has no secret.
func (r *Request) secretTypingOf(action browser.KeyAction) (*browser.SecretTyping, error) {
	if action.Secret == "" {
		return nil, r.checkTypedText(action.Text)
	}
	secret, err := r.FindSecret(action.Secret)
	return &browser.SecretTyping{Secret: secret, ByKey: action.Kind != "insert", Delay: action.Delay}, err
}

func useKeysOnElement(r *Request, p KeysParams) (None, error) {
	typing, err := r.secretTypingOf(p.Action)
	switch {
	case err != nil:
		return None{}, err
	case typing != nil:
		return None{}, r.Tab.TypeSecretOn(r.Ctx, p.Query, *typing)
	}
	return None{}, r.Tab.KeyboardOn(r.Ctx, p.Query, p.Action)
}

func useKeyboard(r *Request, action browser.KeyAction) (None, error) {
	typing, err := r.secretTypingOf(action)
	switch {
	case err != nil:
		return None{}, err
	case typing != nil:
		return None{}, r.Tab.TypeSecret(r.Ctx, *typing)
	}
	return None{}, r.Tab.Keyboard(r.Ctx, action)
}

// A GivenLogin is one of a cell's httpCredentials. Secret, if set, names its password.
type GivenLogin struct {
	Username string `json:"username"`
	Password string `json:"password"`
	Origin   string `json:"origin"`
	Send     string `json:"send"`
	Secret   string `json:"secret"`
}

// withSecretLogins returns a context's options with the value of each secret in its httpCredentials.
func (r *Request) withSecretLogins(options browser.OptionChanges) (browser.OptionChanges, error) {
	options = maps.Clone(options)
	for name, value := range options {
		if !strings.EqualFold(name, "httpCredentials") { // as JSON is decoded
			continue
		}
		var given []GivenLogin
		if err := DecodeLenient(name, value, &given); err != nil {
			return nil, err
		}
		var logins []driver.Login
		for _, each := range given {
			resolved, err := r.loginsOf(each)
			if err != nil {
				return nil, err
			}
			logins = append(logins, resolved...)
		}
		options[name], _ = json.Marshal(logins) // plain data cannot fail
	}
	return options, nil
}

// loginsOf ties a login whose password is a secret to that secret's origins.
func (r *Request) loginsOf(given GivenLogin) (logins []driver.Login, err error) {
	login := driver.Login{Username: given.Username, Password: given.Password, Origin: given.Origin, Send: given.Send}
	if given.Secret == "" {
		return []driver.Login{login}, r.checkTypedText(given.Password)
	}
	secret, err := r.FindSecret(given.Secret)
	if err != nil {
		return nil, err
	}
	origins := secret.Origins
	if given.Origin != "" || len(origins) == 0 {
		origins = []string{cmp.Or(driver.OriginOf(given.Origin), "that origin")}
		if err := secret.CheckOrigin(origins[0]); err != nil {
			return nil, err
		}
	}
	login.IsSecret = true
	login.Password, err = secret.Resolve(r.Ctx)
	for _, login.Origin = range origins {
		logins = append(logins, login)
	}
	return logins, err
}
