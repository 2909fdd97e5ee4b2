package install

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
)

// removeEarlierBuilds deletes the builds that earlier releases pinned, unless a process runs from
// one. It keeps them all until the machine has another browser. It also keeps any later build,
// which belongs to a later release that shares the home. A failure is logged, and the next runner
// tries again.
func (in *Installer) removeEarlierBuilds() {
	builds := earlierBuilds(in.options.Dir)
	if len(builds) == 0 || (in.Path() == "" && !in.options.Found()) {
		return
	}
	running, err := runningPrograms(in.lifetime)
	if err != nil {
		slog.Warn("earlier browsers were kept, since running programs cannot be listed", "error", err)
		return
	}
	for _, build := range builds {
		inUse := slices.ContainsFunc(running, func(program string) bool {
			return strings.HasPrefix(program, build+string(filepath.Separator))
		})
		if inUse {
			continue
		}
		if err := removeBuild(build); err != nil {
			slog.Warn("an earlier browser was not removed", "folder", build, "error", err)
		}
	}
}

// removedSuffix marks the folder of a build whose removal has begun.
const removedSuffix = ".removed"

// removeBuild renames a build before deleting it, so that half a build never has a version's name.
// Windows refuses the rename while a program runs from the folder.
func removeBuild(build string) error {
	if !strings.HasSuffix(build, removedSuffix) {
		renamed := build + removedSuffix
		if err := errors.Join(os.RemoveAll(renamed), os.Rename(build, renamed)); err != nil {
			return err
		}
		build = renamed
	}
	return os.RemoveAll(build)
}

// earlierBuilds returns the real paths of the folders in dir that are named for a version before
// the pinned one.
func earlierBuilds(dir string) (builds []string) {
	dir, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return nil
	}
	entries, _ := os.ReadDir(dir) // a folder that cannot be read has nothing to remove
	for _, entry := range entries {
		version := parseVersion(strings.TrimSuffix(entry.Name(), removedSuffix))
		if entry.IsDir() && version != nil && slices.Compare(version, parseVersion(Version)) < 0 {
			builds = append(builds, filepath.Join(dir, entry.Name()))
		}
	}
	return builds
}

// parseVersion returns the four numbers of a Chrome version, or nil for any other text.
func parseVersion(text string) (numbers []int) {
	for part := range strings.SplitSeq(text, ".") {
		number, err := strconv.Atoi(part)
		if err != nil {
			return nil
		}
		numbers = append(numbers, number)
	}
	if len(numbers) != 4 {
		return nil
	}
	return numbers
}

// runningPrograms returns the paths of the programs that are running. It returns none on Windows,
// where removeBuild fails for a build that is in use.
func runningPrograms(ctx context.Context) (programs []string, _ error) {
	switch runtime.GOOS {
	case "windows":
		return nil, nil
	case "darwin":
		output, err := exec.CommandContext(ctx, "/bin/ps", "-axww", "-o", "comm=").Output()
		for path := range strings.SplitSeq(string(output), "\n") {
			if resolved, err := filepath.EvalSymlinks(path); err == nil {
				programs = append(programs, resolved)
			}
		}
		return programs, err
	}
	processes, err := os.ReadDir("/proc")
	for _, process := range processes {
		if path, err := os.Readlink(filepath.Join("/proc", process.Name(), "exe")); err == nil {
			programs = append(programs, path)
		}
	}
	return programs, err
}
