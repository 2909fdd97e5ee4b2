package test

import (
	"strings"
	"testing"
)

func TestEveryWayToRunOutOfMemoryIsNamed(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect()
	// The first line takes most of the heap at once, so that each case has little left to fill.
	const ballast = "const ballast = []; while (process.memoryUsage().heapUsed < 245 << 20) ballast.push(new ArrayBuffer(4e6)); " +
		"const kept = [], fill = () => { for (;;) kept.push({ n: kept.length }) };\n"
	const nearlyFull = "while (process.memoryUsage().heapUsed < 254 << 20) kept.push(new ArrayBuffer(1e5)); "
	const named = "the cell ran out of memory (the limit is 256 MiB). Work on less data at a time\ncode: memory_limit"
	for code, want := range map[string]string{
		"for (;;) kept.push({ text: 'y'.repeat(1000) + kept.length })":                 named + "\nline 2",
		"let list = null; for (;;) list = { list }":                                    named + "\nline 2",
		"let text = 'x'; for (;;) text += text":                                        named + "\nline 2",
		"new Uint8Array(1e8)":                                                          named + "\nline 2",
		"new Float64Array(1e9)":                                                        named + "\nline 2",
		"JSON.stringify(Array(200).fill('x'.repeat(1e5)))":                             named + "\nline 2",
		"/^(?:(a)|b)*$/.test('a'.repeat(2e6))":                                         named,
		"const deeper = async () => { await 0; await deeper() }; await deeper()":       named,
		"try { fill() } catch (error) { throw error }":                                 named + "\nline 1",
		"try { fill() } catch { throw new Error('no report') }":                        "no report\nBefore that, " + named + "\nline 2",
		"for (;;) try { kept.push(new ArrayBuffer(2000)) } catch {}":                   named,
		"await new Promise(() => setTimeout(fill))":                                    named + "\nline 1",
		"await new Promise(() => setTimeout(async () => fill(await 0)))":               named + "\nline 1",
		nearlyFull + "require('fs').writeFileSync('copy', new Uint8Array(ballast[0]))": named + "\nline 2",
	} {
		if got := a.js("%s", ballast+code); !strings.HasPrefix(got, "ERROR "+want) {
			t.Errorf("cell:\n%s\ngot:\n%s\nwant:\nERROR %s", code, got, want)
		}
	}

	equal(
		t,
		a.js(ballast+"try { fill() } catch { kept.length = 0 } store.saved = 'x'.repeat(1e6).length"),
		"=> 1000000",
	)
	equal(t, a.js("store.saved"), "=> 1000000")
	equal(t, a.js("throw null"), "ERROR null")
	equal(
		t,
		a.js("throw new Error('the server is out of memory')"),
		"ERROR the server is out of memory\nline 1",
	)
}
