// Package atomicfile replaces a file in one step, so that a reader sees either the old content or
// the new.
//
//	err := atomicfile.Write(path, data, atomicfile.Options{})
package atomicfile

import (
	"cmp"
	"io"
	"os"
	"path/filepath"
)

// Options adjust Write. The zero value suits a private file whose writer holds a lock.
type Options struct {
	// Unlocked gives the temporary file a random name, for a path that several processes may write
	// at once. By default it is path + ".new", so that a killed writer leaves at most one behind.
	Unlocked bool
	// NoSync skips the flush to disk, for a file that is of no use after a reboot.
	NoSync bool
	// Prepare, if set, may change the temporary file's owner or mode, which is 0600 at first.
	Prepare func(temp *os.File) error
	// BeforeRename, if set, runs once the new content is complete. Its error cancels the write.
	BeforeRename func() error
}

// Write writes data to a temporary file beside path, and renames that to path. If it fails, it
// removes the temporary file and leaves path alone. A failed rename is an *os.LinkError.
func Write(path string, data []byte, options Options) error {
	return WriteWith(path, options, func(to io.Writer) error {
		_, err := to.Write(data)
		return err
	})
}

// WriteWith is Write for content that a function writes.
func WriteWith(path string, options Options, write func(io.Writer) error) (err error) {
	temp, err := createTemp(path, options.Unlocked)
	if err != nil {
		return err
	}
	defer func() {
		if err != nil {
			_ = os.Remove(temp.Name()) // the first error is the one to report
		}
	}()
	err = write(temp)
	if err == nil && options.Prepare != nil {
		err = options.Prepare(temp)
	}
	if err == nil && !options.NoSync {
		err = temp.Sync()
	}
	if err := cmp.Or(err, temp.Close()); err != nil {
		return err
	}
	if options.BeforeRename != nil {
		if err := options.BeforeRename(); err != nil {
			return err
		}
	}
	return os.Rename(temp.Name(), path)
}

func createTemp(path string, randomName bool) (*os.File, error) {
	if randomName {
		return os.CreateTemp(filepath.Dir(path), ".wheelhouse-*")
	}
	return os.OpenFile(path+".new", os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
}
