package cli

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/fleet"
	"wheelhouse/internal/secrets"
)

func addRunnerCommand() *cobra.Command {
	request := &fleet.AdminRequest{}
	cmd := adminAction("add NAME", "Add a runner, and print its join string", fleet.AddRunner, request)
	cmd.Flags().StringVar(&request.Pool, "pool", "", "share profiles with the other runners of the pool of this `NAME`")
	return cmd
}

func poolCommand() *cobra.Command {
	return group("pool", "Manage pools, whose runners share their profiles",
		adminAction("add NAME", "Add a pool, and print one join string for any number of its runners",
			fleet.AddPool, &fleet.AdminRequest{}),
		adminList("list", "List the pools", fleet.ListPools, &fleet.AdminRequest{}, poolRows),
		adminAction("rotate NAME", "Print a new join string, and revoke the runners that joined with the old one",
			fleet.RotatePool, &fleet.AdminRequest{}),
		adminAction("remove NAME", "Remove a pool that has no runners and no profiles",
			fleet.RemovePool, &fleet.AdminRequest{}),
	)
}

func releasedCommand() *cobra.Command {
	return group("released", "Restore or delete the released profiles and desktops that runners still have",
		adminList("list [ACCOUNT]", "List them", fleet.ListReleased, &fleet.AdminRequest{}, releasedRows),
		adminAction("restore NAME", "Give the one whose id is NAME back to its account",
			fleet.RestoreReleased, &fleet.AdminRequest{}),
		adminAction("remove NAME", "Delete the one whose id is NAME from its runner",
			fleet.RemoveReleased, &fleet.AdminRequest{}),
	)
}

func keyCommand() *cobra.Command {
	newKey := &cobra.Command{
		Use:   "new",
		Short: "Print a new key, to add as the last line of every server's key file",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			_, err := fmt.Fprintln(cmd.OutOrStdout(), secrets.NewKeyText())
			return err
		},
	}
	return group(
		"key",
		"Rotate the key that encrypts secrets and the pools' copies",
		newKey,
		adminAction(
			"rotate",
			"Encrypt everything with the last key in the file",
			fleet.RotateKey,
			&fleet.AdminRequest{},
		),
		adminList("list", "List the keys, and how much needs each", fleet.ListKeys, &fleet.AdminRequest{}, keyRows),
	)
}

func poolRows(pools []fleet.PoolInfo) [][]any {
	rows := [][]any{{"POOL", "ONLINE", "SESSIONS", "PROFILES", "JOIN STRING"}}
	for _, p := range pools {
		rows = append(rows, []any{
			p.Name,
			fmt.Sprint(p.Online, " of ", p.Runners),
			fmt.Sprint(p.Sessions, " of ", p.Capacity),
			p.Profiles,
			yesOrNo(p.HasJoinString),
		})
	}
	return rows
}

func releasedRows(all []fleet.ReleasedInfo) [][]any {
	rows := [][]any{{"ID", "ACCOUNT", "KIND", "NAME", "RUNNER", "SINCE", "WHY"}}
	for _, r := range all {
		if r.Lost {
			r.Runner += " (offline)"
		}
		if r.AwaitsDeletion {
			r.Why += "; to be deleted"
		}
		rows = append(rows, []any{r.ID, r.Account, r.Kind, r.Name, r.Runner, r.At.Local().Format(time.DateTime), r.Why})
	}
	return rows
}

func keyRows(keys []fleet.KeyInfo) [][]any {
	rows := [][]any{{"KEY", "CURRENT", "IN THE FILE", "USES"}}
	for _, key := range keys {
		rows = append(rows, []any{key.ID, yesOrNo(key.IsCurrent), yesOrNo(key.IsInFile), key.Uses})
	}
	return rows
}

func yesOrNo(yes bool) string {
	if yes {
		return "yes"
	}
	return "no"
}
