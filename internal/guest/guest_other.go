//go:build !linux

package guest

import (
	"context"
	"errors"
	"io"
)

var errNotLinux = errors.New("a guest runs only on Linux")

// Serve fails on this system.
func Serve(context.Context, string, io.Reader, io.Writer) error { return errNotLinux }

// PrepareSupervisor does nothing on this system.
func PrepareSupervisor() {}

// Supervise fails on this system.
func Supervise([]string) error { return errNotLinux }
