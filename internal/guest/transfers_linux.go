package guest

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

const (
	maxTransfers    = 64
	transferTimeout = 10 * time.Minute
)

// transfers holds the file transfers in progress, in both directions.
type transfers struct {
	mu   sync.Mutex // guards open, and each transfer in it
	open map[string]*transfer
}

type transfer struct {
	link.Transfer
	// file is an unnamed O_TMPFILE. If the file system lacks those, file is at the path staged.
	file     *os.File
	staged   string
	folder   fs.FileInfo
	received int64
	expiry   *time.Timer
}

func (t *transfers) handle(s link.Server) {
	link.Handle(
		s,
		link.ReadOpen,
		func(_ context.Context, wanted link.Transfer) (link.Transfer, error) {
			return t.add(wanted, openToRead)
		},
	)
	link.Handle(s, link.WriteOpen, func(_ context.Context, wanted link.Transfer) (link.None, error) {
		_, err := t.add(wanted, openToWrite)
		return link.None{}, err
	})
	link.HandleData(
		s,
		link.ReadChunk,
		func(_ context.Context, c link.Chunk, _ []byte) (_ link.None, data []byte, err error) {
			err = t.with(c.ID, func(f *transfer) error {
				data = make([]byte, max(0, min(link.ChunkBytes, f.Size-c.Offset)))
				_, err := f.file.ReadAt(data, c.Offset)
				return err
			})
			return link.None{}, data, err
		},
	)
	link.HandleData(s, link.WriteChunk, func(_ context.Context, c link.Chunk, data []byte) (link.None, []byte, error) {
		return link.None{}, nil, t.with(c.ID, func(f *transfer) error {
			if f.folder == nil || c.Offset != f.received || f.received+int64(len(data)) > f.Size {
				return api.Errorf(api.TransferInvalid, "a part of the file came out of place")
			}
			f.received += int64(len(data))
			_, err := f.file.Write(data)
			return err
		})
	})
	link.Handle(s, link.WriteFinish, func(_ context.Context, id string) (done link.Transfer, err error) {
		defer t.abort(id)
		err = t.with(id, func(f *transfer) error {
			done = f.Transfer
			return f.finish()
		})
		return done, err
	})
	link.Handle(s, link.Abort, func(_ context.Context, id string) (link.None, error) {
		t.abort(id)
		return link.None{}, nil
	})
}

// toNodeError gives an error from the system the code that Node.js would, or LimitExceeded.
func toNodeError(err error) error {
	if isFull(err) {
		return api.Errorf(
			api.LimitExceeded,
			"the folder has no room for the file (%v), so nothing was written. "+
				"Remove files there, or choose another folder: `df -h` shows the room in each",
			err,
		)
	}
	for kind, code := range map[error]api.Code{
		fs.ErrNotExist:   "ENOENT",
		fs.ErrExist:      "EEXIST",
		fs.ErrPermission: "EACCES",
		syscall.EROFS:    "EACCES",
	} {
		if errors.Is(err, kind) {
			return api.Errorf(code, "%v", err)
		}
	}
	return err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

func (t *transfers) add(wanted link.Transfer, open func(*transfer) error) (_ link.Transfer, err error) {
	f := &transfer{Transfer: wanted}
	f.Path, err = filepath.Abs(f.Path)
	if err == nil {
		err = open(f)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil && (len(t.open) >= maxTransfers || t.open[f.ID] != nil) {
		err = api.Errorf(api.TransferLimit, "%d transfers are open already", len(t.open))
	}
	if err != nil {
		f.close()
		return wanted, toNodeError(err)
	}
	if t.open == nil {
		t.open = map[string]*transfer{}
	}
	t.open[f.ID], f.expiry = f, time.AfterFunc(transferTimeout, func() { t.abort(wanted.ID) })
	return f.Transfer, nil
}

func (t *transfers) with(id string, do func(*transfer) error) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := t.open[id]
	if f == nil {
		return api.Errorf(api.TransferInvalid, "the transfer has expired")
	}
	f.expiry.Reset(transferTimeout)
	return toNodeError(do(f))
}

func (t *transfers) abort(id string) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if f := t.open[id]; f != nil {
		f.expiry.Stop()
		f.close()
		delete(t.open, id)
	}
}

