package worker

import (
	"errors"
	"regexp"
	"strings"

	"modernc.org/quickjs"
)

const (
	// evalAsync allows top-level await. The script then gives a promise of {value}.
	evalAsync = 1 << 7
	// cellFile is how stack traces name evaluated code.
	cellFile = "<eval>"
	// maxProbes bounds the search for a cell's last statement.
	maxProbes = 400
)

var (
	endsInBrace  = regexp.MustCompile(`\}[\s;]*(//[^\n]*\s*)*$`)
	leadingBlank = regexp.MustCompile(`^(?:[\s;]|//[^\n]*|/\*(?s:.*?)\*/)*`)
	declaration  = regexp.MustCompile(`^(?:async\s+function|function|class)\b`)
	staticImport = regexp.MustCompile(`(?m)^\s*import\s+[\w{*'"]`)
)

// evaluate starts a cell's code, and returns the promise of its last expression.
// If boxed, the promise gives {value}. No rewrite here moves code to another line.
//
// A script cannot return, and takes a final {a, b} for a block. Models write
// both, so such code runs as a function that returns its last expression.
func evaluate(vm *quickjs.VM, code string) (promise quickjs.Value, boxed bool, err error) {
	_, err = vm.Compile(code, evalAsync)
	if err == nil && !endsInBrace.MatchString(code) {
		promise, err = vm.EvalValue(code, evalAsync)
		return promise, true, err
	}

	p := prober{vm}
	at := p.lastStatement(code)
	last := code[at:]
	returning := code[:at] + ";return " + last
	switch {
	case err == nil && (!strings.HasPrefix(last, "{") || !p.compiles(returning)):
		promise, err = vm.EvalValue(code, evalAsync)
		return promise, true, err
	case !declaration.MatchString(last) && p.compiles(returning):
		code = returning
	case !p.compiles(code):
		return promise, false, p.syntaxError(code, err)
	}
	promise, err = vm.EvalValue(asFunction(code), quickjs.EvalGlobal)
	return promise, false, err
}

func asFunction(body string) string { return "(async () => {" + body + "\n})()" }

// A prober answers questions about syntax by asking the engine to compile.
type prober struct{ vm *quickjs.VM }

func (p prober) compiles(body string) bool {
	_, err := p.vm.Compile(asFunction(body), quickjs.EvalGlobal)
	return err == nil
}

// syntaxError returns the fault in code, given the one that it has as a script.
func (p prober) syntaxError(code string, asScript error) error {
	fault, ok := errors.AsType[*quickjs.Error](asScript)
	if ok && strings.Contains(fault.Message, "return not in a function") {
		_, err := p.vm.Compile(asFunction(code), quickjs.EvalGlobal)
		fault, ok = errors.AsType[*quickjs.Error](err)
	}
	if !ok {
		return asScript
	}
	lines := strings.Split(code, "\n")
	fault.LineNumber = max(1, min(fault.LineNumber, len(lines)))
	if staticImport.MatchString(lines[fault.LineNumber-1]) {
		fault.Message = "a cell has no import statements. Write const fs = await import('node:fs') instead"
	}
	return fault
}

// lastStatement returns where the last top-level statement starts, or len(code) if unsure.
func (p prober) lastStatement(code string) int {
	probes := 0
	for i := len(code); i >= 0 && probes < maxProbes; i-- {
		if i > 0 && !strings.ContainsRune(";}\n", rune(code[i-1])) {
			continue
		}
		before := code[:i]
		at := i + len(leadingBlank.FindString(code[i:]))
		if at == len(code) {
			continue
		}
		probes++
		if !p.compiles(code[at:]) && !p.compiles("return "+code[at:]) {
			continue
		}
		// Where a declaration could follow, a statement has ended. That is so after any line
		// break as well, but not for code that can continue an expression, as in "a\n(b)".
		continues := strings.ContainsRune("([`+-/", rune(code[at]))
		next := code[:at] + "const __probe = 0;"
		if continues {
			next = strings.TrimRight(before, " \t\r\n") + " const __probe = 0;"
		}
		// A stray bracket compiles only inside a comment.
		if p.compiles(next) && !p.compiles(next+" )") {
			return at
		}
	}
	return len(code)
}
