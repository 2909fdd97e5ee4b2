package cli

import (
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"wheelhouse/internal/guest"
)

func guestCommand() *cobra.Command {
	var workspace string
	cmd := &cobra.Command{
		Use:   "guest",
		Short: "Be a desktop for a runner, on standard input and output",
		Long: "Be a desktop for a runner, on standard input and output. " +
			"It uses the X display in DISPLAY, or else starts one.\n" +
			"It is for --computer-command to run on another Linux machine, and ends with all that it started when " +
			"its input does.",
		Example: "  wheelhouse mcp --computer command --computer-command 'ssh vm wheelhouse guest'",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// Survive these signals. Standard input ends too, and Serve then cleans up.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE, syscall.SIGHUP)
			return guest.Serve(cmd.Context(), workspace, cmd.InOrStdin(), cmd.OutOrStdout())
		},
	}
	cmd.Flags().StringVar(&workspace, "workspace", "", "run commands in `DIR`, and not in ~/workspace")
	return cmd
}
