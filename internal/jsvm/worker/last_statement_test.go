package worker

import (
	"strings"
	"testing"
)

// earlierStatements are complete statements, each of which the tests put before each last statement.
var earlierStatements = []string{
	"", "a;", "a\n;", "f(x);", "(a);", "((a), (b));", "new A();", "new A;", "(a) ++;", "a ++;", "x = '港(';", "港 = 1;",
	"const fs = await import('node:fs');", "let a;", "var {a, b} = c;", "x = /[(}]\\//dgimsy;", "x = /[\\p{L}--a]/v;",
	"x = `(${{a: 1}.a}`;", "x = a?.b?.[0]?.();", "x ??= 1_000n ** 2n;", "x = async (a) => (a);", "x = () => {};",
	"x = a.b`c`;", "x = a ? b : -c;", "x = new.target;", "x = class {};", "x = function () {};", "x = a => a;",
	"a: for (;;) continue a;", "debugger;", "x = [null, true, this];", "x = new (a);", "x = await (a);",
	"class A { static #a = 1; b; static { } static has(o) { return #a in o } }", "async function* f() { yield* g }",
	"if (a) return;", "if (a) return (1);", "if (a) {} else (b);", "for await (const a of b) {}", "for (;;) break;",
	"do {} while (a)\n", "while (a);", "try {} catch {}", "switch (a) { case 1: }", "a: { break a }", "{ a }",
	"throw (a);", "a; // (\n", "a; /* ( */", "a;\r\nb;\r\n", "'use strict';", "//# sourceMappingURL=a.map\n",
}

var lastStatements = []string{
	"a", "a;;", "a // }", "await a", "(await a).b", "((a)).b", "( /* ( */ (a) // )\n).b", "[a, b]",
	"`a`", "a`b`", "(a).b()`c`.d", "/a/.b", "-a", "++a", "a++", "(a)++", "(a) = 1", "(a), b",
	"(a) ? b : c", "(a)?.b", "new (a)", "(a) => {}", "async (a) => {}", "async a => a",
	"(function () {})()", "({a} = b)", "[a] = b", "import('a')", "a\n(b)", "a\n.b({\n})", "{}",
	"{a}", "{a, b}", "{a: 1}", "{a: 1, b: 2}", "{\n'港': 1,\n'b': {c: [2]},\n};", "{...a}",
	"{a() {}}", "{[a]: 1}", "{a: await b, c() { if (d) return }, e}", "{a, b}.a", "{a: 1, b: 2}.a",
	"{default: 1, if: 2}",
}

func TestTheLastExpressionIsFound(t *testing.T) {
	for _, earlier := range earlierStatements {
		for _, last := range lastStatements {
			for _, space := range []string{"", "\n  "} {
				code := earlier + space + last
				if got := code[lastExpressionStart(code):]; got != last {
					t.Errorf("in %q, got %q, want %q", code, got, last)
				}
			}
		}
	}
}

func TestCodeWithNoLastExpression(t *testing.T) {
	for _, code := range []string{
		"", ";", "// a", "a; const b = {}", "a; function f() {}", "a; class A {}", "if (a)\nb", "if (a) {} else {}",
		"return {a}", "a; b c", "{a}; b; c d", "a; f({", "a; '", "a; `${", "}", strings.Repeat("(", 1<<20),
	} {
		if at := lastExpressionStart(code); at != len(code) {
			t.Errorf("in %.40q, got %.40q, want nothing", code, code[at:])
		}
	}
}

func FuzzLastExpressionStart(f *testing.F) {
	for i, earlier := range earlierStatements {
		f.Add(earlier + lastStatements[i%len(lastStatements)])
	}
	f.Fuzz(func(t *testing.T, code string) {
		if at := lastExpressionStart(code); at < 0 || at > len(code) {
			t.Errorf("%d is outside %q", at, code)
		}
	})
}
