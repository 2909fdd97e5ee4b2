package browserpool

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/guest/x11"
	"wheelhouse/internal/task"
)

// A focusRestorer gives the user's keyboard focus back when a popup has taken it. It works only on an
// X display.
type focusRestorer struct {
	// life ends at close.
	life  context.Context
	close context.CancelFunc
	// mu guards display. It is held for reading while the display is in use.
	mu      sync.RWMutex
	display *x11.Display
}

// newFocusRestorer takes the variables that lead to the user's screen, as NAME=value.
func newFocusRestorer(variables []string) *focusRestorer {
	f := &focusRestorer{}
	f.life, f.close = context.WithCancel(context.Background())
	for _, variable := range variables {
		if name, isDisplay := strings.CutPrefix(variable, "DISPLAY="); isDisplay && name != "" {
			f.mu.Lock()
			task.Go(func() { // a display that does not answer must not hold up the browser
				defer f.mu.Unlock()
				f.openLocked(name)
			})
		}
	}
	return f
}

func (f *focusRestorer) openLocked(name string) {
	display, err := x11.Open(name)
	if err != nil {
		slog.Warn("popups will keep the focus that they take, since the display cannot be reached", "error", err)
		return
	}
	display.FollowFocus()
	f.display = display
	context.AfterFunc(f.life, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		f.display = nil
		display.Close()
	})
}

// restore undoes a change of the focus that came at about that time.
func (f *focusRestorer) restore(at time.Time) {
	f.mu.RLock()
	defer f.mu.RUnlock()
	if f.display != nil {
		f.display.Refocus(f.life, at)
	}
}
