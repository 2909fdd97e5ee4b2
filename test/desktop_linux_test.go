package test

import (
	"fmt"
	"io"
	"net/http"
	"testing"

	"wheelhouse/internal/api"
)

// codeOf is JavaScript that defines a function, which returns the error code of a rejected promise.
const codeOf = "const codeOf = (promise) => promise.then(() => 'no error', (error) => error.code);"

// editor is JavaScript that binds the editor that has notes.txt open.
const editor = codeOf + `const app = await agent.computerUse.getApp('mousepad'), text = await app.waitFor({ kind: 'text', timeout: 50000 });`

func withEditor(t *testing.T, flags ...string) (*user, *agent) {
	t.Helper()
	u := newUser(t)
	a := u.connect(append([]string{"--computer", "sandbox"}, flags...)...)
	equal(
		t,
		a.js(
			`await agent.computer.shell('printf start > notes.txt; mousepad notes.txt & echo $! > pid');`+editor+`text.value`,
		),
		"=> start",
	)
	return u, a
}

func TestAWholeJobAcrossBrowserAndDesktop(t *testing.T) {
	t.Parallel()
	uploaded := make(chan string, 1)
	site := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/boats.csv":
			w.Header().Set("Content-Disposition", "attachment")
			fmt.Fprint(w, "boat,berth\nKittiwake,12\n")
		case "/in":
			if file, header, err := r.FormFile("list"); err == nil {
				text, _ := io.ReadAll(file)
				uploaded <- header.Filename + ": " + string(text)
			}
		default:
			fmt.Fprint(
				w,
				`<!doctype html><a href=/boats.csv>List</a><form method=post action=/in enctype=multipart/form-data><input type=file name=list><button>Send</button></form>`,
			)
		}
	}))
	a := newUser(t).connect("--computer", "sandbox")
	contains(t, a.js(`await page.goto(%q);
		const [download] = await Promise.all([page.waitForEvent('download'), page.getByText('List').click()]);
		await agent.computer.copyIn(await download.path(), '船 list.csv');
		await agent.computer.shell('mousepad "船 list.csv" &');`+editor+`
		await app.selectText(text.index, '12');
		await app.typeText('14');
		await app.click((await app.waitFor({ title: 'File' })).index);
		await app.click((await app.waitFor({ title: 'Save' })).index);
		await agent.computer.shell('until grep -q 14 *.csv; do sleep 0.05; done');
		await page.locator('input').setInputFiles({ name: 'boats.csv', buffer: await agent.computer.readBytes('船 list.csv') });
		await page.getByText('Send').click(); 'sent'`, site), "=> sent")
	eventually(t, "the upload", func() bool { return len(uploaded) > 0 })
	equal(t, <-uploaded, "boats.csv: boat,berth\nKittiwake,14\n")
}

func TestTypingMoreCharactersThanTheKeyboardHasKeys(t *testing.T) {
	t.Parallel()
	_, a := withEditor(t)
	// The application is stopped at first, so that a key that was remapped too early would type the
	// wrong character.
	equal(
		t,
		a.js(
			editor+`const typed = 'é北京 ' + Array.from({ length: 60 }, (_, i) => String.fromCharCode(0x4e00 + i)).join('') + ' Ab!\tx';
		await app.selectText(text.index, 'start');
		await agent.computer.shell('kill -STOP $(cat pid); (sleep 2; kill -CONT $(cat pid)) &');
		await agent.computer.typeText(typed);
		await app.paste('PASTED');
		const { value } = await app.waitFor({ value: /PASTED/ });
		value === typed + 'PASTED' || value`,
		),
		"=> true",
	)
}

