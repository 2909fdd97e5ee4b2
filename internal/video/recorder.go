package video

import (
	"context"
	"io"
	"slices"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/task"
)

const (
	// retention is how long a recording is known after it has ended.
	retention     = time.Hour
	maxRecordings = 100
	// stopTimeout bounds the wait for cancelled recordings. On a page that is stuck for longer, a
	// recording can do nothing either.
	stopTimeout = 5 * time.Second
)

// The values of Job.Status.
const (
	running   = "running"
	completed = "completed"
	cancelled = "cancelled"
	failed    = "failed"
)

// A Job is the state of a recording. Its times are in milliseconds since 1970.
type Job struct {
	ID     string `json:"id"`
	Status string `json:"status"`
	// Phase is preparing, capturing or finalizing while the recording runs, and then its Status.
	Phase     string    `json:"phase"`
	Progress  float64   `json:"progress"`
	StartedAt int64     `json:"startedAt"`
	UpdatedAt int64     `json:"updatedAt"`
	Artifact  *Artifact `json:"artifact,omitempty"`
	Error     string    `json:"error,omitempty"`
	// EndedEarly says why a recording that was to run until it was stopped has ended by itself.
	EndedEarly string `json:"endedEarly,omitempty"`
}

func (j Job) hasExpired() bool {
	return j.Status != running && time.Since(time.UnixMilli(j.UpdatedAt)) > retention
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

// RecorderOptions connect a Recorder to its session.
type RecorderOptions struct {
	// BeginCall returns the call in which a new recording sends its commands. It returns nil while the
	// agent is locked out.
	BeginCall func() *command.Call
	// SaveFile saves a file in the session's folder, and returns its path.
	SaveFile func(name string, content io.Reader) (string, error)
}

// A Recorder runs one session's recordings. It is safe for concurrent use.
type Recorder struct {
	options RecorderOptions
	tasks   task.Group

	// mu guards recordings, and the job of each. No other lock is taken while it is held.
	mu         sync.Mutex
	recordings []*recording
}

// NewRecorder returns a Recorder with no recordings.
func NewRecorder(options RecorderOptions) *Recorder { return &Recorder{options: options} }

// Start begins to record a tab. The recording goes on after the call that started it.
func (r *Recorder) Start(tab *browser.Tab, script *Script) (Job, error) {
	if script.UntilStopped {
		script.Viewport = tab.Info().Viewport
	} else if err := browser.CheckViewport(script.Viewport); err != nil {
		return Job{}, err
	}
	call := r.options.BeginCall()
	if call == nil {
		return Job{}, api.Errorf(api.ControlBusy, "nothing is being recorded: a person has control")
	}
	now := time.Now().UnixMilli()
	job := Job{
		ID:        call.Browsers.NextID("recording-"),
		Status:    running,
		Phase:     "preparing",
		StartedAt: now,
		UpdatedAt: now,
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	started := &recording{
		id:       job.ID,
		recorder: r,
		call:     call,
		tab:      tab,
		script:   script,
		cancel:   cancel,
		done:     make(chan struct{}),
		job:      job,
	}
	if err := r.add(started); err != nil {
		cancel(nil)
		call.End(true)
		return Job{}, err
	}
	r.tasks.Go(func() { started.run(ctx) })
	return job, nil
}

func (r *Recorder) add(started *recording) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, other := range r.recordings {
		if other.tab == started.tab && other.job.Status == running {
			return api.Errorf(api.ExecutionError,
				"this tab is already being recorded, as %s. Wait for that, or cancel it", other.job.ID)
		}
	}
	var kept []*recording
	for i, old := range r.recordings {
		isOverLimit := len(r.recordings)-i >= maxRecordings
		if old.job.Status == running || !isOverLimit && !old.job.hasExpired() {
			kept = append(kept, old)
		}
	}
	r.recordings = append(kept, started)
	return nil
}

func (r *Recorder) find(id string) (*recording, error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, found := range r.recordings {
		if found.job.ID == id && !found.job.hasExpired() {
			return found, nil
		}
	}
	return nil, api.Errorf(api.ExecutionError, "there is no recording %.40q. One is kept for an hour after it ends", id)
}

// Job returns the state of a recording.
func (r *Recorder) Job(id string) (Job, error) {
	found, err := r.find(id)
	if err != nil {
		return Job{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	return found.job, nil
}

// Cancel stops a recording, and returns its state afterwards.
func (r *Recorder) Cancel(ctx context.Context, id string) (Job, error) {
	found, err := r.find(id)
	if err != nil {
		return Job{}, err
	}
	found.cancel(errDiscarded)
	awaitEnd(ctx, found)
	if ctx.Err() != nil {
		return Job{}, context.Cause(ctx)
	}
	return r.Job(id)
}

// Stop ends a recording that runs until it is stopped, and returns its id. An empty id is the tab's newest.
func (r *Recorder) Stop(ctx context.Context, tab *browser.Tab, id string) (string, error) {
	for _, each := range slices.Backward(r.all()) {
		if !each.script.UntilStopped || id != each.id && (id != "" || each.tab != tab) {
			continue
		}
		each.cancel(errStopped)
		awaitEnd(ctx, each)
		return each.id, context.Cause(ctx)
	}
	return "", api.Errorf(api.ExecutionError, "there is no such recording to stop. Start one with "+
		"tab.recording.start({ untilStopped: true }). One with actions ends by itself, or at cancel(id)")
}

// CancelAll cancels every recording that is running. One that was to run until it was stopped keeps what it
// has filmed. CancelAll does not wait for them to end.
func (r *Recorder) CancelAll() {
	for _, each := range r.all() {
		each.cancel(errInterrupted)
	}
}

// StopAll is CancelAll, but returns once the recordings have given their tabs back as they were.
func (r *Recorder) StopAll(ctx context.Context) {
	r.CancelAll()
	awaitEnd(ctx, r.all()...)
}

// Close cancels every recording, and waits for them all. No recording may be started afterwards.
func (r *Recorder) Close() {
	r.CancelAll()
	r.tasks.Wait()
}

func (r *Recorder) all() []*recording {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.recordings)
}

func awaitEnd(ctx context.Context, recordings ...*recording) {
	ctx, cancel := context.WithTimeout(ctx, stopTimeout)
	defer cancel()
	for _, each := range recordings {
		select {
		case <-each.done:
		case <-ctx.Done():
		}
	}
}
