package cli

import (
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/mattn/go-isatty"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wheelhouse/internal/api"
	"wheelhouse/internal/install"
)

// sourceFlags say where the pinned browser comes from.
var sourceFlags = []string{"mirror", "archive", "sha256"}

func installCommand() *cobra.Command {
	cmd := withSessionFlags(&cobra.Command{
		Use:   "install",
		Short: "Install the pinned browser into wheelhouse's home",
		Long: "Install the headless shell of " +
			"Chrome for Testing " + install.Version + " into wheelhouse's home. On a machine with no browser,\n" +
			"the first call that needs one does this by itself. A source that is not HTTPS needs --sha256.",
		Example: "  wheelhouse install\n  wheelhouse install --archive " + install.Folder() + ".zip --sha256 DIGEST",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			front := newFrontEnd(cmd, api.SessionSpec{})
			defer front.Close()
			call, err := front.template()
			if err != nil {
				return err
			}
			stop := showInstallation(cmd.Context(), front, cmd.ErrOrStderr(), 100*time.Millisecond)
			installation, err := api.OperatorOf(front).Install(cmd.Context(), &call.Session)
			stop()
			if err != nil {
				return err
			}
			fmt.Fprintf(
				cmd.OutOrStdout(),
				"Installed in %s. %s.\n",
				front.dir.Browsers(),
				installation.Message,
			)
			return nil
		},
	})
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		flag.Hidden = !slices.Contains(sourceFlags, flag.Name) && flag.Name != "proxy" &&
			flag.Name != "ca"
	})
	return cmd
}

func isTerminal(stream any) bool {
	file, isFile := stream.(*os.File)
	return isFile && isatty.IsTerminal(file.Fd())
}

// showInstallation prints the progress of any browser installation until stop is called. A terminal
// gets a progress bar, and any other output one line for each step.
func showInstallation(
	ctx context.Context, service api.Service, out io.Writer, interval time.Duration,
) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var showing sync.WaitGroup
	showing.Go(func() {
		var step string
		draw := func(text string) { fmt.Fprint(out, "\r"+text+"\x1b[K") }
		for {
			select {
			case <-time.After(interval):
			case <-ctx.Done():
				if step != "" && isTerminal(out) {
					draw("")
				}
				return
			}
			status, err := service.Status(ctx)
			if err != nil || status.Runner.Installation.Status != api.Installing {
				continue
			}
			now := status.Runner.Installation
			if isTerminal(out) {
				draw(progressBar(now))
			} else if now.Message != step {
				fmt.Fprintln(out, now.Message)
			}
			step = now.Message
		}
	})
	return func() { cancel(); showing.Wait() }
}

func progressBar(i api.Installation) string {
	const width = 25
	if i.Progress == nil {
		return i.Message + "..."
	}
	full := *i.Progress * width / 100
	return fmt.Sprintf(
		"%s [%s%s] %3d%%",
		i.Message,
		strings.Repeat("#", full),
		strings.Repeat("-", width-full),
		*i.Progress,
	)
}
