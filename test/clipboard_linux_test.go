package test

import (
	"testing"
)

var clipboardPages = map[string]string{
	"/": `<!doctype html><body style="margin:0">
		<textarea id=note style="width:400px;height:100px"></textarea>
		<button id=api style="position:fixed;left:500px;top:0;width:100px;height:100px"
			onclick="navigator.clipboard.writeText(code.textContent).catch(legacy.onclick).then(() => document.title = 'copied')">Copy</button>
		<button id=legacy onclick="getSelection().selectAllChildren(code); document.execCommand('copy')">Copy as of old</button>
		<p id=code>code <b>42</b></p><input id=password type=password value=hunter2>
		<div id=rich contenteditable></div>
		<input id=custom value=abc onkeydown="if (event.key === 'x') event.preventDefault()"
			oncopy="event.preventDefault(); event.stopPropagation(); event.clipboardData.setData('text/plain', 'own text');
				event.clipboardData.setData('text/html', '<i>own</i><img src=x onerror=document.title=1>')">
		<iframe sandbox srcdoc="<textarea></textarea>"></iframe>`,
}

// pasteEveryWay is a cell that tries each way to paste, and returns everything that was pasted.
const pasteEveryWay = `await page.goto(%q); let pasted = '';
	for (const field of [page.locator('#note'), page.frameLocator('iframe').locator('textarea')]) {
		for (const keys of ['Control+v', 'Control+Shift+V', 'Shift+Insert']) await field.press(keys);
		await field.click({ button: 'middle' });
		pasted += await field.inputValue() + '|';
	}
	pasted`

func TestEachSessionAndEachPersonHasAClipboard(t *testing.T) {
	t.Parallel()
	onBothBrowsers(t, func(t *testing.T, executable string) {
		u, site := newUser(t), watch(t, clipboardPages)
		own := u.connect("--session", "own", "--browser-executable", executable)
		other := u.connect("--session", "other", "--browser-executable", executable)
		own.js(
			`await page.goto(%q); await page.fill('#note', 'a'); await page.press('#note', 'Control+a'); await page.press('#note', 'Control+x')`,
			site.url,
		)

		p := u.person("own")
		p.take()
		inputs := func(actions ...string) {
			for _, action := range actions {
				contains(t, p.input(action), "200 ")
			}
		}
		const clickNote = `{"kind":"click","x":20,"y":20}`
		key := func(letter string) string {
			return `{"kind":"key","key":"` + letter + `","modifiers":["ctrl"]}`
		}
		inputs(
			clickNote,
			key("v"),
			`{"kind":"text","text":"secret"}`,
			key("a"),
			key("c"),
			clickNote,
			key("a"),
			key("x"),
			key("v"),
			key("v"),
			key("a"),
		)
		equal(t, other.js(pasteEveryWay, site.url), "=> ||")
		inputs(`{"kind":"click","x":550,"y":20}`)
		eventually(t, "the page's own copy", func() bool {
			return decoded[struct{ Tabs []struct{ Title string } }](t, p.send("/managed-browser", nil)).Tabs[0].Title == "copied"
		})
		p.giveBack("")
		contains(t, own.js(`await page.inputValue('#note')`), "=> secretsecret\n")
		equal(t, own.js(pasteEveryWay, site.url), "=> aaa|aaa|")

		p.take()
		inputs(clickNote, key("a"), key("v"))
		p.giveBack("")
		contains(t, own.js(`await page.inputValue('#note')`), "=> aaa\n")
	})
}

func TestCopyAndPasteWorkAsInABrowser(t *testing.T) {
	t.Parallel()
	site := watch(t, clipboardPages)
	a := newUser(t).connect("--browser-executable", browsersByKind(t)[len(browsersByKind(t))-1])
	const helpers = `const copy = async (field, key = 'c') => { await page.press(field, 'Control+a'); await page.press(field, 'Control+' + key) };
		const pasted = async () => { await page.fill('#note', ''); await page.press('#note', 'Control+v'); return page.inputValue('#note') };
		const pastedHTML = async () => { await page.fill('#rich', ''); await page.press('#rich', 'Control+v'); return page.innerHTML('#rich') };`
	a.js(`await page.goto(%q)`, site.url)

	got := a.js(helpers + `await page.click('#legacy'); [await pasted(), await pastedHTML()].join()`)
	contains(t, got, "=> code 42", "<b>42</b>")
	equal(t, a.js(helpers+`await copy('#password'); await pasted()`), "=> code 42")
	equal(
		t,
		a.js(helpers+`await copy('#custom', 'x'); await page.inputValue('#custom') + ',' + await pasted()`),
		"=> abc,code 42",
	)

	got = a.js(helpers + `await copy('#custom'); [await pasted(), await pastedHTML()].join()`)
	contains(t, got, "=> own text,", "own")
	lacks(t, got, "onerror")

	a.js(`await page.click('#api')`)
	eventually(t, "the page's copy", func() bool { return a.js(helpers+`await pasted()`) == "=> code 42" })
	got = a.js(helpers + `await page.evaluate(() => { note.value = 'x'.repeat(9 << 20); note.style.display = 'none';
		custom.oncopy = (event) => { event.preventDefault(); event.clipboardData.setData('text/plain', note.value) } }); await copy('#custom')`)
	contains(t, got, "over the clipboard's limit of 8 MiB")
}

func TestADesktopForgetsWhatAPersonCopied(t *testing.T) {
	t.Parallel()
	u, a := withEditor(t, "--session", "desk")
	const read = `await agent.computer.readClipboard()`
	a.js(editor + `await app.pressKey('ctrl+a'); await app.pressKey('ctrl+c')`)
	eventually(t, "the agent's copy", func() bool { return a.js(read) == "=> start" })

	p := u.person("desk")
	p.take()
	key := func(letter string) string { return `{"kind":"key","key":"` + letter + `","modifiers":["ctrl"]}` }
	for _, action := range []string{
		`{"kind":"text","text":"secret"}`,
		key("a"),
		key("x"),
		key("v"),
		key("v"),
	} {
		contains(t, p.input(action), "200 ")
	}
	p.giveBack("")
	contains(t, a.js(read), "=> start\n")
}
