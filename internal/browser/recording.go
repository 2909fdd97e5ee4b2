package browser

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/chromedp/cdproto/page"

	"wheelhouse/internal/api"
	"wheelhouse/internal/task"
	"wheelhouse/internal/video"
)

const (
	recordingRetention = time.Hour
	keptRecordings     = 100
)

// A Job is the state of a recording.
type Job struct {
	ID        string    `json:"id"`
	Status    string    `json:"status"`
	Phase     string    `json:"phase"`
	Progress  float64   `json:"progress"`
	StartedAt int64     `json:"startedAt"`
	UpdatedAt int64     `json:"updatedAt"`
	Artifact  *Artifact `json:"artifact,omitempty"`
	Error     string    `json:"error,omitempty"`
}

// An Artifact is a finished video.
type Artifact struct {
	Path       string `json:"path"`
	MimeType   string `json:"mimeType"`
	Width      int64  `json:"width"`
	Height     int64  `json:"height"`
	FPS        int    `json:"fps"`
	DurationMs int64  `json:"durationMs"`
	FrameCount int    `json:"frameCount"`
}

type recording struct {
	Job
	tab    *Tab
	script *video.Script
	cancel context.CancelFunc
}

// Record starts a recording, which goes on after the call.
func (t *Tab) Record(script *video.Script) (job Job, err error) {
	if err := Size(script.Viewport).Check(); err != nil {
		return job, err
	}
	c := t.context
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.paused {
		return job, api.Errorf(api.ControlBusy, "nothing is being recorded: a person has control")
	}
	i := slices.IndexFunc(
		c.recordings,
		func(r *recording) bool { return r.tab == t && r.Status == "running" },
	)
	if i >= 0 {
		return job, api.Errorf(
			api.ExecutionError,
			"this tab is already being recorded, as %s. Wait for that, or cancel it",
			c.recordings[i].ID,
		)
	}
	excess := len(c.recordings) - keptRecordings
	c.recordings = slices.DeleteFunc(c.recordings, func(r *recording) bool {
		excess--
		return r.Status != "running" && (excess >= 0 || r.expired())
	})
	now := time.Now().UnixMilli()
	ctx, cancel := context.WithCancel(c.life)
	r := &recording{
		Job{ID: c.nextID("recording-"), Status: "running", Phase: "preparing", StartedAt: now, UpdatedAt: now},
		t,
		script,
		cancel,
	}
	c.recordings = append(c.recordings, r)
	c.tasks.Go(func() {
		defer cancel()
		artifact, err := r.run(ctx)
		c.update(func() {
			switch {
			case err == nil:
				r.Status, r.Artifact, r.Progress = "completed", artifact, 1
			case ctx.Err() != nil:
				r.Status = "cancelled"
			default:
				r.Status, r.Error = "failed", err.Error()
			}
			r.Phase, r.UpdatedAt = r.Status, time.Now().UnixMilli()
		})
	})
	return r.Job, nil
}

func (r *recording) expired() bool {
	return r.Status != "running" && time.Since(time.UnixMilli(r.UpdatedAt)) > recordingRetention
}

// Recording returns the state of a recording, after cancelling it if asked to.
func (c *Context) Recording(ctx context.Context, id string, cancel bool) (Job, error) {
	r := locked(c, func() *recording {
		if i := slices.IndexFunc(c.recordings, func(r *recording) bool { return r.ID == id && !r.expired() }); i >= 0 {
			return c.recordings[i]
		}
		return nil
	})
	if r == nil {
		return Job{}, api.Errorf(
			api.ExecutionError,
			"there is no recording %.40q. One is kept for an hour after it ends",
			id,
		)
	}
	var err error
	if cancel {
		r.cancel()
		_, err = c.until(ctx, browserPatience, func() bool { return r.Status != "running" })
	}
	return locked(c, func() Job { return r.Job }), err
}

func (r *recording) enter(phase string, progress float64) {
	r.tab.context.update(func() { r.Phase, r.Progress, r.UpdatedAt = phase, progress, time.Now().UnixMilli() })
}

func (r *recording) run(ctx context.Context) (_ *Artifact, err error) {
	defer api.Recover(&err)
	t, size := r.tab, Size(r.script.Viewport)
	p := &performer{tab: t, showCursor: r.script.ShowCursor}
	before := locked(t.context, t.viewportSettingLocked)
	defer func() {
		t.context.update(func() { t.restoreViewportLocked(before) })
		p.drawCursor(t.context.life, nil)
	}()
	if err := t.SetViewport(ctx, size); err != nil {
		return nil, err
	}
	if err := sleep(ctx, time.Duration(r.script.SettleMs)*time.Millisecond); err != nil {
		return nil, err
	}

	r.enter("capturing", 0.1)
	film := video.New(int(size.Width), int(size.Height))
	if err := r.captureFrame(ctx, film, time.Now()); err != nil {
		return nil, err
	}
	began := time.Now()
	limit := time.Duration(r.script.MaxDurationMs) * time.Millisecond
	ctx, expire := context.WithTimeoutCause(
		ctx,
		limit,
		fmt.Errorf("the actions took longer than maxDurationMs, %d", limit.Milliseconds()),
	)
	defer expire()
	acting, stop := context.WithCancelCause(ctx)
	var capturing task.Group
	capturing.Go(func() { stop(r.capture(acting, film, began)) })
	err = p.perform(acting, r.script.Actions)
	stop(nil)
	capturing.Wait()
	if err == nil {
		err = r.captureFrame(ctx, film, began)
	}
	if err != nil {
		return nil, err
	}

	r.enter("finalizing", 0.9)
	duration := time.Since(began)
	path, err := t.context.options.Keep(r.ID+".webm", bytes.NewReader(film.Bytes(duration)))
	return &Artifact{
		path,
		"video/webm",
		size.Width,
		size.Height,
		r.script.FPS,
		duration.Milliseconds(),
		film.Frames(),
	}, err
}

// capture takes frames as fast as the browser can, up to the script's rate.
func (r *recording) capture(ctx context.Context, film *video.Video, began time.Time) (err error) {
	defer api.Recover(&err)
	ticker := time.NewTicker(time.Second / time.Duration(r.script.FPS))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		// A frame that falls into a navigation is only left out.
		err := r.captureFrame(withPatience(ctx, time.Second), film, began)
		if e, worded := errors.AsType[*api.Error](err); err != nil && (!worded || e.Code == api.BackendUnavailable) {
			return err
		}
	}
}

func (r *recording) captureFrame(ctx context.Context, film *video.Video, began time.Time) error {
	at := time.Since(began)
	// At 100 the image would be lossless, which is not VP8.
	params := page.CaptureScreenshotParams{
		Format:           "webp",
		Quality:          new(int64(min(r.script.Quality, 95))),
		OptimizeForSpeed: new(true),
	}
	got, err := r.tab.capture(ctx, params)
	if err != nil {
		return err
	}
	return film.Add(at, got.Data)
}
