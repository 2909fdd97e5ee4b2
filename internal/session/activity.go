package session

import (
	"cmp"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/textutil"
)

const (
	maxActivityEntries = 200
	maxScreenshots     = 10
	maxTurnIDChars     = 128
)

// An activityLog is the list, in the panel, of what has happened in a session. It is a hook on the
// command pipeline, from which it learns of the agent's calls.
type activityLog struct {
	command.NopHook
	now func() time.Time
	// isUnsaved is set at every change.
	isUnsaved atomic.Bool

	// mu guards the fields below. No other lock is taken while it is held.
	mu      sync.Mutex
	entries []*api.Activity
	lastID  int64
	// running has the entry of each call that has not ended.
	running map[*command.Call]*api.Activity
	// screenshots are those of the ends of turns, oldest first.
	screenshots []savedScreenshot
	turnID      string
	isInTurn    bool
	// pageTitle and pageURL are those of the shown tab when it was last looked at.
	pageTitle, pageURL string
	updated            time.Time
}

type savedScreenshot struct {
	entry int64
	path  string
}

func newActivityLog(now func() time.Time) *activityLog {
	return &activityLog{now: now, running: map[*command.Call]*api.Activity{}}
}

// update runs change under the mutex, and marks the log as changed.
func (l *activityLog) update(change func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	change()
	l.updated = l.now()
	l.isUnsaved.Store(true)
}

func (l *activityLog) addLocked(kind, title string) *api.Activity {
	l.lastID++
	entry := &api.Activity{ID: l.lastID, Kind: kind, Title: title, At: l.now().UnixMilli()}
	l.entries = append(l.entries, entry)
	if len(l.entries) > maxActivityEntries {
		l.entries = l.entries[1:]
	}
	return entry
}

// BeforeCall implements command.Hook. Only the agent's calls are listed: what a person does is private.
func (l *activityLog) BeforeCall(call *command.Call) {
	if call.Actor != api.ByAgent {
		return
	}
	l.update(func() {
		if !l.isInTurn || call.TurnID != "" {
			l.isInTurn = true
			l.turnID = cmp.Or(textutil.Truncate(call.TurnID, maxTurnIDChars), uuid.NewString())
		}
		entry := l.addLocked(string(control.Call), call.Title)
		entry.Outcome = "running"
		l.running[call] = entry
	})
}

// AfterCall implements command.Hook.
func (l *activityLog) AfterCall(call *command.Call, failed bool) {
	if call.Actor != api.ByAgent {
		return
	}
	l.update(func() {
		entry := l.running[call]
		delete(l.running, call)
		entry.DurationMs = l.now().UnixMilli() - entry.At
		entry.Outcome = "ok"
		if failed {
			entry.Outcome = "error"
		}
	})
}

func (l *activityLog) noteControlChange(change control.Change) {
	l.update(func() {
		switch change.Event {
		case control.Ask, control.Restore:
			if change.State.Request != "" {
				l.addLocked(string(control.Ask), change.State.Request)
			}
		case control.Take, control.Lapse, control.HandBack:
			l.addLocked(string(change.Event), "")
		}
	})
}

// endTurn lists the end of a turn. screenshotPath is empty if there is no screenshot of it.
func (l *activityLog) endTurn(screenshotPath string) {
	l.update(func() {
		entry := l.addLocked(string(control.EndTurn), "")
		l.isInTurn = false
		if screenshotPath != "" {
			l.screenshots = append(l.screenshots, savedScreenshot{entry.ID, screenshotPath})
			l.keepScreenshotsLocked(maxScreenshots)
		}
	})
}

func (l *activityLog) close(why string) {
	l.update(func() {
		l.addLocked(string(control.Close), why)
		l.keepScreenshotsLocked(0)
	})
}

// keepScreenshotsLocked removes the oldest screenshots, until at most count are left.
func (l *activityLog) keepScreenshotsLocked(count int) {
	for len(l.screenshots) > count {
		_ = os.Remove(l.screenshots[0].path) // a cell may have removed it
		l.screenshots = l.screenshots[1:]
	}
}

// screenshotPath returns "" if the entry has no screenshot.
func (l *activityLog) screenshotPath(entry int64) string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.screenshotPathLocked(entry)
}

func (l *activityLog) screenshotPathLocked(entry int64) string {
	for _, saved := range l.screenshots {
		if saved.entry == entry {
			return saved.path
		}
	}
	return ""
}

func (l *activityLog) newestScreenshotPath() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.screenshots) == 0 {
		return ""
	}
	return l.screenshots[len(l.screenshots)-1].path
}

func (l *activityLog) setPage(title, url string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.pageTitle = title
	l.pageURL = url
}

// card returns a card with the fields that the log knows.
func (l *activityLog) card() api.Card {
	l.mu.Lock()
	defer l.mu.Unlock()
	return api.Card{ID: l.turnID, Title: l.pageTitle, URL: l.pageURL, UpdatedAt: l.updated.UnixMilli()}
}

// list returns a copy of the entries, oldest first.
func (l *activityLog) list() []api.Activity {
	l.mu.Lock()
	defer l.mu.Unlock()
	copies := make([]api.Activity, len(l.entries))
	for i, entry := range l.entries {
		copies[i] = *entry
		copies[i].Screenshot = l.screenshotPathLocked(entry.ID) != ""
	}
	return copies
}
