package test

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/install"
)

// browserArchive returns a zip file whose program runs this machine's browser, and its digest.
func browserArchive(t *testing.T) (data []byte, digest string) {
	var archive bytes.Buffer
	w := zip.NewWriter(&archive)
	file, err := w.Create(install.Folder() + "/chrome-headless-shell")
	must(t, err)
	fmt.Fprintf(file, "#!/bin/sh\nexec %s \"$@\"\n", browsersByKind(t)[0])
	must(t, w.Close())
	return archive.Bytes(), fmt.Sprintf("%x", sha256.Sum256(archive.Bytes()))
}

func TestTheFirstCallInstallsABrowser(t *testing.T) {
	t.Parallel()
	data, digest := browserArchive(t)
	var fetches atomic.Int32
	rest := make(chan struct{})
	mirror := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fetches.Add(1)
		w.Header().Set("Content-Length", fmt.Sprint(len(data)))
		_, _ = w.Write(data[:len(data)/2+1])
		w.(http.Flusher).Flush()
		select {
		case <-rest:
		case <-r.Context().Done():
		}
		_, _ = w.Write(data[len(data)/2+1:])
	}))
	u := newUser(t)
	u.unprivileged()
	u.env = []string{
		"WHEELHOUSE_BROWSER_EXECUTABLE=pinned",
		"WHEELHOUSE_MIRROR=" + mirror,
		"WHEELHOUSE_SHA256=" + digest,
	}
	a := u.connect("--tools", "js,managed", "--session", "bot")
	contains(t, a.tool("managed_browser_state", "{}"), `"status":"missing"`)
	doctor, _ := u.run("", "doctor")
	contains(t, doctor, "Run `wheelhouse install`")
	equal(t, fetches.Load(), 0)

	contains(
		t,
		shown(a.call(map[string]any{"code": "page.url()", "timeout_ms": 5000}, nil)),
		"ERROR a browser is being installed",
		"code: browser_preparing",
	)
	contains(t, u.person("bot").send("", nil), `"status":"preparing"`, `"progress":50`)

	finish := sync.OnceFunc(func() { close(rest) })
	client := mcp.NewClient(
		&mcp.Implementation{Name: "test"},
		&mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) {
				if strings.HasSuffix(req.Params.Message, ", 50%") {
					finish()
				}
			},
		},
	)
	second, err := client.Connect(
		t.Context(),
		&mcp.CommandTransport{Command: u.command("mcp", "--tools", "managed")},
		nil,
	)
	must(t, err)
	defer second.Close()
	params := &mcp.CallToolParams{Name: "managed_browser_open"}
	params.SetProgressToken("p")
	result, err := second.CallTool(t.Context(), params)
	must(t, err)
	contains(t, shown(result), `"open":true`, `"status":"ready"`, "with its sandbox on")
	equal(t, fetches.Load(), 1)
	equal(t, u.status().Runner.Browsers[0].Executable, install.Program(filepath.Join(u.home, "browsers")))
}

func TestInstallFromAnArchive(t *testing.T) {
	t.Parallel()
	data, digest := browserArchive(t)
	u := newUser(t)
	u.unprivileged()
	u.write(filepath.Join(u.workspace, "a.zip"), string(data))
	output, code := u.run("", "install", "--archive", "a.zip", "--sha256", strings.Repeat("0", 64))
	contains(t, fmt.Sprint(code, output), "1", "SHA-256 is "+digest)
	left, _ := os.ReadDir(filepath.Join(u.home, "browsers"))
	equal(t, len(left), 0)
	contains(
		t,
		u.cli("install", "--archive", "a.zip", "--sha256", digest),
		"Installed in",
		"with its sandbox on",
	)
	contains(t, u.cli("doctor"), filepath.Join(u.home, "browsers"))
}
