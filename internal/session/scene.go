package session

import (
	"context"
	"encoding/json"
	"hash/fnv"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/files"
	"wheelhouse/internal/task"
	"wheelhouse/internal/tools"
)

const (
	// nextSceneTimeout is how long a viewer of an unchanging scene goes without an answer.
	nextSceneTimeout = 2 * time.Second
	// sceneRecheckInterval is how often a wait reads the parts of a scene that have no event: the tabs'
	// titles, and whether the desktop is running.
	sceneRecheckInterval = 400 * time.Millisecond
)

// NextScene returns the scene once its Cursor is not the given one, or after nextSceneTimeout.
func (s *Session) NextScene(ctx context.Context, cursor uint64) api.Scene {
	deadline := time.Now().Add(nextSceneTimeout)
	for {
		// These two come before the scene is read, so that a change in between is not missed.
		controlChanged := s.Control.Changed()
		shown := s.browsers.Shown()
		viewVersion := shown.ViewVersion()

		scene := s.scene(ctx, shown)
		if scene.Cursor != cursor || ctx.Err() != nil || s.life.Err() != nil || time.Now().After(deadline) {
			return scene
		}

		waiting, stopWaiting := context.WithTimeout(ctx, sceneRecheckInterval)
		task.Go(func() {
			select {
			case <-controlChanged:
				stopWaiting()
			case <-waiting.Done():
			}
		})
		shown.AwaitViewChange(waiting, viewVersion)
		stopWaiting()
	}
}

func (s *Session) scene(ctx context.Context, shown *browser.Context) api.Scene {
	scene := api.Scene{
		Mode:     ModeOf(s.Control.State()),
		Viewable: &api.Viewable{Tabs: tools.ListTabs(ctx, shown, api.ByPerson)},
	}
	scene.AgentIsOnDesktop = s.summary.isOnDesktop.Load()
	scene.Downloads = shown.DownloadViews(files.IDOf)
	scene.Copies = s.browsers.PersonsCopies()
	if s.isDesktopRunning() {
		scene.Desktop = "running"
	} else if s.desktop.Load() != nil {
		scene.Desktop = "stopped"
	}
	if tab := shown.Shown(); tab != nil {
		scene.PageView = tab.View()
	}

	hash := fnv.New64a()
	_ = json.NewEncoder(hash).Encode(scene) // plain data cannot fail
	scene.Cursor = max(hash.Sum64(), 1)     // zero means that a viewer has no scene yet
	return scene
}
