package browser

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/textutil"
)

// A WorkerInfo describes a worker.
type WorkerInfo struct {
	ID  string `json:"id"`
	URL string `json:"url"`
	// Tab is the one through which the worker is reached.
	Tab string `json:"tab"`
}

// A worker's fields are guarded by its context's mutex.
type worker struct {
	WorkerInfo
	kind   driver.WorkerKind
	number int64
	// world is nil until the worker has started.
	world driver.World
}

func (t *Tab) onWorkerAttachedLocked(e driver.WorkerAttached) {
	number := t.context.set.lastID.Add(1)
	info := WorkerInfo{ID: fmt.Sprint("w", number), URL: textutil.Ellipsize(e.URL, maxURLBytes), Tab: t.ID}
	t.workers[e.Target] = &worker{WorkerInfo: info, kind: e.Kind, number: number}
}

func (t *Tab) onWorkerStartedLocked(e driver.WorkerStarted) {
	w := t.workers[e.World.Target()]
	if w == nil {
		return
	}
	isRestart := w.world != nil
	w.world = e.World
	switch {
	case isRestart:
	case w.kind == driver.DedicatedWorker:
		t.emitLocked("worker", w.WorkerInfo)
	case w.kind == driver.ServiceWorker:
		t.emitToPartitionLocked("serviceworker", w.WorkerInfo)
	}
}

// removeWorkersLocked forgets the workers that end with a target, or all of them if it is nil.
func (t *Tab) removeWorkersLocked(ended driver.Target) {
	for target, w := range t.workers {
		if ended == nil || target.IsWithin(ended) {
			delete(t.workers, target)
			t.context.closeRoutedSocketsLocked(func(s *routedSocket) bool { return s.world == w.world })
			t.emitLocked("workerclose", w.WorkerInfo)
		}
	}
}

// sharedWorkerOfLocked returns the shared worker or service worker that a target is, or nil.
func (t *Tab) sharedWorkerOfLocked(target driver.Target) *worker {
	if w := t.workers[target]; w != nil && w.kind != driver.DedicatedWorker {
		return w
	}
	return nil
}

func (c *Context) listWorkers(tabs []*Tab, kind driver.WorkerKind) []WorkerInfo {
	c.mu.Lock()
	defer c.mu.Unlock()
	var found []*worker
	for _, t := range tabs {
		found = slices.AppendSeq(found, maps.Values(t.workers))
	}
	slices.SortFunc(found, func(a, b *worker) int { return cmp.Compare(a.number, b.number) })
	infos := []WorkerInfo{}
	for _, w := range found {
		if w.kind == kind && w.world != nil {
			infos = append(infos, w.WorkerInfo)
		}
	}
	return infos
}

// Workers lists the tab's dedicated workers, oldest first.
func (t *Tab) Workers() []WorkerInfo { return t.context.listWorkers([]*Tab{t}, driver.DedicatedWorker) }

// ServiceWorkers lists the service workers that serve one of the Partition's tabs, oldest first.
func (p *Partition) ServiceWorkers() []WorkerInfo {
	return p.context.listWorkers(p.Tabs(), driver.ServiceWorker)
}

func (t *Tab) worldOfWorker(id string) (driver.World, error) {
	t.context.mu.Lock()
	defer t.context.mu.Unlock()
	for _, w := range t.workers {
		if w.ID == id && w.world != nil {
			return w.world, nil
		}
	}
	return nil, api.Errorf(
		api.ExecutionError,
		"that worker has been closed. page.workers() lists those that are running",
	)
}
