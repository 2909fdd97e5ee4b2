package service

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// dropAmbientCapabilities keeps child processes from inheriting CAP_NET_BIND_SERVICE, which the
// systemd unit grants for port 443. A browser has no use for it, and bubblewrap refuses to start
// with any capability.
func dropAmbientCapabilities() error {
	held, _ := unix.PrctlRetInt(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_IS_SET,
		unix.CAP_NET_BIND_SERVICE, 0, 0) // A kernel that fails this has no ambient capabilities.
	if held != 1 {
		return nil
	}
	// Capabilities belong to a thread, and any thread may start a child. In a binary that was
	// built with cgo, this call fails with ENOTSUP.
	_, _, errno := syscall.AllThreadsSyscall6(unix.SYS_PRCTL, unix.PR_CAP_AMBIENT,
		unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0, 0)
	if errno != 0 {
		return errno
	}
	return nil
}
