package jsapi

import (
	"log"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/files"
	"wheelhouse/internal/jsapi/manual"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/jsvm/worker"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/secrets"
)

func TestMain(m *testing.M) {
	if len(os.Args) == 2 && os.Args[1] == "worker" {
		log.Fatal(worker.Main(os.Stdin, os.Stdout, Program))
	}
	os.Exit(m.Run())
}

func TestAFeatureThatIsOffIsRefusedInGoAndLeftOutOfTheManual(t *testing.T) {
	env := command.Env{
		Secrets:   noSecrets,
		Approvals: noApprovals,
		IsManaged: true,
		Browsers:  browser.NewSet(browser.Options{Kind: driver.Attached}),
	}
	for _, method := range []string{"evaluate", "setContent", "cookies.get", "user.history", "visibility.set"} {
		if command.ForCells(method) == nil {
			t.Fatal("there is no command", method)
		}
		var refusal *api.Error
		c := newCell(t.Context(), command.BeginCall(command.CallOptions{Env: env}), Session{})
		c.serve(&jsvm.Request{
			Method: method,
			Params: []byte(`{}`),
			Reply:  func(_ any, _ []byte, err *api.Error) { refusal = err },
		}, nil)
		c.running.Wait()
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
	vm := pool.NewVM()
	defer vm.Close()
	grant := control.New(time.Now, nil).Grant() // of a session that is off
	call := command.BeginCall(command.CallOptions{
		Actor: api.ByAgent,
		Gate:  grant,
		Env: command.Env{Secrets: noSecrets, Approvals: noApprovals,
			Browsers: browser.NewSet(browser.Options{}),
			Files:    files.NewFolder(t.TempDir(), "s").View(api.Workspace{}),
		},
	})
	defer call.End(false)
	request := api.Call{Code: "await agent.browsers.list().catch((error) => error.code)"}
	result, _ := Run(
		t.Context(),
		call,
		request,
		Session{VM: vm, Engines: &Engines{}, IsPaused: func() bool { return false }, Grant: grant, Store: new("")},
	)
	if got := result.Content[0].Text; got != "=> browser_generation_expired" {
		t.Error(got)
	}
}

var (
	noSecrets   = secrets.NewSet(secrets.SetOptions{})
	noApprovals = approval.NewQueue(approval.Options{Now: time.Now})
)
