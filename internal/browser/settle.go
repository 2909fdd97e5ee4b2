package browser

import (
	"context"
	"errors"
	"slices"
	"time"

	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/browser/injected"
	"wheelhouse/internal/task"
)

// This file waits until a page has settled, which is when all that an action or a navigation began
// has ended. It uses three kinds of evidence:
//   - Work that is known to be pending holds the wait until it ends: a navigation, a request, a short
//     timer, or a busy indicator. Polls, streams and clocks are recognised, and do not count.
//   - The end of such work is followed by a short pause, in which its handler can start more.
//   - Changes to the DOM and CSS transitions may never end, so they hold the wait for at most maxChangeWait.

const (
	settleTimeout = 3 * time.Second
	// handlerPause is the pause after an action, a request or a timer.
	handlerPause = 50 * time.Millisecond
	// changeSilence is how long the DOM must go without a change.
	changeSilence = 100 * time.Millisecond
	maxChangeWait = time.Second
	// minActivityTimeout is how long a document has to answer, even when the wait's own time is up.
	minActivityTimeout = 300 * time.Millisecond
)

// pageActivity is what a tab is doing, in all its frames.
type pageActivity struct {
	// waitingFor describes the work that is known to be pending.
	waitingFor []string
	// lastCause is the time of the last action, or of the last end of a request or a timer.
	lastCause time.Time
	// lastChange is the time of the last change that may be the effect of lastCause.
	lastChange time.Time
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func (a *pageActivity) add(other pageActivity) {
	a.waitingFor = append(a.waitingFor, other.waitingFor...)
	a.lastCause = later(a.lastCause, other.lastCause)
	a.lastChange = later(a.lastChange, other.lastChange)
}

// wasSettledAt reports whether the page had settled at the time when it was asked.
func (a *pageActivity) wasSettledAt(asked time.Time) bool {
	sinceCause := asked.Sub(a.lastCause)
	isStill := asked.Sub(a.lastChange) >= changeSilence || sinceCause >= maxChangeWait
	return len(a.waitingFor) == 0 && sinceCause >= handlerPause && isStill
}

// awaitSettled waits for up to limit until the page has settled. If it has not, it returns what is
// still going on.
func (t *Tab) awaitSettled(call Call, limit time.Duration) (unsettled []string, err error) {
	c := t.context
	deadline := time.Now().Add(limit)
	for {
		if err := t.ready(call); err != nil {
			return nil, err
		}
		asked := time.Now()
		isGivingUp := asked.After(deadline)
		c.mu.Lock()
		activity := t.networkActivityLocked(false)
		lastSettled := t.activity.settled
		c.mu.Unlock()

		if len(activity.waitingFor) == 0 || isGivingUp {
			// A page that has done nothing since it last settled has no work queued.
			mayHaveQueuedWork := activity.lastCause.After(lastSettled) && time.Since(activity.lastCause) < settleTimeout
			activity = t.activityOfFrames(call, deadline, activityParams{
				AwaitIdle: mayHaveQueuedWork && !isGivingUp,
				GivingUp:  isGivingUp,
			})
			activity.add(locked(c, func() pageActivity { return t.networkActivityLocked(isGivingUp) }))
		}
		switch {
		case activity.wasSettledAt(asked):
			c.update(func() { t.activity.settled = asked })
			return nil, nil
		case isGivingUp && len(activity.waitingFor) == 0:
			return []string{"it is changing"}, nil
		case isGivingUp:
			return slices.Compact(activity.waitingFor), nil
		}
		if err := sleep(call, min(pollInterval, time.Until(deadline))); err != nil {
			return nil, err
		}
	}
}

type activityParams struct {
	// Action is a text that differs after each action in the tab.
	Action string `json:"action"`
	// AwaitIdle lets the page first finish the work that it has queued.
	AwaitIdle bool `json:"awaitIdle"`
	// GivingUp is set when the wait's time is up. Busy indicators that are still there then do not hold
	// a wait after the next action.
	GivingUp       bool `json:"givingUp"`
	HasShadowRoots bool `json:"hasShadowRoots"`
}

// documentActivity is what one document says that it is doing.
type documentActivity struct {
	WaitingFor    []string `json:"waitingFor"`
	MsSinceTimer  float64  `json:"msSinceTimer"`
	MsSinceChange float64  `json:"msSinceChange"`
}

var opActivity = injected.NewOp[activityParams, documentActivity]("activity")

// activityOfFrames asks all the tab's documents at once. An iframe that does not answer is left out.
func (t *Tab) activityOfFrames(call Call, deadline time.Time, params activityParams) (all pageActivity) {
	ctx, cancel := context.WithDeadline(call, later(deadline, time.Now().Add(minActivityTimeout)))
	defer cancel()
	t.context.mu.Lock()
	frames := slices.DeleteFunc(t.main.subtree(), (*frame).isLeaving)
	params.Action = t.lastAction.String()
	t.context.mu.Unlock()

	activities := make([]pageActivity, min(len(frames), maxFrames))
	var asking task.Group
	for i := range activities {
		asking.Go(func() { activities[i] = t.activityOfFrame(call.WithContext(ctx), frames[i], params) })
	}
	asking.Wait()
	for _, activity := range activities {
		all.add(activity)
	}
	return all
}

func (t *Tab) activityOfFrame(call Call, f *frame, params activityParams) pageActivity {
	call = call.withResponseTimeout(maxChangeWait)
	if f == t.main {
		call = call.withResponseTimeout(noLimit)
	}
	var answer documentActivity
	ec, err := t.isolatedContext(call, f)
	if err == nil {
		params.HasShadowRoots = ec.world.HasShadowRoots()
		answer, err = run(call, ec, opActivity, params)
	}
	switch {
	case errors.Is(err, driver.ErrNavigated):
		return pageActivity{lastCause: time.Now()}
	case f == t.main && errors.Is(err, context.DeadlineExceeded):
		return pageActivity{waitingFor: []string{"its script is running"}}
	case err != nil:
		return pageActivity{}
	}

	activity := pageActivity{
		lastCause:  time.Now().Add(-milliseconds(answer.MsSinceTimer)),
		lastChange: time.Now().Add(-milliseconds(answer.MsSinceChange)),
	}
	for _, work := range answer.WaitingFor {
		activity.waitingFor = append(activity.waitingFor, ec.withRefs(work))
	}
	return activity
}
