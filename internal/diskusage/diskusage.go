// Package diskusage measures the disk space of folders whose contents are not trusted.
//
//	usage, err := diskusage.Measure(ctx, dir, nil)
//
// It follows no symbolic link out of the folder, and opens nothing but folders.
package diskusage

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	// MinFileBytes is the least that a file or a folder counts for. It makes a limit on bytes a
	// limit on the number of files too, and so on the time that measuring takes.
	MinFileBytes = 4096
	// maxDepth bounds the folders that are open at once.
	maxDepth   = 256
	batchNames = 1024
)

// Usage is the space that a folder takes.
type Usage struct {
	// Bytes counts allocated blocks, so a sparse file's holes are free. A file with several hard
	// links counts once, and MinFileBytes for each further link.
	Bytes int64
	// IsPartial is set if a folder was left out: it is another user's, or is nested too deeply.
	IsPartial bool
}

// A fileID identifies a file, whatever its names.
type fileID struct{ device, inode uint64 }

// An allocation is what the system knows of a file's storage.
type allocation struct {
	id    fileID
	bytes int64
	links uint64
}

type walk struct {
	ctx   context.Context
	usage Usage
	// seen has the files that can be met more than once.
	seen map[fileID]bool
}

// Measure returns the usage of dir. It adds the deleted files on dir's file system that the
// processes with those PIDs still have open, since they take space too.
func Measure(ctx context.Context, dir string, pids []int) (Usage, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return Usage{}, err
	}
	defer root.Close()
	info, err := root.Stat(".")
	if err != nil {
		return Usage{}, err
	}
	w := &walk{ctx: ctx, seen: map[fileID]bool{}}
	w.addEntries(root, 0)
	for _, pid := range pids {
		w.addDeletedFiles(pid, allocationOf(info).id.device)
	}
	return w.usage, ctx.Err()
}

func (w *walk) addEntries(dir *os.Root, depth int) {
	list, err := dir.Open(".")
	if err != nil {
		w.skip(err)
		return
	}
	defer list.Close()
	for err == nil && w.ctx.Err() == nil {
		var names []string
		names, err = list.Readdirnames(batchNames)
		for _, name := range names {
			w.addEntry(dir, name, depth)
		}
	}
	if !errors.Is(err, io.EOF) {
		w.skip(err)
	}
}

func (w *walk) addEntry(parent *os.Root, name string, depth int) {
	info, err := parent.Lstat(name)
	if err != nil {
		w.skip(err)
		return
	}
	file := allocationOf(info)
	if !info.IsDir() && file.links > 1 {
		if w.seen[file.id] {
			file.bytes = 0
		}
		w.seen[file.id] = true
	}
	w.usage.Bytes += max(file.bytes, MinFileBytes)
	if info.IsDir() {
		w.addFolder(parent, name, info.Mode(), depth+1)
	}
}

func (w *walk) addFolder(parent *os.Root, name string, mode fs.FileMode, depth int) {
	if depth > maxDepth {
		w.usage.IsPartial = true
		return
	}
	// A folder that its owner has made unreadable is opened up for as long as it is being read.
	const readable = 0o500
	if mode&readable != readable && os.Geteuid() != 0 && parent.Chmod(name, mode|readable) == nil {
		defer func() { _ = parent.Chmod(name, mode) }() // it may have been removed
	}
	// The final dot makes the open fail, and not block, if a FIFO has just replaced the folder.
	dir, err := parent.OpenRoot(name + "/.")
	if err != nil {
		w.skip(err)
		return
	}
	defer dir.Close()
	w.addEntries(dir, depth)
}

// skip records that something could not be read, unless that is because it has been removed.
func (w *walk) skip(err error) {
	if !errors.Is(err, fs.ErrNotExist) {
		w.usage.IsPartial = true
	}
}

func (w *walk) addDeletedFiles(pid int, device uint64) {
	descriptors := fmt.Sprintf("/proc/%d/fd", pid)
	entries, _ := os.ReadDir(descriptors) // the process may have exited
	for _, entry := range entries {
		info, err := os.Stat(filepath.Join(descriptors, entry.Name()))
		if err != nil {
			continue
		}
		file := allocationOf(info)
		if file.links == 0 && file.id.device == device && !w.seen[file.id] {
			w.seen[file.id] = true
			w.usage.Bytes += file.bytes
		}
	}
}
