package browser

import (
	"context"
	"crypto/rand"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser/driver"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/task"
)

// A Lease is a Context's use of a running browser.
type Lease struct {
	Browser driver.Browser
	// Proxy carries the context's traffic, if the browser is ours.
	Proxy *egress.Proxy
	// InProfile puts the tabs in the browser's profile, which already uses Proxy, and which other
	// sessions may share.
	InProfile bool
	// StartProxy starts one more proxy with the same rules, for another Partition. It is nil if Proxy is.
	StartProxy func() (_ *egress.Proxy, stop func(), err error)
	// Release is called when the context no longer needs the browser.
	Release func()
}

// Defaults are what the default Partition starts with.
type Defaults struct {
	// Options must be valid.
	Options     OptionChanges
	InitScripts []string
	// State is nil for none.
	State *StorageState
}

// Options connect a Context to its session.
type Options struct {
	Kind driver.Kind
	// Name tells a model which browser this is. Session is the name of the session.
	Name, Session string
	// Managed withholds secrets, and tightens the limits on URLs, tabs and downloads.
	Managed bool
	// MaxFileBytes bounds each download.
	MaxFileBytes int64
	// DiscardsDownloads has their files removed when the session closes.
	DiscardsDownloads bool

	// Defaults are the session's settings for the default Partition.
	Defaults Defaults

	// Acquire returns a running browser.
	Acquire func(context.Context, *Context) (Lease, error)
	// CheckAvailable, if set, returns why there is no such browser to be had now.
	CheckAvailable func(context.Context, *Context) error
	// IsPaused reports whether the agent is locked out. It must take no lock. The session calls
	// Set.PauseChanged after each change.
	IsPaused func() bool
	// IsOwnPage reports whether a URL is one of wheelhouse's own, such as the panel.
	IsOwnPage func(url string) bool
	// SaveFile saves a file in the session's folder, and returns its path.
	SaveFile func(name string, content io.Reader) (string, error)
	// SavePersonsFile is SaveFile for a folder that no cell can read.
	SavePersonsFile func(name string, content io.Reader) (string, error)
	// Observer, if set, is told of what happens outside any command.
	Observer Observer
	// HasSecrets is set if the session was given any.
	HasSecrets bool
	// Redactor, if set, takes secrets out of the files that the context writes.
	Redactor *secrets.Redactor
	// Approvals, if set, has the session's rules. IsPersonDriving must then be set too. It may take locks.
	Approvals       *approval.Queue
	IsPersonDriving func() bool
}

// A Context is one session's tabs, cookies and refs in one browser. It starts no browser until a tab
// is needed, and it outlives a browser that crashes.
type Context struct {
	// ID is the name by which a cell knows the context.
	ID   string
	Kind driver.Kind

	options          Options
	set              *Set
	defaultPartition *Partition
	// connecting lets one goroutine at a time acquire a browser.
	connecting queue.Mutex
	// readingBodies is a semaphore for the responses to page.request and route.fetch.
	readingBodies chan struct{}
	// life ends at Set.Close, which then waits for tasks.
	life  context.Context
	end   context.CancelFunc
	tasks task.Group
	// lastAction is when any tab's last action began, in Unix nanoseconds. It is not under mu,
	// because the driver reads it on a goroutine that all sessions share.
	lastAction atomic.Int64
	// changed is notified after every change of the state under mu.
	changed queue.Signal

	// mu guards the fields below, and the state of the context's tabs and frames.
	mu         sync.Mutex
	partitions []*Partition
	generation int
	tabs       []*Tab
	selected   *Tab
	// userTabIDs has the ids that cells know for tabs of the user's, to which we are not attached.
	userTabIDs map[driver.PageID]string
	// disconnectedTabs are still open, but must be attached again.
	disconnectedTabs []*Tab
	refs             refTable
	downloads        []*Download
	// owesHandback is set from a takeover until a handback, through any lapse.
	owesHandback bool
	notices      noticeList
	screencast   screencast
	handlers     []*handler
	// The keys of these three maps are ids.
	invocations   map[string]*invocation
	routedSockets map[string]*routedSocket
	handles       map[string]keptObject
	harRecordings []*harRecording
	// subscription is nil unless a call is listening for events.
	subscription *subscription
	// controlChanged is when the agent was last locked out or let in, or a person took control.
	controlChanged time.Time
}

func (s *Set) newContext(options Options) *Context {
	c := &Context{Kind: options.Kind, options: options, set: s, generation: 1, userTabIDs: map[driver.PageID]string{}}
	c.ID = c.Type() + ":" + strings.ToLower(rand.Text())
	c.refs.last = &s.lastRef
	c.life, c.end = context.WithCancel(context.Background())
	c.invocations = map[string]*invocation{}
	c.readingBodies = make(chan struct{}, maxBodiesAtOnce)
	c.routedSockets = map[string]*routedSocket{}
	c.handles = map[string]keptObject{}

	p := c.newPartition(c.ID)
	c.defaultPartition, c.partitions = p, []*Partition{p}
	_ = p.setOptionsLocked(options.Defaults.Options, OptionChanges{}) // the session has checked them
	p.startingState = options.Defaults.State
	for _, source := range options.Defaults.InitScripts {
		spec := HandlerSpec{Kind: InitScript, Source: source}
		c.handlers = append(c.handlers, &handler{HandlerSpec: spec, partition: p, isFromFlag: true})
	}
	return c
}

// Type returns ZCode's name for the kind of browser. "iab" stands for its in-app browser.
func (c *Context) Type() string {
	switch c.Kind {
	case driver.Window:
		return "iab"
	case driver.Extension:
		return "extension"
	}
	return "cdp"
}

// Name tells a model which browser this is.
func (c *Context) Name() string { return c.options.Name }

// Generation rises each time that the browser is replaced.
func (c *Context) Generation() int {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	return c.generation
}

// IsOpen reports whether the context has a browser now.
func (c *Context) IsOpen() bool {
	c.lockAndCheckConnection()
	defer c.mu.Unlock()
	return c.defaultPartition.connection != nil
}

func (c *Context) isPaused() bool { return c.options.IsPaused() }

// update runs change under the mutex, and wakes everything that waits for the state to change.
func (c *Context) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.changed.Notify()
}

// locked returns what read returns under the context's mutex.
func locked[T any](c *Context, read func() T) T {
	c.mu.Lock()
	defer c.mu.Unlock()
	return read()
}

// waitUntil waits for up to limit for a condition, and reports whether it came true. The condition is
// tested under the mutex, after every update.
func (c *Context) waitUntil(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	timer := time.NewTimer(limit)
	defer timer.Stop()
	for {
		changed := c.changed.Changed()
		if locked(c, condition) {
			return true, nil
		}
		select {
		case <-changed:
		case <-timer.C:
			return false, nil
		case <-ctx.Done():
			return false, context.Cause(ctx)
		}
	}
}

// pollInterval is how often a wait looks again at a condition that depends on the time.
const pollInterval = 25 * time.Millisecond

// pollUntil is waitUntil for a condition that the passing of time alone can make true.
func (c *Context) pollUntil(ctx context.Context, limit time.Duration, condition func() bool) (bool, error) {
	deadline := time.Now().Add(limit)
	for {
		isMet, err := c.waitUntil(ctx, min(pollInterval, time.Until(deadline)), condition)
		if isMet || err != nil || !time.Now().Before(deadline) {
			return isMet, err
		}
	}
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
	case <-ctx.Done():
	}
	return context.Cause(ctx)
}

func isClosed(done <-chan struct{}) bool {
	select {
	case <-done:
		return true
	default:
		return false
	}
}
