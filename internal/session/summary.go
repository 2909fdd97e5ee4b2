package session

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/textutil"
)

const (
	maxScreenshots = 10
	maxTurnIDChars = 128
)

// A summary keeps the data for a session's card: its last turn, page and screenshots. It is a hook on the
// command pipeline, from which it learns of the agent's calls.
type summary struct {
	command.NopHook
	now func() time.Time
	// isUnsaved is set at every change.
	isUnsaved atomic.Bool
	// isOnDesktop is set if the agent used the desktop after it last used the browser.
	isOnDesktop atomic.Bool

	// mu guards the fields below. No other lock is taken while it is held.
	mu sync.Mutex
	// screenshots are the paths of the screenshots taken at the ends of turns, oldest first.
	screenshots []string
	turnID      string
	isInTurn    bool
	// pageTitle and pageURL are those of the shown tab when it was last looked at.
	pageTitle, pageURL string
	updated            time.Time
}

// update runs change under the mutex, and marks the summary as changed.
func (s *summary) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.updated = s.now()
	s.isUnsaved.Store(true)
}

func (s *summary) touch() { s.update(func() {}) }

// BeforeCall implements command.Hook.
func (s *summary) BeforeCall(call *command.Call) {
	if call.Actor != api.ByAgent {
		return
	}
	s.update(func() {
		if !s.isInTurn || call.TurnID != "" {
			s.isInTurn = true
			s.turnID = cmp.Or(textutil.Truncate(call.TurnID, maxTurnIDChars), uuid.NewString())
		}
	})
}

// AfterCall implements command.Hook.
func (s *summary) AfterCall(call *command.Call, _ bool) {
	if call.Actor == api.ByAgent {
		s.touch()
	}
}

// AfterCommand implements command.Hook.
func (s *summary) AfterCommand(r *command.Request, _ error) {
	spec := r.Command.Spec()
	usesDesktop := spec.Scope == command.DesktopScope || strings.HasPrefix(spec.Name, "computer_")
	if r.Actor == api.ByAgent && (usesDesktop || r.Tab != nil) {
		s.isOnDesktop.Store(usesDesktop)
	}
}

// endTurn takes the path of the turn's screenshot, which is empty if there is none.
func (s *summary) endTurn(screenshotPath string) {
	s.update(func() {
		s.isInTurn = false
		if screenshotPath != "" {
			s.screenshots = append(s.screenshots, screenshotPath)
			s.keepScreenshotsLocked(maxScreenshots)
		}
	})
}

func (s *summary) close() { s.update(func() { s.keepScreenshotsLocked(0) }) }

// keepScreenshotsLocked removes the oldest screenshots, until at most count are left.
func (s *summary) keepScreenshotsLocked(count int) {
	for len(s.screenshots) > count {
		_ = os.Remove(s.screenshots[0]) // a cell may have removed it
		s.screenshots = s.screenshots[1:]
	}
}

// screenshotPaths returns the paths of the end-of-turn screenshots, oldest first.
func (s *summary) screenshotPaths() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.screenshots)
}

func (s *summary) setPage(title, url string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.pageTitle = title
	s.pageURL = url
}

// card returns a card with the fields that the summary knows.
func (s *summary) card() api.Card {
	s.mu.Lock()
	defer s.mu.Unlock()
	return api.Card{ID: s.turnID, Title: s.pageTitle, URL: s.pageURL, UpdatedAt: s.updated.UnixMilli()}
}