func TestWhatIsStaleOnADesktopIsRefused(t *testing.T) {
	t.Parallel()
	_, a := withEditor(t)
	equal(t, a.js(editor+`const codes = [await codeOf(app.click([5, 5]))];
		await app.getScreenshot({ emit: false });
		codes.push(await codeOf(app.click([5000, 5])), await codeOf(app.click(99999)), await codeOf(app.pressKey('ctrl+nothing')));
		await app.click((await app.waitFor({ title: 'File' })).index);
		await app.click((await app.waitFor({ title: /^Open\.\.\./ })).index);
		const cancel = await app.waitFor({ title: 'Cancel', timeout: 50000 });
		codes.push(await codeOf(app.click(text.index)), await codeOf(app.click([5, 5])));
		await app.click(cancel.index);
		await app.waitFor({ kind: 'text', value: 'start' });
		[...codes, await codeOf(app.click(cancel.index))].join(' ')`),
		"=> STALE_STATE INTERNAL ELEMENT_UNAVAILABLE INTERNAL ELEMENT_UNAVAILABLE STALE_STATE ELEMENT_UNAVAILABLE")
}

func TestATakeoverPausesEveryHolder(t *testing.T) {
	t.Parallel()
	u, a := withEditor(t, "--session", "one", "--desktop", "shared")
	b := u.connect(
		"--session",
		"two",
		"--desktop",
		"shared",
		"--computer",
		"sandbox",
		"--tools",
		"js,computer",
	)
	ended := make(chan string, 1)
	go func() {
		ended <- b.tool(
			"computer_shell",
			`{"command": "touch began; until [ -e go ]; do sleep 0.05; done; echo done", "timeout_ms": 120000}`,
		)
	}()
	contains(t, a.js(`await agent.computer.shell('until [ -e began ]; do sleep 0.05; done')`), `exitCode`)
	p := u.person("one")
	p.take()
	contains(t, b.tool("computer_desktop_state", `{}`), "ERROR", "computer_paused")
	contains(t, b.tool("computer_write_file", `{"path": "go", "content": ""}`), "ERROR", "computer_paused")
	equal(t, decoded[api.Frame](t, p.send("/computer/frame", nil)).Width > 0, true)
	contains(t, p.input(`{"kind":"text","text":"by hand 港"}`), `200 {"ok":true`)
	contains(t, p.input(`{"kind":"click","x":9000,"y":1}`), `400 `)
	p.giveBack("")
	equal(t, len(ended), 0)
	contains(t, a.js(editor+`(await app.waitFor({ value: /港/ })).value`), "by hand 港")
	contains(t, b.tool("computer_write_file", `{"path": "go", "content": ""}`), `"ok":true`)
	contains(t, <-ended, `"stdout":"done\n"`)
}

func TestEachPixelActionNeedsANewPicture(t *testing.T) {
	t.Parallel()
	_, a := withEditor(t, "--tools", "js,computer")
	const typing = `{"kind": "text", "text": "Q"}`
	contains(t, a.tool("computer_action", typing), "ERROR", "needs a new computer_desktop_state")
	lacks(t, a.tool("computer_desktop_state", `{}`), "ERROR")
	contains(t, a.tool("computer_action", `{"kind": "click", "x": 9000, "y": 1}`), "ERROR", "9000")
	for range 2 { // the second is answered from its receipt
		contains(t, a.tool("computer_action", typing, "once"), `"ok":true`)
	}
	contains(t, a.tool("computer_action", typing), "ERROR", "needs a new computer_desktop_state")
	equal(t, a.js(editor+`(await app.waitFor({ value: /Q/ })).value.replace('start', '')`), "=> Q")
}

