package cli

import (
	"cmp"
	"context"
	"crypto/rand"
	"os"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/home"
	"wheelhouse/internal/httpapi"
	"wheelhouse/internal/mcpserver"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/tools/catalog"
	"wheelhouse/internal/version"
)

const (
	tokenVariable = "WHEELHOUSE_TOKEN"
	// offerTimeout bounds the request that asks a server which tools it offers.
	offerTimeout = 3 * time.Second
)

// A frontEnd is a command's connection to a fleet, or to the local runner, which it starts if
// needed.
type frontEnd struct {
	rpc.Handler
	cmd *cobra.Command
	dir home.Dir
	// fallback is the session to use if none is named.
	fallback api.SessionSpec
	local    *rpc.Client
	// serverKnowsRules is set once a server has said that it knows secrets and rules.
	serverKnowsRules atomic.Bool

	mu             sync.Mutex // guards cachedTemplate and remote
	cachedTemplate *api.Call
	remote         *protocol.Client
}

func newFrontEnd(cmd *cobra.Command, fallback api.SessionSpec) *frontEnd {
	dir, _ := home.Find() // loadSettings reports the error
	f := &frontEnd{
		cmd:      cmd,
		dir:      dir,
		fallback: fallback,
		local:    rpc.NewClient(dir, version.String(), rpc.Spawn(dir, daemonCommandName)),
	}
	f.Handler = func(ctx context.Context, req rpc.Request) (rpc.Reply, error) {
		if remote := f.fleetClient(); remote != nil {
			if err := f.checkServerKnowsRules(ctx, remote, req.Run); err != nil {
				return rpc.Reply{}, err
			}
			return remote.Handler(ctx, req)
		}
		return f.local.Handler(ctx, req)
	}
	return f
}

// checkServerKnowsRules keeps a call from a server of an earlier release, which would ignore its rules.
func (f *frontEnd) checkServerKnowsRules(ctx context.Context, remote *protocol.Client, call *api.Call) error {
	if call == nil || !call.Session.UsesSecretsOrRules() || f.serverKnowsRules.Load() {
		return nil
	}
	status, err := remote.Status(ctx)
	if err != nil {
		return err
	}
	if status.Runner == nil || status.Runner.Offer == nil || !status.Runner.Offer.SecretsAndRules {
		return api.Errorf(
			api.RunnerTooOld,
			"nothing ran, because the server is too old for --confirm, --secrets and --passkeys. Its admin must upgrade it",
		)
	}
	f.serverKnowsRules.Store(true)
	return nil
}

// fleetClient returns the fleet's client. It is nil until template has found a server in the
// settings.
func (f *frontEnd) fleetClient() *protocol.Client {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.remote
}

// Close implements api.Service.
func (f *frontEnd) Close() error {
	if remote := f.fleetClient(); remote != nil {
		return remote.Close()
	}
	return f.local.Close()
}

func (f *frontEnd) settings() (config.Settings, error) {
	_, settings, err := loadSettings(f.cmd)
	return settings, err
}

// withServerFlag adds the flags that let a command use a fleet.
func withServerFlag(cmd *cobra.Command) *cobra.Command {
	config.AddFlags(cmd.Flags(), "server")
	if cmd.Flags().Lookup("ca") == nil {
		config.AddFlags(cmd.Flags(), "ca")
	}
	cmd.Flags().Lookup("server").Usage += " (the token is " + tokenVariable + ")"
	return cmd
}

// remoteClient returns the client of the fleet that a command is to use, or nil if there is none.
func remoteClient(cmd *cobra.Command, settings config.Settings) (*protocol.Client, error) {
	if len(settings.Servers) == 0 || cmd.Flags().Lookup("server") == nil {
		return nil, nil
	}
	token := strings.TrimSpace(os.Getenv(tokenVariable))
	if token == "" {
		return nil, api.Errorf(
			api.Unauthorized,
			"--server needs the account's token in %s, where wheelhouse is started. "+
				"The server's admin gets it with `wheelhouse admin account add`",
			tokenVariable,
		)
	}
	if err := config.CheckRemote(cmd.Flags()); err != nil {
		return nil, err
	}
	network, err := networkOf(config.Settings{CA: settings.CA})
	if err != nil {
		return nil, err
	}
	return protocol.NewClient(&protocol.Dialer{
		Servers: settings.Servers,
		Token:   token,
		CA:      network.CA,
	}), nil
}

// throwawaySession returns a session that closes when its client leaves.
func throwawaySession(prefix string) api.SessionSpec {
	return api.SessionSpec{ID: prefix + "-" + strings.ToLower(rand.Text()[:8])}
}

// template returns a call with the command's settings. Invalid settings are not cached, so that
// correcting them needs no restart.
func (f *frontEnd) template() (api.Call, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cachedTemplate != nil {
		return *f.cachedTemplate, nil
	}
	settings, err := f.settings()
	if err == nil {
		f.remote, err = remoteClient(f.cmd, settings)
	}
	cell := settings.Call(f.fallback)
	if err == nil && f.remote == nil {
		cell.Session, err = localSpec(settings, f.fallback)
		if err == nil {
			cell.Display = proc.Display()
			cell.Workspace, err = workspaceOf(settings.Workspace)
		}
	}
	if err != nil {
		return api.Call{}, err
	}
	f.cachedTemplate = &cell
	return cell, nil
}

// offer returns the tools to list. It returns some even if the settings are invalid or the server
// is unreachable, so that a call of one can report the problem.
func (f *frontEnd) offer(ctx context.Context) (offer mcpserver.Offer) {
	if settings, err := f.settings(); err == nil {
		offer.Sets = settings.Tools
	} else {
		offer.Sets, _ = f.cmd.Flags().GetStringSlice("tools")
		if !slices.Contains(offer.Sets, catalog.JS) && len(catalog.Tools(offer.Sets...)) == 0 {
			offer.Sets = []string{catalog.JS}
		}
	}
	call, _ := f.template()
	offer.Desktop = call.Session.Computer.Provider != ""
	if remote := f.fleetClient(); remote != nil {
		ctx, cancel := context.WithTimeout(ctx, offerTimeout)
		defer cancel()
		if status, err := remote.Status(ctx); err == nil && status.Runner != nil &&
			status.Runner.Offer != nil {
			offer.Offer = *status.Runner.Offer
		}
	}
	offer.Managed = offer.Managed || call.Session.Network.Policy == api.Managed
	offer.Card = &mcpserver.Card{
		Page:   panel.ChatCardPage,
		Locate: f.locateSession,
		Tokens: &mcpserver.CardTokens{},
		Answer: httpapi.AnswerChatCard,
	}
	return offer
}

// locateSession is the function for mcpserver.Card.Locate.
func (f *frontEnd) locateSession(ctx context.Context, session string) (panelURL string, isLocal bool, _ error) {
	settings, err := f.settings()
	if err != nil {
		return "", false, err
	}
	if f.fleetClient() == nil {
		local, err := f.panel(ctx)
		return panel.SessionURL(cmp.Or(settings.PanelURL, local.URL), session), true, err
	}
	if len(settings.Servers) == 0 {
		return "", false, api.Errorf(
			api.InvalidConfig, "the settings no longer name a server. Restart `wheelhouse mcp`",
		)
	}
	return panel.SessionURL(settings.Servers[0], session), false, nil
}
