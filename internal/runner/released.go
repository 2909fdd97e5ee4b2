package runner

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/home"
)

// This file keeps the profiles and desktops that a fleet's admin has released, in a folder where no
// session finds them, until the admin restores or deletes them.

// withFolder calls use with the folder of a profile or a desktop that is not in use.
func (r *Runner) withFolder(ctx context.Context, resource protocol.PinnedResource, use func(dir string) error) error {
	if resource.Kind == protocol.Profile {
		return r.withoutCopy(
			ctx,
			resource.Name,
			func() error { return r.profiles().WithFolder(ctx, resource.Name, use) },
		)
	}
	dir, err := r.host.Desktops.Vacate(r.host.DesktopOwner, resource.Name)
	if err != nil {
		return err
	}
	return use(dir)
}

func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

func moveFolder(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o700); err != nil {
		return err
	}
	return os.Rename(from, to)
}

// SetAside implements protocol.AskSetAside. Repeating it changes nothing.
func (r *Runner) SetAside(ctx context.Context, released protocol.SetAside) (hasFiles bool, _ error) {
	aside, err := r.home.Released(released.ID)
	if err != nil || exists(aside) {
		return true, err
	}
	err = r.withFolder(ctx, released.PinnedResource, func(dir string) error {
		if !exists(dir) {
			return nil
		}
		return moveFolder(dir, aside)
	})
	return exists(aside), err
}

// Restore implements protocol.AskRestore. Repeating it changes nothing.
func (r *Runner) Restore(ctx context.Context, released protocol.SetAside) error {
	aside, err := r.home.Released(released.ID)
	if err != nil {
		return err
	}
	return r.withFolder(ctx, released.PinnedResource, func(dir string) error {
		switch {
		case exists(aside) && exists(dir):
			return api.Errorf(api.SessionConflict, "the runner has another %s of that name", released.Kind)
		case exists(aside):
			return moveFolder(aside, dir)
		case exists(dir):
			return nil
		}
		return api.Errorf(api.NotFound, "the runner no longer has its files")
	})
}

// DeleteSetAside implements protocol.AskDeleteSetAside.
func (r *Runner) DeleteSetAside(_ context.Context, released protocol.SetAside) error {
	aside, err := r.home.Released(released.ID)
	if err != nil {
		return err
	}
	return home.RemoveAll(aside)
}
