package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/spf13/pflag"
	"golang.org/x/text/encoding/unicode"
)

func load(t *testing.T, file string, env map[string]string, args ...string) (Settings, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "config.json")
	flags := pflag.NewFlagSet("", pflag.ContinueOnError)
	AddFlags(flags, SessionKeys...)
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil || flags.Parse(args) != nil {
		t.Fatal(err, args)
	}
	return Load(path, func(name string) string { return env[name] }, flags)
}

func TestAFlagBeatsAVariableWhichBeatsTheFile(t *testing.T) {
	got, err := load(
		t,
		`{"session": "file", "maxOutput": 1000, "noSandbox": true, "workspace": "file"}`,
		map[string]string{
			"WHEELHOUSE_SESSION":    "variable",
			"WHEELHOUSE_MAX_OUTPUT": "2000",
		},
		"--max-output",
		"0",
		"--no-sandbox=false",
	)
	want := Defaults()
	want.Session, want.MaxOutput, want.Workspace = "variable", 0, "file"
	if err != nil || !reflect.DeepEqual(got, want) {
		t.Errorf("%+v, %v", got, err)
	}
}

func TestFilesAsEditorsSaveThem(t *testing.T) {
	const plain = `{"version": 1, "session": "船 one", "browser": {"maxSessions": 3, "idleTimeoutMs": 60000}}`
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(plain)
	want := Defaults()
	want.Session, want.MaxSessions, want.IdleTimeoutMs = "船 one", 3, 60_000
	for _, file := range []string{
		plain,
		"\ufeff" + plain,
		utf16,
		"// mine\r\n/* too */" + strings.ReplaceAll(plain, "}}", ",},\r\n} // end"),
	} {
		if got, err := load(t, file, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q: %+v, %v", file, got, err)
		}
	}
	for _, file := range []string{"", " \r\n", "// nothing yet", `{"browser": {}, "session": null}`} {
		if got, err := load(t, file, nil); err != nil || !reflect.DeepEqual(got, Defaults()) {
			t.Errorf("%q: %+v, %v", file, got, err)
		}
	}
}

func TestFaultsAreNamed(t *testing.T) {
	for file, want := range map[string]string{
		`{"browser": {"enable": true}}`:    `unknown key "browser.enable"`,
		`{"maxOutput": "lots"}`:            `"maxOutput" must be a whole number`,
		`{"maxSessions": 0}`:               `"maxSessions" must be between 1 and`,
		`{"session": 5}`:                   `"session" must be a string`,
		`{"version": 2}`:                   `reads version 1`,
		"{\n\"session\" 1}":                `line 2`,
		`{"workspace": "C:\Users"}`:        `write \ as \\`,
		`{"allow": 5}`:                     `"allow" must be a list of strings`,
		`{"policy": "strict"}`:             `"local" or "managed"`,
		`{"tools": []}`:                    `one or more of js, managed`,
		`{"panelUrl": "https://a.test/b"}`: `with no path`,
		`[]`:                               `one JSON object`,
	} {
		_, err := load(t, file, nil)
		if err == nil || !strings.Contains(err.Error(), want) ||
			!strings.Contains(err.Error(), "config.json") {
			t.Errorf("%s: %v", file, err)
		}
	}
	_, err := load(t, "", map[string]string{"WHEELHOUSE_NO_SANDBOX": "perhaps"})
	if err == nil || !strings.Contains(err.Error(), "WHEELHOUSE_NO_SANDBOX must be true or false") {
		t.Error(err)
	}
}

func TestListsComeRepeatedOrWithCommas(t *testing.T) {
	got, err := load(
		t,
		`{"only": ["b.test", "a.test"], "allow": "file"}`,
		map[string]string{"WHEELHOUSE_TOOLS": "managed, js"},
		"--allow",
		"y,x",
		"--allow",
		"x",
	)
	lists := [][]string{got.Only, got.Allow, got.Tools}
	if err != nil ||
		!reflect.DeepEqual(lists, [][]string{{"a.test", "b.test"}, {"x", "y"}, {"js", "managed"}}) {
		t.Error(lists, err)
	}
}
