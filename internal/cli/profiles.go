package cli

import (
	"encoding/json"
	"fmt"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/home"
	"wheelhouse/internal/profile"
)

func listProfiles(cmd *cobra.Command) ([]profile.Listed, error) {
	dir, err := home.Find()
	if err != nil {
		return nil, err
	}
	return profile.Store(dir.Profiles()).List(cmd.Context())
}

func completeProfiles(
	cmd *cobra.Command, _ []string, _ string,
) (names []string, _ cobra.ShellCompDirective) {
	all, _ := listProfiles(cmd) // on an error there is nothing to complete
	for _, p := range all {
		names = append(names, p.Name)
	}
	return names, cobra.ShellCompDirectiveNoFileComp
}

func profileCommand() *cobra.Command {
	var asJSON bool
	list := &cobra.Command{
		Use: "list", Short: "List the profiles", Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			all, err := listProfiles(cmd)
			switch out := cmd.OutOrStdout(); {
			case err != nil:
				return err
			case asJSON:
				return json.NewEncoder(out).Encode(all)
			case len(all) == 0:
				fmt.Fprintln(
					out,
					"There is no profile. A session that is started with --profile NAME makes one.",
				)
				return nil
			}
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			fmt.Fprintln(table, "PROFILE\tLAST OPENED\tSIZE\tBROWSER")
			for _, p := range all {
				when := p.LastUsed.Local().Format(time.DateTime)
				if p.InUse {
					when = "in use"
				}
				fmt.Fprintf(
					table,
					"%s\t%s\t%.1f MB\t%s\n",
					p.Name,
					when,
					float64(p.Bytes)/1e6,
					p.Executable,
				)
			}
			return table.Flush()
		},
	}
	list.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	remove := &cobra.Command{
		Use:               "remove NAME",
		Short:             "Delete a profile, with all its logins",
		Args:              cobra.ExactArgs(1),
		ValidArgsFunction: completeProfiles,
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := home.Find()
			if err == nil {
				err = profile.Store(dir.Profiles()).Remove(cmd.Context(), args[0])
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Profile %q was removed.\n", args[0])
			}
			return err
		},
	}
	return group("profile", "List, import, export or remove saved logins",
		list, profileImportCommand(owner{}), profileExportCommand(owner{}), remove)
}
