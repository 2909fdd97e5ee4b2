package control

import (
	"slices"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
)

const (
	frameLife        = 30 * time.Second
	desktopFrameLife = 10 * time.Second
	keptFrames       = 32
	// streamEvery is how often a live stream's id changes.
	streamEvery = 5 * time.Second
)

// Desktop is the surface that is not a tab.
const Desktop = "desktop"

// A frame is proof that a person has seen a surface, such as a tab.
type frame struct {
	id, surface string
	at          time.Time
}

// frames are those of the current generation. A still shows one moment, so any input outdates
// it. A stream shows what input does, so its ids are outdated only by age.
type frames struct{ stills, streams []frame }

// Frame returns an id for a picture of a surface that was taken during a generation.
func (s *Controller) Frame(generation uint64, surface string, streamed bool) (string, error) {
	s.lock()
	defer s.mu.Unlock()
	if generation != s.state.Generation {
		return "", errChanged
	}
	list := &s.frames.stills
	if streamed {
		list = &s.frames.streams
		i := slices.IndexFunc(
			*list,
			func(f frame) bool { return f.surface == surface && s.now().Sub(f.at) < streamEvery },
		)
		if i >= 0 {
			return (*list)[i].id, nil
		}
	}
	f := frame{uuid.NewString(), surface, s.now()}
	*list = append((*list)[max(0, len(*list)+1-keptFrames):], f)
	return f.id, nil
}

// CheckFrame refuses a frame that is too old, or shows another surface. It reports whether the frame is a stream's.
func (s *Controller) CheckFrame(id, surface string) (streamed bool, err error) {
	s.lock()
	defer s.mu.Unlock()
	life := frameLife
	if surface == Desktop {
		life = desktopFrameLife
	}
	fits := func(f frame) bool { return f.id == id && f.surface == surface && s.now().Sub(f.at) <= life }
	streamed = slices.ContainsFunc(s.frames.streams, fits)
	if !streamed && !slices.ContainsFunc(s.frames.stills, fits) {
		err = api.Errorf(
			map[bool]api.Code{true: api.ScreenStale, false: api.FrameStale}[surface == Desktop],
			"the picture may have changed since that frame, so nothing was sent. Get a new frame",
		)
	}
	return streamed, err
}

// VoidFrames outdates the stills, after an input.
func (s *Controller) VoidFrames() {
	s.lock()
	defer s.mu.Unlock()
	s.frames.stills = nil
}
