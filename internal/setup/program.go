package setup

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"regexp"

	"wheelhouse/internal/atomicfile"
)

// packageCache matches the folders into which npx, pnpm dlx and bunx install a package to run it.
var packageCache = regexp.MustCompile(`/(_npx|dlx|bunx-[^/]+)/(.+/)?node_modules/`)

// InPackageCache reports whether a program is in the cache of npx or a tool like it. Such a cache
// can be emptied at any time, so a client's settings must not name a path in it.
func InPackageCache(program string) bool {
	return packageCache.MatchString(filepath.ToSlash(program))
}

// CopyProgram copies a program into dir, in place of any earlier copy, and returns the copy's path.
func CopyProgram(program, dir string) (string, error) {
	path := filepath.Join(dir, filepath.Base(program))
	data, err := os.ReadFile(program)
	if err != nil {
		return "", err
	}
	if earlier, _ := os.ReadFile(path); bytes.Equal(earlier, data) {
		return path, nil
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	err = atomicfile.Write(path, data, atomicfile.Options{
		Unlocked: true,
		Prepare:  func(temp *os.File) error { return temp.Chmod(0o755) },
	})
	if err != nil {
		return "", fmt.Errorf("cannot copy wheelhouse to %s: %w. If that copy is running, "+
			"close its clients, run `wheelhouse stop`, and try again", path, err)
	}
	return path, nil
}
