package worker

import (
	"errors"
	"regexp"
	"strings"

	"github.com/dop251/goja/ast"
	"github.com/dop251/goja/parser"
)

// parsePrefix makes the parser read a cell as a function body, in which await and return are legal.
const parsePrefix = "async function cell() {"

// gapToken matches a comment or one other visible character in the text between two statements.
var gapToken = regexp.MustCompile(`//[^\n]*|/\*(?s:.*?)\*/|\S`)

// lastExpressionStart returns the offset of the cell's last top-level statement, if that statement
// is an expression or a block that may be meant as an object literal. Otherwise it returns len(code).
//
// Goja's parser only supplies the position. QuickJS decides whether the code is valid.
func lastExpressionStart(code string) int {
	// The parser does not know import(). An identifier of the same length keeps every position.
	source := parsePrefix + strings.ReplaceAll(code, "import", "impor_") + "\n}"
	program, err := parser.ParseFile(nil, "", source, parser.IgnoreRegExpErrors, parser.WithDisableSourceMaps)
	statements := cellStatements(program)
	if len(statements) == 0 {
		return len(code)
	}
	// The parser counts bytes from 1, and includes the prefix.
	const base = 1 + len(parsePrefix)

	if err != nil {
		if block := blockAtError(statements, err); block != nil {
			return int(block.LeftBrace) - base
		}
		return len(code)
	}

	switch last := statements[len(statements)-1].(type) {
	case *ast.BlockStatement:
		return int(last.LeftBrace) - base
	case *ast.ExpressionStatement:
		start := min(int(last.Idx0())-base, len(code))
		previousEnd := 0
		if len(statements) > 1 {
			previousEnd = max(0, int(statements[len(statements)-2].Idx1())-base)
		}
		return statementStart(code, min(previousEnd, start), start)
	}
	return len(code)
}

// cellStatements returns the statements of the function that parsePrefix opens, except empty ones.
// After a syntax error, they are those that the parser could recover.
func cellStatements(program *ast.Program) []ast.Statement {
	if program == nil || len(program.Body) == 0 {
		return nil
	}
	cell, ok := program.Body[0].(*ast.FunctionDeclaration)
	if !ok {
		return nil
	}
	var statements []ast.Statement
	for _, statement := range cell.Function.Body.List {
		if _, empty := statement.(*ast.EmptyStatement); !empty {
			statements = append(statements, statement)
		}
	}
	return statements
}

// blockAtError returns the top-level block in which the first syntax error lies, or which the error
// directly follows. Both happen when an object literal is read as a block: "{a: 1, b: 2}" fails at
// its second colon, and "{a, b}.a" at its dot.
func blockAtError(statements []ast.Statement, err error) *ast.BlockStatement {
	list, ok := errors.AsType[parser.ErrorList](err)
	if !ok {
		return nil
	}
	errorIndex := 1 + list[0].Offset
	var block *ast.BlockStatement
	for _, statement := range statements {
		if int(statement.Idx0()) >= errorIndex {
			break
		}
		block, _ = statement.(*ast.BlockStatement)
	}
	return block
}

// statementStart corrects the start that the parser gives for an expression statement, by reading
// the text since the end that it gives for the previous statement. The parser's positions leave out
// enclosing parentheses, as in "(await x).y", and the tag of a template, as in "String.raw`x`".
func statementStart(code string, previousEnd, start int) int {
	first := start
	for _, token := range gapToken.FindAllStringIndex(code[previousEnd:start], -1) {
		at := previousEnd + token[0]
		switch code[at] {
		case '/': // a comment
		case '(':
			first = min(first, at)
		case ')', ';', '+', '-': // the rest of the previous statement, as in "(a)++;"
			first = start
		default: // a template's tag
			return min(first, at)
		}
	}
	return first
}
