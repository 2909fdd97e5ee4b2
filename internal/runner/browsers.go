package runner

import (
	"context"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"wheelhouse/internal/browser"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/node"
	"wheelhouse/internal/queue"
)

// browsers shares one Chromium among the sessions with the same launch settings,
// and ends it when the last of them lets go.
type browsers struct {
	scratch   string
	launching queue.Lines[node.Launch]

	mu      sync.Mutex
	running []*shared
}

type shared struct {
	launch  node.Launch
	process *chromium.Process
	browser *browser.Browser
	users   int // guarded by browsers.mu
}

func (b *browsers) acquire(ctx context.Context, launch node.Launch) (*browser.Browser, func(), error) {
	ticket := b.launching.Join(launch)
	defer ticket.Leave()
	if err := ticket.Wait(ctx); err != nil {
		return nil, nil, err
	}
	s := b.join(launch)
	if s == nil {
		var err error
		if s, err = b.start(ctx, launch); err != nil {
			return nil, nil, err
		}
	}
	return s.browser, sync.OnceFunc(func() { b.release(s) }), nil
}

func (b *browsers) join(launch node.Launch) *shared {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range b.running {
		if s.launch == launch && !s.browser.Lost() {
			s.users++
			return s
		}
	}
	return nil
}

func (b *browsers) start(ctx context.Context, launch node.Launch) (*shared, error) {
	process, err := chromium.Launch(ctx, chromium.Options{Launch: launch, TempDir: b.scratch})
	if err != nil {
		return nil, err
	}
	if !process.Sandboxed {
		slog.Warn("Chromium's sandbox is off, because of --no-sandbox or because the runner is root")
	}
	s := &shared{launch: launch, process: process, users: 1}
	if s.browser, err = browser.Attach(ctx, process.Conn, process.Version, filepath.Join(process.Dir, "downloads")); err != nil {
		process.Close()
		return nil, err
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.running = append(b.running, s)
	return s, nil
}

func (b *browsers) release(s *shared) {
	b.mu.Lock()
	s.users--
	last := s.users == 0
	if last {
		b.running = slices.DeleteFunc(b.running, func(other *shared) bool { return other == s })
	}
	b.mu.Unlock()
	if last {
		slog.Info("browser ended", "executable", s.process.Executable, "crashed", s.browser.Lost())
		s.process.Close()
	}
}

func (b *browsers) status() []node.BrowserStatus {
	b.mu.Lock()
	defer b.mu.Unlock()
	statuses := []node.BrowserStatus{}
	for _, s := range b.running {
		statuses = append(statuses, s.process.BrowserStatus)
	}
	return statuses
}