func (t *transfers) abortAll() {
	t.mu.Lock()
	defer t.mu.Unlock()
	for _, f := range t.open {
		f.close()
	}
}

func (f *transfer) close() {
	f.file.Close()
	_ = os.Remove(f.staged) // staged is usually empty
}

func stagingName(dir string) string { return filepath.Join(dir, ".wheelhouse-"+rand.Text()) }

// stage opens the transfer's temporary file. An unnamed one is not left behind even by SIGKILL.
func (f *transfer) stage(dir string) (err error) {
	f.file, err = os.OpenFile(dir, unix.O_TMPFILE|os.O_RDWR, 0o644)
	if errors.Is(err, syscall.EOPNOTSUPP) {
		f.staged = stagingName(dir)
		f.file, err = os.OpenFile(f.staged, os.O_CREATE|os.O_EXCL|os.O_RDWR, 0o644)
	}
	return err
}

func openToRead(f *transfer) error {
	// Without O_NONBLOCK, opening a FIFO would block.
	source, err := os.OpenFile(f.Path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer source.Close()
	if info, err := source.Stat(); err != nil || !info.Mode().IsRegular() {
		return api.Errorf(api.TransferInvalid, "%s is not a regular file", f.Path)
	}
	if err := f.stage(os.TempDir()); err != nil {
		return err
	}
	limit, sum := f.Size, sha256.New()
	f.Size, err = io.Copy(io.MultiWriter(f.file, sum), io.LimitReader(source, limit+1))
	if isFull(err) {
		return api.Errorf(
			api.LimitExceeded,
			"%s was not read, because %s has no room for the copy that is sent. Remove files there",
			f.Path,
			os.TempDir(),
		)
	}
	if f.Size > limit {
		return api.Errorf(api.TransferLimit, "%s is over the limit of %d bytes", f.Path, limit)
	}
	f.SHA256 = fmt.Sprintf("%x", sum.Sum(nil))
	return err
}

func (f *transfer) errExists() error {
	return api.Errorf(
		"EEXIST",
		"%s exists already, and was left as it is. Choose another path, or pass overwrite",
		f.Path,
	)
}

func openToWrite(f *transfer) (err error) {
	if _, err := os.Lstat(f.Path); err == nil && !f.Overwrite {
		return f.errExists()
	}
	if target, err := filepath.EvalSymlinks(f.Path); err == nil {
		f.Path = target
	}
	old, missing := os.Stat(f.Path)
	if missing == nil && !old.Mode().IsRegular() {
		return api.Errorf(api.TransferInvalid, "%s is not a regular file", f.Path)
	}
	dir := filepath.Dir(f.Path)
	if err = os.MkdirAll(dir, 0o755); err == nil {
		f.folder, err = os.Stat(dir)
	}
	if err == nil {
		err = f.stage(dir)
	}
	if err == nil && missing == nil {
		err = f.file.Chmod(old.Mode().Perm())
	}
	return err
}

func (f *transfer) finish() error {
	sum := sha256.New()
	size, err := io.Copy(sum, io.NewSectionReader(f.file, 0, f.Size+1))
	if err != nil || size != f.Size || fmt.Sprintf("%x", sum.Sum(nil)) != f.SHA256 {
		return api.Errorf(api.TransferInvalid, "the file did not arrive whole, so nothing was written")
	}
	if now, err := os.Stat(filepath.Dir(f.Path)); err != nil || !os.SameFile(now, f.folder) {
		return api.Errorf(
			api.TransferInvalid, "the file's folder was moved meanwhile, so nothing was written",
		)
	}
	if err := f.file.Sync(); err != nil {
		return err
	}
	name := func(path string) error {
		return unix.Linkat(
			unix.AT_FDCWD,
			fmt.Sprint("/proc/self/fd/", f.file.Fd()),
			unix.AT_FDCWD,
			path,
			unix.AT_SYMLINK_FOLLOW,
		)
	}
	if !f.Overwrite {
		if err = name(f.Path); errors.Is(err, fs.ErrExist) {
			return f.errExists()
		}
		return err
	}
	if f.staged == "" {
		f.staged = stagingName(filepath.Dir(f.Path))
		if err := name(f.staged); err != nil {
			return err
		}
	}
	return os.Rename(f.staged, f.Path)
}
