package computer

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/node"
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

func digest(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// transfer runs one copy, under an id that is given up afterwards.
func (g *Grip) transfer(ctx context.Context, path string, do func(desk *Desk, id string) error) error {
	if path == "" || utf8.RuneCountInString(path) > maxPathChars || strings.ContainsRune(path, 0) {
		return node.Errorf(node.InvalidArgument, "a path must have 1 to %d characters, and no NUL", maxPathChars)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, copyTime, node.Errorf(node.TransferTimeout, "the copy took over %s, and was given up. No part of it is left", copyTime))
	defer cancel()
	desk, leave, err := g.enter(ctx, true)
	if err != nil {
		return err
	}
	defer leave()
	id := rand.Text()
	defer func() { _, _ = Ask(&Desk{guest: desk.guest, ctx: context.Background()}, link.Abort, id) }() // or it ends with the guest
	return do(desk, id)
}

// ReadFile returns a file of at most limit bytes, as it was at one moment.
func (g *Grip) ReadFile(ctx context.Context, path string, limit int64) (data []byte, file File, err error) {
	err = g.transfer(ctx, path, func(desk *Desk, id string) error {
		opened, err := Ask(desk, link.ReadOpen, link.Transfer{ID: id, Path: path, Size: limit})
		for err == nil && int64(len(data)) < min(opened.Size, limit) {
			var part []byte
			if _, part, err = exchange(desk, opTime, link.ReadChunk, link.Chunk{ID: id, Offset: int64(len(data))}, nil); len(part) < link.ChunkBytes {
				opened.Size = min(opened.Size, int64(len(data)+len(part))) // it is the last, whatever was promised
			}
			data = append(data, part...)
		}
		if file = (File{fmt.Sprintf("%.4096s", opened.Path), int64(len(data)), digest(data)}); err == nil && (file.Size > limit || file.SHA256 != opened.SHA256) {
			return node.Errorf(node.TransferInvalid, "the file did not arrive as the desktop described it, so nothing was copied")
		}
		return err
	})
	if err != nil {
		return nil, File{}, err
	}
	return data, file, nil
}

// WriteFile makes a file, and any folders above it. The file appears whole or not at all.
func (g *Grip) WriteFile(ctx context.Context, path string, data []byte, overwrite bool) (file File, err error) {
	file = File{path, int64(len(data)), digest(data)}
	err = g.transfer(ctx, path, func(desk *Desk, id string) error {
		_, err := Ask(desk, link.WriteOpen, link.Transfer{ID: id, Path: path, Size: file.Size, SHA256: file.SHA256, Overwrite: overwrite})
		for at := 0; err == nil && at < len(data); at += link.ChunkBytes {
			_, _, err = exchange(desk, opTime, link.WriteChunk, link.Chunk{ID: id, Offset: int64(at)}, data[at:min(at+link.ChunkBytes, len(data))])
		}
		if err != nil {
			return err
		}
		done, err := Ask(desk, link.WriteFinish, id)
		if node.HasCode(err, node.ComputerUnavailable) || err == nil && done.SHA256 != file.SHA256 {
			return &node.Error{Code: node.TransferUnconfirmed, Uncertain: true, Message: "the desktop did not confirm the file, which is either whole or not there. Check before you copy it again"}
		}
		file.Path = fmt.Sprintf("%.4096s", done.Path)
		return err
	})
	return file, err
}
