package diskusage

import (
	"io/fs"

	"golang.org/x/sys/windows"
)

// allocationOf uses the file's length, since Windows lists neither its blocks nor its links.
func allocationOf(info fs.FileInfo) allocation { return allocation{bytes: info.Size(), links: 1} }

// OfFileSystem returns the bytes in use on dir's volume.
func OfFileSystem(dir string) (int64, error) {
	path, err := windows.UTF16PtrFromString(dir)
	if err != nil {
		return 0, err
	}
	var available, total, free uint64
	err = windows.GetDiskFreeSpaceEx(path, &available, &total, &free)
	return int64(total - available), err
}
