package video

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/task"
)

// The reasons why a recording's context ends.
var (
	errStopped     = errors.New("it was stopped")
	errDiscarded   = errors.New("it was cancelled")
	errInterrupted = errors.New("a person was asked for or took over, or the session was ended")
)

// A recording is one run of a Script.
type recording struct {
	id       string
	recorder *Recorder
	call     *command.Call
	tab      *browser.Tab
	script   *Script
	cancel   context.CancelCauseFunc
	// done is closed when the recording has ended, and its job says how.
	done chan struct{}
	// job is guarded by the recorder's mutex.
	job Job
}

type frameParams struct {
	Quality int
	// MayBeLeftOut is set for every frame but the first and the last.
	MayBeLeftOut bool
}

var captureFrame = command.New(command.Spec{Name: "recording.frame", Scope: command.TabScope},
	func(r *command.Request, p frameParams) ([]byte, error) {
		return r.Tab.CaptureVideoFrame(r.Ctx, p.Quality, p.MayBeLeftOut)
	})

func (r *recording) updateJob(change func(*Job)) (id string) {
	r.recorder.mu.Lock()
	defer r.recorder.mu.Unlock()
	change(&r.job)
	r.job.UpdatedAt = time.Now().UnixMilli()
	return r.job.ID
}

func (r *recording) enterPhase(phase string, progress float64) (id string) {
	return r.updateJob(func(job *Job) {
		job.Phase = phase
		job.Progress = progress
	})
}

// run makes the video, and records the outcome in the job.
func (r *recording) run(ctx context.Context) {
	defer close(r.done)
	defer r.cancel(nil)
	artifact, err := r.record(ctx)
	r.tab.EndRecording()
	r.call.End(err != nil)
	r.updateJob(func(job *Job) {
		switch {
		case err == nil:
			job.Status = completed
			job.Artifact = artifact
			job.Progress = 1
		case ctx.Err() != nil || errors.Is(err, control.ErrChanged):
			job.Status = cancelled
		default:
			job.Status = failed
			job.Error = err.Error()
		}
		job.Phase = job.Status
	})
}

func (r *recording) record(ctx context.Context) (_ *Artifact, err error) {
	defer api.Recover(&err)
	size := r.script.Viewport
	if !r.script.UntilStopped {
		if _, err := command.SetViewport.Run(ctx, r.call, command.OnTab(r.tab), size); err != nil {
			return nil, err
		}
	}
	if err := sleep(ctx, r.script.SettleMs); err != nil {
		return nil, err
	}

	r.enterPhase("capturing", 0.1)
	film := New(int(size.Width), int(size.Height))
	began := time.Now()
	if r.script.UntilStopped {
		err = r.captureUntilStopped(ctx, film, began)
	} else if err = r.addFrame(ctx, film, began, false); err == nil {
		began = time.Now()
		err = r.captureActions(ctx, film, began)
	}
	if err != nil {
		return nil, err
	}

	id := r.enterPhase("finalizing", 0.9)
	duration := time.Since(began)
	path, err := r.recorder.options.SaveFile(id+".webm", bytes.NewReader(film.Bytes(duration)))
	return &Artifact{
		Path:       path,
		MimeType:   "video/webm",
		Width:      size.Width,
		Height:     size.Height,
		FPS:        r.script.FPS,
		DurationMs: duration.Milliseconds(),
		FrameCount: film.Frames(),
	}, err
}

// captureUntilStopped keeps what it has filmed, whatever ends it but a cancel.
func (r *recording) captureUntilStopped(ctx context.Context, film *Video, began time.Time) error {
	tooLong := fmt.Errorf("it reached maxDurationMs, %d", r.script.MaxDurationMs)
	limited, cancel := context.WithTimeoutCause(ctx, milliseconds(r.script.MaxDurationMs), tooLong)
	defer cancel()
	_ = r.addFrame(limited, film, began, true) // the loop reports whatever lasts
	why := r.addFramesUntilDone(limited, film, began)
	switch cause := context.Cause(limited); {
	case errors.Is(cause, errDiscarded):
		return cause
	case errors.Is(cause, errStopped):
		// The video ends on what the agent did last.
		_ = r.addFrame(context.WithoutCancel(ctx), film, began, true)
	default:
		r.updateJob(func(job *Job) { job.EndedEarly = cmp.Or(cause, why).Error() })
	}
	if film.Frames() == 0 {
		return errors.New("the page gave no picture")
	}
	return nil
}

// captureActions performs the script's actions, while another goroutine adds frames.
func (r *recording) captureActions(ctx context.Context, film *Video, began time.Time) error {
	tooLong := fmt.Errorf("the actions took longer than maxDurationMs, %d", r.script.MaxDurationMs)
	ctx, cancel := context.WithTimeoutCause(ctx, milliseconds(r.script.MaxDurationMs), tooLong)
	defer cancel()

	acting, stopActing := context.WithCancelCause(ctx)
	var capturing task.Group
	capturing.Go(func() { stopActing(r.addFramesUntilDone(acting, film, began)) })
	actor := performer{call: r.call, tab: r.tab, showsCursor: r.script.ShowCursor}
	err := actor.performAll(acting, r.script.Actions)
	stopActing(nil)
	capturing.Wait()
	if err != nil {
		return err
	}
	return r.addFrame(ctx, film, began, false)
}

// addFramesUntilDone adds frames as fast as the browser gives them, up to the script's rate.
func (r *recording) addFramesUntilDone(ctx context.Context, film *Video, began time.Time) (err error) {
	defer api.Recover(&err)
	ticker := time.NewTicker(time.Second / time.Duration(r.script.FPS))
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-ticker.C:
		}
		// A frame that the page cannot give, as during a navigation, is only left out.
		err := r.addFrame(ctx, film, began, true)
		failure, isPagesFault := errors.AsType[*api.Error](err)
		if err != nil &&
			(!isPagesFault || failure.Code == api.BackendUnavailable ||
				errors.Is(err, control.ErrChanged)) {
			return err
		}
	}
}

func (r *recording) addFrame(ctx context.Context, film *Video, began time.Time, mayBeLeftOut bool) error {
	at := time.Since(began)
	webp, err := captureFrame.Run(ctx, r.call, command.OnTab(r.tab), frameParams{r.script.Quality, mayBeLeftOut})
	if err != nil {
		return err
	}
	return film.Add(at, webp)
}

func milliseconds(ms int) time.Duration { return time.Duration(ms) * time.Millisecond }

func sleep(ctx context.Context, ms int) error {
	select {
	case <-time.After(milliseconds(ms)):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}
