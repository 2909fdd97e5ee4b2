package browserpool

import (
	"context"
	"log/slog"
	"os"
	"path/filepath"

	"wheelhouse/internal/api"
	"wheelhouse/internal/browser"
	"wheelhouse/internal/browser/cdpdriver"
	"wheelhouse/internal/cdp"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/files"
	"wheelhouse/internal/task"
)

// An instance is one running browser. Its fields other than the last two do not change once it has started.
type instance struct {
	// request is that of the session that started it.
	request Request
	conn    *cdp.Conn
	browser *cdpdriver.Browser
	// process is nil for a browser that is not ours.
	process *chromium.Process
	// proxy is set for a profile and for a window, whose sessions all use it.
	proxy *egress.Proxy
	// cookies is set for a profile.
	cookies *cookieSyncer
	focus   *focusRestorer
	// leaveGroup is set with process, and is called once that has exited.
	leaveGroup func()
	// users counts the leases of each Context. The pool's mutex guards it.
	users map[*browser.Context]int
	// hasPasskeys is used only by whoever is first in the queue for the browser's key.
	hasPasskeys bool
}

// start launches a browser or connects to one, and adds it to the pool.
func (p *Pool) start(
	ctx context.Context, request Request, user *browser.Context,
) (_ *instance, err error) {
	in := &instance{
		request: request,
		focus:   newFocusRestorer(request.Display),
		users:   map[*browser.Context]int{user: 1},
	}
	defer func() {
		if err != nil {
			in.close()
		}
	}()
	if request.Backend.Kind().IsOurs() {
		err = p.launch(ctx, in)
	} else {
		in.conn, err = p.connect(ctx, request)
	}
	if err != nil {
		return nil, err
	}
	in.browser, err = cdpdriver.Connect(ctx, in.conn, in.driverOptions())
	if err != nil {
		return nil, err
	}
	if in.process != nil {
		task.Go(in.killIfFrozen)
	}
	if in.cookies != nil {
		if err := in.cookies.start(ctx, in.browser, in.process.BrowserStatus); err != nil {
			return nil, err
		}
	}

	p.mu.Lock()
	defer p.mu.Unlock()
	p.running = append(p.running, in)
	return in, nil
}

func (in *instance) driverOptions() cdpdriver.Options {
	options := cdpdriver.Options{Kind: in.request.Backend.Kind(), RestoreFocus: in.focus.restore}
	options.ReviewsRequests = in.request.reviewsRequests
	if in.process != nil {
		options.SharedDir = filepath.Join(in.process.Dir, "downloads")
		options.KillFrozenChildren = in.process.KillFrozenChildren
	}
	if in.request.isWindow() {
		options.SaveUserDownload = saveUserDownload
	}
	if in.cookies != nil {
		options.SyncCookies = in.cookies.sync
		options.NoteProfileOrigin = in.cookies.origins.add
	}
	return options
}

// launch starts a browser of ours, with its profile and its proxy.
func (p *Pool) launch(ctx context.Context, in *instance) (err error) {
	spec, installer := in.request.Spec, p.options.Installer
	if left := p.LeftWindows(); in.request.isWindow() && left >= p.options.MaxWindows {
		return api.Errorf(api.Capacity,
			"%d windows of earlier sessions are still open, which is the limit. Ask the user to close some", left)
	}
	options := installer.launchOptions(spec.Launch, "")
	if spec.Profile != "" {
		lease, err := p.options.Profiles.Acquire(ctx, spec.Profile)
		if err != nil {
			return err
		}
		in.cookies = newCookieSyncer(lease, func(text string) { p.warn(in, text) })
		options = installer.launchOptions(spec.Launch, lease.Executable)
		options.Profile = lease.Dir()
		options.Lock = lease.Lock
	}
	options.Display = in.request.Display
	if spec.Profile != "" || in.request.isWindow() {
		in.proxy, err = p.startProxy(spec.Network)
		if err != nil {
			return err
		}
		options.Proxy = in.proxy.Address()
	}
	if spec.Network.CA != "" {
		identity, err := p.identity()
		if err != nil {
			return err
		}
		options.Trust = identity.Fingerprint
	}

	in.process, err = chromium.Launch(ctx, options)
	if err != nil {
		return err
	}
	in.conn = in.process.Conn
	in.leaveGroup = p.limited.add(ctx, in.process.PID())
	installer.Started(in.process.BrowserStatus)
	if !in.process.Sandboxed {
		slog.Warn("Chromium's sandbox is off, because of --no-sandbox or because the runner is root")
	}
	if in.request.isWindow() {
		in.proxy.SetNetworkWanted(in, true) // the user's tabs have a network even while every session is parked
	}
	return nil
}

func (p *Pool) startProxy(network api.Network) (_ *egress.Proxy, err error) {
	options := egress.Options{Network: network, Ports: p.options.Ports}
	if network.CA != "" {
		options.Identity, err = p.identity()
		if err != nil {
			return nil, err
		}
	}
	return egress.Start(options)
}

// hasPages reports true for a browser that does not answer in time.
func (in *instance) hasPages(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, hasPagesTimeout)
	defer cancel()
	return in.browser.HasPages(ctx)
}

// close ends as much of the instance as was started.
func (in *instance) close() {
	in.focus.close()
	if in.cookies != nil {
		in.cookies.stop()
	}
	if in.proxy != nil { // it goes first, since a browser that is ending lets go of the requests that it holds
		in.proxy.Close()
	}
	if in.process != nil {
		in.process.Close()
		in.leaveGroup()
	} else if in.conn != nil {
		in.conn.Close()
	}
	if in.cookies != nil {
		in.cookies.lease.Release()
	}
}

// saveUserDownload moves a file that the user downloaded in a window to their Downloads folder.
func saveUserDownload(name, path string) {
	defer os.Remove(path)
	if err := copyToDownloads(name, path); err != nil {
		slog.Warn("a download of the person's was not saved", "error", err)
	}
}

func copyToDownloads(name, path string) error {
	userHome, err := os.UserHomeDir()
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = files.FolderAt(filepath.Join(userHome, "Downloads")).SaveUnique(name, file)
	return err
}
