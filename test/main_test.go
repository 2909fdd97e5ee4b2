// Package test drives the built binary, with a real Chromium, as users do.
package test

import (
	"bytes"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"wheelhouse/internal/api"
	"wheelhouse/internal/demo"
)

var (
	update = flag.Bool("update", false, "rewrite the golden results")
	binary string
)

func TestMain(m *testing.M) {
	if len(os.Args) == 3 && os.Args[1] == "nats" {
		runNATSServer(os.Args[2])
	}
	dir, err := os.MkdirTemp("", "wheelhouse-test")
	if err == nil {
		err = os.Chmod(dir, 0o755) // some tests run it as another user
	}
	if err != nil {
		log.Fatal(err)
	}
	binary = filepath.Join(dir, "wheelhouse")
	args := []string{"build", "-o", binary}
	info, _ := debug.ReadBuildInfo()
	if slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		// These are the Makefile's RACE flags, so that the binary reuses what was compiled for the
		// tests. The engine is translated C on one goroutine, which the detector would only slow
		// down.
		args = append(args, "-race", "-gcflags=modernc.org/...=-race=false -d=checkptr=0",
			// This one shares generic code with the standard library, whose locks the detector
			// would then not see.
			"-gcflags=modernc.org/sqlite=-d=checkptr=0",
			// The image codecs also run on one goroutine, and would be checked at every pixel.
			"-gcflags=image/...=-race=false -d=checkptr=0",
			// Dependencies compile many regexps as each process starts.
			"-gcflags=regexp/...=-race=false -d=checkptr=0")
		// The detector would slow down the compiling of PDFium. The rest of wazero shares generic
		// code too.
		for _, part := range []string{"ssa", "frontend", "backend/..."} {
			args = append(
				args,
				"-gcflags=github.com/tetratelabs/wazero/internal/engine/wazevo/"+part+"=-race=false -d=checkptr=0",
			)
		}
	}
	if output, err := exec.Command("go", append(args, "../cmd/wheelhouse")...).CombinedOutput(); err != nil {
		log.Fatalf("building: %v\n%s", err, output)
	}
	code := m.Run()
	os.RemoveAll(dir)
	os.Exit(code)
}

// A user is one installation: a home, a workspace, and an environment with no proxy variables.
type user struct {
	t                    *testing.T
	dir, home, workspace string
	env                  []string
	prepare              func(*exec.Cmd)
}

func newUser(t *testing.T) *user {
	t.Helper()
	dir, err := os.MkdirTemp("", "wh")
	must(t, err)
	u := &user{
		t:         t,
		dir:       dir,
		home:      filepath.Join(dir, "home"),
		workspace: filepath.Join(dir, "work"),
		prepare:   func(*exec.Cmd) {},
	}
	must(t, os.Mkdir(u.workspace, 0o755))
	must(t, os.Mkdir(filepath.Join(dir, "tmp"), 0o777))
	t.Cleanup(func() {
		u.run("", "stop")
		reports, _ := filepath.Glob(filepath.Join(dir, "race.*"))
		for _, report := range reports {
			t.Errorf("data race:\n%s", readFile(t, report))
		}
		text, _ := os.ReadFile(filepath.Join(u.home, "runner.log"))
		if bytes.Contains(text, []byte("panic")) || bytes.Contains(text, []byte("unreadable")) {
			t.Errorf("the runner's log has a fault:\n%s", text)
		}
		os.RemoveAll(dir)
	})
	return u
}

func (u *user) variables() []string {
	return append([]string{
		"PATH=" + os.Getenv("PATH"),
		"HOME=" + u.dir,
		"TMPDIR=" + filepath.Join(u.dir, "tmp"),
		"TZ=UTC",
		"WHEELHOUSE_HOME=" + u.home,
		"GORACE=atexit_sleep_ms=0 log_path=" + filepath.Join(u.dir, "race"),
	}, u.env...)
}

func (u *user) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	cmd.Dir, cmd.Env = u.workspace, u.variables()
	u.prepare(cmd)
	return cmd
}

