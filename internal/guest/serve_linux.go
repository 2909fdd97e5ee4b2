package guest

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"

	"wheelhouse/internal/api"
	"wheelhouse/internal/guest/link"
)

type guest struct {
	shell     shell
	transfers transfers
	proxyPort proxyPort
	desktop   desktop
	// stop ends the guest, with a reason.
	stop     context.CancelCauseFunc
	starting sync.Once
}

// Serve answers a runner until its input ends. An empty workspace means ~/workspace.
func Serve(ctx context.Context, workspace string, in io.Reader, out io.Writer) (err error) {
	if workspace == "" {
		home, _ := os.UserHomeDir() // with no home, the path is relative
		workspace = filepath.Join(home, "workspace")
	}
	if err := enterDir(workspace); err != nil {
		return err
	}
	// The heap is small, and with the default setting GC would be much of the cost of reading a
	// tree.
	debug.SetGCPercent(400)
	g := &guest{}
	ctx, g.stop = context.WithCancelCause(ctx)
	defer g.desktop.close()
	defer func() { _ = g.shell.kill("") }() // the runner has gone, so nobody gets the error
	defer g.transfers.abortAll()

	s := link.Server{}
	link.Handle(s, link.Start, func(ctx context.Context, setup link.Setup) (info link.Info, err error) {
		err = api.Errorf(api.InvalidArgument, "the guest has started already")
		g.starting.Do(func() { info, err = g.start(ctx, setup) })
		return info, err
	})
	g.shell.handle(s)
	link.Handle(s, link.KillWindowless, func(ctx context.Context, _ link.None) (link.None, error) {
		return link.None{}, g.shell.killWindowless(ctx, &g.desktop)
	})
	g.transfers.handle(s)
	g.proxyPort.handle(s)
	g.desktop.handle(s, &g.shell)

	ended := make(chan error, 1)
	// A read of the input cannot be interrupted, so this goroutine may run until the process exits.
	go func() { ended <- s.Serve(ctx, in, out) }()
	select {
	case err = <-ended:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g *guest) start(ctx context.Context, setup link.Setup) (info link.Info, err error) {
	g.shell.sandboxed.Store(setup.Sandboxed)
	if setup.Limited {
		reserveThreads(guestThreads, 4)
	}
	if setup.Directory != "" {
		if err := enterDir(setup.Directory); err != nil {
			return info, api.Errorf(
				api.ComputerUnavailable,
				"the desktop's working directory cannot be used: %v. Correct --computer-directory",
				err,
			)
		}
	}
	info.Workspace, err = os.Getwd()
	if err != nil {
		return info, err
	}
	if setup.Proxy {
		if err := g.proxyPort.listen(); err != nil {
			return info, err
		}
	}
	if setup.Proxy || setup.Proxied {
		for _, name := range []string{"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"} {
			setenv(name, "http://"+link.ProxyAddress)
		}
	}
	if !setup.Headless {
		info.NoScreen, info.NoTree = g.desktop.open(ctx, func() {
			g.stop(errors.New("the X display ended"))
		})
	}
	return info, nil
}

func enterDir(dir string) error {
	setenv("PWD", dir) // a folder that is mounted twice has two paths
	return errors.Join(os.MkdirAll(dir, 0o700), os.Chdir(dir))
}

// setenv sets a variable for all that the guest starts.
func setenv(name, value string) { _ = os.Setenv(name, value) } // the names are ours, and valid
