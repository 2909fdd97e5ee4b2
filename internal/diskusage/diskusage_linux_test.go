package diskusage

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
)

func TestMeasure(t *testing.T) {
	const file = "head -c 1M /dev/urandom > "
	tooDeep := strings.Repeat("d/", maxDepth+1)
	for name, c := range map[string]struct {
		script    string
		mib       int64
		isPartial bool
	}{
		"nested files":        {script: "mkdir -p a/b; " + file + "a/one; " + file + "a/b/two", mib: 2},
		"hard links":          {script: file + "one; ln one two; ln one three", mib: 1},
		"a sparse file":       {script: "truncate -s 1G holes"},
		"links that lead out": {script: file + "../outside; ln -s ../outside file; ln -s .. folder"},
		"a FIFO":              {script: "mkfifo pipe"},
		"empty files":         {script: "touch $(seq 256)", mib: 1},
		"an unreadable folder": {
			script: "mkdir -p a/b; " + file + "a/b/one; chmod 0 a/b; chmod 300 a", mib: 1,
		},
		"deep folders": {script: "mkdir -p " + tooDeep + "; " + file + tooDeep + "one", mib: 1, isPartial: true},
	} {
		t.Run(name, func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "measured")
			t.Cleanup(func() { _ = exec.Command("chmod", "-R", "u+rwx", dir).Run() })
			script := exec.Command("sh", "-ec", `mkdir "$0"; cd "$0"; `+c.script, dir)
			if output, err := script.CombinedOutput(); err != nil {
				t.Fatalf("%v: %s", err, output)
			}
			usage, err := Measure(t.Context(), dir, nil)
			if err != nil || usage.Bytes>>20 != c.mib || usage.IsPartial != c.isPartial {
				t.Errorf("got %+v, %v; want %d MiB", usage, err, c.mib)
			}
		})
	}
}

func TestADeletedFileCountsWhileItIsOpen(t *testing.T) {
	dir := t.TempDir()
	file, err := os.Create(filepath.Join(dir, "deleted"))
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if _, err := file.Write(make([]byte, 1<<20)); err != nil {
		t.Fatal(err)
	}
	if err := os.Remove(file.Name()); err != nil {
		t.Fatal(err)
	}
	usage, err := Measure(t.Context(), dir, []int{os.Getpid(), os.Getpid()})
	if err != nil || usage.Bytes>>20 != 1 {
		t.Errorf("got %+v, %v; want 1 MiB", usage, err)
	}
}
