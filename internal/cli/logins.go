package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
	"wheelhouse/internal/config"
	"wheelhouse/internal/logins"
	"wheelhouse/internal/profile"
)

// This file has the commands that import and export a profile's logins.

const siteUsage = "take only this `HOST`, with its subdomains; may be repeated"

// newTransfer returns a transfer with the settings by which the local runner starts or reaches a browser.
func newTransfer(cmd *cobra.Command, profileName string, sites []string) (api.LoginTransfer, error) {
	_, settings, err := loadSettings(cmd)
	if err != nil {
		return api.LoginTransfer{}, err
	}
	spec, err := localSpec(settings, api.SessionSpec{})
	_, sitesErr := logins.ParseSites(sites)
	transfer := api.LoginTransfer{Profile: profileName, Sites: sites, Settings: &spec}
	return transfer, cmp.Or(err, sitesErr, profile.CheckName(profileName))
}

func profileImportCommand(o owner) *cobra.Command {
	var source string
	var sites []string
	cmd := o.command(
		"import",
		"NAME",
		"Add logins to a profile",
		func(cmd *cobra.Command, args []string, with operatorUser) error {
			transfer, err := newTransfer(cmd, args[0], sites)
			if err != nil {
				return err
			}
			read, err := readLogins(cmd, source, transfer)
			if err != nil {
				return err
			}
			if len(read.Taken) == 0 {
				return logins.NothingToImport(read.LeftOut)
			}
			transfer.State, transfer.Sites = read.State, nil
			return with(func(operator api.Operator) error {
				imported, err := operator.ImportLogins(cmd.Context(), transfer)
				if err != nil {
					return err
				}
				printLines(cmd.OutOrStdout(), fmt.Sprintf("Imported into profile %q:", args[0]), imported.Taken)
				printLines(cmd.OutOrStdout(), "Left out:", append(read.LeftOut, imported.LeftOut...))
				return nil
			})
		},
	)
	cmd.Long = "Add cookies, local storage and IndexedDB to a profile, which may be in use. --from takes:\n\n" +
		"  FILE       a storageState of Playwright's, a cookies.txt or a JSON list of cookies; - is standard input\n" +
		"  URL        the CDP address of a running browser\n" +
		"  extension  your own browser, where you allow each site in wheelhouse's popup\n\n" +
		"A browser needs --site. From a file, all sites are taken if none is named."
	cmd.Example = "  wheelhouse profile import work --from extension --site shop.example"
	cmd.Flags().StringVar(&source, "from", "", "the `SOURCE` of the logins")
	cmd.Flags().StringSliceVar(&sites, "site", nil, siteUsage)
	_ = cmd.MarkFlagRequired("from") // the flag exists
	return withBrowserFlags(cmd)
}

func withBrowserFlags(cmd *cobra.Command) *cobra.Command {
	config.AddFlags(cmd.Flags(), "browserExecutable", "noSandbox")
	return cmd
}

var browserAddress = regexp.MustCompile(`^((https?|wss?)://.+|[\w.-]+:\d+)$`)

// readLogins returns only the transfer's sites, so that no other login leaves this machine.
func readLogins(cmd *cobra.Command, source string, transfer api.LoginTransfer) (read api.Logins, err error) {
	if source != api.Extension && !browserAddress.MatchString(source) {
		return readLoginFile(cmd, source, transfer.Sites)
	}
	transfer.Source = source
	if source == api.Extension && len(transfer.Sites) > 0 {
		fmt.Fprintln(
			cmd.ErrOrStderr(),
			"Open wheelhouse's popup in your browser, and answer for each site within two minutes.",
		)
	} else if source != api.Extension && !strings.Contains(source, "://") {
		transfer.Source = "http://" + source
	}
	err = withLocalOperator(func(operator api.Operator) (err error) {
		read, err = operator.ReadLogins(cmd.Context(), transfer)
		return err
	})
	return read, err
}

func readLoginFile(cmd *cobra.Command, path string, siteNames []string) (read api.Logins, err error) {
	in := cmd.InOrStdin()
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return read, fmt.Errorf("nothing was imported: %w. --from takes a file, a CDP URL, or extension", err)
		}
		defer file.Close()
		in = file
	}
	data, err := io.ReadAll(io.LimitReader(in, logins.MaxBytes+1))
	if err != nil {
		return read, fmt.Errorf("nothing was imported: %w", err)
	}
	state, err := logins.Parse(data)
	if err != nil {
		return read, err
	}
	sites, _ := logins.ParseSites(siteNames) // newTransfer has checked them
	state, read.LeftOut = sites.Select(state, time.Now())
	read.Taken = logins.Describe(state)
	read.State, err = json.Marshal(state)
	return read, err
}

func printLines(out io.Writer, heading string, lines []string) {
	if len(lines) > 0 {
		fmt.Fprintf(out, "%s\n  %s\n", heading, strings.Join(lines, "\n  "))
	}
}

func profileExportCommand(o owner) *cobra.Command {
	var sites []string
	var output string
	cmd := o.command(
		"export",
		"NAME",
		"Print a profile's logins, as Playwright's storageState",
		func(cmd *cobra.Command, args []string, with operatorUser) error {
			transfer, err := newTransfer(cmd, args[0], sites)
			if err != nil {
				return err
			}
			return with(func(operator api.Operator) error {
				exported, err := operator.ExportLogins(cmd.Context(), transfer)
				if err != nil {
					return err
				}
				data, _ := json.MarshalIndent(exported.State, "", "  ") // it came as JSON
				data = append(data, '\n')
				if output == "-" {
					_, err = cmd.OutOrStdout().Write(data)
				} else {
					err = atomicfile.Write(output, data, atomicfile.Options{Unlocked: true})
				}
				if err == nil {
					printLines(cmd.ErrOrStderr(), "Exported:", exported.Taken)
					printLines(cmd.ErrOrStderr(), "Left out:", exported.LeftOut)
				}
				return err
			})
		},
	)
	cmd.Long = "Print a profile's cookies, local storage and IndexedDB. Whoever has that text is signed in."
	cmd.Flags().StringSliceVar(&sites, "site", nil, siteUsage)
	cmd.Flags().StringVarP(&output, "output", "o", "-", "write to this `FILE`, which only you can read")
	return withBrowserFlags(cmd)
}
