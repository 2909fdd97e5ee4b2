package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/fleet/copysync"
	"wheelhouse/internal/fleet/member"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/home"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/runner"
	"wheelhouse/internal/textutil"
	"wheelhouse/internal/version"
)

func runnerCommand() *cobra.Command {
	return withFlags(&cobra.Command{
		Use:   "runner --join STRING",
		Short: "Run browsers and desktops for a server",
		Long: "Join a server, and run the sessions that it sends. It only dials out, and dials again after a loss. " +
			"Its policy is managed unless\n" +
			"--policy says otherwise, and a client can only narrow it. " +
			"Other users can read a flag, so prefer WHEELHOUSE_JOIN for the string.",
		Example: "  wheelhouse runner --join \"$(ssh server wheelhouse admin runner add $(hostname))\"",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, settings, err := loadSettings(cmd)
			if err != nil {
				return err
			}
			origin, token, _ := strings.Cut(
				strings.TrimSpace(settings.Service.Join), protocol.JoinInfix,
			)
			if token == "" || !strings.HasPrefix(origin, "http") {
				return api.Errorf(
					api.InvalidConfig,
					"--join needs the whole string that `wheelhouse admin runner add` or `pool add` printed on the server, "+
						"which is like https://HOST/join/whr_...",
				)
			}
			defaults, err := runnerDefaults(settings)
			if err != nil {
				return err
			}
			socket, err := lockHome(cmd.Context(), dir.Joined(), "a runner")
			if err != nil {
				return err
			}
			defer socket.Close()
			defer serveSocket(socket, rpc.Unknown)()
			logAsJSON(cmd.ErrOrStderr())

			dialer := &protocol.Dialer{Servers: settings.Servers, Token: token, CA: defaults.Network.CA}
			if len(dialer.Servers) == 0 {
				dialer.Servers = []string{origin}
			}
			options := machineOptions(dir, settings, socket.Scratch)
			options.Home, options.Defaults = dir.Joined(), defaults
			if !settings.SecretCommands {
				options.NoSecretCommands = errors.New(
					"it comes from a command, and this runner was started without --secret-commands",
				)
			}
			name, err := persistentRunnerName(dir.Joined(), hostLabel())
			if err != nil {
				return dir.Unwritable(err)
			}
			connections := protocol.NewRunnerDialer(dialer, name)
			store := copysync.NewStore(connections.DialStore)
			defer store.Close()
			return newFleetRunner(options, store).join(cmd.Context(), connections.DialForCalls)
		},
	}, config.RunnerKeys...)
}

// hostLabel returns the machine's name, short enough to be the start of a runner's.
func hostLabel() string {
	host, _ := os.Hostname() // a random suffix is enough
	host, _, _ = strings.Cut(strings.ToLower(host), ".")
	return cmp.Or(textutil.Truncate(host, 48), "runner")
}

// persistentRunnerName returns a name that differs from every other runner's. It is stored in the
// runner's home, so that it stays with the runner's files.
func persistentRunnerName(dir home.Dir, prefix string) (string, error) {
	path := filepath.Join(string(dir), "name")
	name, err := os.ReadFile(path)
	if errors.Is(err, os.ErrNotExist) || err == nil && len(name) == 0 {
		name = []byte(prefix + "-" + strings.ToLower(rand.Text()[:6]))
		err = errors.Join(os.MkdirAll(string(dir), 0o700), os.WriteFile(path, name, 0o600))
	}
	return strings.TrimSpace(string(name)), err
}

// runnerDefaults returns the settings of every session on a fleet's runner.
func runnerDefaults(settings config.Settings) (api.SessionSpec, error) {
	settings.Policy, settings.BrowserUse = cmp.Or(settings.Policy, string(api.Managed)), nil
	switch computer := settings.Computer; {
	case computer.Provider == api.Host:
		return api.SessionSpec{}, api.Errorf(
			api.ConfigurationUnsafe,
			"--computer host would give every account this user's own shell and screen. Use sandbox or container",
		)
	case computer.Provider == api.Command &&
		!strings.Contains(computer.Command, desktop.AccountVariable):
		return api.SessionSpec{}, api.Errorf(
			api.ConfigurationUnsafe,
			`on a fleet's runner, --computer-command must choose a machine by "$%s", or all accounts would share one`,
			desktop.AccountVariable,
		)
	}
	return localSpec(settings, api.SessionSpec{})
}

// A fleetRunner is a machine that is a member of a fleet. It implements runner.Panel by pointing to
// the server's panel.
type fleetRunner struct {
	home    home.Dir
	machine *runner.Machine
	member  *member.Member
}

// memberMachine adapts a runner.Machine to member.Machine.
type memberMachine struct{ *runner.Machine }

func (a memberMachine) For(account api.Account) (member.Runner, error) { return a.Machine.For(account) }

// newFleetRunner returns a runner that has not joined yet. store is nil for one that cannot be in a pool.
func newFleetRunner(options runner.Options, store *copysync.Store) *fleetRunner {
	r := &fleetRunner{home: options.Home}
	hello := protocol.Hello{
		Protocol:    protocol.Version,
		Oldest:      protocol.OldestVersion,
		Version:     version.String(),
		Features:    []string{protocol.Attachments, protocol.SecretsAndRules, protocol.Pools},
		MaxSessions: options.MaxSessions,
		Policy:      options.Defaults.Network.Policy,
	}
	if options.NoBrowser == nil {
		hello.Features = append(hello.Features, protocol.Browser)
	}
	if options.Defaults.Computer.Provider != "" {
		hello.Features = append(hello.Features, protocol.Computer)
	}
	options.Panel, options.Changed = r, func() { r.member.Changed() }
	options.PoolStore = func() *copysync.Store {
		if !r.member.IsInPool() {
			return nil
		}
		return store
	}
	r.machine = runner.NewMachine(options)
	r.member = member.New(member.Options{
		Machine:     memberMachine{r.machine},
		Hello:       hello,
		IdleTimeout: options.IdleTimeout,
	})
	if installation := r.machine.Installation(); installation.Status == api.Failed {
		slog.Warn("no browser can start on this runner", "error", installation.Error)
	}
	return r
}

func (r *fleetRunner) URL(session string) (string, error) {
	return r.member.PanelURL() + panel.SessionPath(session), nil
}

// Summon does nothing, because a fleet's runner has no person at its display.
func (r *fleetRunner) Summon(string, []string) {}

func (r *fleetRunner) join(
	ctx context.Context, dial func(context.Context) (io.ReadWriteCloser, error),
) error {
	defer r.machine.Close()
	return r.member.Join(ctx, dial)
}
