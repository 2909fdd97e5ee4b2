package cli

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/fleet/bus"
	"wheelhouse/internal/home"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/service"
	"wheelhouse/internal/version"
)

// drainTimeout is how long running calls have to finish when a server is told to stop.
const drainTimeout = 20 * time.Second

func serveCommand() *cobra.Command {
	return withFlags(&cobra.Command{
		Use:   "serve",
		Short: "Be the server of a fleet, for many accounts and runners",
		Long: "Serve MCP at /mcp, the HTTP API and the panel. With no flags it is complete: it listens on loopback, " +
			"keeps its state in\n" +
			"its home, and has a runner of its own, under the managed policy. " +
			"`wheelhouse admin`, run beside it, adds accounts and runners.",
		Example: "  wheelhouse serve\n  wheelhouse serve --listen :8443 --public-url " +
			"https://wheelhouse.example.com:8443 --tls-cert cert.pem --tls-key key.pem",
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			logAsJSON(cmd.ErrOrStderr())
			return serve(cmd.Context(), dir, settings)
		},
	}, slices.Concat(config.ServeKeys, config.SSOKeys)...)
}

func logAsJSON(out io.Writer) {
	slog.SetDefault(slog.New(slog.NewJSONHandler(secrets.RedactingLog(out), nil)))
}

// A socketService answers on the private socket of a server or a fleet's runner. It implements
// rpc.Runner, and never exits for being idle.
type socketService rpc.Handler

func (r socketService) Connect() (rpc.Handler, func()) { return rpc.Handler(r), func() {} }
func (socketService) SessionCount() int                { return 0 }
func (socketService) Needed() bool                     { return true }

// lockHome takes a home's runner lock, and creates its scratch folder and private socket.
func lockHome(ctx context.Context, dir home.Dir, what string) (*rpc.Server, error) {
	if pid, running := rpc.Running(dir); running {
		return nil, api.Errorf(
			api.InvalidConfig,
			"%s is already running with this home, as process %d. Stop it, or set %s to another folder",
			what,
			pid,
			home.Variable,
		)
	}
	return rpc.Listen(ctx, dir, version.String())
}

// serveSocket answers on a private socket until stop is called.
func serveSocket(socket *rpc.Server, handle rpc.Handler) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var serving sync.WaitGroup
	serving.Go(func() { socket.Serve(ctx, socketService(handle), time.Hour) })
	return func() { cancel(); serving.Wait() }
}

func serve(ctx context.Context, dir home.Dir, settings config.Settings) error {
	serviceSettings := settings.Service
	defaults, err := runnerDefaults(settings)
	if err != nil {
		return err
	}
	socket, err := lockHome(ctx, dir.Server(), "a server")
	if err != nil {
		return err
	}
	defer socket.Close()
	listener, err := service.Listen(
		serviceSettings.Listen, serviceSettings.TLSCert, serviceSettings.TLSKey,
	)
	if err != nil {
		return err
	}
	defer listener.Close()
	address := listener.Addr().(*net.TCPAddr)
	public := cmp.Or(serviceSettings.PublicURL, originOf(address, serviceSettings.TLSCert != ""))
	issuer, stopIssuer, err := startIssuer(settings.SSO, public)
	if err != nil {
		return err
	}
	defer stopIssuer()
	metrics := service.NewMetrics()
	if !address.IP.IsLoopback() && !strings.HasPrefix(public, "https:") {
		slog.Warn(
			"tokens and pages cross the network unencrypted. Give --tls-cert and --tls-key, or put a proxy before " +
				"it and give its https address as --public-url",
		)
	}

	server, err := fleet.Open(ctx, fleet.Options{
		NATS: bus.Options{
			URL:         serviceSettings.NATS,
			Dir:         dir.Server().NATS(),
			Credentials: serviceSettings.NATSCreds,
			CA:          serviceSettings.NATSCA,
		},
		Replicas:     serviceSettings.Replicas,
		PublicURL:    public,
		Network:      api.Network{Policy: api.Policy(settings.Policy), Only: settings.Only, Block: settings.Block},
		MaxFileBytes: int64(settings.MaxFileBytes),
		Observe:      metrics.Observe,
		Count:        metrics.Count,
		Confirm:      settings.Confirm,
		SecretKey:    secretKeyOf(dir, settings),
	})
	if err != nil {
		return err
	}
	closeFleet := sync.OnceFunc(server.Close)
	defer closeFleet()
	defer serveSocket(socket, server.Admin())()
	stopRunner := func() {}
	if !serviceSettings.NoRunner {
		options := machineOptions(dir, settings, socket.Scratch)
		options.Home, options.Defaults = dir.Server().Joined(), defaults
		options.Ports.Add(address)
		stopRunner, err = startOwnRunner(
			ctx, server, newFleetRunner(options, nil), serviceSettings.NATS != "",
		)
		if err != nil {
			return err
		}
	}

	callDefaults := config.Defaults()
	callDefaults.Tools, callDefaults.MaxOutput = settings.Tools, settings.MaxOutput
	web := service.NewServer(
		service.New(
			server,
			metrics,
			service.Options{
				PublicURL: public,
				Loopback:  address.IP.IsLoopback(),
				Settings:  callDefaults,
				Issuer:    issuer,
			},
		),
	)
	ended := make(chan error, 1)
	go func() { ended <- web.Serve(listener) }()
	slog.Info("serving", "listen", address.String(), "url", public, "version", version.String())
	if len(server.Accounts()) == 0 {
		slog.Info("there is no account yet. Add one with: wheelhouse admin account add NAME")
	}
	select {
	case <-ctx.Done():
	case err = <-ended:
	}

	slog.Info("stopping")
	draining, cancel := context.WithTimeout(context.Background(), drainTimeout)
	defer cancel()
	server.Drain(draining)
	stopRunner()
	closeFleet()
	answering, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if web.Shutdown(answering) != nil {
		web.Close()
	}
	return err
}

// originOf guesses the origin at which other machines reach a listening address.
func originOf(address *net.TCPAddr, secure bool) string {
	host, port, _ := net.SplitHostPort(address.String())
	if name, err := os.Hostname(); err == nil && address.IP.IsUnspecified() {
		host = strings.ToLower(name)
	}
	scheme := "http://"
	if secure {
		scheme = "https://"
	}
	return scheme + net.JoinHostPort(host, port)
}

// startOwnRunner starts the runner inside the server's process. It joins over an in-memory pipe,
// with the same protocol as any other runner.
func startOwnRunner(
	ctx context.Context, server *fleet.Server, r *fleetRunner, shared bool,
) (stop func(), err error) {
	name, credential := "local", fleet.RunnerCredential{}
	if shared {
		name, err = persistentRunnerName(r.home, name)
	}
	if err == nil {
		credential, err = server.RegisterOwnRunner(ctx, name)
	}
	if err != nil {
		r.machine.Close()
		return nil, err
	}
	lifetime, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() {
		err := r.join(lifetime, func(context.Context) (io.ReadWriteCloser, error) {
			if err := server.CheckRunner(credential); err != nil {
				return nil, err
			}
			near, far := net.Pipe()
			server.AttachRunner(credential, far)
			return near, nil
		})
		if err != nil {
			slog.Warn(
				"the server's own runner was removed, and stays away until the server starts again",
			)
		}
	})
	return func() { cancel(); running.Wait() }, nil
}
