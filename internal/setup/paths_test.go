package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestWhereEachClientKeepsItsSettings(t *testing.T) {
	const (
		claudeFile     = "/claude_desktop_config.json"
		claudePackage  = "Local/Packages/Claude_pzs8sxrjxfjjc"
		packagedClaude = claudePackage + "/LocalCache/Roaming/Claude"
		ourVSCodeEntry = "\ufeff{\"servers\": {\"wheelhouse\": {},}} // mine"
	)
	type files map[string]string
	for _, c := range []struct {
		os, client string
		// variable, if set, names the folder "moved".
		variable string
		files    files
		want     string
	}{
		{"linux", "claude-desktop", "", nil, "home/.config/Claude" + claudeFile},
		{"linux", "claude-desktop", "XDG_CONFIG_HOME", nil, "moved/Claude" + claudeFile},
		{"darwin", "claude-desktop", "", nil, "home/Library/Application Support/Claude" + claudeFile},
		{
			"windows",
			"claude-desktop",
			"",
			files{"Local/Packages/Other_1/a": ""},
			"Roaming/Claude" + claudeFile,
		},
		{"windows", "claude-desktop", "", files{claudePackage + "/a": ""}, packagedClaude + claudeFile},
		{"windows",
			"claude-desktop",
			"",
			files{packagedClaude + "/a": "", "Roaming/Claude" + claudeFile: "{}"},
			packagedClaude + claudeFile},
		{"windows",
			"claude-desktop",
			"",
			files{claudePackage + "/a": "", "Roaming/Claude" + claudeFile: "{}"},
			"Roaming/Claude" + claudeFile},
		{"windows", "cursor", "", nil, "profile/.cursor/mcp.json"},
		{"darwin", "windsurf", "", nil, "home/.codeium/windsurf/mcp_config.json"},
		{"linux", "claude-code", "", nil, "home/.claude.json"},
		{"linux", "claude-code", "CLAUDE_CONFIG_DIR", nil, "moved/.claude.json"},
		{"linux", "codex", "CODEX_HOME", nil, "moved/config.toml"},
		{"linux", "gemini", "", nil, "home/.gemini/settings.json"},
		{"linux", "gemini", "GEMINI_CLI_HOME", nil, "moved/.gemini/settings.json"},
		{"linux", "vscode", "COPILOT_HOME", nil, "moved/mcp-config.json"},
		{"linux",
			"vscode",
			"",
			files{"home/.config/Code/User/mcp.json": `{"servers": {"other": {}}}`},
			"home/.copilot/mcp-config.json"},
		{
			"windows",
			"vscode",
			"",
			files{"Roaming/Code/User/mcp.json": ourVSCodeEntry},
			"Roaming/Code/User/mcp.json",
		},
	} {
		root := t.TempDir()
		for name, text := range c.files {
			path := filepath.Join(root, name)
			if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
				t.Fatal(err)
			}
			if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		folders := map[string]string{
			"HOME": "home", "USERPROFILE": "profile", "APPDATA": "Roaming", "LOCALAPPDATA": "Local",
			c.variable: "moved",
		}
		platform := Platform{OS: c.os, Getenv: func(name string) string {
			if folders[name] == "" {
				return ""
			}
			return filepath.Join(root, folders[name])
		}}
		client, _ := Find(c.client)
		if got, err := client.Path(platform, "wheelhouse"); err != nil || got != filepath.Join(root, c.want) {
			t.Errorf("%s on %s: got %s, %v; want %s", c.client, c.os, got, err, c.want)
		}
	}
}

func TestVSCodesFormatFollowsTheFileName(t *testing.T) {
	client, _ := Find("vscode")
	for name, key := range map[string]string{
		"mcp-config.json": `"mcpServers"`, ".mcp.json": `"mcpServers"`, "mcp.json": `"servers"`,
	} {
		path := filepath.Join(t.TempDir(), name)
		_, err := client.Add(path, Server{Name: "wheelhouse", Command: "wheelhouse"})
		text, _ := os.ReadFile(path)
		if err != nil || !strings.Contains(string(text), key) {
			t.Errorf("%s: %v\n%s", name, err, text)
		}
	}
}

func TestCodexForwardsOurVariablesAndKeepsTheUsers(t *testing.T) {
	const entry = "[mcp_servers.wheelhouse]\ncommand = 'wheelhouse'\n"
	server := Server{Name: "wheelhouse", Command: "wheelhouse", Variables: []string{"DISPLAY", "NO_PROXY"}}
	for before, want := range map[string]string{
		"":    `env_vars = ["DISPLAY", "NO_PROXY"]`,
		entry: `env_vars = ["DISPLAY", "NO_PROXY"]`,
		entry + "env_vars = [\n 'MINE', # kept\n 'NO_PROXY',\n]\n": `env_vars = ["MINE", "NO_PROXY", "DISPLAY"]`,
		entry + "env_vars = [{name = 'A'}]\n":                      `env_vars = [{name = 'A'}]`,
	} {
		after, err := editTOML([]byte(before), server)
		if err != nil || !strings.Contains(string(after), want) {
			t.Errorf("%q became %q, %v", before, after, err)
		}
		if again, _ := editTOML(after, server); string(again) != string(after) {
			t.Errorf("a second run changed %q to %q", after, again)
		}
	}
}
