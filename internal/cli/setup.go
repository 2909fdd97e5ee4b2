package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"wheelhouse/internal/api"
	"wheelhouse/internal/config"
	"wheelhouse/internal/home"
	"wheelhouse/internal/proc"
	"wheelhouse/internal/setup"
)

func setupCommand() *cobra.Command {
	var path string
	var server setup.Server
	clients := strings.Join(setup.Names(), ", ")
	cmd := &cobra.Command{
		Use:       "setup CLIENT [-- MCP-FLAGS]",
		Short:     "Add wheelhouse to an MCP client",
		ValidArgs: setup.Names(),
		Long: "Add wheelhouse to the settings of an MCP client, and leave the rest of them as they are. " +
			"The clients are\n" + clients + ".\n\n" +
			"Flags after -- are for `wheelhouse mcp`. With no --, an entry that is there keeps its flags.",
		Example: "  wheelhouse setup claude-code\n  wheelhouse setup cursor -- --profile work --policy managed",
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash != 1 && (dash >= 0 || len(args) != 1) {
				return errors.New("name one client: " + clients)
			}
			if !regexp.MustCompile(`^[\w-]+$`).MatchString(server.Name) {
				return errors.New("--name takes only letters, digits, _ and -")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			client, err := setup.Find(args[0])
			if err != nil {
				return err
			}
			if cmd.ArgsLenAtDash() > 0 {
				server.Flags = withAbsolutePaths(args[1:])
			}
			if err := checkMCPFlags(server.Flags, cmd.ErrOrStderr()); err != nil {
				return fmt.Errorf("nothing was changed: %w. See `wheelhouse mcp --help`", err)
			}
			return addServer(cmd, client, path, server)
		},
	}
	cmd.Flags().StringVar(
		&path,
		"config",
		"",
		"change this `FILE`, such as a project's, and not the user's own settings",
	)
	cmd.Flags().StringVar(&server.Name, "name", "wheelhouse", "the server's `NAME` in the client")
	cmd.SetFlagErrorFunc(func(_ *cobra.Command, err error) error {
		return fmt.Errorf("%w. Flags for `wheelhouse mcp` go after --", err)
	})
	return cmd
}

// isVariable reports whether a value has a placeholder that the client expands, as in
// ${workspaceFolder}.
func isVariable(value string) bool { return strings.Contains(value, "${") }

// pathFlags are the flags whose value is a path on this machine.
var pathFlags = []string{"--archive", "--browser-executable", "--ca", "--init-script", "--storage-state", "--workspace"}

// withAbsolutePaths makes the paths in flags absolute, because a client starts its servers in
// another working directory.
func withAbsolutePaths(flags []string) []string {
	for i := 0; i < len(flags); i++ {
		name, value, joined := strings.Cut(flags[i], "=")
		if !slices.Contains(pathFlags, name) {
			continue
		}
		if !joined && i+1 < len(flags) {
			i++
			value = flags[i]
		}
		if value == "" || isVariable(value) {
			continue
		}
		whole, _ := home.Absolute(value)
		if name == "--browser-executable" {
			whole = executablePath(value)
		}
		flags[i] = strings.TrimSuffix(flags[i], value) + cmp.Or(whole, value)
	}
	return flags
}

// checkMCPFlags validates the flags now. A client would only report that the server does not work.
func checkMCPFlags(flags []string, notes io.Writer) error {
	mcp := mcpCommand()
	if slices.ContainsFunc(flags, isVariable) {
		return nil
	}
	if err := mcp.ParseFlags(flags); err != nil {
		return err
	}
	if rest := mcp.Flags().Args(); len(rest) > 0 {
		return fmt.Errorf("%q is not a flag", rest[0])
	}
	settings, err := config.Load("", func(string) string { return "" }, mcp.Flags())
	if err != nil {
		return err
	}
	if len(settings.Servers) > 0 {
		fmt.Fprintf(
			notes,
			"--server needs the account's token: set %s in the env of the client's entry.\n",
			tokenVariable,
		)
		return config.CheckRemote(mcp.Flags())
	}
	if _, err := localSpec(settings, api.SessionSpec{}); err != nil {
		return err
	}
	_, err = workspaceOf(settings.Workspace)
	return err
}

func addServer(cmd *cobra.Command, client setup.Client, path string, server setup.Server) (err error) {
	if path == "" {
		path, err = client.Path(setup.ThisPlatform(), server.Name)
	}
	if err == nil {
		path, err = home.Absolute(path)
	}
	if err == nil {
		server.Command, err = stableExecutablePath(cmd.OutOrStdout())
	}
	if err != nil {
		return err
	}
	server.Variables = serverVariables()
	changed, err := client.Add(path, server)
	if changed {
		fmt.Fprintf(
			cmd.OutOrStdout(),
			"Set up %s in %s. Restart %s to use it.\n",
			server.Name,
			path,
			client.Name,
		)
		if server.Flags != nil {
			fmt.Fprintf(
				cmd.OutOrStdout(),
				"It has only these flags now, whatever it had before: %s\n",
				cmp.Or(strings.Join(server.Flags, " "), "none"),
			)
		}
	} else if err == nil {
		fmt.Fprintf(cmd.OutOrStdout(), "%s is set up in %s already.\n", server.Name, path)
	}
	return err
}

// serverVariables names the environment variables that `wheelhouse mcp` and its runner read.
func serverVariables() []string {
	names := []string{home.Variable, tokenVariable, "WHEELHOUSE_DEBUG"}
	mcpCommand().Flags().VisitAll(func(flag *pflag.Flag) {
		names = append(names, "WHEELHOUSE_"+strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_")))
	})
	for _, name := range []string{"HTTPS_PROXY", "HTTP_PROXY", "ALL_PROXY", "NO_PROXY"} {
		names = append(names, name, strings.ToLower(name))
	}
	return slices.Concat(names, proc.DisplayVariables(), []string{
		"XDG_DATA_HOME", "XDG_DATA_DIRS", "XDG_CACHE_HOME", "PLAYWRIGHT_BROWSERS_PATH",
		"SSL_CERT_FILE", "SSL_CERT_DIR", "SSH_CONNECTION", "SSH_AUTH_SOCK",
		"DOCKER_HOST", "CONTAINER_HOST",
	})
}

// stableExecutablePath returns this program's absolute path, because a client may have another
// PATH. It prefers a link in PATH, which stays valid after an upgrade. A program that npx runs
// from its cache is first copied into the home.
func stableExecutablePath(notes io.Writer) (string, error) {
	self, err := os.Executable()
	if err == nil && setup.InPackageCache(self) {
		return copyIntoHome(self, notes)
	}
	if listed, missing := exec.LookPath("wheelhouse"); err == nil && missing == nil {
		a, _ := os.Stat(self)
		if b, _ := os.Stat(listed); os.SameFile(a, b) {
			return listed, nil
		}
	}
	return self, err
}

func copyIntoHome(program string, notes io.Writer) (string, error) {
	dir, err := home.Find()
	if err != nil {
		return "", err
	}
	path, err := setup.CopyProgram(program, filepath.Join(string(dir), "bin"))
	if err != nil {
		return "", err
	}
	fmt.Fprintf(notes, "A package cache can be emptied, so the client will run a copy of wheelhouse: %s\n"+
		"To upgrade that copy, run setup from the newer version.\n", path)
	return path, nil
}
