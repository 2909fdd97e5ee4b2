package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/fleet/protocol"
	"wheelhouse/internal/fleet/state"
	"wheelhouse/internal/home"
	"wheelhouse/internal/rpc"
	"wheelhouse/internal/version"
)

func adminCommand() *cobra.Command {
	removeResource := func(kind string) *cobra.Command {
		return adminAction(
			"remove ACCOUNT NAME",
			"Delete a "+kind+" from its runner",
			fleet.RemoveResource,
			&fleet.AdminRequest{To: kind},
		)
	}
	listResources := func() *cobra.Command {
		return adminList(
			"list [ACCOUNT]",
			"List the profiles and the named desktops",
			fleet.ListResources,
			&fleet.AdminRequest{},
			placedRows,
		)
	}
	newest := &fleet.AdminRequest{}
	audit := adminList(
		"audit", "Show the newest takeovers and admin acts", fleet.ListEvents, newest, eventRows,
	)
	audit.Flags().IntVar(&newest.Count, "last", 50, "show this `NUMBER` of entries")

	return group("admin", "Manage the accounts and runners of the server that runs with this home",
		group(
			"account",
			"Manage accounts",
			accountCommand(
				"add ACCOUNT", "Add an account, and print its agent's token", fleet.AddAccount,
			),
			adminAction(
				"login ACCOUNT",
				"Print a new token for a person, who can watch and take over",
				fleet.AddLogin,
				&fleet.AdminRequest{},
			),
			adminList(
				"list", "List the accounts", fleet.ListAccounts, &fleet.AdminRequest{}, accountRows,
			),
			accountCommand(
				"set ACCOUNT", "Change an account's quotas, runners or rules for approvals", fleet.SetAccount,
			),
			adminAction(
				"rotate ACCOUNT",
				"Revoke all of an account's tokens, close its sessions, and print a new one for its agent",
				fleet.RotateTokens,
				&fleet.AdminRequest{},
			),
			adminAction(
				"remove ACCOUNT",
				"Remove an account, and delete its sessions, profiles, desktops and attachments",
				fleet.RemoveAccount,
				&fleet.AdminRequest{},
			),
		),
		group(
			"runner",
			"Manage runners",
			addRunnerCommand(),
			adminList("list", "List the runners", fleet.ListRunners, &fleet.AdminRequest{}, runnerRows),
			adminAction(
				"drain NAME",
				"Send it no new sessions, and let those that it has go on; in a pool, until they are parked",
				fleet.SetRunner,
				&fleet.AdminRequest{To: fleet.Draining},
			),
			adminAction(
				"disable NAME",
				"Send it no new sessions, and close those that it has",
				fleet.SetRunner,
				&fleet.AdminRequest{To: fleet.Disabled},
			),
			adminAction(
				"enable NAME",
				"Undo drain or disable",
				fleet.SetRunner,
				&fleet.AdminRequest{To: fleet.Enabled},
			),
			adminAction(
				"remove NAME",
				"Revoke a runner. Outside a pool, its profiles wait for another of the same name, or a release",
				fleet.RemoveRunner,
				&fleet.AdminRequest{},
			),
			adminAction(
				"release NAME",
				"Release all that is on a runner that is lost for good",
				fleet.ReleaseRunner,
				&fleet.AdminRequest{},
			),
		),
		poolCommand(),
		releasedCommand(),
		keyCommand(),
		group(
			"session",
			"List sessions, and release them from their runners",
			adminList(
				"list [ACCOUNT]",
				"List the open sessions",
				fleet.ListSessions,
				&fleet.AdminRequest{},
				placedRows,
			),
			adminAction(
				"release ACCOUNT NAME",
				"Let a session start afresh on any runner, without its logins, files and receipts",
				fleet.ReleaseSession,
				&fleet.AdminRequest{},
			),
		),
		group(
			"login",
			"List or revoke the browsers that are signed in to the panel",
			adminList("list [ACCOUNT]", "List the logins", fleet.ListLogins, &fleet.AdminRequest{}, loginRows),
			adminAction(
				"revoke ACCOUNT NAME",
				"Sign out the login whose id is NAME",
				fleet.RevokeLogin,
				&fleet.AdminRequest{},
			),
		),
		group("profile", "List, import, export or delete profiles", listResources(),
			profileImportCommand(owner{isAccount: true}), profileExportCommand(owner{isAccount: true}),
			removeResource(protocol.Profile)),
		secretCommand(owner{isAccount: true}),
		group(
			"desktop",
			"List or delete named desktops",
			listResources(),
			removeResource(protocol.Desktop),
		),
		group(
			"switch",
			"Turn the browser or the computer on or off for everybody",
			adminList(
				"list", "Show the switches", fleet.ListSwitches, &fleet.AdminRequest{}, switchRows,
			),
			adminAction(
				"on NAME",
				"Turn "+fleet.BrowserSwitch+" or "+fleet.ComputerSwitch+" on",
				fleet.SetSwitch,
				&fleet.AdminRequest{To: "on"},
			),
			adminAction(
				"off NAME",
				"Turn one off, which closes every session",
				fleet.SetSwitch,
				&fleet.AdminRequest{To: "off"},
			),
		),
		adminTokenCommand(),
		audit)
}

