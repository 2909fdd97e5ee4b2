package runner

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"log/slog"
	"os"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/kernel"
	"wheelhouse/internal/node"
	"wheelhouse/internal/result"
	"wheelhouse/internal/sdk"
	"wheelhouse/internal/sdk/manifest"
	"wheelhouse/internal/session"
)

// lastLookTimeout bounds the screenshot at the end of a turn, which the next turn waits for.
const lastLookTimeout = time.Second

// A live is an open session.
type live struct {
	runner    *Runner
	id        string
	temporary bool
	state     *session.Session
	browserID string
	browser   *browser.Context
	folder    *files.Folder

	// These belong to whoever has the session's turn.
	kernel  *kernel.Kernel
	store   string
	turnID  string
	usedTab bool

	mu     sync.Mutex
	launch node.Launch
	// launched fixes launch. Until then, a call may correct a setting that did not work.
	launched   bool
	keep       bool
	clients    map[*client]bool
	cancel     context.CancelCauseFunc // of the running cell
	screenshot string
	closedFor  string
}

func (r *Runner) newLive(spec node.SessionSpec) *live {
	s := &live{
		runner: r, id: spec.ID, temporary: spec.Temporary, state: session.New(r.options.Now), browserID: "cdp:" + strings.ToLower(rand.Text()),
		folder: files.NewFolder(r.options.Home.Sessions(), spec.ID), kernel: r.workers.Kernel(), clients: map[*client]bool{},
	}
	s.browser = browser.NewContext(browser.Options{Source: s.acquireBrowser, Keep: s.folder.Keep, MaxFileBytes: r.options.MaxFileBytes})
	return s
}

func (s *live) locked(do func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	do()
}

// agree refuses a call that names other settings than those the session runs with.
func (s *live) agree(spec node.SessionSpec) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.launched {
		s.launch = spec.Launch
	}
	otherBrowser := spec.Launch.Executable != "" && spec.Launch.Executable != s.launch.Executable || spec.Launch.NoSandbox && !s.launch.NoSandbox
	if otherBrowser || spec.Temporary && !s.temporary {
		return node.Errorf(node.SessionConflict, "session %q is already open with other settings. "+
			"Use another --session, or close it with `wheelhouse end --close %[1]s`", s.id)
	}
	s.keep = s.keep || spec.Keep
	return nil
}

func (s *live) acquireBrowser(ctx context.Context) (*browser.Browser, func(), error) {
	var launch node.Launch
	s.locked(func() { launch = s.launch })
	b, release, err := s.runner.browsers.acquire(ctx, launch)
	if err == nil {
		s.locked(func() { s.launched = true })
	}
	return b, release, err
}

// run runs one cell. The caller has the session's turn.
func (s *live) run(ctx context.Context, cell node.Cell, notices []string) *node.Result {
	options := s.runner.options
	if mode := s.state.State().Mode; mode == session.Off || mode == session.Idle {
		_ = s.state.Apply(session.Call) // legal from both
	}
	s.turnID = cmp.Or(cell.Context.TurnID(), s.turnID)
	s.state.Touch()
	defer s.state.Touch()

	timeout := cmp.Or(cell.Timeout, node.DefaultTimeout)
	ctx, expire := context.WithTimeoutCause(ctx, timeout, node.Errorf(node.Timeout,
		"the cell timed out after %d ms; kernel reset. Its tabs are still open. Do less in one cell, or raise timeout_ms", timeout.Milliseconds()))
	defer expire()
	ctx, cancel := context.WithCancelCause(ctx)
	s.locked(func() { s.cancel = cancel })
	defer s.interrupt(nil)

	world := sdk.World{
		Browser: s.browser, BrowserID: s.browserID, NoBrowser: options.NoBrowser, Features: manifest.Features{manifest.Script}, Grant: s.state.Grant(),
		Files: s.folder.View(cell.Workspace, string(options.Home), options.Scratch), Store: &s.store, MaxFileBytes: options.MaxFileBytes, Notices: notices,
	}
	if cell.Context.Subagent() && !cell.AllowSubagents {
		world.NoBrowser = sdk.ErrSubagent
	}
	r, usedTab := sdk.Run(ctx, s.kernel, cell, world)
	s.usedTab = s.usedTab || usedTab
	return r
}

// interrupt stops the running cell, if there is one.
func (s *live) interrupt(why error) {
	s.locked(func() {
		if s.cancel != nil {
			s.cancel(why)
			s.cancel = nil
		}
	})
}

// park ends the agent's turn. The caller has the session's turn.
func (s *live) park(ctx context.Context) {
	if tab := s.browser.Selected(); tab != nil && s.usedTab {
		s.takeLastLook(ctx, tab)
	}
	s.browser.EndTurn()
	s.turnID, s.usedTab = "", false
	_ = s.state.Apply(session.EndTurn) // the caller has seen that the mode is Agent
}

// takeLastLook saves the picture that shows a person where a turn ended. No model sees it.
func (s *live) takeLastLook(ctx context.Context, tab *browser.Tab) {
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	var path string
	data, err := tab.Screenshot(ctx, browser.Shot{Type: "jpeg", Quality: new(int64(60))})
	if err == nil {
		var image node.Image
		if image, _, err = result.Shrink(node.Image{Data: data}); err == nil {
			path, err = s.folder.Keep("turn-end.jpg", bytes.NewReader(image.Data))
		}
	}
	if err != nil {
		slog.Info("no screenshot of the turn's end", "session", s.id, "error", err)
	}
	s.setScreenshot(path)
}

func (s *live) setScreenshot(path string) {
	s.locked(func() {
		_ = os.Remove(s.screenshot) // there may be none
		s.screenshot = path
	})
}

// release frees all that the session holds. The caller has its turn.
func (s *live) release(why string) {
	_ = s.state.Apply(session.Close) // one that never ran a cell is off already
	s.browser.Close()
	s.kernel.Close()
	s.setScreenshot("")
	s.folder.Close(s.runner.options.Now())
	s.store = ""
	s.locked(func() { s.closedFor = why })
}

func (s *live) status() node.SessionStatus {
	state := s.state.State()
	status := node.SessionStatus{ID: s.id, Mode: string(state.Mode), Generation: state.Generation, LastUsed: state.LastUsed, Tabs: len(s.browser.Tabs(false))}
	s.locked(func() { status.Clients, status.Screenshot = len(s.clients), s.screenshot })
	return status
}
