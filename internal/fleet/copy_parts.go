package fleet

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/secrets"
)

// This file saves and loads the parts of a copy. A part's content is an encrypted object with a new
// ID each time. It is stored first, and becomes part of the copy when the copy's record names it.

const (
	// maxParts leaves room for the periods of a record that a runner has yet to remove.
	maxParts = protocol.MaxRecordParts + 16
	// maxPartNameBytes bounds a part's name, and its version.
	maxPartNameBytes = 64
	// defaultCopiesMiB bounds the copies of an account that has no quota of disk space.
	defaultCopiesMiB = 20 << 10
	// urgentAllowance is by how many bytes the urgent parts may exceed the quota.
	urgentAllowance = 256 << 20
)

var errLateSave = api.Errorf(api.ServerUnavailable, "a later save has overtaken this one")

// labelOf ties an object's content to its place, so that it cannot be passed off as another. The
// label is part of the stored format.
func labelOf(account string, item protocol.Item, part string) string {
	return fmt.Sprintf("copy %q %q %q %q", account, item.Kind, item.Name, part)
}

// checkSave returns why a copy does not take a request from that runner, or nil.
func checkSave(cp state.Copy, by poolMember, request protocol.SaveRequest) error {
	switch {
	case cp.Holder != by.name || cp.Pool != by.pool || cp.Epoch != request.Epoch:
		return protocol.ErrNotHolder
	case request.Serial <= max(cp.RefusedUpTo, cp.Parts[request.Part].Serial):
		return errLateSave
	case !cp.IsOpen && !request.Close:
		return errLateSave
	case len(request.Part) > maxPartNameBytes || len(request.Version) > maxPartNameBytes:
		return errInvalid("the name or the version of the part is too long")
	case request.Version != "" && !cp.Has(request.Part) && len(cp.Parts) >= maxParts:
		return errInvalid("the copy has %d parts, which is the limit", maxParts)
	}
	return nil
}

// save handles protocol.AskSave.
func (c *copyStore) save(
	ctx context.Context, by poolMember, account state.Account, request protocol.SaveRequest,
) (result protocol.SaveResult, _ error) {
	// A request that is refused stores no object. This server may not have seen the claim yet.
	name := state.CopyName(request.Item)
	row, _ := c.state.Copies.Get(account.ID, name)
	if checkSave(row.Value, by, request) != nil {
		if err := c.state.Sync(ctx); err != nil {
			return result, err
		}
		row, _ = c.state.Copies.Get(account.ID, name)
	}
	if err := checkSave(row.Value, by, request); err != nil {
		return result, err
	}
	part := state.Part{Version: request.Version, Serial: request.Serial}
	if request.Version != "" {
		part.LeftOut = c.reasonToLeaveOut(account, row.Value, request)
	}
	if part.LeftOut != "" && protocol.IsEssential(request.Part) {
		part.Version = protocol.UnknownVersion // so that the next holder tries again
	}
	if request.Version != "" && part.LeftOut == "" {
		object, err := c.putObject(ctx, labelOf(account.ID, request.Item, request.Part), request.Data)
		if err != nil {
			c.recordFailure(ctx, by, account.ID, request, err)
			return result, err
		}
		part.Objects = []state.Object{object}
	}

	var before, after state.Copy
	err := c.state.Copies.Update(ctx, account.ID, name, func(cp *state.Copy, _ bool) error {
		if err := checkSave(*cp, by, request); err != nil {
			return err
		}
		before = *cp
		c.applySave(cp, request, part)
		after = *cp
		return nil
	})
	if errors.Is(err, protocol.ErrNotHolder) || errors.Is(err, errLateSave) { // any other write may yet be stored
		c.deleteObjects(part.Objects)
	}
	if err != nil {
		return result, err
	}
	c.deleteObjects(slices.DeleteFunc(slices.Clone(before.Parts[request.Part].Objects), func(old state.Object) bool {
		return slices.ContainsFunc(
			after.Parts[request.Part].Objects,
			func(kept state.Object) bool { return kept.ID == old.ID },
		)
	}))
	if before.Move != nil {
		c.confirmMove(account.Account, after, before.Move.From)
	}
	if request.IsWhole && request.Kind == protocol.Profile {
		err = c.addToPool(ctx, by, account.ID, request.Item)
	}
	return protocol.SaveResult{LeftOut: part.LeftOut}, err
}

