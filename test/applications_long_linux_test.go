//go:build long

package test

import (
	"os"
	"path/filepath"
	"testing"
)

// desktopBrowsers has the start of the command that opens a page in each browser.
var desktopBrowsers = map[string]string{"Chromium": startChromium, "Firefox": startFirefox}

func TestTheControlsOfAPageInADesktopsBrowser(t *testing.T) {
	t.Parallel()
	for name, command := range desktopBrowsers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, a := withApplications(t)
			got := a.onDesktop(`const app = await start(given + 'form.html');
				const control = (title) => find(app, { title, kind: /^(?!label)/ });
				await app.selectText(await find(app, { value: /^one/ }), 'three');
				await app.typeText('3');
				await find(app, { value: 'one 😀 two 3' });
				await app.setValue(await find(app, { kind: 'heading', title: 'four' }), 'five');
				console.log(JSON.stringify(await app.readText(await control('Notes'))));
				for (const [title, value] of [['Pass', 'sécret'], ['Count', 7], ['Tide', 20], ['Notes', 'a b\nc']])
					await app.setValue(await control(title), value);
				console.log(await failureOf(app.setValue(await control('Code'), 'ABCDEF')));
				await app.click(await control('Paid'));
				await app.click(await control('Size'));
				await app.click(await control('Large'));
				await app.getAXState({ disableDiffing: true });
				await app.readText(await find(app, { kind: 'document_web' }))`, command)
			contains(t, got,
				`NOT_SETTABLE: the entry was given the text, but now holds "ABCD", and not "ABCDEF"`,
				`3\nfive\n"`,
				"paragraph = Some bold and the rates here.\n", "check_box Paid (checked", "slider Tide = 20",
				"spin_button Count = 7", " showing 1-", "a b\nc\nThe end.")
			lacks(t, got, "sécret", "actions=[]", "\uFFFC", "\uFEFF", "] static")
		})
	}
}

func TestABusyPageInADesktopsBrowserGetsWhatWasPasted(t *testing.T) {
	t.Parallel()
	for name, command := range desktopBrowsers {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			_, a := withApplications(t)
			got := a.onDesktop(`const app = await start(given + 'busy.html');
				await app.setValue(await find(app, { title: 'Log', kind: 'entry' }), 'a\nb');
				await app.paste('c');
				await app.readText(await find(app, { value: /c$/, kind: 'entry' }))`, command)
			equal(t, got, "=> a\nbc")
		})
	}
}

func TestATerminalIsReadWhereItOffersItsText(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const app = await start('lxterminal');
		await find(app, { kind: 'terminal', value: /\$/ });
		await app.typeText('echo $((6 * 7)) 港\n');
		await find(app, { kind: 'terminal', value: /^42 港$/m });
		await look(await start('xterm'))`, nil)
	contains(t, got, "offers no accessibility tree: use getScreenshot()")
}

func TestWhatDoesNotAnswerIsNamed(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const app = await start('mousepad');
		await find(app, { kind: 'text' });
		await sh('pkill -STOP mousepad');
		console.log(await failureOf(app.getAXState()));
		await sh('pkill -CONT mousepad');
		await sh('zenity --info & until xdotool search --class zenity; do sleep 0.05; done; pkill -STOP -f "^[^ ]*dbus-daemon.*accessibility.conf"');
		await failureOf((await computerUse.getApp('zenity')).getAXState())`, nil)
	contains(t, got, "TIMEOUT: Mousepad (pid ", "TIMEOUT: the desktop's accessibility bus does not work")
}

