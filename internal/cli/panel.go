package cli

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/panel"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/rpc"
)

func (f *frontEnd) panel(ctx context.Context) (panel.Client, error) {
	if _, err := f.settings(); err != nil {
		return panel.Client{}, err
	}
	access, err := rpc.AskPanel.Call(ctx, f.Handler, rpc.None{})
	return panel.Client(access), err
}

func panelCommand() *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "panel [SESSION]",
		Short: "Open the panel, to watch sessions and take over",
		Long: "Open the panel, to watch sessions and take over. The link that it prints signs one browser in, " +
			"within five minutes.\n" +
			"With --json, print the address and a token for `Authorization: Bearer` instead.",
		Args:              cobra.MaximumNArgs(1),
		ValidArgsFunction: completeSessions,
		RunE: func(cmd *cobra.Command, args []string) error {
			front := newFrontEnd(cmd, api.SessionSpec{})
			defer front.Close()
			client, err := front.panel(cmd.Context())
			if err != nil {
				return err
			}
			out := cmd.OutOrStdout()
			if asJSON {
				return json.NewEncoder(out).Encode(map[string]string{
					"url":   client.URL,
					"token": client.Token,
				})
			}
			link, err := client.Link(cmd.Context(), append(args, "")[0])
			if err != nil {
				return err
			}
			if display := proc.Display(); display != nil && proc.OpenInBrowser(link, display) == nil {
				// That browser uses up the first link, so print a second one.
				link, err = client.Link(cmd.Context(), append(args, "")[0])
				if err != nil {
					return err
				}
				fmt.Fprintln(
					cmd.ErrOrStderr(),
					"The panel is opening in your browser. For another browser, this link works once:",
				)
			} else {
				fmt.Fprintln(cmd.ErrOrStderr(), "Open this link, which works once:")
			}
			fmt.Fprintln(out, link)
			return nil
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print {url, token}")
	return cmd
}
