package runner

import (
	"cmp"
	"maps"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/google/uuid"

	"wheelhouse/internal/api"
	"wheelhouse/internal/control"
)

const (
	keptActivity = 200
	keptPictures = 10
)

// A diary is what has happened in a session. Its lock comes after all others.
type diary struct {
	now func() time.Time

	mu       sync.Mutex
	activity []*api.Activity
	lastID   int64
	// pictures holds the paths of screenshots, by the id of their entry.
	pictures map[int64]string
	turn     string
	inTurn   bool
	// title and url are those of the page when it was last looked at.
	title, url string
	updated    time.Time
	unsaved    bool
}

func (d *diary) change(do func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	do()
	d.updated, d.unsaved = d.now(), true
}

func (d *diary) add(kind, title string) *api.Activity {
	d.lastID++
	entry := &api.Activity{ID: d.lastID, Kind: kind, Title: title, At: d.now().UnixMilli()}
	d.activity = append(d.activity[max(0, len(d.activity)+1-keptActivity):], entry)
	return entry
}

// call notes that a call has begun, and returns a function that notes its end.
func (d *diary) call(turn, title string) (finished func(ok bool)) {
	var entry *api.Activity
	d.change(func() {
		if !d.inTurn || turn != "" {
			d.turn, d.inTurn = cmp.Or(turn[:min(len(turn), 128)], uuid.NewString()), true
		}
		entry = d.add("call", title)
		entry.Outcome = "running"
	})
	return func(ok bool) {
		d.change(func() {
			entry.Outcome, entry.DurationMs = map[bool]string{true: "ok", false: "error"}[ok], d.now().UnixMilli()-entry.At
		})
	}
}

func (d *diary) follow(event control.Event, state control.State) {
	d.change(func() {
		switch event {
		case control.Ask:
			d.add(string(event), state.Request)
		case control.Restore:
			if state.Request != "" {
				d.add(string(control.Ask), state.Request)
			}
		case control.Take, control.Lapse, control.HandBack:
			d.add(string(event), "")
		}
	})
}

// endTurn notes the end of a turn, with the path of its screenshot if there is one.
func (d *diary) endTurn(picture string) {
	d.change(func() {
		entry := d.add(string(control.EndTurn), "")
		d.inTurn = false
		if picture == "" {
			return
		}
		if d.pictures == nil {
			d.pictures = map[int64]string{}
		}
		d.pictures[entry.ID] = picture
		if len(d.pictures) > keptPictures {
			d.dropPicture(slices.Min(slices.Collect(maps.Keys(d.pictures))))
		}
	})
}

func (d *diary) dropPicture(id int64) {
	_ = os.Remove(d.pictures[id]) // a cell may have
	delete(d.pictures, id)
}

// picture returns the path of an entry's screenshot, or with zero of the newest.
func (d *diary) picture(id int64) string {
	d.mu.Lock()
	defer d.mu.Unlock()
	if id == 0 && len(d.pictures) > 0 {
		id = slices.Max(slices.Collect(maps.Keys(d.pictures)))
	}
	return d.pictures[id]
}

func (d *diary) close(why string) {
	d.change(func() {
		d.add(string(control.Close), why)
		for id := range d.pictures {
			d.dropPicture(id)
		}
	})
}

func (d *diary) entries() []api.Activity {
	d.mu.Lock()
	defer d.mu.Unlock()
	all := make([]api.Activity, len(d.activity))
	for i, entry := range d.activity {
		all[i] = *entry
		all[i].Screenshot = d.pictures[entry.ID] != ""
	}
	return all
}

// takeUnsaved reports, once, that something has happened.
func (d *diary) takeUnsaved() (unsaved bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	unsaved, d.unsaved = d.unsaved, false
	return unsaved
}

// markUnsaved has the next takeUnsaved report true again, after a save has failed.
func (d *diary) markUnsaved() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.unsaved = true
}
