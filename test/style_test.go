package test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"path/filepath"
	"strings"
	"testing"
)

// TestStyle checks every Go file in the repository, whatever its build tags, for two forms that are
// hard to read: a map literal used as a ternary, and a side effect in the header of an if.
func TestStyle(t *testing.T) {
	t.Parallel()
	const root = ".."
	positions := token.NewFileSet()
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && path != root && isSkippedFolder(entry.Name()) {
			return filepath.SkipDir
		}
		if entry.IsDir() || filepath.Ext(path) != ".go" {
			return nil
		}
		file, err := parser.ParseFile(positions, path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for _, fault := range findStyleFaults(file) {
			t.Errorf("%s: %s", positions.Position(fault.pos), fault.advice)
		}
		return nil
	})
	must(t, err)
}

func TestStyleRules(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		code   string
		faults int
	}{
		{`_ = map[bool]int{true: 1}[ok]`, 1},
		{`_ = (map[bool]int{true: 1})[ok]`, 1},
		{`_ = map[string]int{"a": 1}[name]`, 0},
		{`counts := map[bool]int{}; counts[ok]++`, 0},
		{`if ok {}`, 0},
		{`if v, ok := m[key]; ok {}`, 0},
		{`if err = f(); err != nil {}`, 0},
		{`if _, err = f(); errors.Is(err, io.EOF) {}`, 0},
		{`if mu.Lock(); ok {}`, 1},
		{`if ok {} else if mu.Unlock(); ok {}`, 1},
		{`if n++; n > 1 {}`, 1},
		{`if n += f(); n > 1 {}`, 1},
		{`if n = 1; n > limit {}`, 1},
		{`if done <- true; ok {}`, 1},
		{`if s.err = f(); s.err != nil {}`, 1},
		{`if m[key], err = f(); err != nil {}`, 1},
		{`if n = f(); ok {}`, 1},
		{`if err = f(); s.err != nil {}`, 1},
	} {
		source := "package p; func _() { " + c.code + " }"
		file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
		must(t, err)
		if got := len(findStyleFaults(file)); got != c.faults {
			t.Errorf("%s: found %d faults, want %d", c.code, got, c.faults)
		}
	}
}

// isSkippedFolder reports whether a folder with that name holds none of the project's Go code.
func isSkippedFolder(name string) bool {
	return strings.HasPrefix(name, ".") || name == "node_modules" || name == "testdata"
}

type styleFault struct {
	pos    token.Pos
	advice string
}

func findStyleFaults(file *ast.File) (faults []styleFault) {
	for node := range ast.Preorder(file) {
		switch node := node.(type) {
		case *ast.IndexExpr:
			if isBoolMapLiteral(node.X) {
				advice := "write an if in place of map[bool]T{...}[cond]"
				faults = append(faults, styleFault{node.Pos(), advice})
			}
		case *ast.IfStmt:
			if !hasPlainHeader(node) {
				advice := "move this statement out of the if header, to a line of its own"
				faults = append(faults, styleFault{node.Init.Pos(), advice})
			}
		}
	}
	return faults
}

func isBoolMapLiteral(expr ast.Expr) bool {
	literal, ok := ast.Unparen(expr).(*ast.CompositeLit)
	if !ok {
		return false
	}
	mapType, ok := literal.Type.(*ast.MapType)
	if !ok {
		return false
	}
	key, ok := mapType.Key.(*ast.Ident)
	return ok && key.Name == "bool"
}

// hasPlainHeader reports whether an if has no init statement, declares variables in it, or assigns
// one call's results to variables and then tests at least one of them.
func hasPlainHeader(statement *ast.IfStmt) bool {
	if statement.Init == nil {
		return true
	}
	assignment, ok := statement.Init.(*ast.AssignStmt)
	if !ok {
		return false
	}
	if assignment.Tok == token.DEFINE {
		return true
	}
	_, isCall := assignment.Rhs[0].(*ast.CallExpr)
	if assignment.Tok != token.ASSIGN || len(assignment.Rhs) != 1 || !isCall {
		return false
	}
	tested := false
	for _, target := range assignment.Lhs {
		variable, ok := target.(*ast.Ident)
		if !ok {
			return false // a field, an element, or a write through a pointer
		}
		tested = tested || usesVariable(statement.Cond, variable.Name)
	}
	return tested
}

// usesVariable reports whether expr uses the variable with that name. A field or a method of the
// same name does not count.
func usesVariable(expr ast.Expr, name string) bool {
	found := false
	ast.Inspect(expr, func(node ast.Node) bool {
		switch node := node.(type) {
		case *ast.SelectorExpr:
			found = found || usesVariable(node.X, name)
			return false
		case *ast.Ident:
			found = found || node.Name == name
		}
		return true
	})
	return found
}
