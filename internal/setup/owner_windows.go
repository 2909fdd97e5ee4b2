package setup

import (
	"io/fs"
	"os"
)

// keepOwner has nothing to do, since a new file takes its rights from its folder.
func keepOwner(*os.File, fs.FileInfo) error { return nil }
