package files

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"wheelhouse/internal/api"
)

// A Source is an open file whose contents are read in pieces, and never held in memory whole.
type Source struct {
	file *os.File
	size int64
	// temporary is set for a file that Close also removes.
	temporary bool
}

// Content returns a new reader of the file, from its start to the size it had when opened.
func (s *Source) Content() *io.SectionReader { return io.NewSectionReader(s.file, 0, s.size) }

// Close releases the file. Nothing is lost if that fails, so there is no error to return.
func (s *Source) Close() {
	s.file.Close()
	if s.temporary {
		_ = os.Remove(s.file.Name()) // a cell may have removed it
	}
}

// Open opens a file of at most limit bytes. The caller closes it.
func (v *View) Open(path string, limit int64) (source *Source, err error) {
	err = v.withPath(path, func(p *checkedPath) error {
		file, err := p.open(os.O_RDONLY)
		if err != nil {
			return err
		}
		info, err := file.Stat()
		if err == nil && info.Size() > limit {
			err = tooBig(path, limit)
		}
		if err != nil {
			file.Close()
			return err
		}
		source = &Source{file: file, size: info.Size()}
		return nil
	})
	return source, err
}

func tooBig(path string, limit int64) error {
	return api.Errorf("EFBIG", "EFBIG: '%s' is over the limit of %d bytes", path, limit)
}

// Spool collects what fill writes in a temporary file of the folder. Closing the Source removes it.
func (f *Folder) Spool(fill func(io.Writer) error) (*Source, error) {
	if err := f.create(); err != nil {
		return nil, toNodeError(err, f.dir)
	}
	file, err := os.CreateTemp(f.dir, ".transfer-")
	if err != nil {
		return nil, toNodeError(err, f.dir)
	}
	source := &Source{file: file, temporary: true}
	err = fill(file)
	if err == nil {
		source.size, err = file.Seek(0, io.SeekCurrent)
	}
	if err != nil {
		source.Close()
		return nil, err
	}
	return source, nil
}

// WriteFrom is WriteFile for contents that come from another file. It stops when ctx ends.
func (v *View) WriteFrom(ctx context.Context, path string, source *Source, mode WriteMode) error {
	return v.withPath(path, func(p *checkedPath) error {
		// Opening the target would empty a file that is being copied onto itself.
		if mode == Replace && source.isAt(p) {
			return v.checkWritable(p, p.name)
		}
		return v.write(p, cancellable{ctx, source.Content()}, source.size, mode)
	})
}

// SaveFrom is Save for contents that come from another file.
func (v *View) SaveFrom(ctx context.Context, path string, source *Source) (string, error) {
	path, err := v.makeParents(path)
	if err != nil {
		return "", err
	}
	return path, v.WriteFrom(ctx, path, source, Replace)
}

// Copy copies a file into a folder that exists, in place of any file of that name.
func (v *View) Copy(ctx context.Context, from, to string) error {
	source, err := v.Open(from, maxWrittenBytes)
	if err != nil {
		return err
	}
	defer source.Close()
	return v.WriteFrom(ctx, to, source, Replace)
}

// isAt reports whether the source is the file at a checked path.
func (s *Source) isAt(p *checkedPath) bool {
	own, ownErr := s.file.Stat()
	other, otherErr := p.root.Stat(p.name)
	return ownErr == nil && otherErr == nil && os.SameFile(own, other)
}

// write copies size bytes of content to a checked path, and counts them against the quota.
func (v *View) write(p *checkedPath, content io.Reader, size int64, mode WriteMode) error {
	if err := v.checkWritable(p, p.name); err != nil {
		return err
	}
	// The quota is checked before the opening, which may empty the file.
	if err := v.own.writes.charge(size); err != nil {
		return err
	}
	file, err := p.open(os.O_WRONLY | os.O_CREATE | int(mode))
	if err != nil {
		v.own.writes.refund(size)
		return err
	}
	defer v.own.writes.record(p, p.name)
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}

// makeParents makes the folders above a file, and returns the file's absolute path.
func (v *View) makeParents(path string) (string, error) {
	path = v.Abs(path)
	return path, v.Mkdir(filepath.Dir(path), true)
}

// A cancellable reader fails once its context has ended.
type cancellable struct {
	ctx    context.Context
	reader io.Reader
}

func (c cancellable) Read(p []byte) (int, error) {
	if c.ctx.Err() != nil {
		return 0, api.AsError(context.Cause(c.ctx), api.Cancelled)
	}
	return c.reader.Read(p)
}
