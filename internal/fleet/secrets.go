package fleet

import (
	"context"
	"log/slog"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/secrets"
)

// A secretStore keeps the accounts' secrets in the shared state, encrypted with a key that every server has and
// that no runner gets.
type secretStore struct {
	state *state.State
	keys  *keyring
}

func (s *secretStore) allOf(account string) (all []secrets.Stored) {
	for _, row := range s.state.Secrets.In(account) {
		all = append(all, row.Value)
	}
	return all
}

func (s *secretStore) set(ctx context.Context, account string, secret api.Secret) error {
	stored, err := s.keys.current().SealSecret(account, secret, s.allOf(account))
	if err != nil {
		return err
	}
	return s.state.Secrets.Update(ctx, account, stored.Name, func(value *secrets.Stored, _ bool) error {
		*value = stored
		return nil
	})
}

func (s *secretStore) remove(ctx context.Context, account, name string) error {
	row, exists := s.state.Secrets.Get(account, name)
	if !exists {
		return errNoSecret(name)
	}
	return s.state.Secrets.Delete(ctx, account, name, row.Rev)
}

func errNoSecret(name string) *api.Error {
	return api.Errorf(api.SecretUnknown, "the account has no secret %.80q. "+
		"A person adds one in the panel, and the admin with `wheelhouse admin secret set`", name)
}

// forCall returns the secrets that go to the runner with a call.
func (s *secretStore) forCall(account string, names []string) (sent []api.SentSecret) {
	for _, name := range names {
		row, exists := s.state.Secrets.Get(account, name)
		if !exists {
			sent = append(
				sent,
				api.SentSecret{Secret: api.Secret{SecretInfo: api.SecretInfo{Name: name}}, Failure: errNoSecret(name)},
			)
			continue
		}
		secret, err := s.keys.file.OpenSecret(account, row.Value)
		each := api.SentSecret{Secret: secret}
		if err != nil { // the error has a path of the server's
			slog.Warn("a secret cannot be decrypted", "secret", name, "error", err)
			each.Failure = api.Errorf(
				api.SecretUnavailable,
				"the server cannot decrypt it. Its log tells the admin why",
			)
		}
		sent = append(sent, each)
	}
	return sent
}
