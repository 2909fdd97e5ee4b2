package browserpool

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"

	"wheelhouse/internal/api"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/task"
)

// passkeysLabel is part of the stored format.
const passkeysLabel = "passkeys"

// enablePasskeys gives a profile's browser an authenticator, if the profile has passkeys or the session wants
// them. The caller must be first in the queue for the browser's key.
func (p *Pool) enablePasskeys(in *instance, isWanted bool) error {
	if in.cookies == nil || in.hasPasskeys {
		return nil
	}
	file, key := in.cookies.lease.Passkeys(), p.options.SecretKey
	var box secrets.Box
	var saved []byte
	err := file.Read(&box)
	switch {
	case err == nil:
		saved, err = key.Open(passkeysLabel, box)
	case errors.Is(err, fs.ErrNotExist) && !isWanted:
		return nil
	case errors.Is(err, fs.ErrNotExist): // a key that cannot be had must show before a site has a passkey
		box, err = key.Seal(passkeysLabel, nil, "")
	}
	name := in.request.Spec.Profile
	save := func(all json.RawMessage) {
		err := WritePasskeys(file, key, all, box.KeyID)
		if err != nil { // this runs where the session's events are delivered
			task.Go(func() {
				p.warn(in, fmt.Sprintf("The passkeys of profile %q were not saved: %v. Tell the user.", name, err))
			})
		}
	}
	if err == nil {
		err = in.browser.EnablePasskeys(saved, save)
	}
	if err != nil {
		return api.Errorf(api.SecretUnavailable, "the passkeys of profile %q cannot be used: %v", name, err)
	}
	in.hasPasskeys = true
	return nil
}

// WritePasskeys encrypts passkeys into a profile's file. usedKeyID is as for secrets.Key.Seal.
func WritePasskeys(file profile.File, key secrets.Key, passkeys []byte, usedKeyID string) error {
	sealed, err := key.Seal(passkeysLabel, passkeys, usedKeyID)
	if err != nil {
		return err
	}
	return file.Write(sealed)
}

// ReadPasskeys decrypts what WritePasskeys was given. It returns fs.ErrNotExist if there is nothing.
func ReadPasskeys(file profile.File, key secrets.Key) ([]byte, error) {
	var box secrets.Box
	if err := file.Read(&box); err != nil {
		return nil, err
	}
	return key.Open(passkeysLabel, box)
}
