package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/chromium"
	"wheelhouse/internal/desktop"
	"wheelhouse/internal/install"
	"wheelhouse/internal/version"
)

// A finding is the result of a check that passed. A warning does not keep wheelhouse from working.
type finding struct {
	text    string
	warning bool
}

func doctorCommand() *cobra.Command {
	return withSessionFlags(&cobra.Command{
		Use:   "doctor",
		Short: "Check that cells and the browser work, and say how to fix what does not",
		Long:  "Check that cells and the browser work, by using them, and say how to fix what does not.",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			d := doctor{front: newFrontEnd(cmd, api.SessionSpec{}), session: throwawaySession("doctor")}
			defer d.front.Close()
			out := cmd.OutOrStdout()
			fmt.Fprintf(out, "wheelhouse %s on %s/%s\n", version.String(), runtime.GOOS, runtime.GOARCH)
			for _, check := range []struct {
				name string
				run  func(context.Context) (finding, error)
			}{
				{"settings", d.settings},
				{"home", d.home},
				{"runner", d.runner},
				{"cells", d.cells},
				{"browser", d.browser},
				{"desktop", d.desktop},
				{"limits", d.limits},
			} {
				found, err := check.run(cmd.Context())
				if err != nil { // each check depends on the earlier ones
					fmt.Fprintf(out, "FAIL  %-8s  %v\n", check.name, err)
					fix := install.AppArmorFix(install.AppArmorSwitch, d.front.dir.Browsers())
					if fix != "" && strings.Contains(err.Error(), chromium.NoUsableSandbox) {
						fmt.Fprintf(
							out,
							"\nAppArmor is denying the browser its sandbox. "+
								"These commands allow it for the one that wheelhouse installs:\n\n%s\n",
							fix,
						)
					}
					return errReported
				}
				if found.text == "" { // the check does not apply
					continue
				}
				label := "ok"
				if found.warning {
					label = "warn"
				}
				fmt.Fprintf(out, "%-4s  %-8s  %s\n", label, check.name, found.text)
			}
			return nil
		},
	})
}

type doctor struct {
	front   *frontEnd
	session api.SessionSpec
}

func (d doctor) settings(context.Context) (finding, error) {
	_, err := d.front.template()
	if _, missing := os.Stat(d.front.dir.Config()); missing != nil {
		return finding{text: "there is no " + d.front.dir.Config() + ", and none is needed"}, err
	}
	return finding{text: d.front.dir.Config()}, err
}

func (d doctor) home(context.Context) (finding, error) {
	return finding{text: string(d.front.dir)}, d.front.dir.Create()
}

func (d doctor) runner(ctx context.Context) (finding, error) {
	status, err := d.front.Status(ctx)
	if err != nil {
		return finding{}, err
	}
	return finding{
		text: fmt.Sprintf("process %d, logging to %s", status.Runner.PID, d.front.dir.Log()),
	}, nil
}

// eval runs a cell in the doctor's own session, and returns the text of its value.
func (d doctor) eval(ctx context.Context, code string) (string, error) {
	cell, err := d.front.template()
	if err != nil {
		return "", err
	}
	cell.Code = code
	cell.Session.ID = d.session.ID
	cell.Session.Named = false
	cell.Session.Keep = false
	cell.Session.Profile = ""
	cell.Session.Computer.Desktop = ""
	result, err := d.front.Run(ctx, cell)
	if err != nil {
		return "", err
	}
	first, _, _ := strings.Cut(result.Content[0].Text, "\n")
	if result.IsError {
		return "", errors.New(first)
	}
	return strings.TrimPrefix(first, "=> "), nil
}

func (d doctor) cells(ctx context.Context) (finding, error) {
	_, err := d.eval(ctx, "6 * 7")
	if runtime.GOOS != "linux" {
		return finding{
			"they run in a process of their own, but this system has no jail for it",
			true,
		}, err
	}
	return finding{text: "they run in a process jailed with seccomp"}, err
}

