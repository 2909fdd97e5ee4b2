package setup

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

func add(t *testing.T, client, before string, flags []string) (after string, err error) {
	t.Helper()
	c, _ := Find(client)
	path := filepath.Join(t.TempDir(), "settings")
	server := Server{Name: "wheelhouse", Command: `C:\港 x\wh`, Flags: flags}
	if err := os.WriteFile(path, []byte(before), 0o640); err != nil {
		t.Fatal(err)
	}
	_, err = c.Add(path, server)
	if err == nil {
		if again, err := c.Add(path, server); again || err != nil {
			t.Errorf("a second time: %v, %v", again, err)
		}
	}
	raw, _ := os.ReadFile(path)
	return string(raw), err
}

func TestOnlyOurEntryChanges(t *testing.T) {
	const (
		command = `"C:\\港 x\\wh"`
		entry   = "\"wheelhouse\": {\n      \"command\": " + command + ",\n      \"args\": [\"mcp\"]\n    }"
		table   = "[mcp_servers.wheelhouse]\ncommand = " + command + "\nargs = [\"mcp\"]\n"
	)
	for _, c := range []struct {
		client, before, after string
		flags                 []string
	}{
		{"cursor", "", "{\n  \"mcpServers\": {\n    " + entry + "\n  }\n}\n", nil},
		{"cursor", "// none", "// none\n{\n  \"mcpServers\": {\n    " + entry + "\n  }\n}\n", nil},
		{
			"cursor",
			"{\n  \"n\": 1.0e400, \"mcpServers\": null\n} // end",
			"{\n  \"n\": 1.0e400, \"mcpServers\": {\n    " + entry + "\n  }\n} // end",
			nil,
		},
		{
			"Claude Desktop",
			"{\n  \"mcpServers\": {\n    \"a\": {\"x\":\"\\u00e9\"} // mine\n  },\n}\n",
			"{\n  \"mcpServers\": {\n    \"a\": {\"x\":\"\\u00e9\"}, // mine\n    " + entry + "\n  },\n}\n",
			nil,
		},
		{
			"vscode",
			"{\n\t\"inputs\": []\n}",
			"{\n\t\"inputs\": [],\n\t\"servers\": {\n\t\t\"wheelhouse\": {\n\t\t\t\"type\": \"stdio\",\n\t\t\t\"command\": " + command + ",\n\t\t\t\"args\": [\"mcp\"]\n\t\t}\n\t}\n}",
			nil,
		},
		{
			"gemini",
			`{"mcpServers":{"wheelhouse":{"command":"/old/wheelhouse","args":["mcp","-x"],"env":{}}}}`,
			`{"mcpServers":{"wheelhouse":{"command":` + command + `,"args":["mcp","-x"],"env":{}}}}`,
			nil,
		},
		{
			"gemini",
			`{"mcpServers":{"wheelhouse":{"command":"/old/wheelhouse","args":["mcp -y"]}}}`,
			`{"mcpServers":{"wheelhouse":{"command":` + command + `,"args":["mcp", "-y"]}}}`,
			[]string{"-y"},
		},
		{"codex", "", table, nil},
		{
			"codex",
			"model = 'm' # mine\n[mcp_servers.a]\ncommand = 'a'",
			"model = 'm' # mine\n[mcp_servers.a]\ncommand = 'a'\n\n" + table,
			nil,
		},
		{
			"codex",
			"[mcp_servers.\"wheelhouse\"] # ours\nargs = [\n 'mcp', # it's ]\n]\ncommand = 'Wheelhouse.exe' # was\n[b]\nargs = []\n",
			"[mcp_servers.\"wheelhouse\"] # ours\nargs = [\"mcp\", \"-y\"]\ncommand = " + command + " # was\n[b]\nargs = []\n",
			[]string{"-y"},
		},
	} {
		for name, saved := range map[string]func(string) string{
			"plain":  func(text string) string { return text },
			"marked": func(text string) string { return "\ufeff" + text },
			"Windows": func(text string) string {
				if strings.Contains(c.before, "\n") {
					text = strings.ReplaceAll(text, "\n", "\r\n")
				}
				text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("\ufeff" + text)
				return text
			},
		} {
			if got, err := add(t, c.client, saved(c.before), c.flags); err != nil || got != saved(c.after) {
				t.Errorf("%s, %s: %v\ngot  %q\nwant %q", c.client, name, err, got, saved(c.after))
			}
		}
	}
}

func TestAFileThatCannotBeEditedIsLeft(t *testing.T) {
	for _, c := range [][3]string{
		{"cursor", "{\n\"a\": }", "line 2"},
		{"cursor", "[]", "one JSON object"},
		{"cursor", `{"mcpServers": []}`, `"mcpServers" must be an object`},
		{"cursor", `{"mcpServers": {"wheelhouse": {"url": "x"}}}`, "--name"},
		{"cursor", "\xff\xfe{", "damaged"},
		{
			"cursor",
			`{"mcpServers": {"wheelhouse": {"command": "ssh", "args": ["vm", "wheelhouse", "mcp"]}}}`,
			"--name",
		},
		{"codex", "[mcp_servers.wheelhouse]\ncommand = '/wheelhouse/wsl'", "--name"},
		{"codex", "a = 1\nb =", "line 2"},
		{"codex", "mcp_servers = { a = { command = 'a' } }", "laid out"},
		{"codex", "[mcp_servers.wheelhouse]\nurl = 'x'", "--name"},
	} {
		if got, err := add(t, c[0], c[1], nil); err == nil ||
			!strings.Contains(err.Error(), c[2]) || got != c[1] {
			t.Errorf("%q: %v, and it became %q", c[1], err, got)
		}
	}
}
