package takeover

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/control"
)

// A frame's id is the proof that a person has seen a tab or the desktop. There are two kinds of frame.
// A still shows one moment, so any input outdates it. A stream shows what input does, so its ids are
// outdated only by age. A change of control outdates them all.

const (
	tabFrameLife     = 30 * time.Second
	desktopFrameLife = 10 * time.Second
	// maxFrames bounds the frames of each kind that are remembered.
	maxFrames = 32
	// streamIDLife is how long a stream's pictures share one id.
	streamIDLife = 5 * time.Second
)

// A subject is what a frame shows: the id of a tab, or desktopSubject.
type subject string

const desktopSubject subject = "desktop"

// subjectOf returns what a surface shows now.
func (r *Remote) subjectOf(surface Surface) (subject, error) {
	if surface == OnDesktop {
		_, err := r.options.Desktop()
		return desktopSubject, err
	}
	tab, err := r.shownTab()
	if err != nil {
		return "", err
	}
	return subject(tab.ID), nil
}

type seenFrame struct {
	id      string
	subject subject
	at      time.Time
}

// A frameLog has the newest frames of one generation, oldest first.
type frameLog struct {
	generation      uint64
	stills, streams []seenFrame
}

// add returns the id for a picture that was taken during a generation.
func (l *frameLog) add(generation uint64, shown subject, isStreamed bool, now time.Time) (id string) {
	if generation > l.generation {
		*l = frameLog{generation: generation}
	}
	frames := &l.stills
	if isStreamed {
		frames = &l.streams
		for _, f := range l.streams {
			if f.subject == shown && now.Sub(f.at) < streamIDLife {
				return f.id
			}
		}
	}
	id = uuid.NewString()
	if generation == l.generation { // otherwise the picture is outdated already
		*frames = append(*frames, seenFrame{id, shown, now})
	}
	if len(*frames) > maxFrames {
		*frames = (*frames)[1:]
	}
	return id
}

// check refuses a frame that is outdated, or that shows something else.
func (l *frameLog) check(generation uint64, id string, shown subject, now time.Time) (isStreamed bool, err error) {
	life, code := tabFrameLife, api.FrameStale
	if shown == desktopSubject {
		life, code = desktopFrameLife, api.ScreenStale
	}
	isCurrent := func(f seenFrame) bool {
		return l.generation == generation && f.id == id && f.subject == shown && now.Sub(f.at) <= life
	}
	if slices.ContainsFunc(l.streams, isCurrent) {
		return true, nil
	}
	if slices.ContainsFunc(l.stills, isCurrent) {
		return false, nil
	}
	return false, api.Errorf(
		code, "the picture may have changed since that frame, so nothing was sent. Get a new frame",
	)
}

// newFrame describes a picture that was taken during a generation, and gives it an id that input can cite.
func (r *Remote) newFrame(generation uint64, shown subject, size browser.Size, isStreamed bool) (api.Frame, error) {
	now := r.options.Now()
	frame := api.Frame{Generation: generation, Width: size.Width, Height: size.Height, CapturedAt: now.UnixMilli()}
	if generation != r.generation() {
		return frame, control.ErrChanged
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	frame.ID = r.frames.add(generation, shown, isStreamed, now)
	return frame, nil
}

func (r *Remote) checkFrame(id string, shown subject) (isStreamed bool, err error) {
	generation := r.generation()
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.frames.check(generation, id, shown, r.options.Now())
}

func (r *Remote) forgetStillFrames() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.frames.stills = nil
}
