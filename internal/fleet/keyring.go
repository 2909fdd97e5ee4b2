package fleet

import (
	"context"
	"errors"
	"log/slog"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/secrets"
)

// askKeyIDs asks another server which keys its file has.
const askKeyIDs = rpc.Method[rpc.None, []string]("key-ids")

// errKey has no path of the server's, since agents read it.
var errKey = api.Errorf(api.StorageInvalid,
	"the server does not have the key that encrypts the fleet's copies. Its log tells the admin why")

// A keyring encrypts what the fleet stores. Every server has the same file of keys, and no runner has
// it. The fleet's settings say which of those keys is the current one.
type keyring struct {
	state  *state.State
	router *router
	file   secrets.Key
}

// currentID returns the ID of the key that encrypts new data, or "" if the fleet has used none yet.
func (k *keyring) currentID() string {
	if settings, _ := k.state.Settings.Get("", ""); settings.Value.KeyID != "" {
		return settings.Value.KeyID
	}
	for _, account := range k.state.Secrets.Groups() {
		for _, row := range k.state.Secrets.In(account) {
			return row.Value.Box.KeyID
		}
	}
	return ""
}

// current returns the file, set to encrypt with the current key.
func (k *keyring) current() secrets.Key {
	key := k.file
	key.CurrentID = k.currentID()
	return key
}

func (k *keyring) seal(label string, value []byte) (secrets.Box, error) {
	box, err := k.current().Seal(label, value, "")
	if err != nil {
		slog.Warn("a copy cannot be encrypted", "error", err)
		return box, errKey
	}
	return box, nil
}

// open fails as state.ErrDamaged if the key is right and the content is not.
func (k *keyring) open(label string, box secrets.Box) ([]byte, error) {
	value, err := k.file.Open(label, box)
	if errors.Is(err, secrets.ErrDamaged) {
		return nil, state.ErrDamaged
	}
	if err != nil {
		slog.Warn("a copy cannot be decrypted", "error", err)
		return nil, errKey
	}
	return value, nil
}

// check fails unless this server has the current key.
func (k *keyring) check() error {
	_, err := k.seal("check", nil)
	return err
}

// establish makes sure that the fleet has a current key, and that every server has it. It makes a
// key if there is none.
func (k *keyring) establish(ctx context.Context) error {
	box, err := k.current().Seal("check", nil, "")
	if err != nil {
		return err
	}
	return k.makeCurrent(ctx, box.KeyID)
}

func (k *keyring) makeCurrent(ctx context.Context, id string) error {
	if lacking := k.countServersWithout(ctx, id); lacking > 0 {
		return api.Errorf(api.InvalidConfig,
			"nothing was changed, because %d of the fleet's servers lack key %s, or are of an earlier release. "+
				"Upgrade every server, and give each the same file as %s", lacking, id, k.file)
	}
	return k.state.Settings.Update(ctx, "", "", func(settings *state.Settings, _ bool) error {
		settings.KeyID = id
		return nil
	})
}

func (k *keyring) countServersWithout(ctx context.Context, id string) (lacking int) {
	for serverID := range k.state.Servers.In("") {
		peer := k.router.peer(serverID)
		if !k.state.IsAlive(serverID) || peer == nil {
			continue
		}
		ids, _ := askKeyIDs.Call(ctx, peer.Handler, rpc.None{}) // one that does not answer counts as lacking it
		if !slices.Contains(ids, id) {
			lacking++
		}
	}
	return lacking
}

// listIDs handles askKeyIDs.
func (k *keyring) listIDs(context.Context, rpc.Route, rpc.None) ([]string, error) {
	return k.file.IDs()
}

// A KeyInfo describes one of the fleet's keys.
type KeyInfo struct {
	ID        string `json:"id"`
	IsCurrent bool   `json:"isCurrent"`
	// IsInFile says whether this server has the key.
	IsInFile bool `json:"isInFile"`
	// Uses counts the secrets, and the parts of copies, that need the key.
	Uses int `json:"uses"`
}

// list describes the keys in this server's file, and any other that stored data needs.
func (k *keyring) list() []KeyInfo {
	uses := map[string]int{}
	for _, account := range k.state.Secrets.Groups() {
		for _, row := range k.state.Secrets.In(account) {
			uses[row.Value.Box.KeyID]++
		}
	}
	for _, account := range k.state.Copies.Groups() {
		for _, row := range k.state.Copies.In(account) {
			for _, object := range row.Value.Objects() {
				uses[object.KeyID]++
			}
		}
	}
	inFile, _ := k.file.IDs() // the list then shows that the keys are missing
	ids := slices.Clone(inFile)
	for id := range uses {
		if !slices.Contains(ids, id) {
			ids = append(ids, id)
		}
	}
	all := []KeyInfo{}
	for _, id := range ids {
		all = append(
			all,
			KeyInfo{ID: id, IsCurrent: id == k.currentID(), IsInFile: slices.Contains(inFile, id), Uses: uses[id]},
		)
	}
	return all
}
