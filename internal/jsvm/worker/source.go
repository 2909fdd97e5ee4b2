package worker

import (
	"errors"
	"regexp"
	"strings"

	lib "modernc.org/libquickjs"
	"modernc.org/quickjs"
)

const (
	// evalAsync allows top-level await. The script then evaluates to a promise of {value}.
	evalAsync = lib.MJS_EVAL_FLAG_ASYNC
	// cellFile is the file name that stack traces give to evaluated code.
	cellFile = "<eval>"
)

var (
	endsInBrace  = regexp.MustCompile(`\}[\s;]*(//[^\n]*\s*)*$`)
	staticImport = regexp.MustCompile(`(?m)^\s*import\s+[\w{*'"]`)
)

// evaluate starts a cell's code, and returns a promise of its last expression. If boxed is set, the
// promise resolves to {value}. The rewrites here never move code to another line.
//
// Most cells run as a script. But a script cannot use return, and reads a final {a, b} as a block.
// Models write both, so such code runs as a function that returns its last expression.
func evaluate(vm *quickjs.VM, code string) (promise quickjs.Value, boxed bool, err error) {
	_, scriptErr := vm.Compile(code, evalAsync)
	if scriptErr != nil && importStatement.MatchString(code) && compileAsFunction(vm, code) != nil {
		code = withDynamicImports(code)
		_, scriptErr = vm.Compile(code, evalAsync)
	}
	if scriptErr == nil && !endsInBrace.MatchString(code) {
		promise, err = vm.EvalValue(code, evalAsync)
		return promise, true, err
	}

	at := lastExpressionStart(code)
	returning := code[:at] + ";return " + code[at:]
	mayEndInObject := strings.HasPrefix(code[at:], "{")
	switch {
	case (scriptErr != nil || mayEndInObject) && compileAsFunction(vm, returning) == nil:
		code = returning
	case scriptErr == nil:
		promise, err = vm.EvalValue(code, evalAsync)
		return promise, true, err
	case compileAsFunction(vm, code) != nil:
		return promise, false, syntaxError(vm, code, scriptErr)
	}
	promise, err = vm.EvalValue(asFunction(code), quickjs.EvalGlobal)
	return promise, false, err
}

func asFunction(body string) string { return "(async () => {" + body + "\n})()" }

func compileAsFunction(vm *quickjs.VM, body string) error {
	_, err := vm.Compile(asFunction(body), quickjs.EvalGlobal)
	return err
}

// syntaxError returns the error to report for code that compiles neither as a script, which gave
// scriptErr, nor as a function. A top-level return is allowed, so it is never the error reported.
func syntaxError(vm *quickjs.VM, code string, scriptErr error) error {
	thrown, ok := errors.AsType[*quickjs.Error](scriptErr)
	if ok && strings.Contains(thrown.Message, "return not in a function") {
		thrown, ok = errors.AsType[*quickjs.Error](compileAsFunction(vm, code))
	}
	if !ok {
		return scriptErr
	}
	lines := strings.Split(code, "\n")
	thrown.LineNumber = max(1, min(thrown.LineNumber, len(lines)))
	if staticImport.MatchString(lines[thrown.LineNumber-1]) {
		thrown.Message = "a cell cannot have that import statement. Write const fs = await import('node:fs') instead"
	}
	return thrown
}
