// Package jsapi is what a cell sees: the JavaScript objects in ./js, and their binding to Go.
//
//	r := jsapi.Run(ctx, kernel, cell, world)
//
// The objects only shape requests. Every decision is made on this side: the
// gate, the features that a command needs, which files may be used, and what
// counts as a screenshot.
package jsapi

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"maps"
	"path/filepath"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/desktop/a11y"
	"wheelhouse/internal/files"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/pdf"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/result"
	"wheelhouse/internal/task"
	"wheelhouse/internal/version"
)

// Program is the JavaScript that a worker runs before each cell.
//
//go:embed cell.gen.js
var Program string

const (
	// pluginRoot is where ZCode's bootstraps look for their modules. No such folder exists.
	pluginRoot    = "/wheelhouse/plugin"
	maxStoreBytes = 8 << 20
	eventBuffer   = 4096
)

// A World is the part of a session that one cell may use.
type World struct {
	Browsers *browser.Set
	// NoBrowser, if set, is why this cell may not use the browser.
	NoBrowser error
	// Desktop is nil if NoDesktop says why there is none. Seen is what the session has seen of it.
	Desktop   *desktop.CallHandle
	NoDesktop error
	Seen      *a11y.Memory
	// Managed is set under that policy.
	Managed bool
	Grant   *control.Grant
	// Ask pauses the session for a person, and returns the address at which one can take it.
	Ask   func(ctx context.Context, reason string) (string, error)
	Files *files.View
	PDFs  *pdf.Reader
	// Store is the session's JSON, which the cell may replace. Empty is {}.
	Store        *string
	MaxFileBytes int64
	// Notices are the runner's own, to come first in the result.
	Notices []string
}

// setup is what the program is told before the cell runs. It mirrors Setup in js/host.ts.
type setup struct {
	Cwd         string         `json:"cwd"`
	HomeDir     string         `json:"homeDir"`
	TmpDir      string         `json:"tmpDir"`
	Platform    string         `json:"platform"`
	Arch        string         `json:"arch"`
	Version     string         `json:"version"`
	PluginRoot  string         `json:"pluginRoot"`
	RequestMeta map[string]any `json:"requestMeta"`
	// Browsers has the features of each, by its id.
	Browsers map[string]manifest.Features `json:"browsers"`
	Subagent bool                         `json:"subagent"`
}

// ErrSubagent is World.NoBrowser for a subagent that is not allowed one.
var ErrSubagent = api.Errorf(
	api.BackendUnavailable,
	"Browser is not available in subagent. Leave web work to the main agent, "+
		"or ask the user to start wheelhouse with --allow-subagents",
)

// A binding serves one cell.
type binding struct {
	World
	ctx     context.Context
	stop    context.CancelCauseFunc
	draft   result.Draft
	watcher browser.Watcher
	running task.Group
	// input keeps each tab's actions in the order in which the cell began them.
	input queue.Keyed[string]
	// bulk bounds the memory of large replies that are on their way.
	bulk  chan struct{}
	trail trail
	looks cellLooks
	apps  *a11y.Cell
	began time.Time
	// waited is set once the cell has waited for a person.
	waited atomic.Bool
}

// Run runs a cell in its world, and returns what the model reads. When it
// returns, nothing that the cell began is still being sent. It also reports
// whether the cell used a tab.
func Run(ctx context.Context, k *jsvm.VM, cell api.Call, world World) (r *api.Result, usedTab bool) {
	b := &binding{
		World: world,
		bulk:  make(chan struct{}, 4),
		began: time.Now(),
		apps:  a11y.NewCell(world.Desktop, world.Seen),
	}
	b.ctx, b.stop = context.WithCancelCause(ctx)
	for _, notice := range world.Notices {
		b.draft.Notice(notice)
	}
	events := make(chan *jsvm.Event, eventBuffer)
	b.watcher = world.Browsers.Watch(func(e browser.Event) bool {
		select {
		case events <- &jsvm.Event{Name: e.Kind, Value: e}:
			return true
		default:
			return false
		}
	})

	failure := k.Run(b.ctx, jsvm.Cell{Code: cell.Code, Setup: b.setup(cell), Host: b, Events: events})
	if cause := context.Cause(b.ctx); failure == nil && api.HasCode(cause, api.OutputLimit) {
		failure = &jsvm.Failure{Code: api.OutputLimit, Message: cause.Error()} // it ended before it could be stopped
	}
	b.stop(context.Canceled)
	b.running.Wait()
	b.watcher.Close()

	if failure != nil && failure.Code == api.Timeout && world.Grant.Refused() {
		failure = &jsvm.Failure{Code: control.ErrPaused.Code, Message: control.ErrPaused.Message, Line: failure.Line}
	}

	var meta map[string]any
	if (world.NoBrowser == nil || world.Desktop != nil) &&
		(ctx.Err() == nil || api.HasCode(context.Cause(ctx), api.Timeout)) { // or nobody would read them
		for _, handback := range slices.Backward(world.Grant.Handbacks()) {
			b.draft.Announce(handback.Notice())
		}
		world.Grant.Peek(func() {
			meta = b.meta()
			for _, notice := range browser.Gather(world.Browsers, (*browser.Context).Notices) {
				b.draft.Notice(notice)
			}
		})
		b.printLooks()
		b.lookAfterFailure(ctx, failure)
	}
	if world.Desktop != nil {
		meta = b.apps.AddMeta(meta)
		for _, notice := range world.Desktop.Notices() {
			b.draft.Notice(notice)
		}
	}
	options := result.Options{
		Code:       cell.Code,
		MaxOutput:  cell.MaxOutput,
		SaveImages: cell.SaveImages,
		Meta:       meta,
		Save:       world.Files.Own().SaveUnique,
	}
	return b.draft.Finish(ctx, failure, options), b.trail.tab != nil
}

func (b *binding) setup(cell api.Call) setup {
	meta := map[string]any{}
	maps.Copy(meta, cell.Context)
	if cell.Title != "" {
		meta["title"] = cell.Title
	}
	features := map[string]manifest.Features{}
	b.Browsers.Each(func(c *browser.Context) { features[c.ID] = b.featuresOf(c) })
	own := filepath.ToSlash(b.Files.Own().Dir())
	return setup{
		Cwd: filepath.ToSlash(
			b.Files.Dir(),
		),
		HomeDir:     own,
		TmpDir:      own,
		PluginRoot:  pluginRoot,
		Version:     version.String(),
		Platform:    cmp.Or(map[string]string{"windows": "win32"}[runtime.GOOS], runtime.GOOS),
		Arch:        cmp.Or(map[string]string{"amd64": "x64", "386": "ia32"}[runtime.GOARCH], runtime.GOARCH),
		RequestMeta: meta,
		Browsers:    features,
		Subagent:    errors.Is(b.NoBrowser, ErrSubagent),
	}
}