// applySave changes a copy's record. Its maps are shared with readers, so it replaces them.
func (c *copyStore) applySave(cp *state.Copy, request protocol.SaveRequest, part state.Part) {
	parts := map[string]state.Part{}
	maps.Copy(parts, cp.Parts)
	switch {
	case request.Part == "":
	case request.Version == "":
		delete(parts, request.Part)
		cp.RefusedUpTo = request.Serial // an earlier save of the part may still be on its way
	default:
		if previous := parts[request.Part].Objects; len(previous) > 0 && protocol.IsEssential(request.Part) {
			part.Objects = append(slices.Clone(part.Objects), previous[0])
		}
		parts[request.Part] = part
	}
	cp.Parts, cp.Failures = parts, maps.Clone(cp.Failures)
	delete(cp.Failures, request.Part)
	if request.IsWhole {
		cp.Failures = nil
	}
	if len(cp.Failures) == 0 {
		cp.SavedAt = c.now()
	}
	if request.Close {
		cp.IsOpen, cp.RefusedUpTo = false, request.Serial
	}
	cp.Serial, cp.Move = max(cp.Serial, request.Serial), nil
}

// reasonToLeaveOut returns the limit that keeps a part out of the store, or "".
func (c *copyStore) reasonToLeaveOut(account state.Account, cp state.Copy, request protocol.SaveRequest) string {
	quotaMiB := int64(account.Quota.DiskMiB)
	if quotaMiB == 0 {
		quotaMiB = defaultCopiesMiB
	}
	used := c.state.CopyBytesOf(account.ID) + int64(len(request.Data))
	if objects := cp.Parts[request.Part].Objects; len(objects) > 0 {
		used -= objects[len(objects)-1].Bytes // this save replaces it
	}
	// Caches and records are the first to be left out, and cookies the last.
	limit := quotaMiB << 20
	if protocol.IsUrgent(request.Part) {
		limit += urgentAllowance
	} else if !protocol.IsEssential(request.Part) {
		limit = limit * 4 / 5
	}
	switch {
	case request.Data == nil:
		return fmt.Sprintf("it is over %d MiB", protocol.MaxPartBytes>>20)
	case protocol.IsUrgent(request.Part) && len(request.Data) > protocol.MaxUrgentBytes:
		return fmt.Sprintf("it is over %d MiB", protocol.MaxUrgentBytes>>20)
	case used > limit:
		return fmt.Sprintf("the account's copies have reached its quota of %d MiB", quotaMiB)
	}
	return ""
}

func (c *copyStore) putObject(ctx context.Context, label string, data []byte) (state.Object, error) {
	box, err := c.keys.seal(label, data)
	if err != nil {
		return state.Object{}, err
	}
	object := state.Object{
		ID:      strings.ToLower(rand.Text()),
		KeyID:   box.KeyID,
		Bytes:   int64(len(box.Data)),
		SavedAt: c.now(),
	}
	return object, c.state.PutObject(ctx, object.ID, box.Data)
}

// recordFailure notes in a copy's record that a part is behind, so that the next holder can say so.
func (c *copyStore) recordFailure(
	ctx context.Context, by poolMember, account string, request protocol.SaveRequest, failure error,
) {
	c.count(SaveFailed)
	row, _ := c.state.Copies.Get(account, state.CopyName(request.Item))
	cp := row.Value
	isPassing := api.HasCode(failure, api.ServerUnavailable)
	if isPassing || cp.Failures[request.Part] != "" || checkSave(cp, by, request) != nil {
		return
	}
	slog.Warn("a copy was not saved", "item", truncate(request.String()), "error", failure)
	cp.Failures = map[string]string{request.Part: failure.Error()}
	maps.Copy(cp.Failures, row.Value.Failures)
	_, _ = c.state.Copies.Put(ctx, account, state.CopyName(request.Item), cp, row.Rev) // the next save tries again
}

// addToPool marks a profile's pin with its runner's pool, so that the profile can move. It is for a
// profile from before the runner joined the pool, and is called once the profile's copy is whole.
func (c *copyStore) addToPool(ctx context.Context, by poolMember, account string, item protocol.Item) error {
	name := state.PinName(resourceOf(item))
	pin, _ := c.state.Pins.Get(account, name)
	if pin.Value.Pool != "" || pin.Value.Runner != by.name {
		return nil
	}
	pin.Value.Pool, pin.Value.Revocable = by.pool, false
	_, err := c.state.Pins.Put(ctx, account, name, pin.Value, pin.Rev)
	return ignoreConflict(err)
}