func group(name, short string, members ...*cobra.Command) *cobra.Command {
	cmd := &cobra.Command{
		Use:   name,
		Short: short,
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(members...)
	return cmd
}

// adminRPCCommand returns a command that calls an admin method on the server. The words ACCOUNT and
// NAME in use say which field of the request each argument fills.
func adminRPCCommand[R any](
	use, short string,
	method rpc.Method[fleet.AdminRequest, R],
	request *fleet.AdminRequest,
	present func(*cobra.Command, R) error,
) *cobra.Command {
	words := strings.Fields(use)[1:]
	return &cobra.Command{
		Use:               use,
		Short:             short,
		Args:              cobra.RangeArgs(len(words)-strings.Count(use, "["), len(words)),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: func(cmd *cobra.Command, args []string) error {
			for i, arg := range args {
				if words[i] == "NAME" {
					request.Name = arg
				} else {
					request.Account = arg
				}
			}
			return withAdminSocket(func(socket rpc.Handler) error {
				answer, err := method.Call(cmd.Context(), socket, *request)
				if err != nil {
					return err
				}
				return present(cmd, answer)
			})
		},
	}
}

// withAdminSocket connects to the server that runs with this home.
func withAdminSocket(use func(rpc.Handler) error) error {
	dir, err := home.Find()
	if err != nil {
		return err
	}
	client := rpc.NewClient(dir.Server(), version.String(), nil)
	defer client.Close()
	err = use(client.Handler)
	if errors.Is(err, rpc.ErrNoRunner) {
		return fmt.Errorf("no server is running with the home %s. Start `wheelhouse serve`, or run this as its user "+
			"and with its %s", dir, home.Variable)
	}
	if api.HasCode(err, api.CommandUncertain) {
		return errors.New("the server stopped before it answered, so that may or may not have been done")
	}
	return err
}

// adminAction returns a command that prints only the server's text, so that a script can capture a
// token.
func adminAction(
	use, short string,
	method rpc.Method[fleet.AdminRequest, string],
	request *fleet.AdminRequest,
) *cobra.Command {
	return adminRPCCommand(use, short, method, request, func(cmd *cobra.Command, text string) (err error) {
		if text != "" {
			_, err = fmt.Fprintln(cmd.OutOrStdout(), text)
		}
		return err
	})
}

func accountCommand(use, short string, method rpc.Method[fleet.AdminRequest, string]) *cobra.Command {
	request, defaults := &fleet.AdminRequest{}, fleet.DefaultQuota
	cmd := adminAction(use, short, method, request)
	flags := cmd.Flags()
	flags.IntVar(
		&request.Quota.Sessions,
		"max-sessions",
		0,
		fmt.Sprintf("let it have this `NUMBER` of sessions open (at first %d)", defaults.Sessions),
	)
	flags.IntVar(
		&request.Quota.Profiles,
		"max-profiles",
		0,
		fmt.Sprintf(
			"let it keep this `NUMBER` of profiles, and as many named desktops (at first %d)",
			defaults.Profiles,
		),
	)
	flags.IntVar(
		&request.Quota.AttachmentMiB,
		"max-attachment-mib",
		0,
		fmt.Sprintf(
			"let it store this `NUMBER` of MiB of attachments (at first %d)",
			defaults.AttachmentMiB,
		),
	)
	flags.IntVar(
		&request.Quota.Rate,
		"rate",
		0,
		fmt.Sprintf(
			"let each token make this `NUMBER` of requests a second (at first %d)", defaults.Rate,
		),
	)
	runners := flags.StringArray(
		"runner", nil, "let it use only the runner of this `NAME`; may be repeated",
	)
	pools := flags.StringArray("pool", nil, "let it use only the runners of the pool of this `NAME`; may be repeated")
	all := flags.Bool("all-runners", false, "let it use every runner, as it may at first")
	cmd.MarkFlagsMutuallyExclusive("runner", "all-runners")
	cmd.MarkFlagsMutuallyExclusive("pool", "all-runners")
	flags.IntVar(&request.Quota.CPUs, "max-cpus", 0,
		fmt.Sprintf("let its browsers use this `NUMBER` of CPUs on each runner (at first %d)", defaults.CPUs))
	flags.IntVar(&request.Quota.MemoryMiB, "max-memory-mib", 0,
		fmt.Sprintf("let its browsers use this `NUMBER` of MiB on each runner (at first %d)", defaults.MemoryMiB))
	flags.IntVar(&request.Quota.DiskMiB, "max-disk-mib", 0, fmt.Sprintf(
		"let its profiles take this `NUMBER` of MiB on each runner, and in the store (at first %d)", defaults.DiskMiB))
	rules := flags.StringArray("confirm", nil,
		"hold what matches this `RULE` until a person approves, in place of its rules so far; may be repeated")
	noRules := flags.Bool("no-confirm", false, "remove its rules for approvals")
	cmd.MarkFlagsMutuallyExclusive("confirm", "no-confirm")
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if *noRules || flags.Changed("confirm") {
			request.Confirm = new(append([]string{}, *rules...))
		}
		if *all || len(*runners)+len(*pools) > 0 {
			request.Runners = new(append([]string{}, *runners...))
		}
		if len(*pools) > 0 {
			request.Pools = pools
		}
		numbers := []string{
			"max-sessions", "max-profiles", "max-attachment-mib", "rate", "max-cpus", "max-memory-mib", "max-disk-mib",
		}
		for _, name := range numbers {
			if number, _ := flags.GetInt(name); number < 1 && flags.Changed(name) {
				return fmt.Errorf("--%s must be 1 or more", name)
			}
		}
		return nil
	}
	return cmd
}

