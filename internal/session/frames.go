package session

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/node"
)

const (
	frameLife  = 30 * time.Second
	keptFrames = 32
	// streamEvery is how often a live stream's id changes.
	streamEvery = 5 * time.Second
)

// A frame is proof that a person has seen a surface, such as a tab.
type frame struct {
	id, surface string
	at          time.Time
}

// frames are those of the current generation. A still shows one moment, so any input outdates
// it. A stream shows what input does, so its ids are outdated only by age.
type frames struct{ stills, streams []frame }

// Frame returns an id for a picture of a surface that was taken during a generation.
func (s *Session) Frame(generation uint64, surface string, streamed bool) (string, error) {
	s.lock()
	defer s.mu.Unlock()
	if generation != s.state.Generation {
		return "", errChanged
	}
	list := &s.frames.stills
	if streamed {
		list = &s.frames.streams
		if last := len(*list) - 1; last >= 0 && (*list)[last].surface == surface && s.now().Sub((*list)[last].at) < streamEvery {
			return (*list)[last].id, nil
		}
	}
	f := frame{uuid.NewString(), surface, s.now()}
	*list = append((*list)[max(0, len(*list)+1-keptFrames):], f)
	return f.id, nil
}

// CheckFrame refuses a frame that is too old, or shows another surface.
func (s *Session) CheckFrame(id, surface string) error {
	s.lock()
	defer s.mu.Unlock()
	fits := func(f frame) bool { return f.id == id && f.surface == surface && s.now().Sub(f.at) <= frameLife }
	if !slices.ContainsFunc(s.frames.stills, fits) && !slices.ContainsFunc(s.frames.streams, fits) {
		return node.Errorf(node.FrameStale, "the page may have changed since that frame, so nothing was sent. Get a new frame")
	}
	return nil
}

// VoidFrames outdates the stills, after an input.
func (s *Session) VoidFrames() {
	s.lock()
	defer s.mu.Unlock()
	s.frames.stills = nil
}
