package cli

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/config"
	"wheelhouse/internal/home"
	"wheelhouse/internal/node"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/profile"
	"wheelhouse/internal/tools/catalog"
	"wheelhouse/internal/version"
)

const settingsHelp = "\n\nEach flag can also be set by a variable, such as WHEELHOUSE_MAX_OUTPUT, or in config.json in\n" +
	"WHEELHOUSE_HOME, as maxOutput. A flag beats a variable, which beats the file."

// withSessionFlags gives a command the flags that say how its cells run.
func withSessionFlags(cmd *cobra.Command) *cobra.Command {
	config.AddFlags(cmd.Flags())
	cmd.Flags().SortFlags = false
	cmd.Long += settingsHelp
	// These fail only for a flag that does not exist.
	for _, name := range sourceFlags { // install shows them
		_ = cmd.Flags().MarkHidden(name)
	}
	_ = cmd.MarkFlagDirname("workspace")
	_ = cmd.RegisterFlagCompletionFunc("computer", cobra.FixedCompletions([]string{node.Sandbox, node.Container, node.Command, node.Host}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("profile", completeProfiles)
	_ = cmd.RegisterFlagCompletionFunc("policy", cobra.FixedCompletions([]string{"local", "managed"}, cobra.ShellCompDirectiveNoFileComp))
	_ = cmd.RegisterFlagCompletionFunc("session", completeSessions)
	_ = cmd.RegisterFlagCompletionFunc("browser-use", cobra.FixedCompletions([]string{"headless"}, cobra.ShellCompDirectiveNoFileComp))
	return cmd
}

// A frontEnd is a command's connection to the runner, which it starts when it must.
type frontEnd struct {
	*broker.Client
	dir home.Dir
	// fallback is the session to use if none is named.
	fallback node.SessionSpec
	load     func() (config.Settings, error)

	mu   sync.Mutex
	cell *node.Call
}

func newFrontEnd(cmd *cobra.Command, fallback node.SessionSpec) *frontEnd {
	dir, homeErr := home.Find()
	return &frontEnd{
		Client: broker.NewClient(dir, version.String(), broker.Spawn(dir, daemonName)), dir: dir, fallback: fallback,
		load: func() (config.Settings, error) {
			if homeErr != nil {
				return config.Settings{}, homeErr
			}
			return config.Load(dir.Config(), os.Getenv, cmd.Flags())
		},
	}
}

// ownSession returns a session that closes when its client leaves.
func ownSession(prefix string) node.SessionSpec {
	return node.SessionSpec{ID: prefix + "-" + strings.ToLower(rand.Text()[:8])}
}

// template returns a cell with the command's settings. Bad ones are read again
// at each call, so that correcting them needs no restart.
func (f *frontEnd) template() (node.Call, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cell != nil {
		return *f.cell, nil
	}
	settings, err := f.load()
	if err != nil {
		return node.Call{}, err
	}
	cell := node.Call{Session: f.fallback, MaxOutput: settings.MaxOutput, AllowSubagents: settings.AllowSubagents, Display: proc.Display()}
	if settings.Session != "" {
		cell.Session = node.SessionSpec{ID: settings.Session, Named: true, Keep: true}
	}
	if err := fillSpec(&cell.Session, settings); err != nil {
		return node.Call{}, err
	}
	if cell.Workspace, err = workspaceOf(settings.Workspace); err != nil {
		return node.Call{}, err
	}
	f.cell = &cell
	return cell, nil
}

func fillSpec(spec *node.SessionSpec, settings config.Settings) (err error) {
	spec.Temporary, spec.Profile, spec.Source = settings.Temporary, settings.Profile, sourceOf(settings)
	spec.Launch = node.Launch{Executable: executablePath(settings.BrowserExecutable), NoSandbox: settings.NoSandbox}
	if spec.Computer = settings.Computer; spec.Computer.Provider == node.Host || spec.Computer.Provider == node.Command {
		spec.Computer.Variables = append(proc.Display(), "SSH_AUTH_SOCK="+os.Getenv("SSH_AUTH_SOCK"), "PATH="+os.Getenv("PATH"), "DISPLAY="+os.Getenv("DISPLAY"))
	}
	if slices.Contains(settings.Tools, catalog.Managed) {
		settings.Policy = cmp.Or(settings.Policy, string(node.Managed))
	}
	if spec.Network, err = networkOf(settings); err == nil && spec.Profile != "" {
		err = profile.CheckName(spec.Profile)
	}
	return err
}

// toolSets returns the sets of tools to offer. With bad settings it still offers some, whose calls then say what is wrong.
func (f *frontEnd) toolSets(cmd *cobra.Command) []string {
	if settings, err := f.load(); err == nil && slices.Contains(settings.Tools, catalog.Managed) && settings.Computer.Provider != "" {
		return append(settings.Tools, catalog.Bridge)
	} else if err == nil {
		return settings.Tools
	}
	named, _ := cmd.Flags().GetStringSlice("tools") // the flag exists
	if slices.Contains(named, catalog.JS) || len(catalog.Tools(named...)) > 0 {
		return named
	}
	return []string{catalog.JS}
}

// executablePath makes a name or a relative path absolute here, since the runner has another folder and PATH.
func executablePath(given string) string {
	if given == "" || given == node.Pinned {
		return given
	}
	if found, err := exec.LookPath(given); err == nil {
		given = found
	}
	path, _ := home.Absolute(given)
	return cmp.Or(path, given) // launching it says what is wrong
}

func workspaceOf(named string) (node.Workspace, error) {
	if named != "" {
		dir, err := home.Absolute(named)
		if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
			return node.Workspace{}, node.Errorf(node.InvalidConfig, "the workspace %s is not a folder. Create it, or correct --workspace", named)
		}
		return node.Workspace{Dir: dir, Trusted: true}, nil
	}
	// Clients that have no project start their servers in / or the user's home, which would expose far too much.
	dir, err := os.Getwd()
	user, _ := os.UserHomeDir()
	here, _ := os.Stat(dir)
	there, _ := os.Stat(user)
	if err != nil || dir == filepath.Dir(dir) || os.SameFile(here, there) {
		return node.Workspace{}, nil //nolint:nilerr // a folder that has gone is no workspace either
	}
	return node.Workspace{Dir: dir}, nil
}
