package rpc

import (
	"context"
	"errors"
	"os"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"go.uber.org/goleak"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A host starts runners in this process. Each answers a cell with its own version.
type host struct {
	t        *testing.T
	dir      home.Dir
	linger   time.Duration
	started  atomic.Int32
	sessions atomic.Int32
	running  sync.WaitGroup
}

type echo struct {
	api.Service
	*host
	version string
}

func (e echo) Connect() (Handler, func()) { return ServiceHandler(e), func() {} }
func (e echo) SessionCount() int          { return int(e.sessions.Load()) }
func (e echo) Needed() bool               { return false }
func (e echo) Run(context.Context, api.Call) (*api.Result, error) {
	return &api.Result{Content: []api.Block{{Text: e.version}}}, nil
}

func newHost(t *testing.T) *host {
	h := &host{t: t, dir: home.Dir(t.TempDir()), linger: time.Hour}
	t.Cleanup(h.running.Wait)
	return h
}

func (h *host) call(version string) (string, error) {
	client := NewClient(h.dir, version, func(ctx context.Context) error {
		server, err := Listen(ctx, h.dir, version)
		if err == nil {
			h.started.Add(1)
			h.running.Go(func() {
				defer server.Close()
				server.Serve(h.t.Context(), echo{host: h, version: version}, h.linger)
			})
		}
		return err
	})
	defer client.Close()
	result, err := client.Run(h.t.Context(), api.Call{})
	if err != nil {
		return "", err
	}
	return result.Content[0].Text, nil
}

func TestClientsThatComeAtOnceStartOneRunner(t *testing.T) {
	h := newHost(t)
	var clients sync.WaitGroup
	for range 16 {
		clients.Go(func() {
			if _, err := h.call("1"); err != nil {
				t.Error(err)
			}
		})
	}
	clients.Wait()
	if h.started.Load() != 1 {
		t.Errorf("%d runners were started", h.started.Load())
	}
}

func TestAnotherVersionIsReplacedOnlyIfIdle(t *testing.T) {
	h := newHost(t)
	for _, version := range []string{"1", "2"} {
		if got, err := h.call(version); got != version {
			t.Fatalf("version %s was answered by %q: %v", version, got, err)
		}
	}
	h.sessions.Store(1)
	if _, err := h.call("3"); !api.HasCode(err, api.RunnerVersion) {
		t.Errorf("with a session open: %v", err)
	}
	if stopped, err := Stop(t.Context(), h.dir); !stopped || err != nil {
		t.Fatal(stopped, err)
	}
	if got, err := h.call("3"); got != "3" {
		t.Error(got, err)
	}
}

func TestTheSocketIsPrivateAndAsksForItsToken(t *testing.T) {
	h := newHost(t)
	if _, err := h.call("1"); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{h.dir.Run(""), h.dir.Run(runnerInfoFile)} {
		if info, err := os.Stat(path); err != nil || info.Mode()&0o077 != 0 {
			t.Errorf("%s: %v, %v", path, info.Mode(), err)
		}
	}
	runner, _ := readRunnerInfo(h.dir)
	runner.Token = "wrong"
	if err := runner.write(h.dir); err != nil {
		t.Fatal(err)
	}
	if _, err := h.call("1"); !api.HasCode(err, api.RunnerOffline) {
		t.Errorf("with a wrong token: %v", err)
	}
}

func TestAnUnusedRunnerExits(t *testing.T) {
	h := newHost(t)
	h.linger = 50 * time.Millisecond
	h.sessions.Store(1)
	if _, err := h.call("1"); err != nil {
		t.Fatal(err)
	}
	h.sessions.Store(0)
	h.running.Wait()
	if _, err := NewClient(h.dir, "1", nil).Status(t.Context()); !errors.Is(err, ErrNoRunner) {
		t.Error(err)
	}
}
