// Package session is one open session: its settings, its browsers, its desktop, its files, and who has
// control of it.
//
//	s := session.Open(ctx, host, spec, rules)
//	result := s.Run(ctx, request, options)
//	card := s.Close("the user closed it")
//
// A Session wires the adapters to the command pipeline, and keeps the browsers, the desktop and the
// network in step with its control.Controller. Package runner decides when a session opens and closes.
//
// The runner keeps a queue for each session's name, so that one thing at a time is done to it. A method
// that "needs exclusive use" may be called only by whoever is first in that queue. Any other method may
// be called at any time.
package session

import (
	"cmp"
	"context"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"wheelhouse/internal/api"
	"wheelhouse/internal/approval"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browserpool"
	"wheelhouse/internal/command"
	"wheelhouse/internal/control"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/desktop/a11y"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/files"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/jsvm"
	"wheelhouse/internal/memory"
	"wheelhouse/internal/pdf"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/store"
	"wheelhouse/internal/takeover"
	"wheelhouse/internal/task"
	"wheelhouse/internal/tools"
	"wheelhouse/internal/trace"
	"wheelhouse/internal/video"
)

// A Panel is where a person takes over.
type Panel interface {
	// URL returns the URL of a session's page in the panel, with no credential in it.
	URL(session string) (string, error)
	// Summon shows that page to the person at a display, if there is one. It does not wait.
	Summon(session string, display []string)
}

// A Host has what all the sessions of one account share.
type Host struct {
	Now func() time.Time
	// IsInFleet is set if the calls come from a fleet's server, and so from other machines.
	IsInFleet    bool
	MaxFileBytes int64
	// KeepsDownloads keeps the downloads of a session under the managed policy when it closes.
	KeepsDownloads bool
	// NoBrowser, if set, is why no call may use a browser.
	NoBrowser error
	// FoldersDir has the sessions' own folders. HiddenDirs are closed to every cell.
	FoldersDir string
	HiddenDirs []string
	Panel      Panel
	// Notify, if set, tells somebody that an agent wants a person. It does not wait.
	Notify func(session, reason, url string)
	// IsOwnPage reports whether a URL is one of wheelhouse's own.
	IsOwnPage func(url string) bool
	// Secret returns a stored secret. It is nil on a fleet, whose server sends the secrets with each call.
	Secret func(name string) (api.Secret, error)
	// NoSecretCommands, if set, is why no secret's command may run on this machine.
	NoSecretCommands error

	Browsers     *browserpool.Pool
	Installer    *browserpool.Installer
	Desktops     *desktop.Pool
	DesktopOwner desktop.Owner
	Workers      *jsvm.Pool
	PDFs         *pdf.Reader
	Pauses       *PauseTable
	DB           *store.DB
	Steps        *store.Steps
}

// An Ending is the part of a Session that its clients keep after it has closed, to tell their agents why.
type Ending struct {
	// IsTemporary is set for a session that closes when its turn ends.
	IsTemporary bool
	reason      atomic.Pointer[string]
}

// Reason returns why the session closed, or "" if it is still open.
func (e *Ending) Reason() string {
	if reason := e.reason.Load(); reason != nil {
		return *reason
	}
	return ""
}

// A Session is an open session.
type Session struct {
	// These fields do not change.
	ID string
	// Profile is empty for a session that keeps no logins.
	Profile   string
	IsManaged bool
	Ending    *Ending
	Control   *control.Controller
	Approvals *approval.Queue

	host     *Host
	openedAt time.Time
	// life ends when the session closes.
	life     context.Context
	end      context.CancelFunc
	browsers *browser.Set
	// personsFolder has what people download, which no cell can read.
	folder, personsFolder *files.Folder
	summary               *summary
	record                *trace.Recorder
	secrets               *secrets.Set
	// hooks see every call and every command.
	hooks []command.Hook
	tools *tools.Tools
	// remote takes a person's input, and makes the pictures that they see.
	remote   *takeover.Remote
	recorder *video.Recorder

	// desktop is set by the first call that names one.
	desktop       atomic.Pointer[desktop.Lease]
	desktopMemory a11y.Memory
	// proxies are the egress proxies of the headless browser and of every added Partition. The mutex of
	// Control guards them.
	proxies []*egress.Proxy
	// networkUntil, if set, keeps their network on for a request that was approved. That mutex guards it too.
	networkUntil time.Time
	// popupHold is the hold of a person who took over in the extension's popup.
	// Only FollowExtensionPopup uses it.
	popupHold api.Credential
	// savingPause keeps the saves of the session's pause in order.
	savingPause sync.Mutex
	// shellCalls counts the shell commands, which go on after giving up exclusive use.
	shellCalls task.Group

	// These fields need exclusive use.
	vm      *jsvm.VM
	engines jsapi.Engines
	// store is the JSON of the cells' `store` object.
	store string
	// turnID is the client's name for the agent's turn, and usedTab says whether a cell of that turn has
	// used a tab, or any other tool was called in it.
	turnID  string
	usedTab bool
	// untoldLoss is why the last session of this name closed, until an agent has been told.
	untoldLoss string

	// mu guards the fields below. No other lock is taken while it is held.
	mu   sync.Mutex
	spec api.SessionSpec
	// display has the environment variables, from the last call, that name the user's screen.
	display []string
	// hasLaunched is set once a browser of ours has started. Until then, a call may correct a launch
	// setting that did not work.
	hasLaunched bool
	// launchFailure is why the browser last did not start.
	launchFailure error
	// clients counts the clients that have used the session, and have not left. hadClient is false in a
	// session that a person opened, until its agent calls.
	clients   int
	hadClient bool
	// calls has the calls that are running: the one with exclusive use, and any shell commands.
	calls map[*command.Call]context.CancelCauseFunc
}

