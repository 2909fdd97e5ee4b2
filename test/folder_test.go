package test

import (
	"os"
	"path/filepath"
	"testing"
)

func TestAFolderUploadLeavesOutWhatACellMayNotRead(t *testing.T) {
	t.Parallel()
	u, outside := newUser(t), t.TempDir()
	folder := filepath.Join(u.workspace, "charts")
	must(t, os.MkdirAll(filepath.Join(folder, ".git"), 0o755))
	u.write(filepath.Join(outside, "private.txt"), "private")
	for _, name := range []string{"index.txt", ".env", ".git/config"} {
		u.write(filepath.Join(folder, name), "text")
	}
	must(t, os.Symlink(outside, filepath.Join(folder, "away")))
	must(t, os.Symlink(filepath.Join(outside, "private.txt"), filepath.Join(folder, "note.txt")))

	a := u.connect()
	a.js(`await page.setContent('<input type="file" webkitdirectory>')`)
	const upload = `await page.setInputFiles('input', %q);
		await page.locator('input').evaluate((input) => [...input.files].map((file) => file.webkitRelativePath).join())`
	contains(
		t,
		a.js(upload, "charts"),
		"=> charts/index.txt\n",
		`left out 4 of its entries`,
		`[".env" ".git" "away" "note.txt"]`,
	)
	contains(t, a.js(upload, "charts/away"), "ERROR", "outside the workspace")
	contains(t, a.js(upload, "charts/.git"), "ERROR", "start with a dot")
}
