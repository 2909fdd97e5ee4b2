//go:build long

package test

import (
	"crypto/sha256"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strconv"
	"testing"

	"wheelhouse/internal/api"
)

const largeFileBytes = 200_000_000

// largeFile returns the same incompressible bytes at each call.
func largeFile() io.Reader { return io.LimitReader(rand.NewChaCha8([32]byte{}), largeFileBytes) }

func checksum(content io.Reader) string {
	sum := sha256.New()
	_, _ = io.Copy(sum, content) // a short copy gives the wrong checksum
	return fmt.Sprintf("%x", sum.Sum(nil))
}

func largeFileSite(t *testing.T) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/film.bin":
			w.Header().Set("Content-Disposition", "attachment")
			_, _ = io.Copy(w, largeFile())
		case "/checksum":
			fmt.Fprint(w, checksum(r.Body))
		default:
			fmt.Fprint(w, `<!doctype html><a href=/film.bin>Film</a><input type=file>`)
		}
	}))
}

// uploadedChecksum is a cell that sends the input's file to the site, and empties the input.
const uploadedChecksum = `await page.locator('input').evaluate(async (input) => {
	const response = await fetch('/checksum', { method: 'POST', body: input.files[0] });
	input.value = '';
	return response.text();
})`

// checkPeakMemory fails if the runner has ever held half of the large file's size.
func checkPeakMemory(u *user, after string) {
	u.t.Helper()
	status := readFile(u.t, fmt.Sprintf("/proc/%d/status", u.status().Runner.PID))
	kib, err := strconv.Atoi(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindStringSubmatch(status)[1])
	must(u.t, err)
	limit := largeFileBytes / 2
	// The race detector takes memory of its own, and would take several times a file that was held
	// whole.
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		limit *= 3
	}
	u.t.Logf("the runner's peak after %s: %d KiB", after, kib)
	if kib<<10 > limit {
		u.t.Fatalf("that is over the limit of %d bytes", limit)
	}
}

func TestLargeFilesAreStreamed(t *testing.T) {
	t.Parallel()
	u, want := newUser(t), checksum(largeFile())
	must(t, os.Mkdir(u.home, 0o700))
	u.write(filepath.Join(u.home, "config.json"), `{"maxFileBytes": 300000000}`)
	a := u.connect("--tools", "js,managed,computer", "--policy", "local", "--computer", "sandbox")
	a.js("await page.goto(%q)", largeFileSite(t))
	checkPeakMemory(u, "opening a page")
	checkFile := func(name string) {
		t.Helper()
		file, err := os.Open(filepath.Join(u.workspace, name))
		must(t, err)
		defer file.Close()
		equal(t, checksum(file), want)
	}
	onInput := func(tool, arguments string) {
		t.Helper()
		pattern := regexp.MustCompile(`(?s)"snapshotId":"(.*?)".*"ref":"(e\d+)"[^}]*"type":"file"`)
		ids := pattern.FindStringSubmatch(a.tool("managed_browser_snapshot", "{}"))
		contains(
			t,
			a.tool(tool, fmt.Sprintf(`{%s,"snapshotId":%q,"ref":%q}`, arguments, ids[1], ids[2])),
			`"ok":true`,
		)
		equal(t, a.js(uploadedChecksum), "=> "+want)
	}

	a.js(
		`const [download] = await Promise.all([page.waitForEvent('download'), page.click('a')]); await download.saveAs('saved.bin')`,
	)
	checkFile("saved.bin")
	a.js(`require('fs').copyFileSync(await page.locator('a').downloadMedia({ timeout: 60000 }), 'media.bin')`)
	checkFile("media.bin")
	download := decoded[api.BrowserReport](t, a.tool("managed_browser_state", "{}")).Downloads[0]
	contains(t, a.tool("managed_browser_export", fmt.Sprintf(`{"downloadId":%q}`, download.ID)), want)
	checkFile("film.bin")
	checkPeakMemory(u, "the downloads")

	equal(t, a.js("await page.setInputFiles('input', 'saved.bin'); "+uploadedChecksum), "=> "+want)
	contains(
		t,
		a.js(
			"await page.click('input'); await (await page.fileChooser()).setFiles('saved.bin'); "+uploadedChecksum,
		),
		"=> "+want,
	)
	onInput("managed_browser_upload", `"fileId":"saved.bin"`)
	checkPeakMemory(u, "the uploads")

	a.js(`await agent.computer.copyIn('saved.bin', 'in.bin'); await agent.computer.copyOut('in.bin', 'out.bin')`)
	checkFile("out.bin")
	contains(t, a.tool("computer_export", `{"path":"in.bin"}`), want)
	checkFile("in.bin")
	contains(
		t,
		a.tool("managed_browser_to_vm", fmt.Sprintf(`{"downloadId":%q,"path":"/tmp/film.bin"}`, download.ID)),
		want,
	)
	onInput("managed_browser_upload_vm", `"path":"/tmp/film.bin"`)
	contains(t, a.js("await agent.computer.readBytes('in.bin')"), "ERROR", "Use copyOut()")
	checkPeakMemory(u, "the copies to and from the desktop")
}

// An attached browser gets a file's content in CDP messages.
func TestALargeFileIsStreamedToAnAttachedBrowser(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	must(t, os.Mkdir(u.home, 0o700))
	u.write(filepath.Join(u.home, "config.json"), `{"maxFileBytes": 300000000}`)
	file, err := os.Create(filepath.Join(u.workspace, "film.bin"))
	must(t, err)
	_, err = io.Copy(file, largeFile())
	must(t, err)
	must(t, file.Close())

	a := u.connect("--browser-use", u.theirBrowser("--headless").ws)
	code := fmt.Sprintf(
		"await page.goto(%q); await page.setInputFiles('input', 'film.bin'); 'given'",
		largeFileSite(t),
	)
	equal(t, shown(a.call(map[string]any{"code": code, "timeout_ms": 120_000}, nil)), "=> given")
	equal(t, a.js(uploadedChecksum), "=> "+checksum(largeFile()))
	checkPeakMemory(u, "the upload")
}

func TestAnOversizeCallLeavesTheBrowserWorking(t *testing.T) {
	t.Parallel()
	u, site := newUser(t), demoSite(t)
	a, bystander := u.connect(), u.connect()
	bystander.js("await page.goto(%q)", site)
	for _, call := range []string{"page.evaluate((text) => text.length, text)", "page.setContent(text)"} {
		got := a.js("const text = 'x'.repeat(61 << 20); await %s", call)
		contains(t, got, "nothing was sent to the page", "60 MiB", "code: invalid_argument\n")
	}
	equal(t, a.js("await page.evaluate('6 * 7')"), "=> 42")
	equal(t, bystander.js("await page.title()"), "=> Book a berth")
}
