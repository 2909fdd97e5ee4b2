package install

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"

	"wheelhouse/internal/api"
)

var missingLibrary = regexp.MustCompile(`error while loading shared libraries: ([\w.+-]+)`)

// probeNewBuild starts a new build. If it lacks a system library and we are root already, it
// installs the packages that the build lists, and starts it once more.
func (in *Installer) probeNewBuild(ctx context.Context, executable string) (api.BrowserStatus, error) {
	in.beginStep("Starting the browser")
	b, err := in.options.Probe(ctx, executable)
	if err == nil {
		return b, nil
	}
	lacking := missingLibrary.FindStringSubmatch(err.Error())
	if lacking == nil {
		return b, err
	}
	advice := fmt.Errorf("this system lacks %s, and perhaps other libraries that it needs. "+
		"Installing the system's Chromium brings them all (on Debian: sudo apt-get install "+
		"chromium-headless-shell)", lacking[1])
	listed, err := os.ReadFile(filepath.Join(filepath.Dir(executable), "deb.deps"))
	if os.Geteuid() != 0 || err != nil {
		return b, advice
	}
	in.beginStep("Installing the system's libraries")
	needs := strings.ReplaceAll(strings.TrimSpace(string(listed)), "\n", ", ")
	if errors.Join(apt(ctx, "update"), apt(ctx, "satisfy", "--yes", "--no-install-recommends", "--", needs)) != nil {
		return b, advice
	}
	return in.options.Probe(ctx, executable)
}

func apt(ctx context.Context, args ...string) error {
	cmd := exec.CommandContext(ctx, "apt-get", args...)
	cmd.Env = append(os.Environ(), "DEBIAN_FRONTEND=noninteractive")
	cmd.Cancel = func() error { return cmd.Process.Signal(os.Interrupt) } // a kill would leave packages half set up
	return cmd.Run()
}

// AppArmorSwitch is 1 where AppArmor denies user namespaces to programs that have no profile.
const AppArmorSwitch = "/proc/sys/kernel/apparmor_restrict_unprivileged_userns"

// AppArmorFix returns the commands that give a sandbox to the builds under dir, or "" if the file
// at switchPath says that AppArmor is not in the way.
func AppArmorFix(switchPath, dir string) string {
	if on, _ := os.ReadFile(switchPath); strings.TrimSpace(string(on)) != "1" {
		return ""
	}
	literal := regexp.MustCompile(`["\\*?\[\]{}^]`).ReplaceAllString(dir, `\$0`)
	return fmt.Sprintf(`sudo tee /etc/apparmor.d/wheelhouse >/dev/null <<'END'
abi <abi/4.0>,
profile wheelhouse "%s/**/chrome-headless-shell" flags=(unconfined) {
  userns,
}
END
sudo apparmor_parser -r /etc/apparmor.d/wheelhouse
wheelhouse install`, literal)
}
