package copysync

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/task"
)

const (
	// pollInterval is how often an item's files are checked for changes.
	pollInterval = time.Second
	// bytesPerSecond paces the saves of a part that keeps changing. Urgent parts and flushes do not wait.
	bytesPerSecond = 256 << 10
	maxRetryDelay  = 10 * time.Second
	// leftOutDelay is how soon a part that a limit kept out is tried again.
	leftOutDelay = time.Minute
	// warnAfter is how long saves must have failed before the agent is told.
	warnAfter = 5 * time.Second
)

var errWaiting = errors.New("a part has changed, and was saved too recently to be saved again")

// A heldCopy is a copy that this runner has claimed, and not yet closed.
type heldCopy struct {
	syncer *Syncer
	item   protocol.Item
	source Source
	// life ends when the saving is to stop, and tasks are the goroutines that do it.
	life  context.Context
	stop  context.CancelFunc
	tasks task.Group
	// urgent and other each save their parts one at a time, so that cookies never wait for a large part.
	urgent, other saveQueue
	// users counts the calls of Syncer.Open that are not closed yet. Syncer.mu guards it.
	users int

	mu       sync.Mutex // guards the fields below, and those of each saveQueue
	position protocol.Position
	// saved has the version of each part in the store, and notBefore when each may be saved again.
	saved     map[string]string
	notBefore map[string]time.Time
	// hasAnotherHolder is set once the store has refused this runner.
	hasAnotherHolder bool
	// wasWhole is set once the store has been told that it has every part.
	wasWhole bool
}

// A saveQueue saves some of a copy's parts.
type saveQueue struct {
	saving queue.Mutex
	// failingSince is zero unless the last save failed. hasWarned is set once the agent was told.
	failingSince time.Time
	hasWarned    bool
}

func newHeldCopy(s *Syncer, item protocol.Item, claim protocol.Claim) *heldCopy {
	c := &heldCopy{
		syncer:    s,
		item:      item,
		source:    s.options.SourceOf(item),
		position:  protocol.Position{Epoch: claim.Epoch, Serial: max(claim.Serial, claim.RefusedUpTo)},
		saved:     map[string]string{},
		notBefore: map[string]time.Time{},
	}
	maps.Copy(c.saved, claim.Versions)
	return c
}

// start saves the item's changes from now on, until Syncer.drop. It needs exclusive use of the item.
func (c *heldCopy) start(users int) {
	c.life, c.stop = context.WithCancel(context.Background())
	c.syncer.addUsers(c, users)
	c.tasks.Go(c.saveUntilStopped)
}

func (c *heldCopy) isLost() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.hasAnotherHolder
}

func (c *heldCopy) saveUntilStopped() {
	c.tasks.Go(func() { c.poll(func() { _ = c.saveChanges(c.life, &c.urgent, false) }) })
	c.poll(func() {
		err := c.saveChanges(c.life, &c.other, false) // it reports a failure
		if _, users := c.syncer.find(c.item); users == 0 && (err == nil || c.isLost()) {
			// This goroutine cannot close the copy itself, because closing waits for it to end.
			task.Go(c.finishIfUnused)
		}
	})
}

func (c *heldCopy) poll(check func()) {
	for {
		select {
		case <-time.After(pollInterval):
			task.Run(check)
		case <-c.life.Done():
			return
		}
	}
}

// finishIfUnused tries again to close a copy whose last user has left.
func (c *heldCopy) finishIfUnused() {
	place := c.syncer.queues.Join(c.item)
	defer place.Leave()
	if current, users := c.syncer.find(c.item); place.IsFirst() && current == c && users == 0 {
		_ = c.syncer.finish(c.life, c) // the next poll tries again
	}
}

// saveAll saves every part that has changed. With andClose, it then closes the copy.
func (c *heldCopy) saveAll(ctx context.Context, andClose bool) error {
	if err := cmp.Or(c.saveChanges(ctx, &c.urgent, true), c.saveChanges(ctx, &c.other, true)); err != nil {
		return err
	}
	c.mu.Lock()
	isNews := andClose || !c.wasWhole
	c.mu.Unlock()
	if !isNews {
		return nil
	}
	_, err := c.send(ctx, protocol.SaveRequest{IsWhole: true, Close: andClose})
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wasWhole = c.wasWhole || err == nil
	return err
}

// saveChanges saves those of a queue's parts that have changed. Unless isFlush is set, it leaves a part
// that was saved too recently.
func (c *heldCopy) saveChanges(ctx context.Context, q *saveQueue, isFlush bool) error {
	unlock, err := q.saving.Lock(ctx)
	if err != nil {
		return err
	}
	defer unlock()
	if c.isLost() {
		return protocol.ErrNotHolder
	}
	present, err := c.source.Versions()
	if err != nil {
		c.report(q, err)
		return err
	}
	due, waiting := c.changedParts(present, q == &c.urgent)
	if isFlush {
		due, waiting = append(waiting, due...), nil
	}
	for _, part := range due {
		err = cmp.Or(err, c.savePart(ctx, part, present[part]))
	}
	if err == nil && len(waiting) > 0 {
		return errWaiting
	}
	if c.life.Err() == nil {
		c.report(q, err)
	}
	return err
}

