package browser

// This file waits until a page has settled: until what an action or a navigation set off has ended.
//
// Three kinds of evidence are used:
//   - Work that is known to be pending holds the wait until it ends: a navigation, a request, a short
//     timer, a busy mark. Polls, streams and clocks are told apart, and do not count.
//   - The end of such work is followed by a short pause, in which its handler can start more.
//   - Changes to the DOM and CSS transitions may never end, so they hold the wait for at most changeGrace.

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	protocol "github.com/chromedp/cdproto/cdp"

	"wheelhouse/internal/cdp"
	"wheelhouse/internal/task"
)

const (
	settleTimeout = 3 * time.Second
	// handlerGrace is the pause after an action, a request or a timer.
	handlerGrace = 50 * time.Millisecond
	// changeSilence is how long the DOM must go without a change.
	changeSilence = 100 * time.Millisecond
	changeGrace   = time.Second
	// A response counts as a stream once its data has paused for streamPause, or flowed for streamAge.
	streamPause = 300 * time.Millisecond
	streamAge   = 1500 * time.Millisecond
	// actionEffect is how soon after an action a request must begin to be taken for its effect,
	// even if the page also polls that address.
	actionEffect = 150 * time.Millisecond
	// minProbeTime is how long a document has to answer, even when the wait's own time is up.
	minProbeTime = 300 * time.Millisecond
	maxPollKeys  = 500
)

// requestActivity is what a wait needs to know of one request.
type requestActivity struct {
	// poll is set if the page repeats the request unprompted.
	poll                bool
	answered, lastEvent time.Time
	// givenUpAfter is the tab's last action at the time when a wait gave up on the request.
	givenUpAfter time.Time
}

// networkActivity is what a wait needs to know of a tab's traffic as a whole.
type networkActivity struct {
	// lastByKey has the newest request for each result of pollKey.
	lastByKey map[string]*Request
	// socketSent is the first WebSocket message that the last action made the page send.
	socketSent, socketReceived time.Time
	// settled is when a wait last found the page settled.
	settled time.Time
}

// cacheBuster matches timestamps and random numbers.
var cacheBuster = regexp.MustCompile(`\d[\d.]{4,}`)

// pollKey is the same for the requests of one poll.
func pollKey(r *Request) string {
	key := r.Method + " " + clip(r.URL, 300)
	if r.PostData != nil {
		key += " " + clip(*r.PostData, 300)
	}
	return cacheBuster.ReplaceAllString(key, "")
}

// classifyRequestLocked decides whether a new request is part of a poll.
func (t *Tab) classifyRequestLocked(r *Request) {
	r.lastEvent = r.began
	if r.ResourceType != "fetch" && r.ResourceType != "xhr" {
		return
	}
	a := &t.activity
	if a.lastByKey == nil || len(a.lastByKey) >= maxPollKeys {
		a.lastByKey = map[string]*Request{}
	}
	key := pollKey(r)
	if last := a.lastByKey[key]; last != nil && last.loader == r.loader {
		unprompted := last.began.After(t.acted) &&
			(last.ended || last.Response != nil || r.began.Sub(last.began) > actionEffect)
		r.poll = unprompted || last.poll && r.began.Sub(t.acted) > actionEffect
	}
	a.lastByKey[key] = r
}

// These events are given no type, so that the messages in them are not decoded.
var (
	socketFrameSent     = protocol.Event[struct{}]{Method: "Network.webSocketFrameSent"}
	socketFrameReceived = protocol.Event[struct{}]{Method: "Network.webSocketFrameReceived"}
)

func (t *Tab) watchSockets(s *cdp.Session) {
	a := &t.activity
	on(t.context, s, socketFrameSent, func(*struct{}) {
		if a.socketSent.Before(t.acted) && time.Since(t.acted) < changeGrace {
			a.socketSent = time.Now()
		}
	})
	on(t.context, s, socketFrameReceived, func(*struct{}) { a.socketReceived = time.Now() })
}

// mayChangePage reports whether the page is likely to act on the answer to a request.
func (r *Request) mayChangePage() bool {
	// A shared worker's script is requested by the page, which is never told of the answer.
	isWorkerScript := r.ResourceType == "script" && r.loader == ""
	return !r.poll && !isWorkerScript &&
		slices.Contains([]string{"document", "script", "stylesheet", "fetch", "xhr"}, r.ResourceType)
}

// isStream reports whether a response that has begun is one that the page reads as it comes, or never reads.
func (r *Request) isStream() bool {
	if r.Response == nil || r.ResourceType == "script" || r.ResourceType == "stylesheet" {
		return false
	}
	return strings.HasPrefix(r.Response.Headers["content-type"], "text/event-stream") ||
		time.Since(r.lastEvent) > streamPause || time.Since(r.answered) > streamAge
}

