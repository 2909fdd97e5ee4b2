package cli

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime/debug"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"gopkg.in/natefinch/lumberjack.v2"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/egress"
	"wheelhouse/internal/extension"
	"wheelhouse/internal/home"
	"wheelhouse/internal/jsapi"
	"wheelhouse/internal/jsvm/worker"
	"wheelhouse/internal/panel"
	pdfworker "wheelhouse/internal/pdf/worker"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/runner"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/service"
	"wheelhouse/internal/store"
	"wheelhouse/internal/version"
)

// The hidden commands that wheelhouse runs as its own child processes.
const (
	daemonCommandName = "local-runner"
	workerCommandName = "cell-worker"
	pdfCommandName    = "pdf-worker"
)

// runnerLinger is how long the runner keeps running with no client and no session.
const runnerLinger = 10 * time.Second

func runWorker() int {
	if err := worker.Main(os.Stdin, os.Stdout, jsapi.Program); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return exitFailed
	}
	return 0
}

func runPDFWorker() int {
	if err := pdfworker.Main(os.Stdin, os.Stdout); err != nil {
		fmt.Fprintln(os.Stderr, err)
		return exitFailed
	}
	return 0
}

func daemonCommand() *cobra.Command {
	return &cobra.Command{
		Use: daemonCommandName, Hidden: true, Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// The parent may have exited before it reads the announcement.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			server, local, err := startRunner(cmd)
			rpc.Announce(cmd.OutOrStdout(), err)
			if err != nil {
				return err
			}
			defer server.Close()
			defer local.extension.Close()
			defer local.machine.Close()
			defer local.panel.Close()
			slog.Info("runner started", "pid", os.Getpid(), "version", version.String())
			defer slog.Info("runner stopping")
			server.Serve(cmd.Context(), local, runnerLinger)
			return nil
		},
	}
}

// A localRunner is a runner with its panel. It implements rpc.Runner.
type localRunner struct {
	*runner.Runner
	machine   *runner.Machine
	panel     *panel.Panel
	extension *extension.Listener
}

func (l *localRunner) Connect() (rpc.Handler, func()) {
	client := l.Runner.Connect()
	askPanel := func(context.Context, rpc.Route, rpc.None) (rpc.Panel, error) {
		url, token, err := l.panel.Access()
		return rpc.Panel{URL: url, Token: token}, err
	}
	return rpc.AskPanel.Handle(rpc.ServiceHandler(client), askPanel), func() { client.Close() }
}

// SessionCount counts the open sessions, and the windows that closed sessions have left to a person.
func (l *localRunner) SessionCount() int { return l.Runner.SessionCount() + l.LeftWindowCount() }

// Needed keeps the runner running while a person has the panel open.
func (l *localRunner) Needed() bool { return time.Since(l.panel.LastUsed()) < 2*runnerLinger }

// machineOptions returns the runner's options for a home's settings.
func machineOptions(dir home.Dir, settings config.Settings, scratch string) runner.Options {
	options := runner.Options{
		Home:               dir,
		Browsers:           dir.Browsers(),
		Scratch:            scratch,
		Ports:              &egress.Ports{},
		Worker:             func() (*exec.Cmd, error) { return proc.Self(workerCommandName) },
		MaxDesktops:        settings.MaxDesktops,
		DesktopIdleTimeout: time.Duration(settings.DesktopIdleMs) * time.Millisecond,
		MaxSessions:        settings.MaxSessions,
		IdleTimeout:        time.Duration(settings.IdleTimeoutMs) * time.Millisecond,
		MaxFileBytes:       int64(settings.MaxFileBytes),
		KeepsDownloads:     settings.KeepDownloads,
		NotifyURL:          settings.NotifyURL,
		SecretKey:          secretKeyOf(dir, settings),
		RecordLimits: store.StepLimits{
			MaxBytes: int64(settings.RecordMaxMiB) << 20,
			MaxAge:   time.Duration(settings.RecordMaxDays) * 24 * time.Hour,
		},
	}
	options.PDFWorker = func() (*exec.Cmd, error) { return proc.Self(pdfCommandName) }
	if !settings.BrowserEnabled {
		options.NoBrowser = api.Errorf(
			api.BackendUnavailable,
			"the browser is turned off in %s. Set browser.enabled to true there, and run `wheelhouse stop`",
			dir.Config(),
		)
	}
	return options
}

