package sdk

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/kernel"
	"wheelhouse/internal/kernel/worker"
	"wheelhouse/internal/node"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/sdk/manual"
	"wheelhouse/internal/session"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		log.Fatal(worker.Main(os.Stdin, os.Stdout, Program))
	}
	os.Exit(m.Run())
}

func TestAFeatureThatIsOffIsRefusedInGoAndLeftOutOfTheManual(t *testing.T) {
	for _, method := range []string{"evaluate", "setContent", "cookies.get", "user.history", "visibility.set"} {
		var refusal *node.Error
		b := &binding{ctx: t.Context(), World: World{Managed: true, Browsers: browser.NewSet(browser.Options{Kind: browser.Attached})}}
		b.Serve(&kernel.Request{Method: method, Params: []byte(`{}`), Reply: func(_ any, _ []byte, err *node.Error) { refusal = err }})
		if b.running.Wait(); refusal == nil || refusal.Code != node.CapabilityUnsupported {
			t.Errorf("%s without its feature: %v", method, refusal)
		}
	}
	if text := manual.Browser(manual.Audience{}); strings.Contains(text, "] evaluate(") || strings.Contains(text, "scripts,") || !strings.Contains(text, "] click(") {
		t.Errorf("the manual is not trimmed:\n%s", text)
	}
}

func TestCommandsStopAtTheGate(t *testing.T) {
	pool := kernel.NewPool(func() (*exec.Cmd, error) { return proc.Self("worker") })
	defer pool.Close()
	k := pool.Kernel()
	defer k.Close()
	world := World{
		Browsers: browser.NewSet(browser.Options{}), Grant: session.New(time.Now, nil).Grant(), // of a session that is off
		Files: files.NewFolder(t.TempDir(), "s").View(node.Workspace{}), Store: new(""),
	}
	result, _ := Run(t.Context(), k, node.Call{Code: "await agent.browsers.list().catch((error) => error.code)"}, world)
	if got := result.Content[0].Text; got != "=> browser_generation_expired" {
		t.Error(got)
	}
}