// Open returns a new session, which starts no browser until one is needed. If a session of that name
// closed while it was paused for a person, the new one starts paused. Its calls end with ctx at the latest.
func Open(ctx context.Context, host *Host, spec api.SessionSpec, rules approval.Rules) *Session {
	spec.Network.Policy = cmp.Or(spec.Network.Policy, api.Local)
	spec.Record = cmp.Or(spec.Record, api.RecordPictures)
	spec.Profile, _ = spec.StorageNames()
	if len(spec.Backends) == 0 {
		spec.Backends = []string{api.Headless}
	}
	s := &Session{
		ID:            spec.ID,
		Profile:       spec.Profile,
		IsManaged:     spec.Network.Policy == api.Managed,
		Ending:        &Ending{IsTemporary: spec.Temporary},
		host:          host,
		openedAt:      host.Now(),
		folder:        host.newFolder(spec.ID, false),
		personsFolder: host.newFolder(spec.ID, true),
		summary:       &summary{now: host.Now},
		vm:            host.Workers.NewVM(),
		spec:          spec,
		calls:         map[*command.Call]context.CancelCauseFunc{},
	}
	s.life, s.end = context.WithCancel(ctx)
	s.secrets, s.Approvals = host.newSecrets(spec), s.newApprovals(rules)
	s.record = s.openRecord(spec)
	s.hooks = []command.Hook{s.summary, s.record}
	s.Control = control.New(host.Now, controlObserver{s})
	s.browsers = s.newBrowsers(spec)
	s.tools = tools.New(tools.Options{
		Profile:    s.Profile,
		Generation: func() uint64 { return s.Control.State().Generation },
		Readiness: func(ctx context.Context) (api.Installation, error) {
			return host.Installer.Readiness(ctx, s.Settings())
		},
	})
	s.remote = takeover.NewRemote(takeover.Options{
		Control:     s.Control,
		Browsers:    s.browsers,
		Tools:       s.tools,
		Desktop:     s.desktopLease,
		CallOptions: s.personCallOptions,
		Now:         host.Now,
	})
	s.recorder = video.NewRecorder(video.RecorderOptions{
		BeginCall: s.beginRecordingCall,
		SaveFile:  s.folder.SaveUnique,
	})

	if pause, isPaused := host.Pauses.Get(spec.ID); isPaused {
		s.Control.RestorePause(pause.Request, pause.Taken)
	}
	return s
}

// Close frees all that the session holds, and returns its last card. why completes the sentence
// "This session was closed because". It needs exclusive use.
func (s *Session) Close(why string) api.Card {
	defer memory.ReleaseWhenIdle()
	s.Approvals.Close()
	s.record.AwaitPictures()
	s.rememberPage(context.Background())
	s.end()
	s.Interrupt(api.Errorf(api.Cancelled, "the command was stopped, because its session closed"))
	s.Control.Close()
	s.shellCalls.Wait()
	s.recorder.Close()
	if lease := s.desktop.Load(); lease != nil {
		lease.Release()
	}

	discarded := browser.Gather(s.browsers, (*browser.Context).DiscardedAtClose)
	s.engines.Close()
	s.browsers.Close()
	s.vm.Close()
	s.summary.close()
	s.record.Close(why)
	for _, path := range discarded {
		_ = os.Remove(path) // a cell may have moved it
	}
	s.folder.Close(s.host.Now())
	s.personsFolder.Close(s.host.Now())
	s.store = ""
	s.secrets.Close()
	s.Ending.reason.Store(&why)
	return s.Card(context.Background())
}
