package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/fleet"
	"wheelhouse/internal/rpc"
)

// An owner says whose secrets and profiles a command is about: the user's own, or those of a fleet's account,
// which the admin names in the first argument.
type owner struct{ isAccount bool }

// command returns a command whose run gets the arguments after any ACCOUNT, and a way to reach the owner's things.
func (o owner) command(
	verb, arguments, short string,
	run func(*cobra.Command, []string, operatorUser) error,
) *cobra.Command {
	words := strings.Fields(arguments)
	if o.isAccount {
		words = slices.Insert(words, 0, "ACCOUNT")
	}
	cmd := &cobra.Command{
		Use:   strings.Join(slices.Insert(slices.Clone(words), 0, verb), " "),
		Short: short,
		// The error does not quote an extra argument, which may be a secret's value.
		Args: cobra.ExactArgs(len(words)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !o.isAccount {
				return run(cmd, args, func(use func(api.Operator) error) error { return withOperator(cmd, use) })
			}
			return run(cmd, args[1:], func(use func(api.Operator) error) error {
				return withAdminSocket(
					func(socket rpc.Handler) error { return use(fleet.AdminOperator(socket, args[0])) },
				)
			})
		},
	}
	if o.isAccount {
		return cmd
	}
	return withServerFlag(cmd)
}

// An operatorUser calls use with the Operator that has an owner's things.
type operatorUser func(use func(api.Operator) error) error
