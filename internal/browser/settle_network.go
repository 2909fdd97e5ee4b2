package browser

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"wheelhouse/internal/textutil"
)

// This file decides which of a tab's traffic keeps the page from having settled.

const (
	// A response counts as a stream once its data has paused for streamPause, or flowed for streamAge.
	streamPause = 300 * time.Millisecond
	streamAge   = 1500 * time.Millisecond
	// actionEffectTime is how soon after an action a request must begin to be taken for its effect,
	// even if the page also polls that URL.
	actionEffectTime = 150 * time.Millisecond
	maxPollKeys      = 500
)

// networkActivity is what a wait needs to know of a tab's traffic as a whole.
type networkActivity struct {
	// lastByPollKey has the newest request for each result of pollKey.
	lastByPollKey map[string]*Request
	// socketSent is the time of the first WebSocket message that the last action made the page send,
	// and socketReceived is that of the last one that the page got.
	socketSent, socketReceived time.Time
	// settled is when a wait last found the page settled.
	settled time.Time
}

// cacheBuster matches timestamps and random numbers.
var cacheBuster = regexp.MustCompile(`\d[\d.]{4,}`)

// pollKey is the same for all the requests of one poll.
func pollKey(r *Request) string {
	key := r.Method + " " + shortURL(r.URL)
	if r.PostData != nil {
		key += " " + textutil.Ellipsize(string(r.PostData), 300)
	}
	return cacheBuster.ReplaceAllString(key, "")
}

// isPollLocked remembers a new request, and reports whether it is part of a poll.
func (t *Tab) isPollLocked(r *Request) bool {
	if !r.isFetch() {
		return false
	}
	a := &t.activity
	if a.lastByPollKey == nil || len(a.lastByPollKey) >= maxPollKeys {
		a.lastByPollKey = map[string]*Request{}
	}
	key := pollKey(r)
	last := a.lastByPollKey[key]
	a.lastByPollKey[key] = r
	if last == nil || last.loader != r.loader {
		return false
	}
	// Two equal requests at the same moment are one effect of an action, and no poll.
	followsLast := last.hasEnded || last.Response != nil || r.began.Sub(last.began) > actionEffectTime
	isRepeatWithNoAction := last.began.After(t.lastAction) && followsLast
	return isRepeatWithNoAction || last.isPoll && r.began.Sub(t.lastAction) > actionEffectTime
}

func (t *Tab) onSocketMessageSentLocked() {
	if t.activity.socketSent.Before(t.lastAction) && time.Since(t.lastAction) < maxChangeWait {
		t.activity.socketSent = time.Now()
	}
}

// mayChangePage reports whether the page is likely to act on the answer to a request.
func (r *Request) mayChangePage() bool {
	// A shared worker's script is requested by the page, which is never told of the answer.
	isWorkerScript := r.ResourceType == "script" && r.loader == ""
	return !r.isPoll && !isWorkerScript &&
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

// networkActivityLocked returns the activity that the driver's events show. With isGivingUp, the
// requests that are still open will not hold a wait after the next action.
func (t *Tab) networkActivityLocked(isGivingUp bool) pageActivity {
	sockets := t.activity
	a := pageActivity{lastCause: later(t.lastAction, sockets.socketSent), lastChange: sockets.socketReceived}
	if sockets.socketSent.After(sockets.socketReceived) {
		a.lastChange = time.Now() // an answer may be on its way
	}
	if t.main.isLeaving() {
		a.waitingFor = append(a.waitingFor, "it is loading "+textutil.EllipsizeURL(t.main.pending.url, 150))
	}
	if !t.main.document.isParsed() && !t.main.hasFailed() {
		a.waitingFor = append(a.waitingFor, "its HTML has not all arrived")
	}
	a.lastCause = later(a.lastCause, t.main.document.parsed)

	for _, r := range t.network.history.items {
		wasGivenUp := !r.givenUpAfter.IsZero() && r.givenUpAfter.Before(t.lastAction)
		switch {
		case !r.mayChangePage() || wasGivenUp:
		case r.hasEnded:
			a.lastCause = later(a.lastCause, r.lastEvent)
		case r.isStream():
			a.lastCause = later(a.lastCause, r.answered)
		case t.isMainDocumentLocked(r): // it is named above
		default:
			work := fmt.Sprintf("%s %s has not finished", r.Method, textutil.EllipsizeURL(r.URL, 150))
			a.waitingFor = append(a.waitingFor, work)
			if isGivingUp {
				r.givenUpAfter = t.lastAction
			}
		}
	}
	return a
}
