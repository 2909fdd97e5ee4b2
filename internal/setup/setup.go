// Package setup adds wheelhouse to an MCP client's settings, and changes nothing else in them.
//
//	client, err := setup.Find("cursor")
//	path, err := client.Path(setup.ThisPlatform(), "wheelhouse")
//	changed, err := client.Add(path, setup.Server{Name: "wheelhouse", Command: command})
package setup

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"wheelhouse/internal/api"
	"wheelhouse/internal/atomicfile"
)

// A Server is an entry in a client's settings.
type Server struct {
	Name, Command string
	// Flags are the flags for `wheelhouse mcp`. If Flags is nil, an existing entry keeps its own.
	Flags []string
	// Variables names the environment variables that the server reads, for a client that passes
	// on only those that an entry lists.
	Variables []string
}

func (s Server) args() []string { return append([]string{"mcp"}, s.Flags...) }

// checkReplaceable refuses to replace an entry whose command is not wheelhouse, such as an ssh
// command that has wheelhouse among its arguments.
func (s Server) checkReplaceable(command string) error {
	program := command[strings.LastIndexAny(command, `/\`)+1:]
	if command == s.Command || strings.HasPrefix(strings.ToLower(program), "wheelhouse") {
		return nil
	}
	return fmt.Errorf(
		"its server %q does not run wheelhouse itself; --name gives ours another name", s.Name,
	)
}

// A Client is a program that runs MCP servers.
type Client struct {
	Name   string
	locate locator
	// format returns the editor for the settings file at a path.
	format func(path string) editor
}

// An editor returns the text of a settings file with a server added or updated.
type editor func(text []byte, s Server) ([]byte, error)

// always is the format of a client that has only one.
func always(edit editor) func(string) editor {
	return func(string) editor { return edit }
}

var mcpServersJSON = always(jsonEditor("mcpServers", ""))

var clients = []Client{
	{
		"claude-code",
		homeFile("CLAUDE_CONFIG_DIR", "", ".claude.json"),
		always(jsonEditor("mcpServers", "stdio")),
	},
	{"claude-desktop", claudeDesktopSettings, mcpServersJSON},
	{"codex", homeFile("CODEX_HOME", ".codex", "config.toml"), always(editTOML)},
	{"cursor", homeFile("", ".cursor", "mcp.json"), mcpServersJSON},
	{"gemini", geminiSettings, mcpServersJSON},
	{"vscode", vsCodeSettings, vsCodeFormat},
	{"windsurf", homeFile("", ".codeium/windsurf", "mcp_config.json"), mcpServersJSON},
}

// Names lists the clients.
func Names() (names []string) {
	for _, c := range clients {
		names = append(names, c.Name)
	}
	return names
}

// Find returns the client of that name, ignoring case, spaces, hyphens and underscores.
func Find(name string) (Client, error) {
	plain := strings.NewReplacer(" ", "", "-", "", "_", "")
	for _, c := range clients {
		if strings.EqualFold(plain.Replace(name), plain.Replace(c.Name)) {
			return c, nil
		}
	}
	return Client{}, api.Errorf(
		api.InvalidArgument,
		"there is no client %.40q. The clients are %s. For another that keeps mcpServers in JSON, use cursor with "+
			"--config FILE",
		name,
		strings.Join(Names(), ", "),
	)
}

// Path returns the file of the client's user-level settings, which apply to every project.
func (c Client) Path(platform Platform, serverName string) (string, error) {
	path, err := c.locate(platform, serverName)
	if err != nil {
		return "", api.Errorf(api.InvalidConfig,
			"the settings of %s cannot be found: %v. Name the file with --config", c.Name, err)
	}
	return path, nil
}

// Add puts a server in the file at path, which need not exist. If it fails, the file is as it was.
func (c Client) Add(path string, s Server) (changed bool, _ error) {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		err = nil
	}
	var edited []byte
	if err == nil {
		edited, err = rewrite(raw, s, c.format(path))
	}
	changed = !bytes.Equal(raw, edited)
	if err == nil && changed {
		err = replace(path, raw, edited)
	}
	if err != nil {
		return false, api.Errorf(
			api.InvalidConfig,
			"%s was left as it is: %v. Correct that, or add the server by hand, with the command %q and "+
				"the arguments %q",
			path,
			err,
			s.Command,
			s.args(),
		)
	}
	return changed, nil
}

// encodingOf returns the encoding that a byte order mark names.
func encodingOf(raw []byte) encoding.Encoding {
	coding := encoding.Nop
	for mark, marked := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": unicode.UTF8BOM,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if bytes.HasPrefix(raw, []byte(mark)) {
			coding = marked
		}
	}
	return coding
}

// rewrite applies edit to a file's content, and keeps its encoding and its kind of line break.
func rewrite(raw []byte, s Server, edit editor) ([]byte, error) {
	coding := encodingOf(raw)
	text, err := coding.NewDecoder().Bytes(raw)
	if again, _ := coding.NewEncoder().Bytes(text); err != nil || !bytes.Equal(again, raw) {
		return nil, errors.New("its text is damaged")
	}
	text, err = edit(text, s)
	if err != nil {
		return nil, err
	}
	return coding.NewEncoder().Bytes(text)
}

func lineBreakOf(text []byte) string {
	if bytes.Contains(text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

// replace writes a file atomically, unless its content is no longer old. It keeps the file's mode
// and owner, and follows a symlink instead of replacing it.
func replace(path string, old, data []byte) error {
	mode := fs.FileMode(0o600)
	info, err := os.Stat(path)
	if err == nil {
		mode = info.Mode().Perm()
		if mode&0o200 == 0 {
			return errors.New("it is read-only")
		}
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
	} else if target, err := os.Readlink(path); err == nil {
		return fmt.Errorf("it is a link to %s, which is not there", target)
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return atomicfile.Write(path, data, atomicfile.Options{
		Unlocked: true,
		Prepare:  func(temp *os.File) error { return cmp.Or(keepOwner(temp, info), temp.Chmod(mode)) },
		BeforeRename: func() error {
			if now, _ := os.ReadFile(path); !bytes.Equal(now, old) {
				return errors.New("another program is writing it")
			}
			return nil
		},
	})
}
