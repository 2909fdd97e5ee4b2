package tools

import (
	"context"
	"crypto/rand"
	"path/filepath"

	"wheelhouse/internal/computer"
	"wheelhouse/internal/node"
)

// CopyIn copies a file of the session's to its desktop.
func CopyIn(ctx context.Context, w World, source, destination string, overwrite bool) (computer.File, error) {
	data, err := w.Files.ReadFile(source, w.MaxFileBytes)
	if node.HasCode(err, "EFBIG") {
		err = node.Errorf(node.TransferLimit, "%v (maxFileBytes in config.json)", err)
	}
	if err != nil {
		return computer.File{}, err
	}
	return w.Desktop.WriteFile(ctx, destination, data, overwrite)
}

// CopyOut copies a file of the desktop's to the session's, where it appears whole or not at all.
func CopyOut(ctx context.Context, w World, source, destination string, overwrite bool) (computer.File, error) {
	data, file, err := w.Desktop.ReadFile(ctx, source, w.MaxFileBytes)
	if err != nil {
		return file, err
	}
	if file.Path = destination; !filepath.IsAbs(destination) {
		file.Path = filepath.Join(w.Files.Dir(), destination)
	}
	if _, missing := w.Files.Stat(file.Path); missing == nil && !overwrite {
		return file, node.Errorf("EEXIST", "%s exists already, and was left as it is. Choose another path, or pass overwrite", destination)
	}
	draft := file.Path + "." + rand.Text()[:8] + ".part"
	if _, err = w.Files.Save(draft, data); err == nil {
		err = w.Files.Rename(draft, file.Path)
	}
	if err != nil {
		_ = w.Files.Remove(draft, false) // it may never have been made
	}
	return file, err
}
