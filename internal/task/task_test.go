package task

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func TestAPanicEndsOnlyItsGoroutine(t *testing.T) {
	var tasks Group
	finished := false
	tasks.Go(func() { panic("a bug") })
	tasks.Go(func() { finished = true })
	tasks.Wait()
	if !finished {
		t.Error("the other goroutine did not finish")
	}
	if Run(func() { panic("a bug") }) || !Run(func() {}) {
		t.Error("Run did not report which call returned")
	}
}

// exempt lists the folders whose goroutines serve no session of a runner or a server. The guest
// and the worker have a process to themselves.
var exempt = []string{"cli", "demo", "guest", "jsvm/worker", "panel", "proc", "task"}

func TestCodeThatServesSessionsStartsGoroutinesThroughThisPackage(t *testing.T) {
	files := token.NewFileSet()
	err := filepath.WalkDir("..", func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if slices.Contains(exempt, strings.TrimPrefix(filepath.ToSlash(path), "../")) {
			return fs.SkipDir
		}
		if !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		file, err := parser.ParseFile(files, path, nil, 0)
		if err != nil {
			return err
		}
		for n := range ast.Preorder(file) {
			_, isGo := n.(*ast.GoStmt)
			name, isName := n.(*ast.Ident)
			if isGo || isName && name.Name == "WaitGroup" {
				t.Errorf("%s: use task.Go or task.Group", files.Position(n.Pos()))
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
