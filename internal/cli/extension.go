package cli

import (
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"wheelhouse/internal/extension"
	"wheelhouse/internal/home"
)

const loadingSteps = `The extension is in %s

To load it, in Chrome, Chromium or Edge:
  1. Open chrome://extensions, and turn on "Developer mode".
  2. Press "Load unpacked", and choose that folder. If it is loaded already, press its reload button instead.
  3. Pin wheelhouse to the toolbar, click it, and press "Pair".

Then start wheelhouse with --browser-use extension. In the same popup you offer tabs, take over, and cut the agent off.
The folder holds the key that pairs the two, so keep it private.
`

func extensionCommand() *cobra.Command {
	var reset bool
	cmd := &cobra.Command{
		Use:   "extension [DIR]",
		Short: "Write out the extension through which an agent uses your own Chrome",
		Long: "Write out the extension through which an agent uses your own Chrome, and say how to load it. " +
			"Run it again after an upgrade.\n" +
			"It goes in wheelhouse's home, and with DIR there too, for a browser that cannot read that.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error {
			dir, err := home.Find()
			if err != nil {
				return err
			}
			folder := dir.Extension()
			pairing, err := extension.ReadPairing(folder)
			if reset || errors.Is(err, os.ErrNotExist) {
				pairing, err = extension.NewPairing()
			}
			if err == nil {
				err = pairing.Write(folder)
			}
			if err == nil && len(args) == 1 {
				folder, err = home.Absolute(args[0])
				if err == nil {
					err = pairing.Write(folder)
				}
			}
			if err == nil {
				fmt.Fprintf(cmd.OutOrStdout(), loadingSteps, folder)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(
		&reset,
		"reset",
		false,
		"make a new key and port, which unpairs the extension that is loaded",
	)
	return cmd
}
