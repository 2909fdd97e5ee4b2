//go:build unix

package diskusage

import (
	"io/fs"
	"syscall"
)

//nolint:unconvert // the fields' types differ between systems
func allocationOf(info fs.FileInfo) allocation {
	stat := info.Sys().(*syscall.Stat_t)
	return allocation{
		id:    fileID{uint64(stat.Dev), stat.Ino},
		bytes: stat.Blocks * 512,
		links: uint64(stat.Nlink),
	}
}

// OfFileSystem returns a number that rises at least as much as the Usage of any folder on dir's file
// system, unless something else is removed from it meanwhile. It takes one system call.
//
//nolint:unconvert // the fields' types differ between systems
func OfFileSystem(dir string) (int64, error) {
	var stat syscall.Statfs_t
	if err := syscall.Statfs(dir, &stat); err != nil {
		return 0, err
	}
	return int64(stat.Blocks-stat.Bfree)*int64(stat.Bsize) + int64(stat.Files-stat.Ffree)*MinFileBytes, nil
}
