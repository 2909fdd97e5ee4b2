package install

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
)

const (
	maxUnpackedBytes = 4 << 30
	maxEntries       = 20_000
)

// unpack writes an archive's files under dir. The build has no links, so none is accepted.
func unpack(ctx context.Context, archive, dir string, progress func(done, total int64)) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return fmt.Errorf("the archive is not a whole zip file: %w", err)
	}
	defer reader.Close()
	m := &progressWriter{ctx: ctx, progress: progress}
	for _, entry := range reader.File {
		if !filepath.IsLocal(entry.Name) || strings.Contains(entry.Name, `\`) ||
			!entry.Mode().IsRegular() && !entry.Mode().IsDir() {
			return fmt.Errorf(
				"the archive holds %.200q, which is a link or leads outside it", entry.Name,
			)
		}
		// The declared sizes can be trusted: archive/zip fails an entry that exceeds its own.
		m.total += int64(min(entry.UncompressedSize64, maxUnpackedBytes+1))
		if m.total > maxUnpackedBytes || len(reader.File) > maxEntries {
			return errors.New("the archive is too large to be a browser")
		}
	}
	for _, entry := range reader.File {
		if err := unpackEntry(entry, filepath.Join(dir, entry.Name), m); err != nil {
			return fmt.Errorf("unpacking %.200q: %w", entry.Name, err)
		}
	}
	if err := os.Chmod(filepath.Join(dir, program()), 0o755); err != nil {
		return fmt.Errorf("the archive has no %s. It must be %s.zip", program(), Folder())
	}
	return nil
}

func unpackEntry(entry *zip.File, path string, m *progressWriter) error {
	if entry.Mode().IsDir() {
		return os.MkdirAll(path, 0o755)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	from, err := entry.Open()
	if err != nil {
		return err
	}
	defer from.Close()
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644|entry.Mode()&0o111)
	if err != nil {
		return err
	}
	_, err = io.Copy(io.MultiWriter(file, m), from)
	if err == nil {
		// A power failure must not leave a damaged build that looks complete.
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}
