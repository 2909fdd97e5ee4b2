package jsapi

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/files"
	"wheelhouse/internal/jsapi/manual"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/jsvm/worker"
	"wheelhouse/internal/proc"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		log.Fatal(worker.Main(os.Stdin, os.Stdout, Program))
	}
	os.Exit(m.Run())
}

func TestAFeatureThatIsOffIsRefusedInGoAndLeftOutOfTheManual(t *testing.T) {
	for _, method := range []string{"evaluate", "setContent", "cookies.get", "user.history", "visibility.set"} {
		var refusal *api.Error
		b := &binding{
			ctx:   t.Context(),
			World: World{Managed: true, Browsers: browser.NewSet(browser.Options{Kind: browser.Attached})},
		}
		b.Serve(
			&jsvm.Request{
				Method: method,
				Params: []byte(`{}`),
				Reply:  func(_ any, _ []byte, err *api.Error) { refusal = err },
			},
		)
		b.running.Wait()
		if refusal == nil || refusal.Code != api.CapabilityUnsupported {
			t.Errorf("%s without its feature: %v", method, refusal)
		}
	}
	text := manual.Browser(manual.Audience{})
	if strings.Contains(text, "] evaluate(") || strings.Contains(text, "scripts,") ||
		!strings.Contains(text, "] click(") {
		t.Errorf("the manual is not trimmed:\n%s", text)
	}
}

func TestCommandsStopAtTheGate(t *testing.T) {
	pool := jsvm.NewPool(func() (*exec.Cmd, error) { return proc.Self("worker") })
	defer pool.Close()
	k := pool.NewVM()
	defer k.Close()
	world := World{
		Browsers: browser.NewSet(
			browser.Options{},
		),
		Grant: control.New(time.Now, nil).Grant(), // of a session that is off
		Files: files.NewFolder(t.TempDir(), "s").View(api.Workspace{}),
		Store: new(""),
	}
	result, _ := Run(t.Context(), k, api.Call{Code: "await agent.browsers.list().catch((error) => error.code)"}, world)
	if got := result.Content[0].Text; got != "=> browser_generation_expired" {
		t.Error(got)
	}
}
