package test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
)

// keptFolder is the folder that the first release gave to --desktop kept.
const keptFolder = "desktops/kept-79f076abdd19a752"

func TestAHomeOutlastsAStop(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	// A desktop of the first release has a workspace and no home.
	u.write(filepath.Join(u.home, keptFolder, "workspace", "old"), "released ")
	a := u.withDesktop("sandbox", "--desktop", "kept")
	contains(t, a.shell("mkdir ~/.config; echo setting > ~/.config/app; cat old"), `"stdout":"released "`)
	unused := u.withDesktop("sandbox", "--desktop", "unused", "--computer-directory", "/home/cua/a/b")
	contains(t, unused.shell("echo lost > /tmp/file"), `"exitCode":0`)
	u.cli("stop")

	left, _ := filepath.Glob(filepath.Join(u.home, "desktops", "*"))
	equal(t, len(left), 1)
	equal(t, readFile(t, filepath.Join(u.home, keptFolder, "home/.config/app")), "setting\n")
	contains(t, a.shell("cat ~/workspace/old ~/.config/app"), `"stdout":"released setting\n"`)
}

func TestALinkInAHomeIsNotFollowedOnTheHost(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	outside, home := filepath.Join(u.dir, "outside"), filepath.Join(u.home, keptFolder, "home")
	must(t, os.Mkdir(outside, 0o755))
	must(t, os.MkdirAll(home, 0o700))
	must(t, os.Symlink(outside, filepath.Join(home, "projects")))
	u.write(filepath.Join(home, "workspace"), "mine")

	a := u.withDesktop("sandbox", "--desktop", "kept", "--computer-directory", "/home/cua/projects/site")
	contains(
		t,
		a.shell("echo here > note; pwd; cat ~/workspace/note ~/workspace.moved-*; readlink ~/projects.moved-*"),
		`"stdout":"/home/cua/projects/site\nhere\nmine`+outside+`\n"`,
	)
	made, err := os.ReadDir(outside)
	must(t, err)
	equal(t, len(made), 0)
}

func TestOnlyDesktopsWithAWorkspaceCountTowardThe32(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	addDesktops := func(file string) {
		for i := range 32 {
			u.write(filepath.Join(u.home, "desktops", fmt.Sprint("old-", i), file), "")
		}
	}
	addDesktops("home/.config/settings")
	contains(t, u.withDesktop("sandbox", "--desktop", "first").shell("true"), `"exitCode":0`)
	addDesktops("workspace/report")
	contains(t, u.withDesktop("sandbox", "--desktop", "second").shell("true"), "ERROR", "32 desktops have files")
}
