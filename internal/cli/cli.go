// Package cli is the command line. Each command parses its arguments, calls an api.Service, and
// prints the result.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"wheelhouse/internal/guest"
	"wheelhouse/internal/version"
)

// The exit codes other than 0.
const (
	exitFailed = 1
	exitUsage  = 2
)

// errReported is a failure that the command has already shown.
var errReported = errors.New("reported")

// Main runs the command line, and returns its exit code.
func Main(args []string) int {
	// This comes first, because the first cell waits for the worker to start.
	if len(args) == 1 && args[0] == workerCommandName {
		return runWorker()
	}
	if len(args) == 1 && args[0] == pdfCommandName {
		return runPDFWorker()
	}
	if len(args) > 0 && args[0] == guest.SupervisorCommand {
		guest.PrepareSupervisor()
		if err := guest.Supervise(args[1:]); err != nil {
			fmt.Fprintln(os.Stderr, "wheelhouse:", err)
			return exitFailed
		}
		return 0
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	parsed := false
	root := &cobra.Command{
		Use:   "wheelhouse",
		Short: "A browser and a desktop for AI agents, through one sandboxed MCP tool",
		Long: "wheelhouse gives an AI agent a browser and a desktop through one MCP tool, js, which runs JavaScript " +
			"in a sandbox.\n\n" +
			"Try `wheelhouse demo`, then have your MCP client run `wheelhouse mcp`.",
		Version:          version.String(),
		SilenceErrors:    true,
		SilenceUsage:     true,
		PersistentPreRun: func(*cobra.Command, []string) { parsed = true },
	}
	cobra.EnableCommandSorting = false
	root.AddCommand(
		mcpCommand(),
		setupCommand(),
		jsCommand(),
		demoCommand(),
		panelCommand(),
		statusCommand(),
		traceCommand(),
		endCommand(),
		stopCommand(),
		profileCommand(),
		secretCommand(owner{}),
		doctorCommand(),
		installCommand(),
		docsCommand(),
		skillsCommand(),
		extensionCommand(),
		serveCommand(),
		runnerCommand(),
		adminCommand(),
		guestCommand(),
		versionCommand(),
		daemonCommand(),
	)
	root.SetArgs(args)

	cmd, err := root.ExecuteContextC(ctx)
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errReported):
		return exitFailed
	case !parsed:
		fmt.Fprintf(os.Stderr, "wheelhouse: %v\nSee `%s --help`.\n", err, cmd.CommandPath())
		return exitUsage
	}
	fmt.Fprintf(os.Stderr, "wheelhouse: %v\n", err)
	return exitFailed
}

func versionCommand() *cobra.Command {
	return &cobra.Command{
		Use: "version", Short: "Print the version", Args: cobra.NoArgs,
		Run: func(cmd *cobra.Command, _ []string) {
			fmt.Fprintln(cmd.OutOrStdout(), "wheelhouse", version.String())
		},
	}
}
