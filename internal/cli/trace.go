package cli

import (
	"encoding/json"
	"errors"
	"io"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/home"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/trace/export"
	"wheelhouse/internal/version"
)

func traceCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "trace SESSION",
		Short: "Print a session's record, export it, or remove it",
		Long: "Print a session's record: each call with its code, actions and result, and each takeover. " +
			"It is still there after the session has closed.",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withRecord(cmd, args[0], func(record export.Record) error {
				if asJSON {
					return json.NewEncoder(cmd.OutOrStdout()).Encode(record)
				}
				return export.WriteText(cmd.OutOrStdout(), record)
			})
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	cmd.AddCommand(traceExportCommand(), traceRemoveCommand())
	return withServerFlag(cmd)
}

// withOperator is withRunner, but starts the local runner if none is running, since that has the records.
func withOperator(cmd *cobra.Command, use func(api.Operator) error) error {
	err := withRunner(cmd, func(service api.Service) error { return use(api.OperatorOf(service)) })
	if !errors.Is(err, rpc.ErrNoRunner) {
		return err
	}
	return withLocalOperator(use)
}

// withLocalOperator starts the local runner if none is running.
func withLocalOperator(use func(api.Operator) error) error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	client := rpc.NewClient(dir, version.String(), rpc.Spawn(dir, daemonCommandName))
	defer client.Close()
	return use(api.OperatorOf(client))
}

func withRecord(cmd *cobra.Command, session string, use func(export.Record) error) error {
	return withOperator(cmd, func(operator api.Operator) error {
		record, err := export.Read(cmd.Context(), operator, api.Ref{Session: session}, 0)
		if err != nil {
			return err
		}
		return use(record)
	})
}

func traceExportCommand() *cobra.Command {
	var formatName, output string
	var allOpenings bool
	cmd := &cobra.Command{
		Use:   "export SESSION",
		Short: "Write a session's record as a script, a test, a trace or a web page",
		Long: "Write a session's record in one of four formats:\n\n" +
			"  script  the actions that succeeded, for `wheelhouse js --file`\n" +
			"  test    the same, for @playwright/test\n" +
			"  zip     everything, for Playwright's trace viewer\n" +
			"  html    everything, as one file to send to somebody",
		Example:           "  wheelhouse trace export default --format script --output job.js",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			format, err := export.FormatNamed(formatName)
			if err != nil {
				return err
			}
			return withRecord(cmd, args[0], func(record export.Record) error {
				record.AllOpenings = allOpenings
				write := func(to io.Writer) error { return format.Write(cmd.Context(), to, record) }
				if output == "-" {
					return write(cmd.OutOrStdout())
				}
				return atomicfile.WriteWith(output, atomicfile.Options{Unlocked: true}, write)
			})
		},
	}
	cmd.Flags().StringVar(&formatName, "format", export.Script.Name, "the `FORMAT`: script, test, zip or html")
	cmd.Flags().StringVarP(&output, "output", "o", "-", "write to this `FILE`, or for - to standard output")
	cmd.Flags().BoolVar(
		&allOpenings,
		"all",
		false,
		"in a script or a test, also repeat what was done before the session last opened",
	)
	return withServerFlag(cmd)
}

func traceRemoveCommand() *cobra.Command {
	return withServerFlag(&cobra.Command{
		Use:               "remove SESSION",
		Short:             "Delete a session's record, with its pictures",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			return withOperator(cmd, func(operator api.Operator) error {
				return operator.RemoveRecord(cmd.Context(), api.Ref{Session: args[0]})
			})
		},
	})
}
