// Package takeover is the adapter for a person who watches a session, or has control of it.
//
//	remote := takeover.NewRemote(options) // one for each session
//	frame, err := remote.Frame(ctx, takeover.OnBrowser)
//	result, err := remote.Input(ctx, takeover.OnBrowser, request) // the request cites frame.ID
//
// It sends the person pictures, and turns their input into commands. It adds three rules to those of
// the pipeline. Input must cite a recent frame, so that nobody acts on a page that they have not seen.
// A repeated request is not run again. And a drag whose viewer has gone quiet is cancelled.
//
// Package control decides who has control.
package takeover

import (
	"context"
	"encoding/json"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/guest/link"
	"wheelhouse/internal/queue"
	"wheelhouse/internal/tools"
)

// A Surface is the part of a session that a picture shows, and that input goes to.
type Surface int

// The surfaces.
const (
	// OnBrowser is the tab that is shown.
	OnBrowser Surface = iota
	OnDesktop
)

// Options connect a Remote to its session.
type Options struct {
	Control  *control.Controller
	Browsers *browser.Set
	Tools    *tools.Tools
	// Desktop returns the session's desktop, or why it has none.
	Desktop func() (*desktop.Lease, error)
	// CallOptions returns the options of a person's call, without its Gate and its Order.
	CallOptions func() command.CallOptions
	Now         func() time.Time
}

// A Remote serves everybody who watches or controls one session. It is safe for concurrent use.
type Remote struct {
	options Options
	// These are the kinds of action that Act takes, and that Input takes for each surface.
	browserActions, browserInputs, desktopInputs command.Actions
	inputCommand, actCommand                     *command.Typed[personRequest, json.RawMessage]

	// order puts the person's requests in one queue, and waiting counts them.
	order   queue.Keyed[string]
	waiting atomic.Int32
	// receipts is used only by the request that is first in that queue.
	receipts receipts

	// mu guards the fields below. No other lock is taken while it is held.
	mu     sync.Mutex
	frames frameLog
	drag   *liveDrag
	// desktopArea is the desktop's screen when a person last saw it.
	desktopArea *link.Rect
}

// NewRemote returns the Remote of a new session.
func NewRemote(options Options) *Remote {
	r := &Remote{options: options}
	r.browserActions = slices.Concat(options.Tools.BrowserActions, r.newBrowserUIActions())
	r.browserInputs = r.newBrowserInputs()
	r.desktopInputs = r.newDesktopInputs()
	r.inputCommand = command.New(
		command.Spec{Name: "person.input", Scope: command.SessionScope, Effect: command.Input},
		r.runOnce,
	)
	r.actCommand = command.New(
		command.Spec{Name: "person.action", Scope: command.SessionScope, Effect: command.Input},
		r.runOnce,
	)
	return r
}

// runCall runs one command as a call of a person's.
func runCall[P, R any](
	ctx context.Context, r *Remote, gate control.Gate, c *command.Typed[P, R], target command.Target, params P,
) (R, error) {
	options := r.options.CallOptions()
	options.Gate = gate
	options.Order = &r.order
	call := command.BeginCall(options)
	result, err := c.Run(ctx, call, target, params)
	call.End(err != nil)
	return result, err
}

func (r *Remote) generation() uint64 { return r.options.Control.State().Generation }

func (r *Remote) shownTab() (*browser.Tab, error) {
	tab := r.options.Browsers.Shown().Shown()
	if tab == nil {
		return nil, api.Errorf(api.Closed, "this session has no page open")
	}
	return tab, nil
}

// StartBrowser starts the session's browser, if it has none. It is for a person who is about to take over.
func (r *Remote) StartBrowser(ctx context.Context) error {
	if r.options.Browsers.Shown().IsOpen() {
		return nil
	}
	gate := r.options.Control.ViewerGate(r.generation())
	_, err := runCall(ctx, r, gate, command.BrowserVersion, command.Target{}, command.None{})
	if api.HasCode(err, api.StaleGeneration) { // whoever has control now starts it when they need it
		return nil
	}
	return err
}

var openFirstTab = command.New(
	command.Spec{Name: "person.firstTab", Scope: command.BrowserScope, Effect: command.Input},
	func(r *command.Request, _ command.None) (_ command.None, err error) {
		if r.Browser.Shown() == nil {
			_, err = command.NewTab.RunWithin(r, command.Target{}, command.NewTabParams{})
		}
		return command.None{}, err
	})

// OpenFirstTab opens a blank tab for a person who has just taken over, if there is none to show them.
func (r *Remote) OpenFirstTab(ctx context.Context, hold control.Hold) {
	gate := r.options.Control.PersonGate(hold.Credential(), hold.Generation)
	// The person has control even if this fails, and their next action says what is wrong.
	_, _ = runCall(ctx, r, gate, openFirstTab, command.Target{}, command.None{})
}
