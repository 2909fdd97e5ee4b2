package runner

import (
	"context"
	"log/slog"
	"strings"
	"sync"
	"time"

	"wheelhouse/internal/guest/x11"
	"wheelhouse/internal/task"
)

// A focusKeeper gives a person's focus back when a popup has taken it. Only an X display lets it.
type focusKeeper struct {
	life context.Context
	end  context.CancelFunc
	// using is read-locked while the display is in use, and guards it.
	using   sync.RWMutex
	display *x11.Display
}

func keepFocus(display []string) *focusKeeper {
	k := &focusKeeper{}
	k.life, k.end = context.WithCancel(context.Background())
	for _, variable := range display {
		if name, isX := strings.CutPrefix(variable, "DISPLAY="); isX && name != "" {
			k.using.Lock()
			task.Go(func() { k.open(name) }) // a display that does not answer must not hold up the browser
		}
	}
	return k
}

func (k *focusKeeper) open(name string) {
	defer k.using.Unlock()
	display, err := x11.Open(name)
	if err != nil {
		slog.Warn("popups will keep the focus that they take, since the display cannot be reached", "error", err)
		return
	}
	display.FollowFocus()
	k.display = display
	context.AfterFunc(k.life, func() {
		k.using.Lock()
		defer k.using.Unlock()
		k.display = nil
		display.Close()
	})
}

func (k *focusKeeper) refocus(moment time.Time) {
	k.using.RLock()
	defer k.using.RUnlock()
	if k.display != nil {
		k.display.Refocus(k.life, moment)
	}
}
