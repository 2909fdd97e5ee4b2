package chromium

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// ConfinedReason says why a snap or a Flatpak is not chosen.
const ConfinedReason = "a snap or Flatpak browser cannot share wheelhouse's folders, " +
	"so downloads and profiles do not work in it"

// IsConfined reports whether a program is a snap or a Flatpak, or a script that starts one, as
// Ubuntu's /usr/bin/chromium-browser does. Both kinds of package get a private /tmp, and may not
// write to the hidden folders of the user's home.
func IsConfined(executable string) bool {
	target, err := filepath.EvalSymlinks(executable)
	if err != nil {
		return false
	}
	// Each command in /snap/bin is a link to the snap program.
	if filepath.Base(target) == "snap" || strings.HasPrefix(target, "/snap/bin/") {
		return true
	}
	file, err := os.Open(target)
	if err != nil {
		return false
	}
	defer file.Close()
	const maxScriptBytes = 16 << 10
	script, err := io.ReadAll(io.LimitReader(file, maxScriptBytes))
	return err == nil && bytes.HasPrefix(script, []byte("#!")) && startsConfined(string(script))
}

// startsConfined reports whether a shell script, outside its comments, hands over to a snap or a Flatpak.
func startsConfined(script string) bool {
	for line := range strings.Lines(script) {
		code, _, _ := strings.Cut(line, "#")
		for _, command := range []string{"/snap/bin/", "snap run ", "flatpak run "} {
			if strings.Contains(code, command) {
				return true
			}
		}
	}
	return false
}