// load handles protocol.AskLoad.
func (c *copyStore) load(
	ctx context.Context, by poolMember, account string, request protocol.LoadRequest,
) (protocol.LoadedPart, error) {
	if err := c.state.Sync(ctx); err != nil {
		return protocol.LoadedPart{}, err
	}
	row, _ := c.state.Copies.Get(account, state.CopyName(request.Item))
	if row.Value.Holder != by.name || row.Value.Pool != by.pool {
		return protocol.LoadedPart{}, api.ErrMisplaced
	}
	return c.readPart(ctx, account, row.Value, request.Part)
}

// readPart returns the newest good content of a part. It fails if there is none, unless the item can do without.
func (c *copyStore) readPart(
	ctx context.Context,
	account string,
	cp state.Copy,
	name string,
) (loaded protocol.LoadedPart, _ error) {
	part := cp.Parts[name]
	if part.LeftOut != "" && len(part.Objects) == 0 {
		if protocol.IsEssential(name) {
			loaded.Warning = fmt.Sprintf("its %s was not copied, because %s", name, part.LeftOut)
		}
		return loaded, nil
	}
	for i, object := range part.Objects {
		data, err := c.readObject(ctx, labelOf(account, cp.Item, name), object)
		if errors.Is(err, state.ErrDamaged) {
			slog.Warn("a part of a copy is damaged", "item", truncate(cp.String()), "part", name, "object", object.ID)
			continue
		}
		age := c.now().Sub(object.SavedAt).Round(time.Second)
		if i > 0 {
			loaded.Warning = fmt.Sprintf(
				"the newest copy of its %s was damaged, so the one from %s ago was used",
				name,
				age,
			)
		} else if part.LeftOut != "" {
			loaded.Warning = fmt.Sprintf(
				"its %s is from %s ago, and was not copied since, because %s",
				name,
				age,
				part.LeftOut,
			)
		}
		loaded.Data = data
		return loaded, err
	}
	if !protocol.IsEssential(name) {
		return protocol.LoadedPart{Warning: fmt.Sprintf("the copy of its %s was damaged, and was left out", name)}, nil
	}
	return loaded, api.Errorf(
		api.StorageInvalid,
		"nothing ran, because the copy of the %s of %s is damaged. It opens again if the runner that had it comes back. "+
			"Otherwise the server's admin can restore the store, or remove the profile or release the session",
		name,
		cp.Item,
	)
}

func (c *copyStore) readObject(ctx context.Context, label string, object state.Object) ([]byte, error) {
	sealed, err := c.state.ReadObject(ctx, object)
	if err != nil {
		return nil, err
	}
	return c.keys.open(label, secrets.Box{KeyID: object.KeyID, Data: sealed})
}

// verify fails unless another runner could load a copy. isComplete reports whether that runner
// would get all that the holder had, apart from the last seconds of one that was lost.
func (c *copyStore) verify(ctx context.Context, account string, cp state.Copy) (isComplete bool, _ error) {
	isComplete = true
	for name := range cp.Failures {
		isComplete = isComplete && !protocol.IsEssential(name)
	}
	for name := range cp.Parts {
		if !protocol.IsEssential(name) {
			continue
		}
		loaded, err := c.readPart(ctx, account, cp, name)
		if err != nil {
			return false, err
		}
		isComplete = isComplete && loaded.Warning == ""
	}
	return isComplete, nil
}

// reencrypt replaces an object with one that the current key encrypts.
func (c *copyStore) reencrypt(
	ctx context.Context,
	account string,
	item protocol.Item,
	name string,
	old state.Object,
) error {
	label := labelOf(account, item, name)
	data, err := c.readObject(ctx, label, old)
	if err != nil {
		return fmt.Errorf("the %s of %s: %w", name, item, err)
	}
	replacement, err := c.putObject(ctx, label, data)
	if err != nil {
		return err
	}
	replacement.SavedAt = old.SavedAt
	err = c.state.Copies.Update(ctx, account, state.CopyName(item), func(cp *state.Copy, _ bool) error {
		part := cp.Parts[name]
		i := slices.IndexFunc(part.Objects, func(object state.Object) bool { return object.ID == old.ID })
		if i < 0 {
			return errLateSave
		}
		part.Objects = slices.Clone(part.Objects)
		part.Objects[i] = replacement
		cp.Parts = maps.Clone(cp.Parts)
		cp.Parts[name] = part
		return nil
	})
	switch {
	case errors.Is(err, errLateSave):
		c.deleteObjects([]state.Object{replacement})
		return nil
	case err == nil:
		c.deleteObjects([]state.Object{old})
	}
	return err
}
