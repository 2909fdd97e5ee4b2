package chromium

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestSnapsAndFlatpaksAreNotChosen(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for name, script := range map[string]string{
		"snap":             "",
		"chromium-browser": "#!/bin/sh\nexec /snap/bin/chromium \"$@\"\n",
		"microsoft-edge":   "#!/bin/sh\nexec /usr/bin/flatpak run com.microsoft.Edge \"$@\"\n",
		"google-chrome":    "#!/bin/sh\n# This is not /snap/bin/chromium.\nexec /opt/chrome \"$@\"\n",
	} {
		if err := os.WriteFile(filepath.Join(bin, name), []byte(script), 0o755); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("snap", filepath.Join(bin, "chromium")); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{"chromium", "chromium-browser", "microsoft-edge", "google-chrome"} {
		if got := IsConfined(filepath.Join(bin, name)); got != (name != "google-chrome") {
			t.Errorf("IsConfined(%s) is %v", name, got)
		}
	}
	for _, path := range Find() {
		if strings.HasPrefix(path, bin) && filepath.Base(path) != "google-chrome" {
			t.Errorf("%s was chosen", path)
		}
	}
}

func TestABrowserOnWindowsIsToldNotToRelaunch(t *testing.T) {
	for _, goos := range []string{"windows", "darwin", "linux"} {
		args := new(Process).arguments(goos)
		for _, flag := range []string{"--do-not-de-elevate", "--edge-skip-compat-layer-relaunch"} {
			if has := slices.Contains(args, flag); has != (goos == "windows") {
				t.Errorf("on %s, the presence of %s is %v", goos, flag, has)
			}
		}
	}
}
