package tools

import (
	"context"
	"crypto/rand"
	"io"
	"path/filepath"

	"wheelhouse/internal/api"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/files"
)

// CopyIn copies a file of the session's to its desktop.
func CopyIn(ctx context.Context, w World, source, destination string, overwrite bool) (desktop.File, error) {
	opened, err := w.Files.Open(source, w.MaxFileBytes)
	if api.HasCode(err, "EFBIG") {
		err = api.Errorf(api.TransferLimit, "%v (maxFileBytes in config.json)", err)
	}
	if err != nil {
		return desktop.File{}, err
	}
	defer opened.Close()
	return w.Desktop.WriteFrom(ctx, destination, opened.Content(), overwrite)
}

// fetchFromDesktop copies a file of the desktop's to a temporary file, which the caller closes.
func fetchFromDesktop(ctx context.Context, w World, path string) (*files.Source, desktop.File, error) {
	var file desktop.File
	fetched, err := w.Files.Own().Spool(func(to io.Writer) (err error) {
		file, err = w.Desktop.ReadInto(ctx, path, w.MaxFileBytes, to)
		return err
	})
	return fetched, file, err
}

// CopyOut copies a file of the desktop's to the session's, where it appears whole or not at all.
func CopyOut(ctx context.Context, w World, source, destination string, overwrite bool) (desktop.File, error) {
	fetched, file, err := fetchFromDesktop(ctx, w, source)
	if err != nil {
		return file, err
	}
	defer fetched.Close()
	file.Path = destination
	if !filepath.IsAbs(destination) {
		file.Path = filepath.Join(w.Files.Dir(), destination)
	}
	if _, missing := w.Files.Stat(file.Path); missing == nil && !overwrite {
		return file, api.Errorf(
			"EEXIST",
			"%s exists already, and was left as it is. Choose another path, or pass overwrite",
			destination,
		)
	}
	draft := file.Path + "." + rand.Text()[:8] + ".part"
	if _, err = w.Files.SaveFrom(ctx, draft, fetched); err == nil {
		err = w.Files.Rename(draft, file.Path)
	}
	if err != nil {
		_ = w.Files.Remove(draft, false) // it may never have been made
	}
	return file, err
}
