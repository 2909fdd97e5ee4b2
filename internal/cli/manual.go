package cli

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"wheelhouse/internal/home"
	"wheelhouse/internal/jsapi/manifest"
	"wheelhouse/internal/jsapi/manual"
	"wheelhouse/internal/policy"
)

// typesPage is the name under which `wheelhouse docs` prints the TypeScript declarations.
const typesPage = "wheelhouse.d.ts"

func docsCommand() *cobra.Command {
	audience := manual.Audience{Features: policy.All}
	// Listing the pages parses the manifest, which the other commands should not wait for.
	names := func() []string { return append(manual.Names(audience), typesPage) }
	return &cobra.Command{
		Use:     "docs [NAME]",
		Short:   "Print a page of the manual that models read",
		Long:    "Print a page of the manual that models read, or with no name list the pages.",
		Example: "  wheelhouse docs api\n  wheelhouse docs wheelhouse.d.ts > wheelhouse.d.ts",
		Args:    cobra.MaximumNArgs(1),
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) > 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return names(), cobra.ShellCompDirectiveNoFileComp
		},
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			text := strings.Join(names(), "\n")
			if len(args) == 1 && args[0] == typesPage {
				text = strings.TrimSpace(manifest.Source)
			} else if len(args) == 1 {
				text, err = manual.Page(args[0], audience)
			}
			if err == nil {
				fmt.Fprintln(cmd.OutOrStdout(), text)
			}
			return err
		},
	}
}

func skillsCommand() *cobra.Command {
	var force bool
	install := &cobra.Command{
		Use:   "install [DIR]",
		Short: "Write the skills into a folder of skills",
		Long: "Write the control-browser, control-desktop and web-gui-tester skills into a folder of skills. " +
			"With no folder, they go to\n" +
			"~/.agents/skills, and to ~/.claude/skills too if ~/.claude exists; CLAUDE_CONFIG_DIR names another.",
		Args: cobra.MaximumNArgs(1),
		RunE: func(cmd *cobra.Command, dirs []string) error {
			if len(dirs) == 0 {
				dirs = []string{"~/.agents/skills"}
				claude, err := home.Absolute(cmp.Or(os.Getenv("CLAUDE_CONFIG_DIR"), "~/.claude"))
				if err == nil && isDir(claude) {
					dirs = append(dirs, filepath.Join(claude, "skills"))
				}
			}
			return installSkills(cmd, dirs, force)
		},
	}
	install.Flags().BoolVar(&force, "force", false, "replace a skill of the same name that differs")
	cmd := &cobra.Command{
		Use:   "skills",
		Short: "Install the skills that teach an agent to use wheelhouse well",
	}
	cmd.AddCommand(install)
	return cmd
}

func isDir(path string) bool {
	info, err := os.Stat(path)
	return err == nil && info.IsDir()
}

// installSkills writes every file, or none if one would overwrite something else.
func installSkills(cmd *cobra.Command, dirs []string, force bool) error {
	sources, err := fs.Glob(manual.Skills, "skills/*/*")
	if err != nil {
		return err
	}
	var paths []string
	contents := map[string][]byte{}
	for _, dir := range dirs {
		dir, err = home.Absolute(dir)
		if err != nil {
			return err
		}
		for _, source := range sources {
			path := filepath.Join(dir, strings.TrimPrefix(source, "skills/"))
			contents[path], err = manual.Skills.ReadFile(source)
			if err != nil {
				return err
			}
			if there, err := os.ReadFile(path); err == nil && !force &&
				!bytes.Equal(there, contents[path]) {
				return fmt.Errorf(
					"%s is there already, and differs. Nothing was written; add --force to replace it",
					path,
				)
			}
			paths = append(paths, path)
		}
	}
	for _, path := range paths {
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, contents[path], 0o644); err != nil {
			return err
		}
		fmt.Fprintln(cmd.OutOrStdout(), "wrote", path)
	}
	return nil
}
