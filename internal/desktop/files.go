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
	maxPathChars = 4096
	copyTime     = 10 * time.Minute
)

// A File describes one that has been read or written.
type File struct {
	Path   string `json:"path"`
	Size   int64  `json:"size"`
	SHA256 string `json:"sha256"`
}

// transfer runs one copy, under an id that is given up afterwards.
func (g *CallHandle) transfer(ctx context.Context, path string, do func(desk *Screen, id string) error) error {
	if path == "" || utf8.RuneCountInString(path) > maxPathChars || strings.ContainsRune(path, 0) {
		return api.Errorf(api.InvalidArgument, "a path must have 1 to %d characters, and no NUL", maxPathChars)
	}
	ctx, cancel := context.WithTimeoutCause(
		ctx,
		copyTime,
		api.Errorf(api.TransferTimeout, "the copy took over %s, and was given up. No part of it is left", copyTime),
	)
	defer cancel()
	desk, leave, err := g.enter(ctx, true)
	if err != nil {
		return err
	}
	defer leave()
	id := rand.Text()
	defer func() { _, _ = Ask(&Screen{guest: desk.guest, ctx: context.Background()}, link.Abort, id) }() // or it ends with the guest
	return do(desk, id)
}

// ReadFile returns a file of at most limit bytes, as it was at one moment.
func (g *CallHandle) ReadFile(ctx context.Context, path string, limit int64) ([]byte, File, error) {
	var data bytes.Buffer
	file, err := g.ReadInto(ctx, path, limit, &data)
	if err != nil {
		return nil, File{}, err
	}
	return data.Bytes(), file, nil
}

// ReadInto is ReadFile for a file that is passed on chunk by chunk. The checksum is known only at
// the end, so after an error the caller must discard what was written.
func (g *CallHandle) ReadInto(ctx context.Context, path string, limit int64, to io.Writer) (file File, err error) {
	err = g.transfer(ctx, path, func(desk *Screen, id string) error {
		opened, err := Ask(desk, link.ReadOpen, link.Transfer{ID: id, Path: path, Size: limit})
		if err != nil {
			return err
		}
		sum := sha256.New()
		var size int64
		for size < min(opened.Size, limit) {
			_, chunk, err := exchange(desk, opTime, link.ReadChunk, link.Chunk{ID: id, Offset: size}, nil)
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
func (g *CallHandle) WriteFile(ctx context.Context, path string, data []byte, overwrite bool) (File, error) {
	return g.WriteFrom(ctx, path, io.NewSectionReader(bytes.NewReader(data), 0, int64(len(data))), overwrite)
}

// WriteFrom is WriteFile for contents that are read chunk by chunk. It reads them twice, since the
// desktop is told the checksum first. The desktop refuses contents that changed in between.
func (g *CallHandle) WriteFrom(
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
	err = g.transfer(ctx, path, func(desk *Screen, id string) error {
		wanted := link.Transfer{ID: id, Path: path, Size: size, SHA256: file.SHA256, Overwrite: overwrite}
		if _, err := Ask(desk, link.WriteOpen, wanted); err != nil {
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
			if _, _, err := exchange(desk, opTime, link.WriteChunk, link.Chunk{ID: id, Offset: at}, chunk); err != nil {
				return err
			}
		}
		done, err := Ask(desk, link.WriteFinish, id)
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