func (d doctor) browser(ctx context.Context) (finding, error) {
	cell, _ := d.front.template() // the settings check has passed
	launch := cell.Session.Launch
	if slices.ContainsFunc(cell.Session.Backends, func(name string) bool { return name != api.Headless }) {
		return d.backends(ctx, cell.Session.Backends)
	}
	_, err := os.Stat(install.Program(d.front.dir.Browsers()))
	if err != nil &&
		(launch.Executable == api.Pinned || launch.Executable == "" && len(chromium.Find()) == 0) {
		return finding{}, errors.New(
			"none is installed. Run `wheelhouse install`, or install Chromium, Chrome or Edge, not as a " +
				"snap or Flatpak",
		)
	}
	used, err := d.eval(ctx, "await page.snapshot(); await page.screenshot(); browser.version()")
	if err != nil {
		return finding{}, err
	}
	status, err := d.front.Status(ctx)
	if err != nil {
		return finding{}, err
	}
	for _, b := range status.Runner.Browsers {
		if b.Version != used ||
			filepath.IsAbs(launch.Executable) && b.Executable != launch.Executable ||
			launch.NoSandbox && b.Sandboxed {
			continue
		}
		if chromium.IsConfined(b.Executable) {
			advice := ". Leave --browser-executable out, or name another browser"
			return finding{describeBrowser(b) + ", but " + chromium.ConfinedReason + advice, true}, nil
		}
		if !b.Sandboxed {
			return finding{
				describeBrowser(b) + ". To have it on, run as a user other than root, and without --no-sandbox",
				true,
			}, nil
		}
		return finding{text: describeBrowser(b)}, nil
	}
	return finding{}, errors.New("the browser started, and then ended. See " + d.front.dir.Log())
}

// backends opens a tab in each configured browser. An unavailable browser is missing from the list,
// so backends then requests each by its type, to get the reason as an error.
func (d doctor) backends(ctx context.Context, names []string) (finding, error) {
	found, err := d.eval(
		ctx,
		"const found = []; for (const { id, name } of await agent.browsers.list()) { const b = await "+
			"agent.browsers.get(id), t = await b.tabs.new(); await t.screenshot(); await t.close(); "+
			"found.push(name) } found.join('; ')",
	)
	if err != nil || found != "" && strings.Count(found, "; ") == len(names)-1 {
		return finding{text: found}, err
	}
	for _, name := range names {
		browserType := cmp.Or(
			map[string]string{api.Window: "iab", api.Extension: "extension"}[name], "cdp",
		)
		_, err := d.eval(ctx, "(await agent.browsers.get('"+browserType+"')).browserId")
		if err != nil {
			return finding{}, err
		}
	}
	return finding{}, errors.New("a URL of --browser-use cannot be reached. Only these can: " + found)
}

func (d doctor) desktop(ctx context.Context) (finding, error) {
	cell, _ := d.front.template() // the settings check has passed
	provider, advice := cell.Session.Computer.Provider, ""
	if missing := desktop.Missing(); len(missing) > 0 && runtime.GOOS == "linux" {
		advice = "the sandbox needs more packages. On Debian: sudo apt-get install " + strings.Join(missing, " ")
	}
	switch {
	case provider == "" && runtime.GOOS != "linux":
		return finding{
			text: "off. On this system the providers are --computer container and --computer command",
		}, nil
	case provider == "":
		return finding{
			text: strings.TrimSuffix("off. --computer sandbox turns it on; "+advice, "; "),
		}, nil
	case provider == api.Sandbox && advice != "":
		return finding{}, errors.New(advice)
	}
	problem, err := d.eval(
		ctx,
		"await agent.computer.shell('true'); await agent.computer.screenshot({ emit: false }); (await "+
			"agent.computerUse.requestAccess()).message ?? ''",
	)
	if problem != "" {
		return finding{provider + ": the shell and the screen work, but " + problem, true}, err
	}
	return finding{text: provider + ": the shell, the screen and the accessibility bus work"}, err
}

// limits reports what the sandbox of the desktop check was given.
func (d doctor) limits(ctx context.Context) (finding, error) {
	cell, _ := d.front.template() // the settings check has passed
	if cell.Session.Computer.Provider != api.Sandbox {
		return finding{}, nil
	}
	status, err := d.front.Status(ctx)
	if err != nil || status.Runner.SandboxLimits == nil { // a server does not say
		return finding{}, err
	}
	limits := status.Runner.SandboxLimits
	if limits.Missing != "" {
		return finding{"only " + limits.InForce + ". " + limits.Missing, true}, nil
	}
	return finding{text: limits.InForce}, nil
}
