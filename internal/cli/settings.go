package cli

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spf13/cobra"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/home"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/session"
)

const settingsHelp = "\n\nEach flag can also be set by a variable, such as WHEELHOUSE_MAX_OUTPUT, or in " +
	"config.json in\n" +
	"WHEELHOUSE_HOME, as maxOutput. A flag beats a variable, which beats the file."

// withSessionFlags gives a command the flags that say how its cells run.
func withSessionFlags(cmd *cobra.Command) *cobra.Command {
	return withFlags(cmd, config.SessionKeys...)
}

func withFlags(cmd *cobra.Command, keys ...string) *cobra.Command {
	config.AddFlags(cmd.Flags(), keys...)
	cmd.Flags().SortFlags = false
	cmd.Long += settingsHelp
	// These fail only for a flag that does not exist.
	for _, name := range sourceFlags { // only `wheelhouse install` shows them
		_ = cmd.Flags().MarkHidden(name)
	}
	_ = cmd.MarkFlagDirname("workspace")
	_ = cmd.RegisterFlagCompletionFunc(
		"computer",
		cobra.FixedCompletions(
			[]string{api.Sandbox, api.Container, api.Command, api.Host},
			cobra.ShellCompDirectiveNoFileComp,
		),
	)
	_ = cmd.RegisterFlagCompletionFunc("profile", completeProfiles)
	_ = cmd.RegisterFlagCompletionFunc(
		"policy",
		cobra.FixedCompletions([]string{"local", "managed"}, cobra.ShellCompDirectiveNoFileComp),
	)
	_ = cmd.RegisterFlagCompletionFunc("session", completeSessions)
	_ = cmd.RegisterFlagCompletionFunc(
		"browser-use",
		cobra.FixedCompletions(
			[]string{api.Headless, api.Window, api.Extension}, cobra.ShellCompDirectiveNoFileComp,
		),
	)
	return cmd
}

func loadSettings(cmd *cobra.Command) (home.Dir, config.Settings, error) {
	dir, err := home.Find()
	if err != nil {
		return dir, config.Settings{}, err
	}
	settings, err := config.Load(dir.Config(), os.Getenv, cmd.Flags())
	return dir, settings, err
}

// localSpec returns a session's spec for a runner on this machine, so it includes paths and
// variables.
func localSpec(settings config.Settings, fallback api.SessionSpec) (spec api.SessionSpec, err error) {
	spec = settings.Call(fallback).Session
	spec.Backends = settings.BrowserUse
	spec.Record = api.RecordLevel(settings.Record)
	spec.Launch = api.Launch{
		Executable: executablePath(settings.BrowserExecutable),
		NoSandbox:  settings.NoSandbox,
	}
	spec.Source = sourceOf(settings)
	spec.Computer = settings.Computer
	if spec.Computer.Provider == api.Host || spec.Computer.Provider == api.Command {
		spec.Computer.Variables = append(
			proc.Display(),
			"SSH_AUTH_SOCK="+os.Getenv("SSH_AUTH_SOCK"),
			"PATH="+os.Getenv("PATH"),
			"DISPLAY="+os.Getenv("DISPLAY"),
		)
	}
	settings.Policy = string(spec.Network.Policy)
	spec.Network, err = networkOf(settings)
	if err == nil && spec.Profile != "" {
		err = profile.CheckName(spec.Profile)
	}
	for _, path := range []*string{&spec.Page.InitScript, &spec.Page.StorageState} {
		if err == nil && *path != "" {
			*path, err = home.Absolute(*path)
		}
	}
	if err == nil {
		_, err = session.LoadPageDefaults(spec) // the runner reads them again, and a mistake is told sooner here
	}
	return spec, err
}

// executablePath resolves a program's name or relative path in this process, because the runner has
// another working directory and PATH.
func executablePath(given string) string {
	if given == "" || given == api.Pinned {
		return given
	}
	if found, err := exec.LookPath(given); err == nil {
		given = found
	}
	path, _ := home.Absolute(given)
	return cmp.Or(path, given) // the launch reports a bad path
}

func workspaceOf(named string) (api.Workspace, error) {
	if named != "" {
		dir, err := home.Absolute(named)
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
			return api.Workspace{}, api.Errorf(
				api.InvalidConfig,
				"the workspace %s is not a folder. Create it, or correct --workspace",
				named,
			)
		}
		return api.Workspace{Dir: dir, Trusted: true}, nil
	}
	if dir, err := os.Getwd(); err == nil && isProject(dir) { // Getwd fails if the folder was deleted
		return api.Workspace{Dir: dir}, nil
	}
	return api.Workspace{}, nil
}

// isProject reports whether a working directory is safe to use as a workspace. An MCP client with
// no project starts its servers in the user's home, a folder above it, or Windows' system folder,
// and those would expose far too much.
func isProject(dir string) bool {
	user, _ := os.UserHomeDir()
	return dir != filepath.Dir(dir) && !isWithin(user, dir) && !isWithin(dir, os.Getenv("SystemRoot"))
}

func isWithin(path, folder string) bool {
	outer, _ := os.Stat(folder)
	for ; path != filepath.Dir(path); path = filepath.Dir(path) {
		if info, _ := os.Stat(path); os.SameFile(info, outer) {
			return true
		}
	}
	return false
}
