package cli

import (
	"bufio"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/demo"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/profile"
)

// scriptedLoginDelay is how long a demo with no terminal waits for a person.
const scriptedLoginDelay = 5 * time.Second

func demoCommand() *cobra.Command {
	var handoff, trust bool
	cmd := withSessionFlags(&cobra.Command{
		Use:   "demo",
		Short: "Fill a form on a bundled site through MCP, showing each cell and its result",
		Long:  "Fill a form on a bundled site through MCP, showing each cell and its result. It needs no network.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			args := []string{"mcp"}
			cmd.Flags().Visit(func(flag *pflag.Flag) {
				if flag.Name != "handoff" && flag.Name != "trust" {
					args = append(args, "--"+flag.Name+"="+config.FlagText(flag))
				}
			})
			server := func(flags ...string) (mcp.Transport, error) {
				command, err := proc.Self(slices.Concat(args, flags, []string{"--tools=js"})...)
				return &mcp.CommandTransport{Command: command}, err
			}
			if handoff {
				return runHandoff(cmd, server)
			}
			if trust {
				return runTrust(cmd, server)
			}
			return demo.Run(cmd.Context(), server, cmd.OutOrStdout())
		},
	})
	cmd.Flags().BoolVar(
		&handoff,
		"handoff",
		false,
		"show a login instead: the agent asks for you, you sign in in the panel, and the login lasts",
	)
	cmd.Flags().BoolVar(&trust, "trust", false, "show a secret that the agent types without seeing it, and an approval")
	cmd.MarkFlagsMutuallyExclusive("handoff", "trust")
	return cmd
}

func runTrust(cmd *cobra.Command, server demo.Server) error {
	out, name := cmd.OutOrStdout(), throwawaySession("demo").ID
	ask := func(question string) bool {
		fmt.Fprintf(out, "# Your MCP client, or the panel, asks you\n%s\n", question)
		if !isTerminal(cmd.InOrStdin()) {
			fmt.Fprint(out, "There is no terminal, so a script declines.\n\n")
			return false
		}
		fmt.Fprint(out, "Accept? [y/N] ")
		line := make(chan string, 1)
		go func() { // after an interrupt, this goroutine ends with the process
			text, _ := bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
			line <- text
		}()
		select {
		case text := <-line:
			return strings.HasPrefix(strings.ToLower(strings.TrimSpace(text)), "y")
		case <-cmd.Context().Done():
			return false
		}
	}
	return withLocalOperator(func(operator api.Operator) error {
		// This also runs after an interrupt. The secret may not exist.
		defer func() { _ = operator.RemoveSecret(context.WithoutCancel(cmd.Context()), name) }()
		setSecret := func(secret api.Secret) error { return operator.SetSecret(cmd.Context(), secret) }
		return demo.Trust{Server: server, Name: name, SetSecret: setSecret, Ask: ask, Out: out}.Run(cmd.Context())
	})
}

func runHandoff(cmd *cobra.Command, server demo.Server) error {
	front := newFrontEnd(cmd, api.SessionSpec{})
	defer front.Close()
	startScript := make(chan struct{})
	loginDemo := demo.Handoff{
		Server:      server,
		Name:        throwawaySession("demo").ID,
		Panel:       front.panel,
		StartScript: startScript,
		Out:         cmd.OutOrStdout(),
	}
	loginDemo.Close = func(ctx context.Context) error {
		return front.End(ctx, api.End{Session: loginDemo.Name, Close: true})
	}
	if isTerminal(cmd.InOrStdin()) {
		loginDemo.ScriptHint = "Or press Enter, and a script will stand in for you."
		go func() { // this goroutine ends with the process
			_, _ = bufio.NewReader(cmd.InOrStdin()).ReadString('\n')
			close(startScript)
		}()
	} else {
		loginDemo.ScriptHint = "There is no terminal, so a script stands in if nobody has taken over in a few seconds."
		defer time.AfterFunc(scriptedLoginDelay, func() { close(startScript) }).Stop()
	}
	// This also runs after an interrupt. The session and the profile may not exist.
	defer func() {
		ctx := context.WithoutCancel(cmd.Context())
		_ = loginDemo.Close(ctx)
		_ = profile.Store(front.dir.Profiles()).Remove(ctx, loginDemo.Name)
	}()
	return loginDemo.Run(cmd.Context())
}