// run runs a command to its end, and returns all that it printed and its exit code.
func (u *user) run(input string, args ...string) (string, int) {
	cmd := u.command(args...)
	cmd.Stdin = strings.NewReader(input)
	output, _ := cmd.CombinedOutput()
	return strings.TrimSpace(string(output)), cmd.ProcessState.ExitCode()
}

func (u *user) cli(args ...string) string {
	u.t.Helper()
	output, code := u.run("", args...)
	if code != 0 {
		u.t.Fatalf("wheelhouse %v: exit %d: %s", args, code, output)
	}
	return output
}

func (u *user) status() (status api.Status) {
	u.t.Helper()
	must(u.t, json.Unmarshal([]byte(u.cli("status", "--json")), &status))
	return status
}

func (u *user) write(path, text string) {
	u.t.Helper()
	must(u.t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(u.t, os.WriteFile(path, []byte(text), 0o755))
}

// An agent is a model's side of one MCP connection.
type agent struct {
	t *testing.T
	*mcp.ClientSession
	server *exec.Cmd
}

func (u *user) connect(flags ...string) *agent {
	u.t.Helper()
	return u.connectWith(nil, flags...)
}

func (u *user) connectWith(options *mcp.ClientOptions, flags ...string) *agent {
	u.t.Helper()
	server := u.command(append([]string{"mcp"}, flags...)...)
	client := mcp.NewClient(&mcp.Implementation{Name: "test"}, options)
	session, err := client.Connect(u.t.Context(), &mcp.CommandTransport{Command: server}, nil)
	must(u.t, err)
	u.t.Cleanup(func() { session.Close() })
	return &agent{u.t, session, server}
}

func (a *agent) call(args, origin map[string]any) *mcp.CallToolResult {
	a.t.Helper()
	params := &mcp.CallToolParams{Name: "js", Arguments: args}
	if origin != nil {
		params.Meta = mcp.Meta{"com.zcode/request-context": origin}
	}
	result, err := a.CallTool(context.Background(), params)
	must(a.t, err)
	return result
}

// js runs a cell, and returns its result as a model reads it.
func (a *agent) js(format string, args ...any) string {
	a.t.Helper()
	return shown(a.call(map[string]any{"code": fmt.Sprintf(format, args...)}, nil))
}

// in runs a cell in the session of that name.
func (a *agent) in(session, format string, args ...any) string {
	return shown(
		a.call(
			map[string]any{"code": fmt.Sprintf(format, args...), "timeout_ms": 120_000},
			map[string]any{"session_id": session},
		),
	)
}

var lookAfterFailure = regexp.MustCompile(`(?s)(\n~~)?\nTab t\d+ now shows:\n.*`)

// shown is shownWhole without the look that follows a failure, which has tests of its own.
func shown(result *mcp.CallToolResult) string {
	return lookAfterFailure.ReplaceAllString(shownWhole(result), "")
}

// shownWhole returns a result as a model reads it.
func shownWhole(result *mcp.CallToolResult) string {
	var blocks []string
	for _, content := range result.Content {
		switch block := content.(type) {
		case *mcp.TextContent:
			blocks = append(blocks, block.Text)
		case *mcp.ImageContent:
			blocks = append(blocks, "<"+block.MIMEType+">")
		default:
			raw, _ := json.Marshal(block)
			blocks = append(blocks, string(raw))
		}
	}
	text := strings.Join(blocks, "\n~~\n")
	if result.IsError {
		return "ERROR " + text
	}
	return text
}

func demoSite(t *testing.T) string { return serve(t, demo.Site()) }

func serve(t *testing.T, handler http.Handler) string {
	server := httptest.NewServer(handler)
	t.Cleanup(func() {
		server.CloseClientConnections()
		server.Close()
	})
	return server.URL
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func contains(t *testing.T, got string, wanted ...string) {
	t.Helper()
	for _, part := range wanted {
		if !strings.Contains(got, part) {
			t.Errorf("wanted %q in:\n%.3000s", part, got)
		}
	}
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got:\n%v\nwant:\n%v", got, want)
	}
}

func eventually(t *testing.T, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !condition(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("gave up waiting for", what)
		}
	}
}
