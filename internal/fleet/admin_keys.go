package fleet

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"wheelhouse/internal/api"
)

// rotateKey makes the last key of this server's file the current one, and encrypts with it all that
// an earlier one encrypted. Repeating it goes on where it stopped.
func (a *admin) rotateKey(ctx context.Context, _ AdminRequest) (string, error) {
	keys := a.copies.keys
	ids, err := keys.file.IDs()
	if err != nil {
		return "", err
	}
	newest := ids[len(ids)-1]
	if err := keys.makeCurrent(ctx, newest); err != nil {
		return "", err
	}
	// A save that began under the earlier key may end during a pass, and the next pass finds it.
	const passes = 5
	isStillUsed := func(key KeyInfo) bool { return key.ID != newest && key.Uses > 0 }
	for range passes {
		err = errors.Join(a.reencryptSecrets(ctx, newest), a.reencryptCopies(ctx, newest), a.state.Sync(ctx))
		if !slices.ContainsFunc(keys.list(), isStillUsed) {
			return fmt.Sprintf("Key %s is the current one, and no secret or copy needs another.", newest), nil
		}
	}
	return "", api.Errorf(api.StorageInvalid, "key %s is the current one, but some data still needs another, which "+
		"`wheelhouse admin key list` shows. Keep that key, and run this again. The last failure: %.300v", newest, err)
}

func (a *admin) reencryptSecrets(ctx context.Context, keyID string) (lastErr error) {
	key := a.copies.keys.current()
	for _, account := range a.state.Secrets.Groups() {
		for name, row := range a.state.Secrets.In(account) {
			if row.Value.Box.KeyID == keyID {
				continue
			}
			stored, err := key.ResealSecret(account, row.Value)
			if err == nil {
				_, err = a.state.Secrets.Put(ctx, account, name, stored, row.Rev)
			}
			if err != nil {
				lastErr = err
			}
		}
	}
	return lastErr
}

func (a *admin) reencryptCopies(ctx context.Context, keyID string) (lastErr error) {
	for _, account := range a.state.Copies.Groups() {
		for _, row := range a.state.Copies.In(account) {
			for name, part := range row.Value.Parts {
				for _, object := range part.Objects {
					if object.KeyID == keyID {
						continue
					}
					if err := a.copies.reencrypt(ctx, account, row.Value.Item, name, object); err != nil {
						lastErr = err
					}
				}
			}
		}
	}
	return lastErr
}
