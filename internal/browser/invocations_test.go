package browser

import (
	"testing"
	"testing/synctest"
	"time"

	"wheelhouse/internal/browser/driver"
)

// A silentEngine takes the calls of its handlers, and answers none.
type silentEngine struct{ calls chan Invocation }

func (e silentEngine) Send(event Event) bool {
	e.calls <- event.Value.(Invocation)
	return true
}

// A recordedRequest is a paused request that keeps each answer that it is given.
type recordedRequest struct {
	target  driver.Target
	answers chan string
}

func (r recordedRequest) record(answer string) driver.Pending {
	r.answers <- answer
	return driver.Answered(r.target, struct{}{}, nil)
}

func (r recordedRequest) Continue(driver.RequestChanges) driver.Pending { return r.record("continue") }
func (r recordedRequest) Fulfill(driver.MockResponse) driver.Pending    { return r.record("fulfill") }
func (r recordedRequest) Abort(string) driver.Pending                   { return r.record("abort") }

func (f *fixture) addSilentRoute() silentEngine {
	engine := silentEngine{make(chan Invocation, 10)}
	f.must(f.tab.Partition().AddHandler(f.agent, f.tab, engine, HandlerSpec{Kind: RouteHandler, Key: "'**'"}))
	return engine
}

func (f *fixture) pauseRequest() recordedRequest {
	request := recordedRequest{f.page, make(chan string, 10)}
	started := driver.RequestStarted{Target: f.page, Frame: f.page.Frame(), Method: "GET", URL: nextURL}
	f.page.Emit(driver.RequestPaused{Request: started, Paused: request})
	return request
}

// wantAnswer checks what a request has been told since the last check. An empty text is for nothing.
func (f *fixture) wantAnswer(request recordedRequest, want string) {
	f.Helper()
	synctest.Wait()
	got := ""
	for len(request.answers) > 0 {
		got += <-request.answers
	}
	if got != want {
		f.Errorf("the request was answered with %q, want %q", got, want)
	}
}

func TestARouteThatNeverAnswersFailsItsRequest(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		engine, request := f.addSilentRoute(), f.pauseRequest()
		call := <-engine.calls
		time.Sleep(invocationTimeout - time.Millisecond)
		f.wantAnswer(request, "")
		time.Sleep(time.Millisecond)
		f.wantAnswer(request, "abort")
		f.wantText(f.notices(f.agent),
			"The route for '**' failed, so GET "+nextURL+" was aborted: it gave no answer within 20 s.")

		// A late answer is ignored, and the route still gets the next request.
		f.must(f.tab.context.Answer(f.agent, engine, Answer{ID: call.ID, Action: "continue"}))
		f.wantAnswer(request, "")
		next := f.pauseRequest()
		f.must(f.tab.context.Answer(f.agent, engine, Answer{ID: (<-engine.calls).ID, Action: "continue"}))
		time.Sleep(maxInvocationTime)
		f.wantAnswer(next, "continue")
		f.wantNoNotices(f.agent)
	})
}

func TestALostRouteKeepsRequestsFromTheServer(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		engine, waiting := f.addSilentRoute(), f.pauseRequest()
		<-engine.calls
		f.set.EngineLost(engine, "it ran out of memory")
		f.wantAnswer(waiting, "abort")
		f.wantText(f.notices(f.agent), "was lost, because it ran out of memory")
		f.wantAnswer(f.pauseRequest(), "abort")
		f.wantText(f.notices(f.agent), "until unrouteAll() removes it")

		f.must(f.tab.Partition().RemoveHandlers(f.agent, f.tab, nil, HandlerFilter{Kind: RouteHandler}))
		f.wantAnswer(f.pauseRequest(), "continue")
	})
}

func TestATakeoverEndsTheCallsOfRoutes(t *testing.T) {
	withFixture(t, driver.Headless, func(f *fixture) {
		engine, waiting := f.addSilentRoute(), f.pauseRequest()
		<-engine.calls
		f.setPaused(true)
		f.wantAnswer(waiting, "abort")
		f.wantAnswer(f.pauseRequest(), "continue")
		if len(engine.calls) > 0 {
			f.Error("the route was called while a person had control")
		}
	})
}