// changedParts lists the parts to save, and after them those to remove.
func (c *heldCopy) changedParts(present map[string]string, areUrgent bool) (due, waiting []string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	all := slices.Sorted(maps.Keys(present))
	for part := range c.saved {
		if present[part] == "" {
			all = append(all, part)
		}
	}
	for _, part := range all {
		switch {
		case protocol.IsUrgent(part) != areUrgent || present[part] == c.saved[part]:
		case time.Now().After(c.notBefore[part]):
			due = append(due, part)
		default:
			waiting = append(waiting, part)
		}
	}
	return due, waiting
}

// savePart saves one version of a part, or removes the part if the version is empty.
func (c *heldCopy) savePart(ctx context.Context, part, version string) error {
	done, err := c.syncer.options.Store.beginTransfer(ctx, part)
	if err != nil {
		return err
	}
	defer done()
	request := protocol.SaveRequest{Part: part, Version: version}
	var data []byte
	if version != "" {
		data, err = c.source.Read(part)
		if err == nil {
			request.Data = compress(data)
		} else if !errors.Is(err, ErrTooLarge) {
			return err
		}
	}
	result, err := c.send(ctx, request)
	if result.LeftOut != "" && protocol.IsEssential(part) && c.item.Kind == protocol.Profile {
		c.syncer.notices.setOnce(c.item, part, fmt.Sprintf(
			"The %s of profile %q is not in its copy, because %s. It stays on this runner if the profile moves.",
			part, c.item.Name, result.LeftOut))
	}

	c.mu.Lock()
	defer c.mu.Unlock()
	delay := time.Duration(len(data)) * time.Second / bytesPerSecond
	if protocol.IsUrgent(part) {
		delay = 0
	}
	c.notBefore[part] = time.Now().Add(delay)
	if err != nil {
		c.notBefore[part] = time.Now().Add(min(delay, maxRetryDelay))
		// The store may have taken the request all the same, so no version of the part counts as saved.
		c.saved[part] = protocol.UnknownVersion
		return err
	}
	c.saved[part] = version
	if result.LeftOut != "" && protocol.IsEssential(part) { // the limit may be raised
		c.saved[part], c.notBefore[part] = protocol.UnknownVersion, time.Now().Add(leftOutDelay)
	}
	if version == "" {
		delete(c.saved, part)
		delete(c.notBefore, part)
	}
	return nil
}

// send gives a request the next position, and sends it.
func (c *heldCopy) send(ctx context.Context, request protocol.SaveRequest) (result protocol.SaveResult, err error) {
	timeout := requestTimeout
	if len(request.Data) > bytesPerSecond {
		timeout = transferTimeout
	}
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	request.Item = c.item

	// The position is noted first, so that the runner's files never seem older than their copy.
	c.mu.Lock()
	c.position.Serial++
	request.Position = c.position
	err = c.syncer.positions.write(c.item, c.position)
	c.mu.Unlock()
	if err != nil {
		return result, err
	}
	result, err = protocol.AskSave.Call(ctx, c.syncer.serverFor(request.Part), request)
	if api.HasCode(err, protocol.ErrNotHolder.Code) {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.hasAnotherHolder = true
	}
	return result, err
}

// report tells the agent once when a queue's saves keep failing, and once when they work again.
func (c *heldCopy) report(q *saveQueue, err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch {
	case err == nil && q.hasWarned:
		c.syncer.notices.set(c.item, aboutSaving, fmt.Sprintf("The copy of %s is being saved again.", c.item))
		q.failingSince, q.hasWarned = time.Time{}, false
	case err == nil:
		q.failingSince = time.Time{}
	case q.failingSince.IsZero():
		slog.Warn(
			"a copy was not saved",
			"account",
			c.syncer.options.Account.Name,
			"item",
			c.item.String(),
			"error",
			err,
		)
		q.failingSince = time.Now()
	case !q.hasWarned && time.Since(q.failingSince) >= warnAfter:
		why := "the runner cannot read its files"
		if failure, isWorded := errors.AsType[*api.Error](err); isWorded {
			why = failure.Message
		}
		c.syncer.notices.set(c.item, aboutSaving, fmt.Sprintf(
			"The copy of %s is not being saved (%s), so its latest changes would not outlast this runner. "+
				"Tell the user.", c.item, why))
		q.hasWarned = true
	}
}