// secretKeyOf returns the one place in which the key for secrets is looked for. A relative path starts at the home.
func secretKeyOf(dir home.Dir, settings config.Settings) secrets.Key {
	isInUse := func() bool {
		stored, _ := (&secrets.Store{Path: dir.Secrets()}).List() // a use reports a file that cannot be read
		return len(stored.Secrets) > 0 || profile.AnyHasPasskeys(dir.Profiles())
	}
	path := cmp.Or(settings.SecretKey, dir.SecretKey())
	if path == secrets.Keyring {
		return secrets.Key{KeyringAccount: string(dir), IsInUse: isInUse}
	}
	if !filepath.IsAbs(path) && !strings.HasPrefix(path, "~") {
		path = filepath.Join(string(dir), path)
	}
	absolute, _ := home.Absolute(path) // the first use reports a bad path
	return secrets.Key{File: cmp.Or(absolute, path), IsInUse: isInUse}
}

func startRunner(cmd *cobra.Command) (server *rpc.Server, local *localRunner, err error) {
	dir, err := home.Find()
	if err != nil {
		return nil, nil, err
	}
	// Only the file applies. Variables and flags belong to a client, which sends them with its
	// calls.
	loadFile := func() (config.Settings, error) {
		return config.Load(dir.Config(), func(string) string { return "" }, cmd.Flags())
	}
	settings, err := loadFile()
	if err != nil {
		return nil, nil, err
	}
	server, err = rpc.Listen(cmd.Context(), dir, version.String())
	if err != nil {
		return nil, nil, err
	}
	if err := startLog(dir); err != nil {
		server.Close()
		return nil, nil, dir.Unwritable(err)
	}
	local, options := &localRunner{}, machineOptions(dir, settings, server.Scratch)
	local.panel = panel.New(panel.Options{
		Connect:   func() api.Service { return local.Runner.Connect() },
		Routes:    service.Local{Settings: loadFile, CallFor: localHTTPCall}.Routes,
		Port:      settings.PanelPort,
		PublicURL: settings.PanelURL,
		Listening: func(address net.Addr) { options.Ports.Add(address) },
		Now:       time.Now,
	})
	local.extension = extension.NewListener(dir.Extension(), func(address net.Addr) {
		options.Ports.Add(address)
	})
	options.Panel = local.panel
	options.Extension = local.extension
	options.OwnOrigins = append(settings.Servers, settings.PanelURL)
	options.Defaults, _ = localSpec(settings, api.SessionSpec{}) // each call reports bad settings
	local.machine = runner.NewMachine(options)
	// The home is writable, so this cannot fail.
	local.Runner, _ = local.machine.For(api.Account{})
	return server, local, nil
}

// localHTTPCall returns a call with the settings of a request to the panel's port. The request has no
// working directory, so its workspace is the session's own folder unless the settings name one.
func localHTTPCall(settings config.Settings) (call api.Call, err error) {
	call = settings.Call(api.SessionSpec{})
	call.Display = proc.Display()
	call.Session, err = localSpec(settings, api.SessionSpec{})
	if err == nil && settings.Workspace != "" {
		call.Workspace, err = workspaceOf(settings.Workspace)
	}
	return call, err
}

// startLog sends the log, and the trace of a crash, to a file of at most 2 MB with one older copy.
func startLog(dir home.Dir) error {
	log := logFile{&lumberjack.Logger{Filename: dir.Log(), MaxSize: 2, MaxBackups: 1}}
	slog.SetDefault(slog.New(slog.NewTextHandler(secrets.RedactingLog(log), nil)))
	return log.redirectCrashOutput()
}

type logFile struct{ rotating *lumberjack.Logger }

// Write may rotate the log, which renames the file. Crash output must then go to the new file, and
// Windows cannot rename an open one, so the crash output is closed first and reopened afterwards.
func (l logFile) Write(line []byte) (int, error) {
	_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // closing cannot fail
	n, err := l.rotating.Write(line)
	return n, cmp.Or(err, l.redirectCrashOutput())
}

func (l logFile) redirectCrashOutput() error {
	file, err := os.OpenFile(l.rotating.Filename, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return err
	}
	return cmp.Or(debug.SetCrashOutput(file, debug.CrashOptions{}), file.Close())
}