func TestTheManagedToolsCarryFilesToAndFromTheDesktop(t *testing.T) {
	t.Parallel()
	site := watch(
		t,
		map[string]string{
			"/list": "a,b\n",
			"/": `<!doctype html><input type=file onchange="files[0].text().then((text) => fetch('/got-' + files[0].name + '-' + text.length))">
		<a href="/list?attachment=list.csv">List</a>`,
		},
	)
	_, a := managed(t, site, "--tools", "managed,computer", "--computer", "sandbox")
	call := func(name, format string, args ...any) string {
		return a.tool("managed_browser_"+name, fmt.Sprintf(format, args...))
	}
	lacks(t, call("open", `{"url":%q}`, site.url), "ERROR")
	page := decoded[struct {
		SnapshotID string
		Elements   []struct{ Ref string }
	}](t, call("snapshot", "{}"))
	lacks(
		t,
		call(
			"action",
			`{"action":{"kind":"click","snapshotId":%q,"ref":%q}}`,
			page.SnapshotID,
			page.Elements[1].Ref,
		),
		"ERROR",
	)
	var state api.BrowserState
	eventually(
		t,
		"the download",
		func() bool {
			state = decoded[api.BrowserState](t, call("state", "{}"))
			return len(state.Downloads) == 1
		},
	)

	const copying = `{"downloadId":%q,"path":%q}`
	contains(t, call("to_vm", copying, state.Downloads[0].ID, "list.csv"), "ERROR", "must be absolute")
	contains(
		t,
		call("to_vm", copying, state.Downloads[0].ID, "/home/cua/workspace/list.csv"),
		`"copied":true`,
	)
	contains(t, a.shell("echo c,d >> list.csv"), `"exitCode":0`)
	contains(
		t,
		call("to_vm", copying, state.Downloads[0].ID, "/home/cua/workspace/list.csv"),
		"ERROR",
		"exist",
	)
	lacks(
		t,
		call(
			"upload_vm",
			`{"path":"/home/cua/workspace/list.csv","snapshotId":%q,"ref":%q}`,
			page.SnapshotID,
			page.Elements[0].Ref,
		),
		"ERROR",
	)
	eventually(t, "the upload", func() bool { return site.count("/got-list.csv-8") == 1 })
}

func TestAFormReadsAsItLooks(t *testing.T) {
	t.Parallel()
	a := newUser(t).connect("--computer", "sandbox")
	contains(
		t,
		a.js(
			`await agent.computer.shell('zenity --forms --add-entry Name --add-entry City --add-combo Colour --combo-values "Red|Green" &');
		const app = await agent.computerUse.getApp('zenity'), combo = await app.waitFor({ kind: /combo/, timeout: 50000 });
		console.log((await app.elements()).map((e) => e.title || e.kind).join());
		await app.setValue(combo.index, 'Green')`,
		),
		"Name,text,City,text,Colour,combo_box",
		"Click it, and then click its item",
	)
	a = newUser(t).connect("--computer", "sandbox")
	got := a.js(
		`await agent.computer.shell('zenity --list --title Boats --checklist --column On --column Boat TRUE Tern &');
		const app = await agent.computerUse.getApp('zenity');
		await app.waitFor({ title: 'Tern', timeout: 50000 }); await app.getAXState()`,
	)
	contains(t, got, "table_cell (checked pressable)\n", "table_cell Tern\n")
}

func TestInputGoesOnlyToAPinnedWindow(t *testing.T) {
	t.Parallel()
	_, a := withEditor(t)
	equal(t, a.js(editor+`const list = () => agent.computerUse.computer.list_windows({ app_ref: 'mousepad' });
		const first = await agent.computerUse.getWindow('mousepad', (await list())[0].window_id);
		await app.pressKey('ctrl+shift+n');
		while (!(await list()).some((w) => w.focused && !w.title.includes('notes')));
		const codes = [await codeOf(first.pressKey('x')), await codeOf(first.paste('x'))];
		await first.activate();
		await first.pressKey('Caps_Lock');
		await first.typeText('Tern');
		codes.join() + ' ' + (await first.waitFor({ value: /tern/i })).value.replace('start', '')`), "=> FOREGROUND_REQUIRED,FOREGROUND_REQUIRED Tern")
}

func TestWindowsOpenAfterTheirManagerIsKilled(t *testing.T) {
	t.Parallel()
	a := newUser(t).withDesktop("sandbox")
	contains(t, a.shell("kill -KILL $(pidof openbox)"), `"exitCode":0`)
	checkDesktopWorks(t, a)
}

func TestAnElementIsNotGoneFromATreeThatCannotBeRead(t *testing.T) {
	t.Parallel()
	a := newUser(t).withDesktop("sandbox")
	contains(t, a.js(`await agent.computer.shell('NO_AT_BRIDGE=1 zenity --info &');
		while (!(await agent.computerUse.listApps({ emit: false })).length);
		await (await agent.computerUse.getApp('zenity')).waitFor({ title: 'OK', gone: true, timeout: 1 })`), "ERROR", "cannot be read whole")
}
