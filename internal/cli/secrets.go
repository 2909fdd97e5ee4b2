package cli

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"wheelhouse/internal/api"
	"wheelhouse/internal/secrets"
	"wheelhouse/internal/textutil"
)

func secretCommand(o owner) *cobra.Command {
	remove := o.command(
		"remove",
		"NAME",
		"Delete a secret",
		func(cmd *cobra.Command, args []string, with operatorUser) error {
			err := with(func(operator api.Operator) error { return operator.RemoveSecret(cmd.Context(), args[0]) })
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), "Secret %q was removed.\n", args[0])
			}
			return err
		},
	)
	return group("secret", "Keep passwords that an agent can type and cannot see",
		secretSetCommand(o), secretListCommand(o), remove)
}

func secretSetCommand(o owner) *cobra.Command {
	var secret api.Secret
	cmd := o.command(
		"set",
		"NAME",
		"Add or replace a secret",
		func(cmd *cobra.Command, args []string, with operatorUser) (err error) {
			secret.Name, secret.IsCommand = args[0], cmd.Flags().Changed("command")
			if len(secret.Origins)+len(secret.Apps) == 0 {
				return errors.New("say where the secret may be typed, with --origin https://shop.example or --app NAME")
			}
			secret.SecretInfo, err = secrets.NormalizeInfo(secret.SecretInfo)
			if err == nil && !secret.IsCommand {
				secret.Value, err = readSecret(cmd)
			}
			if err == nil {
				secret, err = secrets.Normalize(secret)
			}
			if err == nil {
				err = with(func(operator api.Operator) error { return operator.SetSecret(cmd.Context(), secret) })
			}
			if err == nil {
				fmt.Fprintf(
					cmd.OutOrStdout(),
					"Secret %q is set, for %s. A session with --secrets %[1]s can type it as secret('%[1]s').\n",
					secret.Name,
					placesOf(secret.SecretInfo),
				)
			}
			return err
		},
	)
	cmd.Long = "Add or replace a secret. Its value is read from standard input, or asked for with no echo. " +
		"It is never shown again."
	cmd.Example = "  wheelhouse secret set shop --origin https://shop.example\n" +
		"  wheelhouse secret set shop-code --origin https://shop.example --totp\n" +
		"  wheelhouse secret set shop --origin https://shop.example --command 'op read op://Work/Shop/password'"
	flags := cmd.Flags()
	flags.StringSliceVar(
		&secret.Origins,
		"origin",
		nil,
		"let it be typed into pages of this `URL`'s origin; may be repeated",
	)
	flags.StringArrayVar(
		&secret.Apps,
		"app",
		nil,
		"let it be typed into the desktop application of this `NAME`; may be repeated",
	)
	flags.BoolVar(
		&secret.TOTP,
		"totp",
		false,
		"the value is a seed or an otpauth:// address, and one-time codes are typed",
	)
	flags.BoolVar(&secret.AnyField, "any-field", false, "let it go into any field there, and not only a password field")
	flags.StringVar(&secret.Value, "command", "", "take the value from this shell `COMMAND`'s output, at each use")
	return cmd
}

func readSecret(cmd *cobra.Command) (string, error) {
	in, isFile := cmd.InOrStdin().(*os.File)
	if !isFile || !term.IsTerminal(int(in.Fd())) {
		const roomForUTF16 = 4
		data, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), roomForUTF16*secrets.MaxBytes))
		return secrets.TrimLine(string(textutil.DecodeFile(data))), err
	}
	terminal := int(in.Fd())
	before, err := term.GetState(terminal)
	if err != nil {
		return "", err
	}
	fmt.Fprint(cmd.ErrOrStderr(), "Value (not shown): ")
	defer fmt.Fprintln(cmd.ErrOrStderr())
	var value []byte
	read := make(chan error, 1)
	go func() { // after an interrupt, this goroutine ends with the process
		var err error
		value, err = term.ReadPassword(terminal)
		read <- err
	}()
	select {
	case err := <-read:
		return string(value), err
	case <-cmd.Context().Done():
		return "", errors.Join(errors.New("nothing was set"), term.Restore(terminal, before))
	}
}

func placesOf(info api.SecretInfo) string {
	return strings.Join(slices.Concat(info.Origins, info.Apps), ", ")
}

func secretListCommand(o owner) *cobra.Command {
	var asJSON bool
	cmd := o.command(
		"list",
		"",
		"List the secrets, without their values",
		func(cmd *cobra.Command, _ []string, with operatorUser) error {
			return with(func(operator api.Operator) error {
				list, err := operator.Secrets(cmd.Context())
				switch {
				case err != nil:
					return err
				case asJSON:
					return json.NewEncoder(cmd.OutOrStdout()).Encode(list.Secrets)
				case len(list.Secrets) == 0:
					fmt.Fprintln(cmd.OutOrStdout(), "There is no secret. `secret set` adds one.")
					return nil
				}
				return printTable(cmd.OutOrStdout(), secretRows(list.Secrets))
			})
		},
	)
	cmd.Flags().BoolVar(&asJSON, "json", false, "print JSON")
	return cmd
}

func secretRows(all []api.SecretInfo) [][]any {
	rows := [][]any{{"SECRET", "KIND", "FOR"}}
	for _, info := range all {
		kind := "password"
		if info.TOTP {
			kind = "one-time code"
		} else if info.AnyField {
			kind = "any field"
		}
		if info.IsCommand {
			kind += ", from a command"
		}
		rows = append(rows, []any{info.Name, kind, placesOf(info)})
	}
	return rows
}
