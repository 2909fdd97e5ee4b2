package cli

import (
	"cmp"
	"crypto/rand"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"

	"github.com/spf13/cobra"

	"wheelhouse/internal/broker"
	"wheelhouse/internal/config"
	"wheelhouse/internal/home"
	"wheelhouse/internal/node"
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
	_ = cmd.MarkFlagDirname("workspace")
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
	cell *node.Cell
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
func (f *frontEnd) template() (node.Cell, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.cell != nil {
		return *f.cell, nil
	}
	settings, err := f.load()
	if err != nil {
		return node.Cell{}, err
	}
	cell := node.Cell{Session: f.fallback, MaxOutput: settings.MaxOutput, AllowSubagents: settings.AllowSubagents}
	if settings.Session != "" {
		cell.Session = node.SessionSpec{ID: settings.Session, Keep: true}
	}
	cell.Session.Temporary = settings.Temporary
	cell.Session.Launch = node.Launch{Executable: executablePath(settings.BrowserExecutable), NoSandbox: settings.NoSandbox}
	if cell.Workspace, err = workspaceOf(settings.Workspace); err != nil {
		return node.Cell{}, err
	}
	f.cell = &cell
	return cell, nil
}

// executablePath makes a name or a relative path absolute here, since the runner has another folder and PATH.
func executablePath(given string) string {
	if given == "" {
		return ""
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
