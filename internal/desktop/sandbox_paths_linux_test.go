package desktop

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
)

func TestOnlyApplicationsAreSharedFromOpt(t *testing.T) {
	root := t.TempDir()
	for path, text := range map[string]string{
		"opt/maker/chat app/chat":  "",
		"opt/browser/start":        "",
		"opt/server/run":           "",
		"opt/loose":                "",
		"opt/tool/tool":            "",
		"opt/tool/home/secret.key": "",
		"entries/chat.desktop":     "[Desktop Entry]\nExec=\"" + root + "/opt/maker/chat app/chat\" %U\n",
		"entries/browser.desktop":  "[Desktop Entry]\nExec=" + root + "/link %U\n",
		"entries/loose.desktop":    "[Desktop Entry]\nExec=" + root + "/opt/loose\n",
		"entries/tool.desktop":     "[Desktop Entry]\nExec=" + root + "/opt/tool/tool\n",
		"entries/gone.desktop":     "[Desktop Entry]\nExec=" + root + "/opt/gone/gone\n",
	} {
		path = filepath.Join(root, path)
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink(root+"/opt/browser/start", root+"/link"); err != nil {
		t.Fatal(err)
	}

	got := applicationFolders(root+"/entries", root+"/opt", []string{root + "/opt/tool/home"})
	if want := []string{root + "/opt/browser", root + "/opt/maker/chat app"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
