package desktop

import (
	"context"
	"time"

	"wheelhouse/internal/cgroup"
	"wheelhouse/internal/diskusage"
)

const (
	// restFactor is how many times as long as a measurement took the meter waits before the next,
	// while the desktop cannot have passed its limit.
	restFactor = 100
	// quickMeasurement is the longest that a request waits for a measurement that is not due.
	quickMeasurement = 20 * time.Millisecond
)

// A diskMeter tracks the disk space of a running desktop. A bind mount has no quota of its own, so
// the meter walks the desktop's folder. Between walks it follows the growth of the whole file
// system, which is cheap to read, and shows when the next walk cannot wait.
type diskMeter struct {
	dir   string
	group cgroup.Group

	// used is the result of the last walk, which ended at measuredAt and lasted for took.
	used       int64
	measuredAt time.Time
	took       time.Duration
	// fileSystem is the last reading of the whole file system. growth sums its rises since the
	// last walk began.
	fileSystem, growth int64
	// others is what the rest of the file system held at the first walk, or at the last whole one.
	others int64
}

// update returns the bytes in use, and measures them again if they may be over limit or if a walk
// is due. With forRequest, which says that a request is waiting, it also does so if that is quick.
func (m *diskMeter) update(ctx context.Context, limit int64, forRequest bool) int64 {
	if now, err := diskusage.OfFileSystem(m.dir); err == nil {
		m.growth += max(0, now-m.fileSystem)
		m.fileSystem = now
	}
	rested := time.Since(m.measuredAt)
	mayBeOver := m.used+m.growth > limit
	isDue := rested >= restFactor*m.took || mayBeOver && rested >= m.took
	if isDue || forRequest && (mayBeOver || m.took <= quickMeasurement) {
		m.measure(ctx)
	}
	return m.used
}

func (m *diskMeter) measure(ctx context.Context) {
	began := time.Now()
	usage, err := diskusage.Measure(ctx, m.dir, m.group.Processes())
	if err != nil { // the desktop is stopping, or the user has removed its folder
		return
	}
	if !usage.IsPartial || m.measuredAt.IsZero() {
		m.others = m.fileSystem - usage.Bytes
	}
	// While a folder cannot be read, all growth of the file system is taken to be the desktop's.
	m.used = max(usage.Bytes, m.fileSystem-m.others)
	m.growth, m.measuredAt, m.took = 0, time.Now(), time.Since(began)
}
