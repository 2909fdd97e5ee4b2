package tools

import (
	"context"
	"crypto/rand"
	"io"
	"path/filepath"

	"wheelhouse/internal/computer"
	"wheelhouse/internal/files"
	"wheelhouse/internal/node"
)

// CopyIn copies a file of the session's to its desktop.
func CopyIn(ctx context.Context, w World, source, destination string, overwrite bool) (computer.File, error) {
	opened, err := w.Files.Open(source, w.MaxFileBytes)
	if node.HasCode(err, "EFBIG") {
		err = node.Errorf(node.TransferLimit, "%v (maxFileBytes in config.json)", err)
	}
	if err != nil {
		return computer.File{}, err
	}
	defer opened.Close()
	return w.Desktop.WriteFrom(ctx, destination, opened.Content(), overwrite)
}

// fetchFromDesktop copies a file of the desktop's to a temporary file, which the caller closes.
func fetchFromDesktop(ctx context.Context, w World, path string) (*files.Source, computer.File, error) {
	var file computer.File
	fetched, err := w.Files.Own().Spool(func(to io.Writer) (err error) {
		file, err = w.Desktop.ReadInto(ctx, path, w.MaxFileBytes, to)
		return err
	})
	return fetched, file, err
}

// CopyOut copies a file of the desktop's to the session's, where it appears whole or not at all.
func CopyOut(ctx context.Context, w World, source, destination string, overwrite bool) (computer.File, error) {
	fetched, file, err := fetchFromDesktop(ctx, w, source)
	if err != nil {
		return file, err
	}
	defer fetched.Close()
	if file.Path = destination; !filepath.IsAbs(destination) {
		file.Path = filepath.Join(w.Files.Dir(), destination)
	}
	if _, missing := w.Files.Stat(file.Path); missing == nil && !overwrite {
		return file, node.Errorf("EEXIST", "%s exists already, and was left as it is. Choose another path, or pass overwrite", destination)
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
