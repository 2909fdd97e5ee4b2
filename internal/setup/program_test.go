package setup

import (
	"os"
	"path/filepath"
	"testing"
)

func TestOnlyAPackageRunnersCacheIsTemporary(t *testing.T) {
	for program, want := range map[string]bool{
		"/home/a/.npm/_npx/0f3a/node_modules/@a/wheelhouse-linux-x64/wheelhouse":   true,
		"/home/a/.cache/pnpm/dlx/0f3a/19/node_modules/.pnpm/w/node_modules/w/w":    true,
		"/tmp/bunx-1000-wheelhouse@latest/node_modules/wheelhouse-linux-x64/wheel": true,
		"/usr/lib/node_modules/wheelhouse/node_modules/wheelhouse-linux-x64/wheel": false,
		"/home/dlx/go/bin/wheelhouse": false,
	} {
		if got := InPackageCache(program); got != want {
			t.Errorf("%s: got %t", program, got)
		}
	}
}

func TestACopyOfTheProgramReplacesTheEarlierOne(t *testing.T) {
	program, dir := filepath.Join(t.TempDir(), "wheelhouse"), filepath.Join(t.TempDir(), "bin")
	for _, content := range []string{"first", "first", "second"} {
		if err := os.WriteFile(program, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
		path, err := CopyProgram(program, dir)
		got, _ := os.ReadFile(path)
		if err != nil || path != filepath.Join(dir, "wheelhouse") || string(got) != content {
			t.Errorf("%s holds %q, %v; want %q", path, got, err, content)
		}
	}
}