// adminList returns a command that prints JSON, or a table. The first of the rows is the heading.
func adminList[R any](
	use, short string,
	method rpc.Method[fleet.AdminRequest, R],
	request *fleet.AdminRequest,
	rows func(R) [][]any,
) *cobra.Command {
	var asJSON bool
	cmd := adminRPCCommand(use, short, method, request, func(cmd *cobra.Command, answer R) error {
		if asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(answer)
		}
		return printTable(cmd.OutOrStdout(), rows(answer))
	})
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func printTable(out io.Writer, rows [][]any) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		var cells []string
		for _, cell := range row {
			// A name that someone else chose may contain terminal escapes.
			quoted := strconv.QuoteToGraphic(fmt.Sprint(cell))
			cells = append(cells, strings.ReplaceAll(quoted[1:len(quoted)-1], `\"`, `"`))
		}
		fmt.Fprintln(table, strings.Join(cells, "\t"))
	}
	return table.Flush()
}

func loginRows(logins []fleet.LoginInfo) [][]any {
	rows := [][]any{{"ACCOUNT", "ID", "DEVICE", "SIGNED IN", "PERSON"}}
	for _, login := range logins {
		at := login.At.Local().Format(time.DateTime)
		rows = append(rows, []any{login.Account, login.ID, login.Device, at, cmp.Or(login.PersonName, "-")})
	}
	return rows
}

func accountRows(accounts []fleet.AccountInfo) [][]any {
	rows := [][]any{
		{"ACCOUNT", "ID", "SESSIONS", "LOGINS", "MAX PROFILES", "MAX MIB", "RATE", "RUNNERS", "CONFIRM"},
	}
	for _, a := range accounts {
		allowed := a.Runners
		for _, pool := range a.Pools {
			allowed = append(allowed, "pool "+pool)
		}
		runners := cmp.Or(strings.Join(allowed, ", "), "all")
		rows = append(
			rows,
			[]any{
				a.Name,
				a.ID,
				fmt.Sprint(a.Sessions, " of ", a.Quota.Sessions),
				a.Logins,
				a.Quota.Profiles,
				a.Quota.AttachmentMiB,
				a.Quota.Rate,
				runners,
				cmp.Or(strings.Join(a.Confirm, "; "), "-"),
			},
		)
	}
	return rows
}

func runnerRows(runners []api.FleetRunner) [][]any {
	rows := [][]any{{"RUNNER", "STATE", "SESSIONS", "VERSION", "FEATURES", "POOL", "BROWSER"}}
	for _, r := range runners {
		rows = append(
			rows,
			[]any{
				r.Name,
				r.State,
				fmt.Sprint(r.Sessions, " of ", r.MaxSessions),
				r.Version,
				strings.Join(r.Features, ","),
				cmp.Or(r.Pool, "-"),
				r.Installation,
			},
		)
	}
	return rows
}

func placedRows(all []fleet.PlacedItem) [][]any {
	rows := [][]any{{"ACCOUNT", "KIND", "NAME", "RUNNER", "POOL"}}
	for _, p := range all {
		runner := p.Runner
		if p.Lost {
			runner += " (offline)"
		}
		rows = append(rows, []any{p.Account, p.Kind, p.Name, runner, cmp.Or(p.Pool, "-")})
	}
	return rows
}

func switchRows(switches map[string]bool) [][]any {
	rows := [][]any{{"SWITCH", "POSITION"}}
	for _, name := range slices.Sorted(maps.Keys(switches)) {
		rows = append(rows, []any{name, onOff(switches[name])})
	}
	return rows
}

func onOff(on bool) string {
	if on {
		return "on"
	}
	return "off"
}

func eventRows(events []state.Event) [][]any {
	rows := [][]any{{"TIME", "ACTOR", "ACT", "ACCOUNT", "SUBJECT", "DETAIL"}}
	for _, e := range events {
		detail := e.Detail
		if e.Failure != "" {
			detail += " failed: " + e.Failure
		}
		at := e.At.Local().Format(time.DateTime)
		rows = append(rows, []any{at, e.Actor, e.Act, e.Account, e.Subject, strings.TrimSpace(detail)})
	}
	return rows
}