// pageActivity is what a tab is doing, in all its frames.
type pageActivity struct {
	// waitingFor describes the work that is known to be pending.
	waitingFor []string
	// lastCause is the last action, or end of a request or a timer.
	lastCause time.Time
	// lastChange is the last sign of change that may be the effect of lastCause.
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

// settledAt reports whether the page had settled at the time when it was asked.
func (a *pageActivity) settledAt(asked time.Time) bool {
	sinceCause := asked.Sub(a.lastCause)
	return len(a.waitingFor) == 0 && sinceCause >= handlerGrace &&
		(asked.Sub(a.lastChange) >= changeSilence || sinceCause >= changeGrace)
}

// networkActivityLocked returns the activity that the browser's events show. With givingUp, the
// requests that are still open will not hold a wait after the next action.
func (t *Tab) networkActivityLocked(givingUp bool) pageActivity {
	a := pageActivity{lastCause: later(t.acted, t.activity.socketSent), lastChange: t.activity.socketReceived}
	if t.activity.socketSent.After(t.activity.socketReceived) {
		a.lastChange = time.Now() // an answer may be on its way
	}
	if t.main.leaving() {
		a.waitingFor = append(a.waitingFor, "it is loading "+clip(t.main.pending.url, 150))
	}
	if t.main.document.parsed.IsZero() && !t.main.failed() {
		a.waitingFor = append(a.waitingFor, "its HTML has not all arrived")
	}
	a.lastCause = later(a.lastCause, t.main.document.parsed)
	for _, r := range t.network.history.items {
		wasGivenUp := !r.givenUpAfter.IsZero() && r.givenUpAfter.Before(t.acted)
		switch {
		case !r.mayChangePage() || wasGivenUp:
		case r.ended:
			a.lastCause = later(a.lastCause, r.lastEvent)
		case r.isStream():
			a.lastCause = later(a.lastCause, r.answered)
		case r.IsNavigation && r.Frame == string(t.main.id): // it is named above
		default:
			a.waitingFor = append(a.waitingFor, fmt.Sprintf("%s %s has not finished", r.Method, clip(r.URL, 150)))
			if givingUp {
				r.givenUpAfter = t.acted
			}
		}
	}
	return a
}

// documentActivity mirrors Activity in injected/settle.ts.
type documentActivity struct {
	WaitingFor    []string `json:"waitingFor"`
	MsSinceTimer  float64  `json:"msSinceTimer"`
	MsSinceChange float64  `json:"msSinceChange"`
}

// probeFrame asks one frame's document what it is doing.
func (t *Tab) probeFrame(ctx context.Context, f *frame, awaitIdle, givingUp bool) (pageActivity, error) {
	world, err := t.world(ctx, f)
	if err != nil {
		return pageActivity{}, err
	}
	args := locked(t.context, func() map[string]any {
		return map[string]any{
			"action":    t.acted.String(),
			"awaitIdle": awaitIdle, "givingUp": givingUp, "rooted": world.rooted,
		}
	})
	var got documentActivity
	if err := world.run(ctx, "activity", args, &got); err != nil {
		return pageActivity{}, err
	}
	a := pageActivity{
		lastCause:  time.Now().Add(-milliseconds(got.MsSinceTimer)),
		lastChange: time.Now().Add(-milliseconds(got.MsSinceChange)),
	}
	for _, what := range got.WaitingFor {
		a.waitingFor = append(a.waitingFor, world.withRefs(what))
	}
	return a, nil
}

// probeFrames asks all the tab's documents at once. A frame that does not answer is left out,
// unless it is the main one.
func (t *Tab) probeFrames(ctx context.Context, deadline time.Time, awaitIdle, givingUp bool) pageActivity {
	ctx, cancel := context.WithDeadline(ctx, later(deadline, time.Now().Add(minProbeTime)))
	defer cancel()
	frames := locked(t.context, func() []*frame {
		return slices.DeleteFunc(t.main.subtree(), (*frame).leaving)
	})
	var mu sync.Mutex
	var all pageActivity
	var probing task.Group
	for _, f := range frames[:min(len(frames), maxFrames)] {
		probing.Go(func() {
			patience := changeGrace
			if f == t.main {
				patience = forever
			}
			a, err := t.probeFrame(withPatience(ctx, patience), f, awaitIdle, givingUp)
			if errors.Is(err, errNavigated) {
				a.lastCause = time.Now()
			} else if f == t.main && errors.Is(err, context.DeadlineExceeded) {
				a.waitingFor = []string{"its script is running"}
			}
			mu.Lock()
			defer mu.Unlock()
			all.add(a)
		})
	}
	probing.Wait()
	return all
}

// awaitSettled waits for up to limit until the page has settled, and returns what is still going on if it has not.
func (t *Tab) awaitSettled(ctx context.Context, limit time.Duration) (still []string, err error) {
	c := t.context
	for deadline := time.Now().Add(limit); ; {
		if err := t.ready(ctx); err != nil {
			return nil, err
		}
		asked := time.Now()
		givingUp := asked.After(deadline)
		a := locked(c, func() pageActivity { return t.networkActivityLocked(false) })
		if len(a.waitingFor) == 0 || givingUp {
			// A page that has done nothing since it last settled has no work queued.
			awaitIdle := !givingUp && time.Since(a.lastCause) < settleTimeout &&
				locked(c, func() bool { return a.lastCause.After(t.activity.settled) })
			a = t.probeFrames(ctx, deadline, awaitIdle, givingUp)
			a.add(locked(c, func() pageActivity { return t.networkActivityLocked(givingUp) }))
		}
		if a.settledAt(asked) {
			c.update(func() { t.activity.settled = asked })
			return nil, nil
		}
		if givingUp && len(a.waitingFor) == 0 {
			return []string{"it is changing"}, nil
		}
		if givingUp {
			return slices.Compact(a.waitingFor), nil
		}
		if err := sleep(ctx, min(recheck, time.Until(deadline))); err != nil {
			return nil, err
		}
	}
}
