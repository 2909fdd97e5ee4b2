package worker

import "testing"

func TestWithDynamicImports(t *testing.T) {
	for code, want := range map[string]string{
		`import 'a'`:                    `;await import('a');`,
		`import fs from "a"`:            `;const {default: fs} = await import("a");`,
		`import * as all from 'a'`:      `;const all = await import('a');`,
		`import{b,c as d}from'a'`:       `;const {b,c: d} = await import('a');`,
		`import b, { c } from 'a'`:      `;const {default: b} = await import('a'), { c } = await import('a');`,
		`import fromage from 'a'`:       `;const {default: fromage} = await import('a');`,
		`import 'a'; import 'b'`:        `;await import('a');;await import('b');`,
		"import {\n b,\n} from 'a'\nb":  ";const {\n b,\n} = await import('a');\nb",
		"import b\nfrom 'a'\nb":         ";const {default: b} = await import('a');\n\nb",
		`await import('a')`:             `await import('a')`,
		`import('a')`:                   `import('a')`,
		`// import b from 'a'`:          `// import b from 'a'`,
		`page.fill('#b', "import 'a'")`: `page.fill('#b', "import 'a'")`,

		`import b from './b.json' with { type: 'json' }`: `;const {default: b} = await import('./b.json');`,
	} {
		if got := withDynamicImports(code); got != want {
			t.Errorf("%q: got %q, want %q", code, got, want)
		}
	}
}
