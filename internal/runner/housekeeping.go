package runner

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"wheelhouse/internal/control"
	"wheelhouse/internal/files"
	"wheelhouse/internal/session"
	"wheelhouse/internal/task"
)

const (
	// expiryInterval is how often the time limits are applied.
	expiryInterval = 500 * time.Millisecond
	// saveInterval is how often changed cards are saved, and the folders of closed sessions are swept.
	saveInterval = 2 * time.Second
	// sweepInterval is how often old folders are removed even if no session has closed.
	sweepInterval = time.Hour
)

func (r *Runner) runHousekeeping() {
	expiry, save, sweep := time.NewTicker(expiryInterval), time.NewTicker(saveInterval), time.NewTicker(sweepInterval)
	defer expiry.Stop()
	defer save.Stop()
	defer sweep.Stop()
	r.sweepFolders()
	r.pruneRecords()
	for {
		select {
		case <-r.life.Done():
			return
		case <-expiry.C:
			r.tasks.Go(r.Expire) // in its own goroutine, so that a session that is slow to close delays no other
			task.Run(func() { r.host.Browsers.EndEmptyWindows(r.life) })
		case <-save.C:
			task.Run(r.saveChangedCards)
			if r.host.Steps.NeedsPruning() {
				r.pruneRecords()
			}
			r.host.Pauses.Flush()
			if r.needsSweep.Swap(false) {
				r.sweepFolders()
			}
		case <-sweep.C:
			r.pruneRecords()
			r.sweepFolders()
		}
	}
}

func (r *Runner) sweepFolders() {
	inUse := map[string]bool{}
	for _, s := range r.all() {
		for _, dir := range s.FolderDirs() {
			inUse[dir] = true
		}
	}
	files.Sweep(r.home.Sessions(), r.host.Now(), inUse)
	_ = r.db.ForgetFolders(func(name string) bool { // the next sweep tries again
		_, err := os.Stat(filepath.Join(r.home.Sessions(), name))
		return errors.Is(err, fs.ErrNotExist)
	})
}

// Expire applies the time limits now. Whatever has gone unused for the idle timeout moves one step
// toward its end: a turn ends, a person's hold lapses, and a session that is parked or waiting for a
// person closes.
func (r *Runner) Expire() {
	idleTimeout := r.machine.options.IdleTimeout
	r.host.Desktops.Expire()
	for _, s := range r.all() {
		s.ExpireDragAndHold(idleTimeout)
		awaitsApproval := s.ExpireApprovals()
		r.ifNotInUse(s, func() {
			mode := s.Control.State().Mode
			if r.closeIfFinished(s) || !s.Control.IdleFor(idleTimeout) || mode == control.Human || s.IsBusy() {
				return
			}
			if mode == control.Agent {
				r.endTurn(s, false)
			} else if !awaitsApproval {
				r.close(s, "it went unused for too long", session.KeepPause)
			}
		})
	}
}
