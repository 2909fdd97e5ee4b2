package desktop

import (
	"bytes"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"io"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	maxPathChars    = 4096
	transferTimeout = 10 * time.Minute
)

// A File describes a file that was read or written.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// transfer runs one file transfer under a new ID, and then tells the guest to discard that ID.
func (c *CallHandle) transfer(
	ctx context.Context, path string, do func(screen *Screen, id string) error,
) error {
	if path == "" || utf8.RuneCountInString(path) > maxPathChars || strings.ContainsRune(path, 0) {
		return api.Errorf(
			api.InvalidArgument, "a path must have 1 to %d characters, and no NUL", maxPathChars,
		)
	}
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		transferTimeout,
		api.Errorf(
			api.TransferTimeout,
			"the copy took over %s, and was given up. No part of it is left",
			transferTimeout,
		),
	)
	defer cancel()
	screen, leave, err := c.enter(ctx, true)
	if err != nil {
		return err
	}
	defer leave()
	id := rand.Text()
	defer func() {
		// If this fails, the transfer ends with the guest.
		_, _ = Ask(&Screen{guest: screen.guest, ctx: context.Background()}, link.Abort, id)
	}()
	return do(screen, id)
}

// ReadFile returns a snapshot of a file of at most limit bytes.
func (c *CallHandle) ReadFile(ctx context.Context, path string, limit int64) ([]byte, File, error) {
	var data bytes.Buffer
	file, err := c.ReadInto(ctx, path, limit, &data)
	if err != nil {
		return nil, File{}, err
	}
	return data.Bytes(), file, nil
}

// ReadInto is ReadFile for a file that is passed on chunk by chunk. The checksum is known only at
// the end, so after an error the caller must discard what was written.
func (c *CallHandle) ReadInto(
	ctx context.Context, path string, limit int64, to io.Writer,
) (file File, err error) {
	err = c.transfer(ctx, path, func(screen *Screen, id string) error {
		opened, err := Ask(screen, link.ReadOpen, link.Transfer{ID: id, Path: path, Size: limit})
		if err != nil {
			return err
		}
		sum := sha256.New()
		var size int64
		for size < min(opened.Size, limit) {
			_, chunk, err := exchange(
				screen, requestTimeout, link.ReadChunk, link.Chunk{ID: id, Offset: size}, nil,
			)
			if err != nil {
				return err
			}
			if _, err := io.MultiWriter(to, sum).Write(chunk); err != nil {
				return err
			}
			size += int64(len(chunk))
			if len(chunk) < link.ChunkBytes { // a short chunk is the last, whatever size was promised
				break
			}
		}
		file = File{fmt.Sprintf("%.4096s", opened.Path), size, fmt.Sprintf("%x", sum.Sum(nil))}
		if size > limit || file.SHA256 != opened.SHA256 {
			return api.Errorf(
				api.TransferInvalid,
				"the file did not arrive as the desktop described it, so nothing was copied",
			)
		}
		return nil
	})
	return file, err
}

// WriteFile makes a file, and any folders above it. The file appears whole or not at all.
func (c *CallHandle) WriteFile(
	ctx context.Context, path string, data []byte, overwrite bool,
) (File, error) {
	return c.WriteFrom(
		ctx, path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), overwrite,
	)
}

// WriteFrom is WriteFile for contents that are read chunk by chunk. It reads them twice, since the
// desktop is told the checksum first. The desktop refuses contents that changed in between.
func (c *CallHandle) WriteFrom(
	ctx context.Context,
	path string,
	content *io.SectionReader,
	overwrite bool,
) (File, error) {
	sum := sha256.New()
	size, err := io.Copy(sum, content)
	if err != nil {
		return File{}, err
	}
	file := File{path, size, fmt.Sprintf("%x", sum.Sum(nil))}
	err = c.transfer(ctx, path, func(screen *Screen, id string) error {
		if w := screen.guest.watcher; w != nil && screen.guest.desktop.isKept(path) {
			if err := w.checkRoomFor(screen.ctx, size); err != nil {
				return err
			}
		}
		wanted := link.Transfer{
			ID:        id,
			Path:      path,
			Size:      size,
			SHA256:    file.SHA256,
			Overwrite: overwrite,
		}
		if _, err := Ask(screen, link.WriteOpen, wanted); err != nil {
			return err
		}
		for at := int64(0); at < size; at += link.ChunkBytes {
			chunk := make([]byte, min(link.ChunkBytes, size-at))
			if read, err := content.ReadAt(chunk, at); read < len(chunk) {
				return api.Errorf(
					api.TransferInvalid,
					"the file could not be read to its end (%v), so nothing was copied",
					err,
				)
			}
			position := link.Chunk{ID: id, Offset: at}
			if _, _, err := exchange(screen, requestTimeout, link.WriteChunk, position, chunk); err != nil {
				return err
			}
		}
		done, err := Ask(screen, link.WriteFinish, id)
		if api.HasCode(err, api.ComputerUnavailable) || err == nil && done.SHA256 != file.SHA256 {
			return &api.Error{
				Code:      api.TransferUnconfirmed,
				Uncertain: true,
				Message: "the desktop did not confirm the file, which is either whole or not there. " +
					"Check before you copy it again",
			}
		}
		file.Path = fmt.Sprintf("%.4096s", done.Path)
		return err
	})
	return file, err
}