func TestAHugeTreeIsCutAndSaysWhy(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const row = '<div>' + '<button>x</button>'.repeat(100) + '</div>';
		await computer.writeFile('huge.html', '<style>button { all: unset; font: 6px/6px monospace } div { height: 7px }</style>' + row.repeat(70));
		const app = await start(given + 'huge.html');
		await find(app, { title: 'x' });
		(await look(app)).split('\n').slice(-3).join('\n')`, startChromium)
	contains(t, got, "rows are left out", "more elements than could be read: the limit is ")
}

func TestATakeoverSparesATerminalButNotItsBackgroundJobs(t *testing.T) {
	t.Parallel()
	u, a := withApplications(t, "--session", "s")
	const ready = `const app = await start('lxterminal');
		await find(app, { kind: 'terminal', value: /\$/ });
		await app.typeText('sleep 7001 & echo started $((6 * 7))\n');
		await find(app, { kind: 'terminal', value: /started 42/ }); 'ready'`
	equal(t, a.onDesktop(ready, nil), "=> ready")

	p := u.person("s")
	p.take()
	contains(t, p.input(`{"kind":"text","text":"ps -o state= -p $! > ~/state\n"}`), `200 {"ok":true`)
	var state []byte
	eventually(t, "the person's command", func() bool {
		paths, _ := filepath.Glob(u.home + "/desktops/*/home/state")
		state, _ = os.ReadFile(append(paths, "")[0])
		return len(state) > 0
	})
	p.giveBack("")
	equal(t, string(state), "T\n")
	contains(t, a.onDesktop(`await sh('ps -o state= -C sleep')`, nil), "=> S\n")
}

func TestAnApplicationsSettingsOutlastAStop(t *testing.T) {
	t.Parallel()
	u, a := withApplications(t, "--desktop", "kept")
	const hasToolBar = `const app = await start('mousepad');
		await find(app, { kind: 'text' });
		console.log((await look(app)).includes('tool_bar'));`
	equal(t, a.onDesktop(hasToolBar+`await press(app, { title: 'View' });
		await press(app, { title: 'Toolbar' });
		await sh('until grep -rq toolbar-visible=true ~/.config; do sleep 0.05; done'); undefined`, nil), "false")
	u.cli("stop")
	equal(t, u.withDesktop("sandbox", "--desktop", "kept").onDesktop(hasToolBar, nil), "true")
}

func TestLongListsAndTextsSayWhatTheyLeaveOut(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const list = await start('zenity --list --column Berth $(seq 2000)');
		await find(list, { title: '3' });
		console.log((await look(list)).match(/ showing .*/)[0]);
		const app = await start('seq 5000 > long.txt; mousepad long.txt');
		const text = await find(app, { kind: 'text', value: /^1\n2\n/ });
		console.log((await look(app)).match(/ showing .*/)[0].replace('(' + text + ')', '(it)'));
		await app.readText(text) === await computer.readFile('long.txt')`, nil)
	contains(
		t,
		got,
		" showing 1-300 of 2001 items",
		" showing 2000 of 23893 characters; readText(it) has all",
		"=> true",
	)
}

func TestNoLimitIsAnInternalError(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	got := a.onDesktop(`const app = await start('zenity --entry');
		[
			await codeOf(app.typeText('x'.repeat(16001))),
			await codeOf(app.paste('x'.repeat(200001))),
			await codeOf(app.pressKey('x', { holdSeconds: 61 })),
			await codeOf(app.setCells('A1', [Array(1001).fill(1)])),
		].join()`, nil)
	equal(t, got, "=> LIMIT_EXCEEDED,LIMIT_EXCEEDED,LIMIT_EXCEEDED,LIMIT_EXCEEDED")
}

func TestTextPutInThroughTheTreeOfQtGainsNothing(t *testing.T) {
	t.Parallel()
	_, a := withApplications(t)
	equal(t, a.onDesktop(`await computer.writeFile('notes.txt', 'start 😀 here end');
		const app = await start('featherpad notes.txt');
		const index = await find(app, { value: /^start/ });
		await app.selectText(index, 'here');
		await computerUse.computer.type({ app_ref: app.toJSON(), text: 'Grüße 日本語', strategy: 'a11y', target: { type: 'element', index } });
		await app.typeText('!');
		await app.pressKey('ctrl+s');
		await sh('until grep -q ! notes.txt; do sleep 0.05; done; cat notes.txt')`, nil), "=> start 😀 Grüße 日本語! end\n")
}

func TestASilentApplicationIsDrivenByPixels(t *testing.T) {
	t.Parallel()
	_, a := withEditor(t)
	equal(t, a.js(editor+`await agent.computer.shell('kill -STOP $(cat pid)');
		const code = await codeOf(app.getAXState());
		await app.getScreenshot({ emit: false });
		await app.click([300, 200]);
		await app.pressKey('x');
		await agent.computer.shell('kill -CONT $(cat pid)');
		code + ' ' + (await app.waitFor({ kind: 'text', value: /x/ })).value`), "=> TIMEOUT startx")
}

func TestSavingUnderANewName(t *testing.T) {
	t.Parallel()
	_, a := withEditor(t)
	equal(t, a.js(editor+`await app.click((await app.waitFor({ title: 'File' })).index);
		await app.click((await app.waitFor({ title: /^Save As/ })).index);
		const save = await app.waitFor({ kind: 'button', title: 'Save', timeout: 50000 }), name = await app.waitFor({ kind: 'text', value: 'notes.txt' });
		await app.setValue(name.index, 'report 1.txt');
		await app.click(save.index);
		(await agent.computer.shell('until [ -s report* ]; do sleep 0.05; done; cat "report 1.txt"')).stdout`), "=> start")
}
