package browser

import "time"

// An Observer keeps a record of a session. Its methods are called under the context's mutex, so they must not wait.
type Observer interface {
	// RouteAnswered is called when the function of the route with that key has answered a request.
	RouteAnswered(key, method, url string, answer Answer)
	// DownloadEnded is called once the agent may know how a download ended.
	DownloadEnded(Download)
}

// A TabHistory says where a tab came from, and when it last asked something of the agent.
type TabHistory struct {
	// Opener is the id of the tab that opened it, even if that has closed.
	Opener                        string
	OpenedAt, DialogAt, ChooserAt time.Time
}

// History returns the tab's TabHistory.
func (t *Tab) History() TabHistory { return locked(t.context, func() TabHistory { return t.history }) }
