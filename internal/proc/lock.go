package proc

import (
	"context"
	"os"
	"time"
)

// Lock takes an exclusive lock on a file, waiting until ctx ends. The lock is held until the
// returned file is closed, by this process and by every child that inherited it.
func Lock(ctx context.Context, path string) (*os.File, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	for {
		got, err := tryLock(file)
		if got {
			return file, nil
		}
		if err == nil {
			select {
			case <-time.After(10 * time.Millisecond):
				continue
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
		file.Close()
		return nil, err
	}
}
