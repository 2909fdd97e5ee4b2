package cli

import (
	"cmp"
	"time"

	"github.com/spf13/cobra"

	"wheelhouse/internal/fleet"
)

func adminTokenCommand() *cobra.Command {
	return group("token", "Manage the tokens for the admin's page of the panel",
		adminAction("add NAME", "Print a new token for the admin of that name",
			fleet.AddAdminToken, &fleet.AdminRequest{}),
		adminList("list", "List the admins' tokens, and the browsers that are signed in as admins",
			fleet.ListAdminTokens, &fleet.AdminRequest{}, adminTokenRows),
		adminAction("revoke NAME", "Revoke the token or the browser with that id, or all those of that admin",
			fleet.RevokeAdminToken, &fleet.AdminRequest{}),
	)
}

func adminTokenRows(tokens []fleet.AdminTokenInfo) [][]any {
	rows := [][]any{{"ADMIN", "ID", "BROWSER", "SINCE"}}
	for _, token := range tokens {
		since := token.At.Local().Format(time.DateTime)
		rows = append(rows, []any{token.Name, token.ID, cmp.Or(token.Device, "-"), since})
	}
	return rows
}
