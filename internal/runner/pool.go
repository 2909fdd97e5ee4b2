package runner

import (
	"context"
	"errors"
	"slices"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/session"
)

// This file has what a runner does only in a pool, where each profile and session has a copy in the
// fleet's store. Outside a pool Runner.copies is nil, and these functions do nothing.

// storageDelay is how long after a page's last write its browser has put that on the disk. Chromium
// writes localStorage after a second, and has no command that makes it write sooner.
const storageDelay = 1300 * time.Millisecond

func (r *Runner) joinPool(store *copysync.Store) {
	r.receipts = poolReceipts{store.ReceiptsOf(r.account), r.db}
	r.copies = copysync.New(copysync.Options{
		Store:   store,
		Account: r.account,
		Dir:     r.home.Copies(),
		Now:     r.host.Now,
		SourceOf: func(item protocol.Item) copysync.Source {
			if item.Kind == protocol.Profile {
				return profileSource{r.profiles(), item.Name, r.machine.options.SecretKey}
			}
			return &sessionSource{runner: r, name: item.Name}
		},
	})
}

// itemsOf returns the items for a session and a profile, or none outside a pool. An empty name is left out.
func (r *Runner) itemsOf(sessionName, profileName string) []protocol.Item {
	if r.copies == nil {
		return nil
	}
	items := []protocol.Item{{Kind: protocol.Profile, Name: profileName}, {Kind: protocol.Session, Name: sessionName}}
	return slices.DeleteFunc(items, func(item protocol.Item) bool { return item.Name == "" })
}

// openCopies gives the runner the newest files of those items. Unless it fails, closeCopies must follow.
func (r *Runner) openCopies(ctx context.Context, items []protocol.Item) error {
	for i, item := range items {
		if err := r.copies.Open(ctx, item); err != nil {
			r.closeCopies(items[:i])
			return err
		}
	}
	return nil
}

func (r *Runner) closeCopies(items []protocol.Item) {
	for _, item := range items {
		r.copies.Close(item)
	}
}

// saveTurn returns once the store has what a turn changed. lastUsed is when its last call ended.
func (r *Runner) saveTurn(s *session.Session, lastUsed time.Time) {
	for _, item := range r.itemsOf(s.ID, s.Profile) {
		if item.Kind == protocol.Profile {
			time.Sleep(storageDelay - r.host.Now().Sub(lastUsed))
		}
		r.copies.Flush(item)
	}
}

// saveSession returns once a session's copy, if this runner holds one, has its present record.
func (r *Runner) saveSession(ctx context.Context, name string) error {
	for _, item := range r.itemsOf(name, "") {
		err := r.copies.Synchronize(ctx, item)
		if api.HasCode(err, api.ProfileBusy) {
			r.copies.Flush(item)
		} else if !api.HasCode(err, api.ErrMisplaced.Code) {
			return err
		}
	}
	return nil
}

func (r *Runner) takeCopyNotices(s *session.Session) (notices []string) {
	for _, item := range r.itemsOf(s.ID, s.Profile) {
		notices = append(notices, r.copies.TakeNotices(item)...)
	}
	return notices
}

// withoutCopy stops saving a profile, and calls remove to take its files away.
func (r *Runner) withoutCopy(ctx context.Context, profileName string, remove func() error) error {
	defer r.disk.noteChange(profileName)
	if r.copies == nil {
		return remove()
	}
	return r.copies.Forget(ctx, protocol.Item{Kind: protocol.Profile, Name: profileName}, remove)
}

var errNoPool = api.Errorf(api.RunnerTooOld, "the runner is in no pool")

// Synchronize implements protocol.AskSynchronize.
func (r *Runner) Synchronize(ctx context.Context, item protocol.Item) error {
	if r.copies == nil {
		return errNoPool
	}
	return r.copies.Synchronize(ctx, item)
}

// Discard implements protocol.AskDiscard.
func (r *Runner) Discard(ctx context.Context, older protocol.ItemAt) error {
	if r.copies == nil {
		return errNoPool
	}
	if older.Kind == protocol.Profile {
		defer r.disk.noteChange(older.Name)
	}
	return r.copies.Discard(ctx, older.Item, older.Epoch)
}

// Inventory implements protocol.AskInventory.
func (r *Runner) Inventory() (inventory protocol.Inventory, err error) {
	inventory.Profiles, err = r.profiles().Names()
	if err != nil {
		return inventory, errors.New("the runner cannot list its profiles")
	}
	if r.copies != nil {
		inventory.Copied = r.copies.Copied()
	}
	return inventory, nil
}
