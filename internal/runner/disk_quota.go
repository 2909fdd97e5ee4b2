package runner

import (
	"context"
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/diskusage"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/session"
)

// This file keeps the profiles of a fleet's account within its quota of disk space on this runner.

// diskInterval is how often the profiles that are open are measured.
const diskInterval = 2 * time.Second

// A diskQuota adds up the sizes of an account's profiles. It measures all of them once, and after
// that only those that have been opened.
type diskQuota struct {
	profiles profile.Store
	// limitMiB is the quota that came with the account's last call. Zero means no limit.
	limitMiB atomic.Int64

	// mu guards the fields below, and is held while measuring.
	mu    sync.Mutex
	sizes map[string]int64
	// wereOpen are the profiles that were open at the last measuring, and may have grown since.
	wereOpen map[string]bool
	// hasCaches has the profiles whose caches have not been cleared since they were last open.
	hasCaches map[string]bool
	// usedMiB is the last total.
	usedMiB atomic.Int64
}

func (q *diskQuota) isExceeded() bool {
	limit := q.limitMiB.Load()
	return limit > 0 && q.usedMiB.Load() > limit
}

func (q *diskQuota) explain() string {
	return fmt.Sprintf("the account's profiles take %d MiB on its runner, and its quota is %d MiB. "+
		"The server's admin can remove profiles, or raise --max-disk-mib", q.usedMiB.Load(), q.limitMiB.Load())
}

// measure brings the total up to date. Over the quota, it clears the caches of the profiles that are not open.
func (q *diskQuota) measure(ctx context.Context, areOpen map[string]bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.limitMiB.Load() == 0 {
		q.sizes = nil
		return
	}
	if q.sizes == nil {
		q.sizes, q.wereOpen, q.hasCaches = map[string]int64{}, map[string]bool{}, map[string]bool{}
		names, _ := q.profiles.Names() // a profile that is left out is measured when it is opened
		for _, name := range names {
			q.wereOpen[name] = true
		}
	}
	maps.Copy(q.wereOpen, areOpen)
	for name := range q.wereOpen {
		q.measureOneLocked(ctx, name)
		q.hasCaches[name] = true
	}
	q.wereOpen = areOpen
	q.addUpLocked()
	if !q.isExceeded() {
		return
	}
	for name := range q.hasCaches {
		if !areOpen[name] && q.profiles.ClearCaches(ctx, name) == nil {
			delete(q.hasCaches, name)
			q.measureOneLocked(ctx, name)
		}
	}
	q.addUpLocked()
}

// noteChange has the next measuring include a profile that has closed, or has been moved or removed.
func (q *diskQuota) noteChange(name string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.sizes != nil && name != "" {
		q.wereOpen[name] = true
	}
}

func (q *diskQuota) measureOneLocked(ctx context.Context, name string) {
	usage, _ := diskusage.Measure(ctx, q.profiles.Folder(name), nil) // one that is gone takes nothing
	q.sizes[name] = usage.Bytes
	if usage.Bytes == 0 {
		delete(q.sizes, name)
	}
}

func (q *diskQuota) addUpLocked() {
	var total int64
	for _, size := range q.sizes {
		total += size
	}
	q.usedMiB.Store(total >> 20)
}

// checkDiskQuota refuses a call that has a profile while the account is over its quota.
func (r *Runner) checkDiskQuota(ctx context.Context, profileName string) error {
	if profileName == "" || !r.disk.isExceeded() {
		return nil
	}
	r.disk.measure(ctx, r.openProfiles())
	if !r.disk.isExceeded() {
		return nil
	}
	return api.Errorf(
		api.QuotaExceeded,
		"nothing ran, because %s. A --temporary session needs no profile",
		r.disk.explain(),
	)
}

func (r *Runner) openProfiles() map[string]bool {
	names := map[string]bool{}
	for _, s := range r.all() {
		if s.Profile != "" {
			names[s.Profile] = true
		}
	}
	return names
}

// enforceDiskQuota closes the sessions that have a profile whenever the account is over its quota,
// until the runner stops.
func (r *Runner) enforceDiskQuota() {
	for {
		select {
		case <-time.After(diskInterval):
		case <-r.life.Done():
			return
		}
		r.disk.measure(r.life, r.openProfiles())
		for _, s := range r.all() {
			if s.Profile != "" && r.disk.isExceeded() {
				why := r.disk.explain()
				s.Interrupt(
					api.Errorf(api.QuotaExceeded, "the cell was stopped and its session closed, because %s", why),
				)
				r.tasks.Go(func() { r.withExclusiveUse(s, func() { r.close(s, why, session.KeepPause) }) })
			}
		}
	}
}
