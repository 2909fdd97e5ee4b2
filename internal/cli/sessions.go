package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/home"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/store"
	"wheelhouse/internal/version"
)

// withRunner calls the fleet that the settings name, or else the local runner. It never starts a
// runner.
func withRunner(cmd *cobra.Command, call func(api.Service) error) error {
	dir, settings, err := loadSettings(cmd)
	// Invalid settings matter only for a fleet. The local runner can be reached without them.
	if err != nil &&
		(dir == "" || cmd.Flags().Changed("server") || os.Getenv("WHEELHOUSE_SERVER") != "") {
		return err
	}
	if remote, err := remoteClient(cmd, settings); err != nil {
		return err
	} else if remote != nil {
		defer remote.Close()
		return call(remote)
	}
	client := rpc.NewClient(dir, version.String(), nil)
	defer client.Close()
	return call(client)
}

func readStatus(cmd *cobra.Command) (status *api.Status, err error) {
	err = withRunner(cmd, func(n api.Service) (err error) {
		status, err = n.Status(cmd.Context())
		_, local := n.(*rpc.Client)
		// The runner was just exiting.
		if local && api.HasCode(err, api.CommandUncertain) && !errors.Is(err, rpc.ErrFrozen) {
			return rpc.ErrNoRunner
		}
		return err
	})
	if errors.Is(err, rpc.ErrNoRunner) {
		return &api.Status{Sessions: []api.SessionStatus{}}, nil
	}
	return status, err
}

func statusCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use: "status", Short: "Show the runner and its sessions, starting nothing", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := readStatus(cmd)
			if err != nil {
				return err
			}
			if asJSON {
				return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
			}
			return printStatus(cmd.OutOrStdout(), status)
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return withServerFlag(cmd)
}

func printStatus(out io.Writer, status *api.Status) error {
	if status.Runner == nil {
		fmt.Fprintln(out, "No runner is running. The first cell starts one.")
		dir, err := home.Find()
		if err != nil {
			return err
		}
		for _, pause := range storedPauses(dir) {
			fmt.Fprintf(
				out,
				"%q is paused until a person hands it back. Run `wheelhouse panel`.\n",
				pause.Spec.ID,
			)
		}
		return nil
	}
	if status.Runner.Offer != nil {
		fmt.Fprintln(out, "Server: version", status.Runner.Version)
	} else {
		fmt.Fprintf(out, "Runner: process %d, version %s\n", status.Runner.PID, status.Runner.Version)
	}
	for _, b := range status.Runner.Browsers {
		fmt.Fprintln(out, "Browser:", describeBrowser(b))
	}
	if len(status.Sessions) == 0 {
		fmt.Fprintln(out, "No session is open.")
		return nil
	}
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nSESSION\tMODE\tPOLICY\tPROFILE\tTABS\tCLIENTS\tLAST USED")
	for _, s := range status.Sessions {
		name := fmt.Sprintf("%q", s.ID) // a client chose the name, so it may contain terminal escapes
		profile := "-"
		if s.Profile != nil {
			profile = *s.Profile
		}
		fmt.Fprintf(
			table,
			"%s\t%s\t%s\t%s\t%d\t%d\t%s ago\n",
			name[1:len(name)-1],
			s.Mode,
			s.Policy,
			profile,
			s.Tabs,
			s.Clients,
			time.Since(s.LastUsed).Round(time.Second),
		)
	}
	advice := "Run `wheelhouse panel`"
	if status.Runner.Offer != nil {
		advice = "Open the server's panel"
	}
	for _, s := range status.Sessions {
		if s.Request != "" {
			fmt.Fprintf(table, "\n%q asks for a person: %q. %s.\n", s.ID, s.Request, advice)
		}
		if s.Approval != "" {
			fmt.Fprintf(table, "\n%q waits for an approval: %q. %s.\n", s.ID, s.Approval, advice)
		}
	}
	return table.Flush()
}

func describeBrowser(b api.BrowserStatus) string {
	return fmt.Sprintf("%s %s, sandbox %s", b.Executable, b.Version, onOff(b.Sandboxed))
}

func completeSessions(
	cmd *cobra.Command, args []string, _ string,
) (names []string, _ cobra.ShellCompDirective) {
	if status, err := readStatus(cmd); err == nil && (len(args) == 0 || cmd.Name() != "end") {
		for _, s := range status.Sessions {
			names = append(names, s.ID)
		}
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func endCommand() *cobra.Command {
	var end api.End
	cmd := &cobra.Command{
		Use:   "end SESSION",
		Short: "End a session's turn, or with --close the session",
		Long: "End a session's turn: stop its running cell, and park it with its tabs. " +
			"With --close, end the session too.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			end.Session = args[0]
			err := withRunner(cmd, func(n api.Service) error { return n.End(cmd.Context(), end) })
			if errors.Is(err, rpc.ErrNoRunner) {
				return endWithNoRunner(cmd.Context(), end)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&end.Close, "close", false, "close the session, with its tabs and its store")
	return withServerFlag(cmd)
}

// endWithNoRunner ends a session when no runner is running. Only a session's pause survives its
// runner, so a runner is started only if there is a pause to end.
func endWithNoRunner(ctx context.Context, end api.End) error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	isThisSession := func(pause store.Pause) bool { return pause.Spec.ID == end.Session }
	if !slices.ContainsFunc(storedPauses(dir), isThisSession) {
		return fmt.Errorf("there is no session %q: %w", end.Session, rpc.ErrNoRunner)
	}
	client := rpc.NewClient(dir, version.String(), rpc.Spawn(dir, daemonCommandName))
	defer client.Close()
	return client.End(ctx, end)
}

// storedPauses returns the pauses that the next runner will list.
func storedPauses(dir home.Dir) []store.Pause {
	db := store.New(dir.Database(), time.Now)
	defer db.Close()
	pauses, _ := db.Pauses() // a runner would fail too, and log the error
	return slices.DeleteFunc(pauses, func(pause store.Pause) bool { return pause.ClientLeft })
}

func stopCommand() *cobra.Command {
	return &cobra.Command{
		Use: "stop", Short: "Stop the runner, with every session and browser", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			dir, err := home.Find()
			if err != nil {
				return err
			}
			wasRunning, err := rpc.Stop(cmd.Context(), dir)
			if err != nil {
				return err
			}
			if wasRunning {
				fmt.Fprintln(cmd.OutOrStdout(), "The runner has stopped.")
			} else {
				fmt.Fprintln(cmd.OutOrStdout(), "No runner is running.")
			}
			return nil
		},
	}
}
